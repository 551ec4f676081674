"""The Results section: the estimates, the checks, the other fits and the claims."""

import math
from collections.abc import Iterable, Iterator

from regspec.basics.phrases import listed, rounded
from regspec.render import words
from regspec.render.blocks import Block, blocks
from regspec.render.table import markdown_text as plain
from regspec.render.writeup.apa import TESTS, fit_names, p_text, statistic
from regspec.results import ORIGINAL, CheckResult, ClaimResult, FitResult, QuantityResult, Results, Test

_ASSUMPTIONS = {"variance": "constant variance", "normality": "normality of the residuals"}
_MOST_COLUMNS = 20


def paragraphs(results: Results) -> list[Iterable[str]]:
    original, by_column = results.fits[ORIGINAL], dict[str, list[Block]]()
    for block in blocks(results):
        by_column.setdefault(block.column, []).append(block)
    shown = list(by_column.values())[:_MOST_COLUMNS]
    estimates = [_estimate(block, results) for group in shown for block in group if ORIGINAL in block.rows]
    more = [f"The remaining {len(by_column) - len(shown):,} coefficients are in the comparison table."] * (
        len(by_column) > len(shown)
    )
    return [
        [*_overall(original), *estimates, *more],
        [*(_check(name, result, original) for name, result in original.checks.items()), _unassessed(original)],
        *(_across_fits(group, results) for group in shown),
        _answers(results),
        [f"In {fit_names([name])}: {plain(note)}" for name, fit in results.fits.items() for note in fit.notes],
        map(_claim, results.claims),
    ]


def _overall(fit: FitResult) -> Iterator[str]:
    if fit.terms and not math.isnan(fit.r_squared):
        test = "" if math.isnan(fit.f_test.p) else f", {statistic('F', fit.f_test)}"
        share = f"{fit.r_squared:.2f}".removeprefix("0")
        if fit.has_intercept:
            yield f"The model accounted for {fit.r_squared:.1%} of the outcome's variance, *R*² = {share}{test}."
        else:
            yield f"The uncentred *R*² was {share}{test}."


def _interval(one: QuantityResult, block: Block, results: Results) -> str:
    estimate, low, high = words.interval(
        words.scaled(one, block.ratio), words.scaled(next(iter(block.rows.values())), block.ratio)
    )
    limits = (
        f", {words.level(results)} CI [{low}, {high}]"
        if math.isfinite(one.low)
        else f", {p_text(one.p)}"
        if math.isfinite(one.p)
        else ""
    )
    return f"{block.ratio or '*b*'} = {estimate}{limits}"


def _estimate(block: Block, results: Results) -> str:
    one = block.rows[ORIGINAL]
    test = (
        ""
        if math.isnan(one.p)
        else ", " + statistic("t" if math.isfinite(one.df) else "z", Test(one.statistic, one.df, p=one.p))
    )
    reading = f"; that is, {plain(block.reading)}" * bool(block.reading)
    return f"For {plain(block.column)}, {_interval(one, block, results)}{test}{reading}."


def _check(name: str, result: CheckResult, fit: FitResult) -> str:
    if result.verdict == "not_assessed":
        return f"On {name}: {plain(result.statement.rstrip('.'))}." if result.statement else ""
    found = {test: values for test, values in result.tests.items() if math.isfinite(values.p)}
    tests = {test: f"{TESTS[test][0]}, {statistic(TESTS[test][1], values)}" for test, values in found.items()}
    if name == "collinearity":
        return _collinearity(result, fit)
    if name == "influence":
        worst, extreme = (plain(result.flagged[kind][0]) for kind in ("shift", "outlier"))
        moved = (
            f"The most influential case ({worst}) moved an estimate by "
            f"{rounded(result.sizes['largest_shift'], 2)} standard errors"
        )
        return f"{moved}, and case {extreme} had the largest studentised residual ({tests['bonferroni']})."
    assumption = _ASSUMPTIONS.get(name, name)
    if "overdispersion" in tests:
        assumption = "the model's variance"
    elif name == "normality" and fit.scaling and fit.scaling.link:
        assumption = "normality of the quantile residuals"
    if result.verdict != "ok":
        return (
            f"There was evidence against {assumption} ({'; '.join(tests.values())})"
            + ", but the departure was small" * (result.verdict == "minor")
            + "."
        )
    dissent = [test for test in list(tests)[1:] if found[test].p < result.alpha]
    agreeing, against = (
        "; ".join(tests[test] for test in tests if (test in dissent) == wanted) for wanted in (False, True)
    )
    if dissent:
        return (
            f"The deciding test gave no evidence against {assumption} ({agreeing}), although another did ({against})."
        )
    return f"There was no evidence against {assumption} ({agreeing})."


