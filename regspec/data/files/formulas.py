"""Formulas in an .xlsx file that no spreadsheet program has worked out. calamine reads them as empty cells, or 0."""

import io
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

from regspec.basics.phrases import named
from regspec.basics.tree import Name
from regspec.data.column import Ambiguity

# A formula that gave empty text has t="str", and is a true gap.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)


def without_values(content: bytes, sheet: str, chosen: dict[str, int], above: int) -> dict[str, Ambiguity]:
    """For each chosen column that has such cells below the header, what to say."""
    cells = defaultdict(list)
    for letters, row in _not_worked_out(content, sheet):
        if int(row) > above:
            cells[_position(letters)].append((letters + row).decode())
    hint = "Open the workbook in a spreadsheet program, recalculate it and save it."
    return {
        name: Ambiguity("missing", f"{Name(name)} has a formula with no stored value in {where}", hint)
        for name, index in chosen.items()
        if index in cells and (where := named("cell", cells[index]))
    }


def _not_worked_out(content: bytes, sheet: str) -> list[tuple[bytes, bytes]]:
    """Each one's column and row. None in a workbook of another format."""
    book = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    if book is None or "xl/workbook.xml" not in book.namelist():
        return []
    about = book.read("xl/workbook.xml")
    xml = book.read(_sheet_path(book, about, sheet))
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    # XlsxWriter stores 0 for every formula, and asks whatever opens the file to work them out.
    placeholders = b'fullCalcOnLoad="1"' in about and all(value == b"0" for _, _, value in formulas)
    return [(letters, row) for letters, row, value in formulas if placeholders or not value]


def _sheet_path(book: zipfile.ZipFile, about: bytes, sheet: str) -> str:
    entry = next(one for one in ElementTree.XML(about).iterfind(".//{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {one.get("Id"): one.get("Target", "") for one in ElementTree.XML(book.read("xl/_rels/workbook.xml.rels"))}
    return targets[link][1:] if targets[link].startswith("/") else f"xl/{targets[link]}"


def _position(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
