"""Formulas in an .xlsx file that no spreadsheet program has worked out. calamine reads them as empty cells."""

import io
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

from regspec.basics.phrases import named
from regspec.basics.tree import Name
from regspec.data.column import Ambiguity

# A formula that gave empty text has t="str", and is a true gap.
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def without_values(content: bytes, sheet: str, chosen: dict[str, int], above: int) -> dict[str, Ambiguity]:
    """For each chosen column that has such cells below the header, what to say."""
    cells = defaultdict(list)
    for letters, row in _WITHOUT_VALUE.findall(_sheet_xml(content, sheet)):
        if int(row) > above:
            cells[_position(letters)].append((letters + row).decode())
    hint = "Open the workbook in a spreadsheet program and save it, which works the formulas out."
    return {
        name: Ambiguity("missing", f"{Name(name)} has a formula with no stored value in {where}", hint)
        for name, index in chosen.items()
        if index in cells and (where := named("cell", cells[index]))
    }


def _sheet_xml(content: bytes, sheet: str) -> bytes:
    """Empty for a workbook of another format."""
    if (
        not content.startswith(b"PK")
        or "xl/workbook.xml" not in (book := zipfile.ZipFile(io.BytesIO(content))).namelist()
    ):
        return b""
    entry = next(
        one for one in ElementTree.XML(book.read("xl/workbook.xml")).iterfind(".//{*}sheet") if one.get("name") == sheet
    )
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {one.get("Id"): one.get("Target", "") for one in ElementTree.XML(book.read("xl/_rels/workbook.xml.rels"))}
    xml = book.read(targets[link][1:] if targets[link].startswith("/") else f"xl/{targets[link]}")
    return xml if b"<f" in xml else b""


def _position(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
