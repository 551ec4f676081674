"""The part of the summary that answers: do the remedies change the estimates?"""

import math
from collections.abc import Iterable

from regspec.basics.phrases import counted, listed, p_value
from regspec.render.blocks import Block, blocks, declares_estimates
from regspec.render.terminal.page import Page, Piece, text
from regspec.render.words import (
    adjustment_text,
    dissenting,
    lead,
    level,
    p_cell,
    shift_text,
    test_text,
    whole_terms,
)
from regspec.results import ORIGINAL, QuantityResult, Results, TermParts

_MOST_LINES, _MOST_ROWS, _PLOT = 36, 40, 15
# The fit to believe gets a table of its own once it moves an estimate by so many standard errors.
_FAR = 2
_MOST_JOINT_TESTS, _CLEAR = 6, "✓"


def add_estimates(page: Page, results: Results) -> None:
    """Each row gets a block while those fit on a screen, and otherwise a line."""
    by_name: dict[tuple[str, str], list[Block]] = {}
    for block in blocks(results):
        by_name.setdefault((block.name, block.estimate.about if block.estimate else ""), []).append(block)
    coefficients = by_name.pop(("", ""), [])
    for group in by_name.values():
        _estimate(page, group, results)
    shown = [block for group in by_name.values() for block in group]
    if len({block.column for block in coefficients}) == 1:
        coefficients = [block for block in coefficients if not any(_repeats(block, other) for other in shown)]
    _coefficients(page, coefficients, results)
    if aside := [term for term, parts in results.fits[ORIGINAL].term_parts.items() if _set_aside(parts, results)]:
        page.paragraph("  ", (f"The levels of {listed(aside)} are in tables/coefficients.csv.", "dim"))
    _joint_tests(page, results)


def _set_aside(parts: TermParts, results: Results) -> bool:
    fit = results.fits[ORIGINAL]
    estimated = (not math.isnan(fit.coefficients[column].estimate) for column in parts.columns)
    return parts.nuisance and parts.columns[0] in fit.focus and any(estimated)


def _repeats(block: Block, other: Block) -> bool:
    """The effect of a straight line is its coefficient, which need not be shown again."""
    return not block.ratio and all(
        name in other.rows and math.isclose(one.estimate, other.rows[name].estimate, rel_tol=1e-7)
        for name, one in block.rows.items()
    )


def _estimate(page: Page, group: list[Block], results: Results) -> None:
    name, record = group[0].name, group[0].estimate
    assert record
    page.gap()
    page.paragraph("", (name, "bold"), f": {record.about}")
    if all(len(block.rows) > 1 for block in group) and _lines(group) <= _MOST_LINES / 2 * (1 + (len(group) == 1)):
        _blocks(page, "", group, results)
    else:
        for fit, own in _by_first_fit(group).items():
            _table(page, f"  in {fit}" * (len(results.fits) > 1 and len(record.rows) > 1), fit, own, results)
    first = next(iter(group[0].rows))
    remarks = [f"Intervals and p-values are {adjusted}."] if (adjusted := adjustment_text(record)) else []
    if record.kind == "difference" and not math.isnan(record.joint.p):
        remarks.append(f"Test that all are zero{f' in {first}' * (len(results.fits) > 1)}: {test_text(record.joint)}.")
    if remarks:
        page.paragraph("  ", (" ".join(remarks), "dim"))


def _lines(group: list[Block]) -> int:
    return sum(len(block.rows) + 2 for block in group)


def _by_first_fit(group: list[Block]) -> dict[str, list[Block]]:
    found: dict[str, list[Block]] = {}
    for block in group:
        found.setdefault(next(iter(block.rows)), []).append(block)
    return found


def _coefficients(page: Page, found: list[Block], results: Results) -> None:
    detailed, claimed = [block for block in found if len(block.rows) > 1], [claim.column for claim in results.claims]
    answered = declares_estimates(results)
    if answered or _lines(detailed) > _MOST_LINES:
        alone = len({one.column for one in found}) == 1 and not answered
        detailed = [block for block in detailed if block.column in claimed or alone]
    for block in detailed:
        page.gap()
        _blocks(page, block.title, [block], results)
    brief = _by_first_fit([block for block in found if block not in detailed])
    for name in (name for name in results.fits if name in brief):
        fit, units = results.fits[name], brief[name][0].units
        group = sorted(brief[name], key=lambda block: list(fit.coefficients).index(block.column))
        title = "Coefficients" if len(results.fits) == 1 else f"Coefficients in {name}"
        page.gap()
        _table(
            page,
            title + (f", {units}" if units and (brief[name][0].other_outcome or not fit.ratio) else ""),
            name,
            group,
            results,
        )
        best = lead(results.model_of(name), results)
        if best != name and any(_tells_otherwise(best, block) for block in group):
            page.gap()
            _table(page, f"Coefficients in {best}", best, [one for one in group if best in one.rows], results)
        elif any(len(block.rows) > 1 for block in group) and len(group) <= _MOST_ROWS and not answered:
            page.paragraph("  ", ("To see every fit's interval, name a focus or open the report.", "dim"))
        for reading in [block.reading for block in group if block.reading][:4]:
            page.paragraph("  ", (f"{reading}.", "dim"))


def _tells_otherwise(name: str, block: Block) -> bool:
    moved = name in block.rows and abs(block.rows[name].shift) > _FAR
    return moved or any(name in names for names in dissenting(block).values())


