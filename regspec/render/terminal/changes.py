"""A diff in the terminal."""

from itertools import groupby

from regspec.changes import Diff
from regspec.render.changes import sections
from regspec.render.terminal.page import Page, Piece


def add_diff(page: Page, diff: Diff) -> None:
    page.paragraph("", (f"{diff.a} → {diff.b}", "dim"))
    for section in sections(diff):
        page.heading(section.title)
        if table := section.table:
            rows: list[list[Piece]] = [["", *((name, "dim") for name in table.header[2:])]]
            for column, group in groupby(table.text(table.rows), lambda row: row[0]):
                rows.append([f"  {column}", *[""] * (len(table.header) - 2)])
                for row in group:
                    rows.append([f"    {row[1]}", *row[2:]])
            page.columns(rows, "<" + ">" * (len(table.header) - 2))
        for item in section.items:
            page.paragraph("  • ", item)
