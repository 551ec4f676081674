"""Results in words, shared by the terminal, the report and the write-up."""

import math
from collections.abc import Iterator
from dataclasses import replace

from regspec.basics.phrases import counted, listed, named, p_value, rounded
from regspec.render.blocks import Block, at_text
from regspec.results import (
    ORIGINAL,
    Advice,
    ClaimResult,
    EstimateResult,
    FitResult,
    Fragility,
    Outlook,
    QuantityResult,
    Results,
    ScaleScore,
    Test,
    Uncertainty,
    Verdict,
)


def level(results: Results) -> str:
    return f"{results.confidence * 100:g}%"


def scaled(one: QuantityResult, ratio: str | None) -> QuantityResult:
    """As a ratio, where users expect one."""
    if not ratio:
        return one
    estimate, low, high = (math.inf if value > 700 else math.exp(value) for value in (one.estimate, one.low, one.high))
    return replace(one, estimate=estimate, low=low, high=high)


def interval(one: QuantityResult, like: QuantityResult | None = None) -> tuple[str, str, str]:
    """The estimate and its limits, to the place that shows two or three digits of the width of `like`."""
    like = like or one
    width = like.high - like.low
    size = min(2 * width, max(abs(like.estimate), width / 4)) if 0 < width < math.inf else like.estimate
    estimate, low, high = (rounded(value, 3, size) for value in (one.estimate, one.low, one.high))
    return estimate, low, high


def shift_text(shift: float) -> str:
    """Empty if there is none."""
    if not abs(shift) > 1e-5:
        return ""
    return "0.0 SE" if abs(shift) < 0.05 else f"{shift:+,.1f} SE".replace("-", "−")


def p_cell(p: float) -> str:
    """For a column that is headed p."""
    return p_value(p).removeprefix("p ").removeprefix("= ")


def test_text(test: Test) -> str:
    name = f"χ²({test.df:g})" if math.isnan(test.df2) else f"F({test.df:g}, {round(test.df2, 1):,.10g})"
    return f"{name} = {test.statistic:,.2f}, {p_value(test.p)}"


def has_own_errors(fit: FitResult) -> bool:
    return fit.uncertainty is None or fit.uncertainty.kind == "model"


def errors_text(fit: FitResult) -> str:
    how = fit.uncertainty or Uncertainty("model")
    if how.kind in ("bootstrap", "permutation"):
        return how.label
    return f"{how.variant or 'classical'} errors" + (f" by {how.by}" if how.by else "")


def what_fit_does(name: str, results: Results) -> str:
    """How a fit differs from its base, or for a named model what it is."""
    fit = results.fits[name]
    if fit.error:
        return f"failed: {fit.error}"
    base = results.fits.get(fit.base or "", FitResult("", uncertainty=Uncertainty("model")))
    parts = list(_differences(fit, base))
    if fit.uncertainty != base.uncertainty or not parts:
        parts.append(errors_text(fit))
    parts += [*_parameters(fit), *_against_others(name, base, results)]
    return (f"on {fit.base}: " if fit.base not in (None, ORIGINAL) else "") + "; ".join(parts)


def _differences(fit: FitResult, base: FitResult) -> Iterator[str]:
    if fit.formula != base.formula:
        yield fit.formula
    if fit.method == "wls" or (fit.estimator != base.estimator and fit.formula == base.formula):
        yield fit.estimator
    if fit.method == "exclude":
        ids = [case for entry in fit.dropped for case in entry.ids]
        yield f"without {named('case', ids)}" if ids else "no case meets its condition"


def events_text(fit: FitResult) -> str:
    return counted(round(fit.parameters["events"]), "event") if "events" in fit.parameters else ""


def _parameters(fit: FitResult) -> Iterator[str]:
    for name in fit.headline:
        if name == "events":
            yield events_text(fit)
        elif math.isfinite(fit.parameters[name]):
            yield f"{name} {rounded(fit.parameters[name])}"
    low, high = (fit.parameters.get(name, math.nan) for name in ("lambda_low", "lambda_high"))
    if not math.isnan(low + high):
        yield f"lambda from {rounded(low, 2)} to {rounded(high, 2)}"


def _against_others(name: str, base: FitResult, results: Results) -> Iterator[str]:
    fit = results.fits[name]
    if (test := fit.against_base) and not math.isnan(test.p):
        other = fit.base or str(fit.extends)
        shared = "" if test.n == fit.n == results.fits[other].n else f" on their {test.n:,} common rows,"
        classical = " (classical)" if fit.base and not has_own_errors(fit) else ""
        gain = f"ΔR² = {test.r_squared_change:.3f}, ".replace("-", "−") * math.isfinite(test.r_squared_change)
        yield f"against {other}{shared} {gain}{test_text(test)}{classical}"
    if (rival := fit.aic_comparable_with) and rival != name and fit.formula != base.formula:
        change = fit.aic_original_scale - results.fits[rival].aic_original_scale
        yield f"AIC {abs(change):,.1f} {'above' if change > 0 else 'below'} {rival}"


