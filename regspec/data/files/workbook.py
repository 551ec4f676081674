"""Excel and OpenDocument spreadsheets."""

import io
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import listed, suggestion
from regspec.basics.tree import Text
from regspec.data.files import formulas, margins
from regspec.data.files.stored import HEADER_WITHIN, ReadRequest, Stored

# Excel counts days from here, and counts a 29 February 1900 that never was.
_DAY_ZERO, _AFTER_LEAP_DAY = datetime(1899, 12, 31), datetime(1900, 3, 1)
# A duration of a day or more in an ODS file, which calamine leaves as it is written.
# LibreOffice may write its minutes as 0-1.
_HOURS = re.compile(r"(-?)PT(\d{1,7})H0?(-?\d\d?)M(\d\d?(?:\.\d+)?)S")


def read(content: bytes, request: ReadRequest) -> Stored:
    book, options = CalamineWorkbook.from_filelike(io.BytesIO(content)), request.options
    sheet, top = _chosen_sheet(book, request)
    at = request.header_row(top)
    names, chosen = request.select(top[at])
    first = at + 1 + margins.further_headers(top[at + 1 :], options)
    above = options.skip + first
    rows = _rows(sheet, above)
    last = _texts(rows[-margins.NOTES_WITHIN :])
    notes = last[margins.notes_start(last, len(names)) :]
    rows = rows[: len(rows) - len(notes)]
    body = [row for row in rows if any(cell != "" and str(cell).strip() for cell in row)]
    cells = {column: [row[index] for row in body] for column, index in chosen.items()}
    columns = {column: _column(cells[column]) for column in chosen}
    mixed = [column for column in chosen if pa.types.is_binary(columns[column].type)]
    return Stored(
        names,
        len(body),
        columns,
        numbers={column: _real_numbers(cells[column]) for column in mixed},
        ambiguities=formulas.without_values(content, sheet.name, chosen, above),
        notes=margins.remarks(top[at + 1 : first], notes, options),
        positions=chosen,
        lines_above=above,
        notes_below=bool(notes),
        lines=len(rows),
        sheet=sheet.name,
        other_sheets=len(book.sheet_names) > 1,
    )


def _chosen_sheet(book: CalamineWorkbook, request: ReadRequest) -> tuple[CalamineSheet, list[list[str]]]:
    """The one that has the spec's columns or, if none has any, the largest; and its first rows."""
    skip = request.options.skip
    sheets = {name: _open(book, name) for name in _candidates(book, request)}
    tops = {name: _texts(sheet.to_python(False, skip + HEADER_WITHIN)[skip:]) for name, sheet in sheets.items()}
    found = {name: max(map(request.score, top), default=(0, 0))[0] for name, top in tops.items()}
    visible = {about.name: about.visible == SheetVisibleEnum.Visible for about in book.sheets_metadata}
    name = max(sheets, key=lambda one: (found[one], visible[one], sheets[one].height * sheets[one].width))
    rivals = [other for other in sheets if visible[other] and found[other] == found[name] > 0]
    if len(rivals) > 1 and not request.describing:
        hint = f"Add sheet = {Text(rivals[0])}, or another, to the data options."
        raise RegspecError(f"the sheets {listed(rivals)} all have the spec's columns", hint=hint)
    if not visible[name] and not request.options.sheet and not request.describing:
        hint = f"To read it all the same, add sheet = {Text(name)} to the data options."
        raise RegspecError(f"the sheet that has the spec's columns, {name}, is hidden", hint=hint)
    if not tops[name]:
        raise RegspecError(f"the sheet {name} is empty")
    return sheets[name], tops[name]


def _open(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # an ODS file
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _candidates(book: CalamineWorkbook, request: ReadRequest) -> list[str]:
    names = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    wanted = request.options.sheet
    if wanted is None:
        return names
    if wanted in names:
        return [wanted]
    if wanted.isdecimal() and 0 < int(wanted[:9]) <= len(book.sheet_names):
        return [book.sheet_names[int(wanted) - 1]]
    raise request.options.refuse("sheet", f"there is no sheet named {wanted}", suggestion(wanted, names, "sheets"))


def _rows(sheet: CalamineSheet, above: int) -> list[list[Any]]:
    """A cell merged down a column gives its value to each of its rows. An error such as #DIV/0! stays visible."""
    rows: list[list[Any]] = sheet.to_python(False, preserve_errors=True)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1] if top >= above else ():
                row[left : left + 1] = rows[top][left : left + 1]
    return rows[above:]


def _column(cells: list[Any]) -> pa.ChunkedArray:
    """Text is given as bytes, like a CSV file's, since a workbook does not declare a column to be text."""
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds <= {float, int}:
        return pa.chunked_array([[None if cell == "" else float(cell) for cell in cells]], pa.float64())
    long_times = (
        all(map(_is_early, cells)) if datetime in kinds else any(_HOURS.fullmatch(str(cell)) for cell in cells[:100])
    )
    if kinds & {time, timedelta} or long_times:
        cells = list(map(_as_duration, cells))
        if all(isinstance(cell, timedelta) or cell == "" for cell in cells):
            return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.duration("us"))
    return pa.chunked_array([list(map(_text, cells))], pa.binary())


def _real_numbers(cells: list[Any]) -> frozenset[str]:
    return frozenset(_text(_as_duration(cell)) for cell in cells if isinstance(cell, float | time | timedelta))


def _is_early(cell: object) -> bool:
    """A duration of a day or more, shown as h:mm, is given as a date at the start of 1900."""
    return not isinstance(cell, date) or _DAY_ZERO.toordinal() <= cell.toordinal() < _AFTER_LEAP_DAY.toordinal()


def _as_duration(cell: object) -> object:
    if isinstance(cell, time):
        return datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    if isinstance(cell, str) and (parts := _HOURS.fullmatch(cell)):
        span = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
        return -span if parts[1] else span
    if isinstance(cell, date) and _is_early(cell):
        return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - _DAY_ZERO
    return cell


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(_text, row)) for row in rows]


def _text(cell: object) -> str:
    """Numbers, dates and true/false all print in forms that read back exactly. A duration is its days."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
