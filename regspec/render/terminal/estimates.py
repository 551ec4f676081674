"""The part of the summary that answers: do the remedies change the estimates?"""

import math
from collections.abc import Iterable

from regspec.basics.phrases import counted, p_value
from regspec.render.blocks import Block, at_text, blocks
from regspec.render.terminal.page import Page, Piece, text
from regspec.render.words import dissenting, interval, level, p_cell, scaled, shift_text, test_text
from regspec.results import QuantityResult, Results

_MOST_LINES, _MOST_ROWS, _PLOT = 36, 40, 15
_MOST_JOINT_TESTS, _CLEAR = 6, "✓"


def add_estimates(page: Page, results: Results) -> None:
    """A block for each focus coefficient while those fit on a screen, and otherwise a line for each."""
    found = blocks(results)
    detailed = [block for block in found if len(block.rows) > 1]
    if sum(len(block.rows) + 2 for block in detailed) > _MOST_LINES:
        claimed = [claim.column for claim in results.claims]
        detailed = [block for block in detailed if block.column in claimed or len({one.column for one in found}) == 1]
    for block in detailed:
        _block(page, block, results)
    brief: dict[str, list[Block]] = {}
    for block in (block for block in found if block not in detailed):
        brief.setdefault(next(iter(block.rows)), []).append(block)
    for name in (name for name in results.fits if name in brief):
        _table(page, name, brief[name], results)
    _joint_tests(page, results)


def _joint_tests(page: Page, results: Results) -> None:
    """Of each focus term with several columns, in each fit that has one."""
    by_term: dict[str, list[tuple[str, str]]] = {}
    for name, fit in results.fits.items():
        for term, test in fit.joint_tests.items():
            columns = fit.term_parts[term].columns
            if not math.isnan(test.p) and columns[0] in fit.focus:
                heading = ", ".join(filter(None, [f"{term} as a whole", at_text(fit, columns[0])]))
                by_term.setdefault(heading, []).append((name, test_text(test)))
    for heading, tests in list(by_term.items())[:_MOST_JOINT_TESTS]:
        if len(results.fits) == 1:
            page.paragraph("  ", (f"{heading}: {tests[0][1]}", "dim"))
        else:
            page.heading(heading)
            page.entries((text(f"  {name}"), [said]) for name, said in tests)


def _limits(one: QuantityResult, like: QuantityResult) -> tuple[str, str]:
    estimate, low, high = interval(one, like)
    return estimate, f"{low} to {high}" if not math.isnan(one.low) else "none" if math.isnan(one.p) else p_value(one.p)


def _block(page: Page, block: Block, results: Results) -> None:
    page.gap()
    rows: list[list[Piece]] = [
        [
            (block.title, "bold"),
            *((name, "dim") for name in ("n", block.ratio or "estimate", f"{level(results)} interval", "", "shift")),
        ]
    ]
    like = scaled(next(iter(block.rows.values())), block.ratio)
    for (name, one), plot in zip(block.rows.items(), _plots(block.rows.values()), strict=True):
        rows.append(
            [
                f"{_CLEAR if results.fits[name].clear else ' '} {name}",
                f"{results.fits[name].n:,}",
                *_limits(scaled(one, block.ratio), like),
                (plot, "cyan"),
                shift_text(one.shift),
            ]
        )
    if page.room_beside(rows) < 12:
        rows = [[*row[:4], "", row[5]] for row in rows]
    page.columns(rows, "<>>><>")
    if block.reading:
        page.paragraph("  ", (f"In {next(iter(block.rows))}, {block.reading}.", "dim"))


def _plots(rows: Iterable[QuantityResult]) -> list[str]:
    """Each interval as a line on one scale, with a bar at zero if that is within it."""
    rows = list(rows)
    values = [value for one in rows for value in (one.low, one.estimate, one.high) if math.isfinite(value)]
    low, span = min(values), max(values) - min(values) or 1
    found = []
    for one in rows:
        start, middle, end, zero = (
            -1 if math.isnan(value) else round(max(-1, min((value - low) / span, 2)) * (_PLOT - 1))
            for value in (one.low, one.estimate, one.high, 0)
        )
        cells = ["─" if start <= place <= end else " " for place in range(_PLOT)]
        if low <= 0 <= low + span:
            cells[zero] = "┼" if one.low <= 0 <= one.high else "│"
        cells[middle] = "●"
        found.append("".join(cells))
    return found


def _elsewhere(block: Block) -> str:
    """A changed conclusion if there is one, and otherwise the largest shift."""
    for how, names in dissenting(block).items():
        return (
            f"{how.removeprefix('is ')} in "
            f"{names[0] if len(names) == 1 and len(names[0]) < 13 else counted(len(names), 'fit')}"
        )
    shifts = {name: one.shift for name, one in block.rows.items() if shift_text(one.shift)}
    if not shifts:
        return "agrees" * (len(block.rows) > 1)
    name = max(shifts, key=lambda name: abs(shifts[name]))
    return shift_text(shifts[name]) + f" in {name}" * (len(name) < 13)


def _table(page: Page, name: str, group: list[Block], results: Results) -> None:
    page.gap()
    fit = results.fits[name]
    group = sorted(group, key=lambda block: list(fit.quantities).index(block.column))
    title = (
        "Estimates"
        if len(results.fits) == 1
        else f"In {name}" + (f", {group[0].units}" if group[0].units and not fit.ratio else "")
    )
    heads = (fit.ratio or "estimate", f"{level(results)} interval", "p", "in other fits")
    rows: list[list[Piece]] = [[(title, "bold"), *((head, "dim") for head in heads)]]
    for block in group[:_MOST_ROWS]:
        one = scaled(block.rows[name], block.ratio)
        p = "" if math.isnan(one.p) else p_cell(one.p)
        rows.append(
            [f"  {block.column}" + (f", {block.at}" if block.at else ""), *_limits(one, one), p, _elsewhere(block)]
        )
    page.columns(rows, "<>>><")
    if len(group) > _MOST_ROWS:
        page.paragraph(
            "  ", (f"and {len(group) - _MOST_ROWS:,} more in tables/coefficients.csv; choose some with focus", "dim")
        )
    elif any(len(block.rows) > 1 for block in group):
        page.paragraph("  ", ("To see every fit's interval, name a focus or open the report.", "dim"))
    for reading in [block.reading for block in group if block.reading][:4]:
        page.paragraph("  ", (f"{reading}.", "dim"))