def _joint_tests(page: Page, results: Results) -> None:
    by_term: dict[str, list[tuple[str, str]]] = {}
    types = sorted({fit.anova or "II" for fit in results.fits.values() if whole_terms(fit)})
    for name, fit in results.fits.items():
        for term in whole_terms(fit):
            test, first = fit.joint_tests[term], results.fits[results.model_of(name)].joint_tests.get(term)
            agrees = not first or (test.p < 1 - results.confidence) == (first.p < 1 - results.confidence)
            if fit.base and declares_estimates(results) and agrees:  # the estimates speak for such a remedy
                continue
            share = f", partial η² = {test.partial_eta_squared:.3f}" * math.isfinite(test.partial_eta_squared)
            own_type = f" (type {fit.anova or 'II'})" * (len(types) > 1)
            by_term.setdefault(term, []).append((name, test_text(test) + share + own_type))
    shown = dict(list(by_term.items())[:_MOST_JOINT_TESTS])
    if shown:
        page.heading(f"Tests of whole terms (type {' or '.join(types)})")
    several = len(results.fits) > 1
    page.entries(
        (text(f"  {term}" if not place else "  "), [f"in {name}, " * several + said])
        for term, tests in shown.items()
        for place, (name, said) in enumerate(tests)
    )


def _limits(block: Block, name: str) -> tuple[str, str]:
    one, (estimate, low, high) = block.rows[name], block.texts(name)
    p = block.p(one)
    return estimate, f"{low} to {high}" if not math.isnan(one.low) else "none" if math.isnan(p) else p_value(p)


def _blocks(page: Page, title: str, group: list[Block], results: Results) -> None:
    """A line for each fit of each block, all plotted on one scale."""
    first = group[0]
    heads = ("n", first.ratio or "estimate", f"{level(results)} interval", "", "shift")
    rows: list[list[Piece]] = [[(title, "bold"), *((head, "dim") for head in heads)]]
    drawn, null = [one for block in group for one in block.rows.values()], 0 if first.ratio else first.null
    if first.kind == "ratio" and all(one.estimate > 0 for one in drawn):
        drawn, null = [*map(_logged, drawn)], 0
    plots = iter(_plots(drawn, null))
    labels = {}
    for block in group:
        labels[len(rows)] = block.label
        for name, one in block.rows.items():
            fit, limits = results.fits[name], _limits(block, name)
            mark = _CLEAR if fit.clear else " "
            rows.append(
                [f"{mark} {name}", f"{block.count(name, fit):,}", *limits, (next(plots), "cyan"), shift_text(one.shift)]
            )
    if page.room_beside(rows) < 12:
        rows = [[*row[:4], "", row[5]] for row in rows]
    page.columns(rows, "<>>><>", labels if first.estimate and len(first.estimate.rows) > 1 else {})
    if first.reading:
        page.paragraph("  ", (f"In {next(iter(first.rows))}, {first.reading}.", "dim"))


def _logged(one: QuantityResult) -> QuantityResult:
    """A ratio is drawn on a log scale, so that a half is as far from 1 as a double."""
    estimate, low, high = (-math.inf if value <= 0 else math.log(value) for value in (one.estimate, one.low, one.high))
    return QuantityResult(estimate, low=low, high=high)


def _plots(rows: Iterable[QuantityResult], null: float) -> list[str]:
    """Each interval as a line on one scale, with a bar at the null if that is within it."""
    rows = list(rows)
    values = [value for one in rows for value in (one.low, one.estimate, one.high) if math.isfinite(value)]
    low, span = min(values), max(values) - min(values) or 1
    found = []
    for one in rows:
        start, middle, end, zero = (
            -1 if math.isnan(value) else round(max(-1, min((value - low) / span, 2)) * (_PLOT - 1))
            for value in (one.low, one.estimate, one.high, null)
        )
        cells = ["─" if start <= place <= end else " " for place in range(_PLOT)]
        if low <= null <= low + span:
            cells[zero] = "┼" if one.low <= null <= one.high else "│"
        cells[middle] = "●"
        found.append("".join(cells))
    return found


def _few(fits: list[str]) -> str:
    return fits[0] if len(fits) == 1 and len(fits[0]) < 13 else counted(len(fits), "fit")


def _elsewhere(block: Block, results: Results) -> str:
    """A changed conclusion if there is one, and otherwise the largest shift."""
    for how, names in dissenting(block).items():
        return f"{how.removeprefix('is ')} in {_few(names)}"
    shifts = {name: one.shift for name, one in block.rows.items() if shift_text(one.shift)}
    if not shifts:
        others, every = list(block.rows)[1:], len(block.rows) == len(results.fits)
        return "" if not others else "agrees" if every else f"agrees in {_few(others)}"
    name = max(shifts, key=lambda name: abs(shifts[name]))
    return shift_text(shifts[name]) + f" in {name}" * (len(name) < 13)


def _table(page: Page, title: str, name: str, group: list[Block], results: Results) -> None:
    heads = (group[0].ratio or "estimate", f"{level(results)} interval", "p", "in other fits")
    rows: list[list[Piece]] = [[(title, "bold"), *((head, "dim") for head in heads)]]
    for block in group[:_MOST_ROWS]:
        alone = block.estimate and len(block.estimate.rows) == 1
        label = name if alone else ", ".join(filter(None, [block.label or block.column, block.at]))
        p = block.p(block.rows[name])
        elsewhere = _elsewhere(block, results) if name == next(iter(block.rows)) else ""
        rows.append([f"  {label}", *_limits(block, name), "" if math.isnan(p) else p_cell(p), elsewhere])
    page.columns(rows, "<>>><")
    if len(group) > _MOST_ROWS:
        where = "tables/estimates.csv" if group[0].estimate else "tables/coefficients.csv; choose some with focus"
        page.paragraph("  ", (f"and {len(group) - _MOST_ROWS:,} more in {where}", "dim"))
