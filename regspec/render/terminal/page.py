"""Lines of text that wrap and are never cut. Users' text is never read as markup."""

import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from regspec.basics.phrases import printable

MARKS = {"ok": ("✓", "green"), "minor": ("~", "yellow"), "problem": ("✗", "bold red"), "not_assessed": ("–", "dim")}
# Stands in for the spaces of "p = .014" while a line is wrapped. rich would break at a no-break space.
_GLUE = "\ue000"
Piece = str | tuple[str, str]


def text(*pieces: Piece) -> Text:
    """Each piece is plain text, or text and a style."""
    return Text.assemble(
        *((printable(one), "") if isinstance(one, str) else (printable(one[0]), one[1]) for one in pieces)
    )


def console_for(stream: TextIO) -> Console:
    console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.width = max(40, min(console.width, 100)) if console.is_terminal else 80
    return console


def recording() -> Console:
    """A console that prints nowhere."""
    return Console(file=io.StringIO(), record=True, width=80, soft_wrap=True, force_jupyter=False)


class Page:
    def __init__(self, console: Console | None = None) -> None:
        self.console = console or console_for(sys.stdout)
        self.width = self.console.width
        self.lines: list[Text] = []

    def line(self, *pieces: Piece) -> None:
        """One line that is never wrapped, such as a path or something to paste."""
        self.lines.append(text(*pieces))

    def gap(self) -> None:
        if self.lines and self.lines[-1].plain:
            self.line()

    def heading(self, title: str) -> None:
        self.gap()
        self.paragraph(text(), (title, "bold"))

    def paragraph(self, lead: Text | str, *pieces: Piece) -> None:
        """Wrapped text that hangs from the end of `lead`."""
        lead, body = text(lead) if isinstance(lead, str) else lead, text(*pieces)
        indent = lead.cell_len
        body.plain = re.sub(r"\bp ([=<>]) \.", f"p{_GLUE}\\1{_GLUE}.", body.plain)
        for index, line in enumerate(body.wrap(self.console, self.width - indent, overflow="fold")):
            line.plain = line.plain.replace(_GLUE, " ")
            line.rstrip()
            self.lines.append((text(" " * indent) if index else lead) + line)

    def entries(self, rows: Iterable[tuple[Text, Sequence[Piece]]]) -> None:
        """Paragraphs whose leads are padded to one width."""
        rows = list(rows)
        width = max((lead.cell_len for lead, _ in rows if lead.cell_len < 28), default=0) + 2
        for lead, pieces in rows:
            if lead.cell_len < width:
                self.paragraph(lead + " " * (width - lead.cell_len), *pieces)
            else:
                self.paragraph("  ", lead.plain.strip())
                self.paragraph(" " * max(width, 6), *pieces)

    def room_beside(self, rows: Sequence[Sequence[Piece]]) -> int:
        """What a table's later columns leave for its first."""
        later = list(zip(*rows, strict=True))[1:]
        return self.width - sum(max(len(text(cell)) for cell in column) + 2 for column in later)

    def columns(
        self, rows: Sequence[Sequence[Piece]], sides: str, subheadings: Mapping[int, str] | None = None
    ) -> None:
        """A table whose first row is its heading. A first cell that does not fit gets a line of its own."""
        cells = [[text(cell) for cell in row] for row in rows]
        widths = [max(row[index].cell_len for row in cells) for index in range(len(sides))]
        shown = [index for index in range(1, len(sides)) if any(row[index].plain for row in cells[1:])]
        room = max(self.width - sum(widths[index] + 2 for index in shown), 4)
        first = max((row[0].cell_len for row in cells if row[0].cell_len <= room), default=4)
        for place, row in enumerate(cells):
            if subheadings and place in subheadings:
                self.paragraph("  ", (subheadings[place], "italic"))
            line = row[0]
            if line.cell_len > first:
                self.paragraph(
                    " " * (len(line.plain) - len(line.plain.lstrip())),
                    (line.plain.strip(), "" if row is not cells[0] else "bold"),
                )
                line = text()
            line = line + " " * (first - line.cell_len)
            for index in shown:
                padding = " " * (widths[index] - row[index].cell_len)
                line = line + "  " + (text(padding) + row[index] if sides[index] == ">" else row[index] + padding)
            line.rstrip()
            self.lines += [line] * bool(line.plain or not row[0].plain)

    def show(self) -> None:
        self.console.print(Text("\n").join(self.lines))

    def plain(self) -> str:
        return "\n".join(line.plain for line in self.lines).rstrip()

    def html(self) -> str:
        """For a page on a `recording` console."""
        self.show()
        return self.console.export_html(inline_styles=True, code_format='<pre style="line-height: 1.3">{code}</pre>')


def spread(left: str, right: str, width: int) -> str:
    """The spaces that push `right` to the edge."""
    return " " * (width - cell_len(left) - cell_len(right))
