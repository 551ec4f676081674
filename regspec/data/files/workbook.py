"""Excel and OpenDocument spreadsheets."""

import io
from dataclasses import replace

from python_calamine import CalamineWorkbook

from regspec.data.files.stored import HEADER_WITHIN, Request, Stored, from_rows
from regspec.errors import RegspecError
from regspec.phrases import listed, suggestion
from regspec.tree import Text


def read(content: bytes, request: Request) -> Stored:
    book, options = CalamineWorkbook.from_filelike(io.BytesIO(content)), request.options
    sheets = {name: book.get_sheet_by_name(name) for name in _candidates(book.sheet_names, request)}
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
    names, chosen = request.select(tops[name][at])
    body = [
        row
        for row in sheets[name].to_python(False)[options.skip + at + 1 :]
        if any(_text(cell).strip() for cell in row)
    ]
    # The last cell stands for the rest of the row, which is not blank even if the chosen cells are.
    rows = [[*(_text(row[index]) for index in chosen.values()), "."] for row in body]
    stored = from_rows(names, {column: index for index, column in enumerate(chosen)}, rows)
    return replace(stored, positions=chosen, lines_above=options.skip + at + 1, sheet=name)


def _candidates(names: list[str], request: Request) -> list[str]:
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
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
