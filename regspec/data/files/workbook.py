"""Excel and OpenDocument spreadsheets."""

import io
from contextlib import suppress
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, MergedCellsNotLoaded

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import listed, suggestion
from regspec.basics.tree import Text
from regspec.data.files.stored import HEADER_WITHIN, ReadRequest, Stored


def read(content: bytes, request: ReadRequest) -> Stored:
    book, options = CalamineWorkbook.from_filelike(io.BytesIO(content)), request.options
    merges = ".ods" not in options.path.lower()  # calamine does not read them from an ODS file
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in _candidates(book.sheet_names, request)
    }
    tops = {
        name: [list(map(_text, row)) for row in sheet.to_python(False, options.skip + HEADER_WITHIN)[options.skip :]]
        for name, sheet in sheets.items()
    }
    scores = {name: max(map(request.score, top), default=(0, 0)) for name, top in tops.items()}
    name = max(scores, key=scores.__getitem__)
    rivals = [other for other in scores if scores[other][0] == scores[name][0] > 0]
    if len(rivals) > 1:
        hint = f"Add sheet = {Text(name)}, or another, to the data options."
        raise RegspecError(f"the sheets {listed(rivals)} all have the spec's columns", hint=hint)
    if not tops[name]:
        raise RegspecError(f"the sheet {name} is empty")
    at = request.header_row(tops[name])
    (names, chosen), above = request.select(tops[name][at]), options.skip + at + 1
    body = [row for row in _rows(sheets[name], above) if any(cell != "" and str(cell).strip() for cell in row)]
    columns = {column: _column([row[index] for row in body]) for column, index in chosen.items()}
    return Stored(names, len(body), columns, positions=chosen, lines_above=above, sheet=name)


def _rows(sheet: CalamineSheet, above: int) -> list[list[Any]]:
    """A cell merged down a column gives its value to each of its rows. An error such as #DIV/0! stays visible."""
    rows: list[list[Any]] = sheet.to_python(False, preserve_errors=True)
    with suppress(MergedCellsNotLoaded):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1] if top >= above else ():
                row[left : left + 1] = rows[top][left : left + 1]
    return rows[above:]


def _column(cells: list[Any]) -> pa.ChunkedArray:
    if all(type(cell) is float or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return pa.chunked_array([list(map(_text, cells))], pa.string())


def _candidates(names: list[str], request: ReadRequest) -> list[str]:
    wanted = request.options.sheet
    if wanted is None:
        return names
    if wanted in names:
        return [wanted]
    if wanted.isdecimal() and 0 < int(wanted[:9]) <= len(names):
        return [names[int(wanted) - 1]]
    raise request.options.refuse("sheet", f"there is no sheet named {wanted}", suggestion(wanted, names, "sheets"))


def _text(cell: object) -> str:
    """Numbers, dates and true/false all print in forms that read back exactly."""
    if isinstance(cell, CellError):
        return cell.value
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