def answering(check: str, model: str, results: Results) -> dict[str, list[str]]:
    """The fits built on a model that fix one of its problems, and those that accommodate it."""
    family = {name: fit.answers.get(check) for name, fit in results.fits.items() if results.model_of(name) == model}
    return {answer: [name for name in family if family[name] == answer] for answer in ("fixed", "accommodated")}


def what_answers(check: str, model: str, results: Results) -> str:
    parts = [
        f"{answer} by {listed(('its own errors' if name == model else name for name in names), most=12)}"
        for answer, names in answering(check, model, results).items()
        if names
    ]
    return "; ".join(parts) or "unresolved"


def new_problems(name: str, results: Results) -> list[str]:
    """The checks that a remedy fails, unanswered, and its model did not."""
    fit, model = results.fits[name], results.fits[results.model_of(name)]
    return [
        check
        for check, found in fit.checks.items()
        if found.verdict == "problem" != model.checks[check].verdict and fit.answers[check] == "unresolved"
    ]


def shortfalls(name: str, results: Results) -> dict[str, str]:
    """Why a fit is not clear, where its model's checks do not already say."""
    fit = results.fits[name]
    return {check: fit.checks[check].reason for check in new_problems(name, results)} | fit.unmet


def shortfall_texts(name: str, results: Results) -> list[str]:
    checks_with: dict[str, list[str]] = {}
    for check, reason in shortfalls(name, results).items():
        checks_with.setdefault(reason, []).append(check)
    return [
        f"{listed(checks)} {'is' if len(checks) == 1 else 'are'} unresolved: {reason}"
        for reason, checks in checks_with.items()
    ]


def clear_fits(results: Results) -> list[str]:
    return [name for name, fit in results.fits.items() if fit.clear]


def advice_for(model: str, results: Results) -> list[Advice]:
    bases = {one.name: one.fit for one in results.advice}

    def model_of(name: str) -> str:
        return model_of(bases[name]) if name in bases else results.model_of(name)

    return [one for one in results.advice if model_of(one.fit) == model]


def outlook_text(outlook: Outlook, results: Results) -> str:
    problems, suggested = listed(outlook.unresolved), outlook.fit not in results.fits
    if not outlook.tried:
        text = f"On so much data, {outlook.fit} was not tried first. Run again with it to see what is left."
    elif not outlook.unresolved:
        text = f"{outlook.fit} then answers every problem."
    elif suggested:
        text = f"No fit was found that answers everything: {outlook.fit} still leaves {problems} unresolved."
    else:
        which = "" if outlook.model == ORIGINAL else f" for {outlook.model}"
        text = f"No remedy was found{which} that answers {problems}, so no interval here can be vouched for."
    if outlook.alike:
        text += f" The same problems are in {listed(outlook.alike)}, where the same steps may help."
    return text


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def dissenting(block: Block) -> dict[str, list[str]]:
    """The fits whose interval lies otherwise than the first's, by how it lies."""
    first, found = block.side(next(iter(block.rows.values()))), dict[str, list[str]]()
    for name, one in block.rows.items():
        if first is not None and (own := block.side(one)) is not None and own != first:
            found.setdefault(f"{('includes', 'is above', 'is below')[own]} {block.null:g}", []).append(name)
    return found


def whole_terms(fit: FitResult) -> list[str]:
    """The focus terms that no one coefficient tests, with the interactions around them."""
    parts = {term: set(one.variables) for term, one in fit.term_parts.items()}
    focus = [own for term, own in parts.items() if fit.term_parts[term].columns[0] in fit.focus]
    crossed = [own for own in parts.values() if len(own) > 1 and any(one <= own for one in focus)]
    wide = [own for term, own in parts.items() if own in focus and len(fit.term_parts[term].columns) > 1]
    return [
        term
        for term, test in fit.joint_tests.items()
        if not math.isnan(test.p) and (parts[term] in wide or any(parts[term] <= own for own in crossed))
    ]


def adjustment_text(estimate: EstimateResult) -> str:
    if estimate.adjust == "none":
        return ""
    return f"adjusted for {len(estimate.rows):,} comparisons by {estimate.adjust.title()}'s method"


