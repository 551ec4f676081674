"""Errors and progress, which go to standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.cells import cell_len

from regspec.basics.errors import Position, RegspecError
from regspec.basics.phrases import printable
from regspec.parallel.work import Progress, unreported
from regspec.render.terminal.page import Page, console_for, text

_MOST_ERRORS = 20


def add_error(page: Page, error: RegspecError) -> None:
    for problem in error.problems[:_MOST_ERRORS]:
        page.gap()
        page.paragraph(text(("error: ", "bold red")), (problem.message, "bold"))
        if problem.at:
            _excerpt(page, problem.at)
        # A hint with options in it is for pasting, so it stays on one line.
        if "{" in problem.hint and cell_len(problem.hint) > page.width - 2:
            for sentence in problem.hint.replace(". To ", ".\nTo ").replace(". If ", ".\nIf ").split("\n"):
                page.line("  ", sentence)
        elif problem.hint:
            page.paragraph("  ", problem.hint)
    if len(error.problems) > _MOST_ERRORS:
        page.line(f"... and {len(error.problems) - _MOST_ERRORS} more errors")


def _excerpt(page: Page, at: Position) -> None:
    """The line with a caret under the place. Of a long line, the part around it."""
    number, room = f"  {at.line} | ", page.width - 14
    before, after = (
        printable(part.replace("\t", " ")) for part in (at.line_text[: at.column - 1], at.line_text[at.column - 1 :])
    )
    if len(before + after) > room:
        before = "…" + before[-room // 2 :] if len(before) > room // 2 else before
        after = after[: room - len(before)] + "…" * (len(after) > room - len(before))
    page.line((f"  {at}", "dim"))
    page.line((number, "dim"), before, after)
    page.line((" " * (len(number) - 2) + "| ", "dim"), " " * cell_len(before), ("^", "bold red"))


def show_error(error: RegspecError) -> None:
    page = Page(console_for(sys.stderr))
    add_error(page, error)
    page.show()


@contextmanager
def progress_bar(delay: float = 1.0) -> Iterator[Progress]:
    """Shown once work has taken over a second, and only on a terminal."""
    if not sys.stderr.isatty():
        yield unreported
        return
    import rich.progress

    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
    )
    bar = rich.progress.Progress(*columns, console=console_for(sys.stderr), transient=True)
    task, timer = bar.add_task("fitting", total=None), threading.Timer(delay, bar.start)
    timer.start()
    try:
        yield lambda name, done, total: bar.update(task, description=name, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
