"""A diff in the terminal."""

from itertools import groupby

from regspec.render.changes import sections
from regspec.render.table import Table
from regspec.render.terminal.page import Page, Piece
from regspec.results.changes import Diff


def add_diff(page: Page, diff: Diff) -> None:
    page.paragraph("", (f"{diff.a} → {diff.b}", "dim"))
    for section in sections(diff):
        page.heading(section.title)
        if section.table:
            _add_table(page, section.table)
        for item in section.items:
            page.paragraph("  • ", item)


def _add_table(page: Page, table: Table) -> None:
    """Numbers that are too long to stand side by side go one under another."""
    cells, names = table.text(table.rows), table.header[2:]
    stacked = page.room_beside([row[1:] for row in [table.header, *cells]]) < len("    original")
    rows: list[list[Piece]] = [] if stacked else [["", *((name, "dim") for name in names)]]
    for column, group in groupby(cells, lambda row: row[0]):
        rows.append([f"  {column}", *[""] * (1 if stacked else len(names))])
        for _, fit, *values in group:
            if stacked:
                rows.append([f"    {fit}", ""])
                rows += [[f"      {name}", one] for name, one in zip(names, values, strict=True) if one]
            else:
                rows.append([f"    {fit}", *values])
    page.columns(rows, "<<" if stacked else "<" + ">" * len(names))