def scale_text(name: str, scale: ScaleScore) -> str:
    alpha = "undefined" if math.isnan(scale.alpha) else f"{scale.alpha:.2f}".replace("-", "−")
    said = f"{name} has Cronbach's alpha {alpha}, from {len(scale.items)} items in {counted(scale.n, 'complete row')}."
    if against := scale.against_the_rest:
        runs, it = ("runs", "it") if len(against) == 1 else ("run", "them")
        said += f" But {listed(against)} {runs} against the other items: check whether to reverse {it}."
    return said


def r_squared_name(fit: FitResult) -> str:
    """Without an intercept, it is measured from zero and not from the mean."""
    return "R²" if fit.has_intercept else "uncentred R²"


def block_text(block: Block, results: Results) -> str:
    """The estimate in the first fit, and how far the others stray from it."""
    (name, first), *others = ((name, scaled(one, block.ratio)) for name, one in block.rows.items())
    estimate, low, high = interval(first)
    about = f"{block.estimate.about} is" if block.estimate else block.ratio or "estimate"
    text = f"{about} {estimate}" + f" ({level(results)} interval {low} to {high})" * (not math.isnan(first.low))
    text += f" in {name}" * (len(results.fits) > 1) + f", so {block.reading}" * bool(block.reading) + "."
    ends = [
        interval(pick((one for _, one in others), key=lambda one: one.estimate), first)[0]
        for pick in (min, max)
        if others
    ]
    if ends and len(block.rows) < len(results.fits):
        text += f" In {listed(name for name, _ in others)} it is {' to '.join(dict.fromkeys(ends))}."
    elif ends:
        text += f" The other fits give {' to '.join(dict.fromkeys(ends))}."
    return text + "".join(f" But the interval {how} in {listed(names)}." for how, names in dissenting(block).items())


def claim_text(claim: ClaimResult, results: Results) -> str:
    count = len(claim.tested_in)
    if not count:
        return f"{claim.claim} could not be tested"
    at = at_text(results.fits[claim.tested_in[0]], claim.column)
    subject = f"{claim.claim}, {at}," if at else claim.claim
    if not claim.holds:
        return (
            f"{subject} fails in {listed(claim.fails_in, most=12)} ({len(claim.fails_in)} of {counted(count, 'fit')})"
        )
    where = {1: claim.tested_in[0], 2: "both fits"}.get(count, f"all {count} fits")
    return f"{subject} holds in {where}" + (f", but {caveat}" if (caveat := claim_caveat(claim)) else "")


def claim_caveat(claim: ClaimResult) -> str:
    """What a claim that holds still rests on."""
    one = len(claim.tested_in) == 1
    if claim.unanswered:
        verb = "is" if len(claim.unanswered) == 1 else "are"
        return f"{listed(claim.unanswered)} {verb} unresolved {'there' if one else 'in each'}"
    return "" if claim.clear_in or claim.clear_in is None else "no one fit answers every problem"


def claim_mark(claim: ClaimResult) -> Verdict:
    return "problem" if not claim.holds else "minor" if claim_caveat(claim) or claim.failed else "ok"


def claim_details(claim: ClaimResult) -> list[str]:
    details = [fragility_text(one, claim) for one in (claim.fragility, claim.cluster_fragility) if one]
    if claim.fails_for:
        details.append(f"It must hold for every row, and fails most for {listed(claim.fails_for, most=3)}.")
    if claim.no_limit_in:
        details.append(f"In {listed(claim.no_limit_in)} the limit is missing or unbounded, so it cannot hold there.")
    if claim.failed:
        details.append(f"Not tested in {listed(claim.failed, most=12)}, which failed.")
    if unlike := [name for name in claim.skipped if name not in (*claim.failed, *claim.other_models)]:
        details.append(f"Not tested in {listed(unlike, most=12)}: no comparable interval.")
    if claim.other_models:
        details.append(f"Not tested in the {named('model', claim.other_models)}: to cover other models, list fits.")
    return details


def fragility_text(fragility: Fragility, claim: ClaimResult) -> str:
    unit, searched = (
        f"{fragility.by} cluster" if fragility.by else "case",
        listed(fragility.searched or claim.tested_in),
    )
    if not fragility.ids:
        most = f"set of up to {counted(fragility.cap, unit)}" if fragility.cap > 1 else f"single {unit}"
        return f"A search of {searched} found no {most} whose removal overturns it."
    where = f" in {fragility.fit}" if len(claim.tested_in) > 1 else ""
    fewer = " Fewer may do." if len(fragility.ids) > 1 else ""
    size = f"{len(fragility.ids)} of the {counted(fragility.n or 0, unit)}"
    return f"Leaving out {size} overturns it{where}: {listed(fragility.ids, most=20)}.{fewer}"