def _collinearity(result: CheckResult, fit: FitResult) -> str:
    if lost := [column for column, one in fit.coefficients.items() if math.isnan(one.estimate)]:
        return f"No estimate exists for {plain(listed(lost))}, which the other columns determine exactly."
    vifs = {term: values["vif"] ** (1 / values["df"]) for term, values in result.terms.items()}
    worst = max(vifs, key=vifs.__getitem__)
    generalised = ", as GVIF to the power 1/df" * (result.terms[worst]["df"] > 1)
    return f"The largest variance inflation factor was {rounded(vifs[worst])} ({plain(worst)}{generalised})."


def _unassessed(fit: FitResult) -> str:
    names = [_ASSUMPTIONS.get(name, name) for name, result in fit.checks.items() if result.verdict == "not_assessed"]
    return f"We did not test {listed(names, 9, 'or')}." if names else ""


def _across_fits(group: list[Block], results: Results) -> Iterator[str]:
    """`group` holds one column's blocks. The conclusion is drawn over those that differ at most in their scale."""
    sides: dict[str, str] = {}
    for block in group:
        if others := {name: one for name, one in block.rows.items() if name != ORIGINAL}:
            each = "; ".join(f"in *{plain(name)}*, {_interval(one, block, results)}" for name, one in others.items())
            units = f" ({plain(block.units)})" * bool(block.units)
            yield f"The other fits gave these results for {plain(block.column)}{units}: {each}."
        for name, one in block.rows.items():
            if (lies := words.side(one)) is not None and (ORIGINAL in block.rows or block.rescaled):
                sides[name] = ("included", "lay above", "lay below")[lies]
    if ORIGINAL in sides and len(sides) > 1:
        null = "the value of no effect" if any(block.ratio for block in group) else "zero"
        differing = [f"{lies} {null} in *{plain(name)}*" for name, lies in sides.items() if lies != sides[ORIGINAL]]
        if differing:
            first = f"the interval {sides[ORIGINAL]} {null} in the original model"
            yield f"The conclusion depended on the fit: {first}, but {listed(differing, 20)}."
        else:
            yield f"The conclusion did not change: the interval {sides[ORIGINAL]} {null} in {fit_names(sides)}."


def _answers(results: Results) -> Iterator[str]:
    for check in results.fits[ORIGINAL].answers:
        fixed, allowed = words.answering(check, ORIGINAL, results).values()
        parts = [f"was no longer flagged in {fit_names(fixed)}"] * bool(fixed)
        parts += [f"was allowed for in {fit_names(allowed)}"] * bool(allowed)
        outcome = " and ".join(parts) or "was not addressed by any fit"
        yield f"The problem with {_ASSUMPTIONS.get(check, check)} {outcome}."
    for name, fit in results.fits.items():
        checks = words.new_problems(name, results) if fit.base else list(fit.answers)
        if checks and name != ORIGINAL:
            own = listed(_ASSUMPTIONS.get(check, check) for check in checks)
            yield f"The fit {fit_names([name])} had a problem of its own with {own}."


def _claim(claim: ClaimResult) -> str:
    if not claim.tested_in:
        return f"The claim {plain(claim.claim)} could not be tested."
    if not claim.holds:
        return f"The claim {plain(claim.claim)} was not supported in {fit_names(claim.fails_in)}."
    tested = {1: "the one fit", 2: "both fits"}.get(len(claim.tested_in), f"all {len(claim.tested_in)} fits")
    found, fragility = (
        f"The claim {plain(claim.claim)} was supported in {tested} in which it was tested.",
        claim.fragility,
    )
    if fragility and fragility.ids:
        removal = f"removing {len(fragility.ids)} of the {fragility.n:,} cases"
        return f"{found} In {fit_names([str(fragility.fit)])}, {removal} was enough to overturn it."
    return (
        f"{found} A greedy search found no set of up to {fragility.cap} cases whose removal overturned it."
        if fragility
        else found
    )
