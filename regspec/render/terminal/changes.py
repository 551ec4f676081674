"""A diff in the terminal."""

from itertools import groupby

from regspec.changes import Diff
from regspec.render.changes import sections
from regspec.render.table import Table
from regspec.render.terminal.page import Page, Piece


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
    widths = [max(map(len, column)) + 2 for column in zip(names, *(row[2:] for row in cells), strict=True)]
    stacked = sum(widths) > page.console.width - 2
    rows: list[list[Piece]] = [] if stacked else [["", *((name, "dim") for name in names)]]
    for column, group in groupby(cells, lambda row: row[0]):
        rows.append([f"  {column}", *[""] * (1 if stacked else len(names))])
        for _, fit, *values in group:
            if stacked:
                rows.append([f"    {fit}", ""])
                rows += [[f"      {name}", one] for name, one in zip(names, values, strict=True)]
            else:
                rows.append([f"    {fit}", *values])
    page.columns(rows, "<<" if stacked else "<" + ">" * len(names))
