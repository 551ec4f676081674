"""The Results section: the estimates, the checks, the other fits and the claims."""

import math
import re
from collections.abc import Iterable, Iterator

from regspec.basics.phrases import counted, listed, rounded
from regspec.render import words
from regspec.render.blocks import Block, at_text, blocks
from regspec.render.table import markdown_text as plain
from regspec.render.writeup.apa import TESTS, fit_names, p_text, statistic
from regspec.results import (
    ORIGINAL,
    CheckResult,
    ClaimResult,
    EstimateResult,
    FitResult,
    QuantityResult,
    Results,
    TermTest,
    Test,
)

_ASSUMPTIONS = {"variance": "constant variance", "normality": "normality of the residuals"}
_MOST_COLUMNS = 20


def paragraphs(results: Results) -> list[Iterable[str]]:
    original, by_column = results.fits[ORIGINAL], dict[str, list[Block]]()
    for block in blocks(results):
        by_column.setdefault(block.column, []).append(block)
    shown = list(by_column.values())[:_MOST_COLUMNS]
    estimates = [_estimate(block, results) for group in shown for block in group if ORIGINAL in block.rows]
    more = [f"The remaining {len(by_column) - len(shown):,} estimates are in the comparison table."] * (
        len(by_column) > len(shown)
    )
    return [
        [*_overall(original), *_terms(original), *estimates, *more, *_joint(original)],
        _nested(results),
        [*(_check(name, result, original) for name, result in original.checks.items()), _unassessed(original)],
        *(_across_fits(group, results) for group in shown),
        _answers(results),
        [f"In {fit_names([name])}: {plain(note)}" for name, fit in results.fits.items() for note in fit.notes],
        (sentence for claim in results.claims for sentence in _claim(claim, results)),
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
    estimate, low, high = words.interval(words.scaled(one, block.ratio), words.scaled(block.like, block.ratio))
    limits = (
        f", {words.level(results)} CI [{low}, {high}]"
        if not math.isnan(one.low)
        else f", {p_text(one.p)}"
        if math.isfinite(block.p(one))
        else ""
    )
    return f"{estimate}{limits}" if block.estimate else f"{block.ratio or '*b*'} = {estimate}{limits}"


def _estimate(block: Block, results: Results) -> str:
    one = block.rows[ORIGINAL]
    test = (
        ""
        if math.isnan(block.p(one))
        else ", " + statistic("t" if math.isfinite(one.df) else "z", Test(one.statistic, one.df, p=one.p))
    )
    if block.estimate:
        return f"{_subject(block, block.estimate)} was {_interval(one, block, results)}{test}."
    reading = f"; that is, {plain(block.reading)}" * bool(block.reading)
    at = f" ({plain(block.at)})" if block.at else ""
    return f"For {plain(block.column)}{at}, {_interval(one, block, results)}{test}{reading}."


def _subject(block: Block, estimate: EstimateResult) -> str:
    """A definition is given with the first row, and the others refer to it."""
    if len(estimate.rows) == 1:
        return f"The estimate *{plain(block.name)}*, {plain(estimate.about)},"
    if block.label == next(label for label, row in estimate.rows.items() if not math.isnan(row.estimate)):
        return f"The estimate *{plain(block.name)}* gives {plain(estimate.about)}. For {plain(block.label)} it"
    return f"For {plain(block.label)} it"


def _joint(fit: FitResult) -> Iterator[str]:
    for name, one in fit.estimates.items():
        if one.kind == "difference" and not math.isnan(one.joint.p):
            yield f"The joint test that every row of *{plain(name)}* is zero gave {statistic('F', one.joint)}."


def _terms(fit: FitResult) -> Iterator[str]:
    def said(test: TermTest) -> str:
        share = f"{test.partial_eta_squared:.2f}".removeprefix("0")
        return statistic("F", test) + f", partial η² = {share}" * math.isfinite(test.partial_eta_squared)

    if terms := words.whole_terms(fit)[:_MOST_COLUMNS]:
        yield f"Type II tests gave {'; '.join(f'for {plain(term)}, {said(fit.joint_tests[term])}' for term in terms)}."


def _nested(results: Results) -> Iterator[str]:
    for name, fit in results.fits.items():
        if fit.extends and (test := fit.against_base) and not math.isnan(test.p):
            change = re.sub(r"0\.", ".", f"Δ*R*² = {test.r_squared_change:.3f}, ").replace("-", "−")
            own = f" (*R*² = {fit.r_squared:.2f})".replace("0.", ".") * math.isfinite(fit.r_squared)
            against = f"Against {fit_names([fit.extends])}, on the {test.n:,} cases that they shared"
            tested = change * math.isfinite(test.r_squared_change) + statistic("F", test)
            robust = "" if words.has_own_errors(fit) else f" (Wald's test with {plain(words.errors_text(fit))})"
            yield f"{against}, {fit_names([name])}{own} gave {tested}{robust}."


def _check(name: str, result: CheckResult, fit: FitResult) -> str:
    if result.verdict == "not_assessed":
        return f"On {name}: {plain(result.statement.rstrip('.'))}." if result.statement else ""
    if name == "collinearity":
        return _collinearity(result, fit)
    computed = {test: values for test, values in result.tests.items() if math.isfinite(values.p)}
    tests = {test: f"{TESTS[test][0]}, {statistic(TESTS[test][1], values)}" for test, values in computed.items()}
    if name == "influence":
        return _influence(result, tests)
    assumption = _assumption(name, result, fit)
    if result.decided_by not in tests:
        return f"On {assumption}: {plain(result.reason)}."
    against = {
        test: text for test, text in tests.items() if computed[test].p < result.alpha or test == result.decided_by
    }
    if result.verdict != "ok":
        small = ", but the departure was too small to matter" if result.verdict == "minor" else ""
        return f"There was evidence against {assumption} ({'; '.join(against.values())}){small}."
    dissenting = "; ".join(text for test, text in tests.items() if computed[test].p < result.alpha)
    agreeing = "; ".join(text for test, text in tests.items() if computed[test].p >= result.alpha)
    if not agreeing:
        return f"The evidence against {assumption} ({dissenting}) did not hold up under closer tests."
    if dissenting:
        although = f"although another did ({dissenting})"
        return f"The deciding test gave no evidence against {assumption} ({agreeing}), {although}."
    return f"There was no evidence against {assumption} ({agreeing})."


def _assumption(name: str, result: CheckResult, fit: FitResult) -> str:
    if "overdispersion" in result.tests:
        return "the model's variance"
    if name == "normality" and fit.scaling and fit.scaling.link:
        return "normality of the quantile residuals"
    return _ASSUMPTIONS.get(name, name)


def _influence(result: CheckResult, tests: dict[str, str]) -> str:
    worst, extreme = (plain(result.flagged[kind][0]) for kind in ("shift", "outlier"))
    shift = rounded(result.sizes["largest_shift"], 2)
    said = (
        f"The most influential case ({worst}) moved an estimate of interest by {shift} standard errors, and case "
        f"{extreme} had the largest studentised residual ({tests['bonferroni']})."
    )
    for kind, who in (("group", "A group of outliers (cases {})"), ("cluster", "One cluster ({})")):
        if kind in result.flagged:
            shift = rounded(result.sizes[f"{kind}_shift"], 2)
            said += f" {who.format(plain(listed(result.flagged[kind])))} moved one by {shift} standard errors."
    return said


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
            qualifier = ", ".join(filter(None, [block.at, block.units]))
            units = f" ({plain(qualifier)})" if qualifier else ""
            yield f"The other fits gave these results for {plain(block.column)}{units}: {each}."
        for name, one in block.rows.items():
            if (lies := block.side(one)) is not None and (ORIGINAL in block.rows or block.rescaled):
                sides[name] = ("included", "lay above", "lay below")[lies]
    if ORIGINAL in sides and len(sides) > 1:
        null = "the value of no effect" if any(block.null for block in group) else "zero"
        differing = [f"{lies} {null} in *{plain(name)}*" for name, lies in sides.items() if lies != sides[ORIGINAL]]
        if differing:
            first = f"the interval {sides[ORIGINAL]} {null} in the original model"
            yield f"The conclusion depended on the fit: {first}, but {listed(differing, 20)}."
        else:
            yield f"The conclusion did not change: the interval {sides[ORIGINAL]} {null} in {fit_names(sides)}."


def _answers(results: Results) -> Iterator[str]:
    original = results.fits[ORIGINAL]
    for check in (check for check, found in original.checks.items() if found.verdict == "problem"):
        fixed, allowed = words.answering(check, ORIGINAL, results).values()
        parts = [f"was no longer flagged in {fit_names(fixed)}"] if fixed else []
        parts += [f"was allowed for in {fit_names(allowed)}"] if allowed else []
        outcome = " and ".join(parts) or "was not resolved by any fit"
        yield f"The problem with {_ASSUMPTIONS.get(check, check)} {outcome}."
    for name, fit in results.fits.items():
        own = [check for check, found in fit.checks.items() if found.verdict == "problem" and check not in fit.unmet]
        checks = [check for check in own if check in words.new_problems(name, results)] if fit.base else own
        if checks and name != ORIGINAL:
            problems = listed(_ASSUMPTIONS.get(check, check) for check in checks)
            yield f"The fit {fit_names([name])} had a problem of its own with {problems}."
        yield from (f"In {fit_names([name])}, {plain(reason)}." for reason in dict.fromkeys(fit.unmet.values()))
    if any(fit.answers for fit in results.fits.values()):
        clear = words.clear_fits(results)
        yield f"No problem was left unresolved in {fit_names(clear)}." if clear else "No fit resolved every problem."


def _claim(claim: ClaimResult, results: Results) -> Iterator[str]:
    if not claim.tested_in:
        yield f"The claim {plain(claim.claim)} could not be tested."
        return
    at = at_text(results.fits[claim.tested_in[0]], claim.column)
    subject = f"The claim {plain(claim.claim)}" + (f", {plain(at)}," if at else "")
    if not claim.holds:
        rows = f", failing for {plain(listed(claim.fails_for))}" * bool(claim.fails_for)
        yield f"{subject} was not supported in {fit_names(claim.fails_in)}{rows}."
        return
    tested = {1: "the one fit", 2: "both fits"}.get(len(claim.tested_in), f"all {len(claim.tested_in)} fits")
    but = ", although no such fit resolved every problem" if words.claim_caveat(claim) else ""
    yield f"{subject} was supported in {tested} in which it was tested{but}."
    if claim.failed:
        yield f"It could not be tested in {fit_names(claim.failed)}, which could not be computed."
    for one in filter(None, (claim.fragility, claim.cluster_fragility)):
        unit = f"{plain(one.by)} cluster" if one.by else "case"
        if one.ids:
            removal = f"removing {len(one.ids)} of the {counted(one.n or 0, unit)}"
            yield f"In {fit_names([str(one.fit)])}, {removal} was enough to overturn it."
        else:
            search = f"A greedy search of {fit_names(one.searched)}"
            yield f"{search} found no set of up to {counted(one.cap, unit)} whose removal overturned it."
