"""The tables that follow from the results alone."""

import math

from regspec.basics.phrases import p_value, rounded
from regspec.render.table import Cell, Table
from regspec.render.words import interval, level, scaled
from regspec.results import QuantityResult, Results

_FIELDS = ("estimate", "se", "statistic", "df", "p", "low", "high", "shift")


def coefficients(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [name, column, *(getattr(one, field) for field in _FIELDS), one.comparable_with]
        for name, fit in results.fits.items()
        for column, one in fit.quantities.items()
    ]
    return Table(["fit", "column", *_FIELDS, "comparable_with"], rows)


def checks(results: Results) -> Table:
    """A row for each test and each term of each check, or one for a check that has neither."""
    rows: list[list[Cell]] = []
    for name, fit in results.fits.items():
        for check, found in fit.checks.items():
            tests = [(test, None, vars(values)) for test, values in found.tests.items()]
            for test, term, values in [*tests, *((None, *pair) for pair in found.terms.items())] or [(None, None, {})]:
                numbers = [values.get("statistic", values.get("vif")), *map(values.get, ("df", "df2", "p"))]
                rows.append([name, check, found.verdict, found.reason, test, term, *numbers])
    return Table(["fit", "check", "verdict", "reason", "test", "term", "statistic", "df", "df2", "p"], rows)


def joint_tests(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [name, term, *vars(test).values()]
        for name, fit in results.fits.items()
        for term, test in fit.joint_tests.items()
    ]
    return Table(["fit", "term", "statistic", "df", "df2", "p"], rows)


def rows(results: Results) -> Table:
    """A row for each case that was left out, changed, or not matched by a join."""
    entries = [("dropped", entry) for entry in results.ledger()]
    found: list[list[Cell]] = [
        [case, action, entry.step, entry.reason]
        for action, entry in [*entries, *(("changed", entry) for entry in results.rows.changed)]
        for case in entry.ids or [f"({entry.count} cases)"]
    ]
    found += [
        [case, "unmatched", one.step, f"no match in {one.file}"] for one in results.rows.reshaped for case in one.ids
    ]
    return Table(["id", "action", "step", "reason"], found)


def comparison(results: Results) -> Table:
    """As journals print it: a column for each fit, with each estimate above its interval."""
    fits = {name: fit for name, fit in results.fits.items() if not fit.error}
    body: list[list[Cell]] = []
    for column in dict.fromkeys(column for fit in fits.values() for column in fit.quantities):
        # Comparable estimates are rounded alike.
        cells = [
            _cells(one, fits[one.comparable_with or name].quantities[column], fit.ratio)
            if (one := fit.quantities.get(column))
            else ("", "")
            for name, fit in fits.items()
        ]
        body += [[column, *(cell[0] for cell in cells)], ["", *(cell[1] for cell in cells)]]
    footer: list[list[Cell]] = [
        ["Outcome", *(fit.outcome for fit in fits.values())],
        ["Estimate", *(fit.ratio or fit.estimator for fit in fits.values())],
        ["n", *(f"{fit.n:,}" for fit in fits.values())],
        ["R²", *("" if math.isnan(fit.r_squared) else f"{fit.r_squared:.3f}" for fit in fits.values())],
        ["Errors", *(fit.errors for fit in fits.values())],
    ]
    return Table(["", *fits], body, footer, f"Estimates, with {level(results)} confidence intervals in brackets.")


def _cells(one: QuantityResult, like: QuantityResult, ratio: str | None) -> tuple[str, str]:
    if math.isnan(one.estimate):
        return "not estimable", ""
    shown = scaled(one, ratio)
    if math.isnan(one.low):
        return rounded(shown.estimate), "" if math.isnan(one.p) else p_value(one.p)
    estimate, low, high = interval(shown, scaled(like, ratio))
    return estimate, f"[{low}, {high}]"
