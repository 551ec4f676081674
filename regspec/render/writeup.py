"""Methods and results paragraphs in APA style. They say only what the run showed."""

import math
import re
from collections.abc import Iterable, Iterator

from regspec.options import remedies as r
from regspec.options.spec import Spec
from regspec.phrases import counted, listed, named, p_value, printable, rounded
from regspec.render import words
from regspec.render.blocks import Block, blocks
from regspec.render.table import markdown_text as plain
from regspec.results import ORIGINAL, CheckResult, ClaimResult, Coefficient, FitResult, LedgerEntry, Results, Test

# Each test's name in full, and the symbol of its statistic.
TESTS = {
    "reset": ("Ramsey's RESET", "F"),
    "curvature": ("the largest Bonferroni-adjusted test of a squared term", "t"),
    "interactions": ("a joint test of the added interactions", "F"),
    "koenker": ("Koenker's studentised Breusch-Pagan test", "χ²"),
    "breusch_pagan": ("the Breusch-Pagan score test", "χ²"),
    "white": ("White's test", "χ²"),
    "correlation": ("the correlation of squared residuals with fitted values", "t"),
    "overdispersion": ("Pearson's test of overdispersion", "χ²"),
    "breusch_godfrey": ("the Breusch-Godfrey test at lag 1", "χ²"),
    "durbin_watson": ("the two-sided Durbin-Watson test", "d"),
    "icc": ("a one-way analysis of variance of the residuals by cluster", "F"),
    "shapiro_wilk": ("the Shapiro-Wilk test", "W"),
    "jarque_bera": ("the Jarque-Bera test", "χ²"),
    "anderson_darling": ("the Anderson-Darling test", "A"),
    "bonferroni": ("the Bonferroni outlier test", "t"),
}
_ASSUMPTIONS = {"variance": "constant variance", "normality": "normality of the residuals"}
_MOST_COEFFICIENTS = 10


def writeup(spec: Spec, results: Results, version: str) -> str:
    original = results.fits[ORIGINAL]
    found = blocks(results)[:_MOST_COEFFICIENTS]
    parts = [
        f"# {plain(results.title or 'Regression analysis')}",
        "## Method",
        " ".join([*_sample(results), *_model(spec, results, version)]),
        " ".join(_other_fits(spec, results)),
        "## Results",
        " ".join([*_overall(original), *(_estimate(block, results) for block in found if ORIGINAL in block.rows)]),
        " ".join(
            filter(
                None,
                [*(_check(name, result, original) for name, result in original.checks.items()), _unassessed(original)],
            )
        ),
        *(" ".join(_across_fits(block, results)) for block in found),
        " ".join(_answers(results)),
        " ".join(_claim(claim) for claim in results.claims),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}" if "`" in text else f"`{printable(text)}`"


def _p(p: float) -> str:
    return p_value(p).replace("p", "*p*", 1)


def _statistic(symbol: str, test: Test) -> str:
    df = ", ".join(f"{round(value, 1):.10g}" for value in (test.df, test.df2) if math.isfinite(value))
    name = (symbol if symbol == "χ²" else f"*{symbol}*") + f"({df})" * bool(df)
    value = f"{test.statistic:.2f}".replace("-", "−")
    return f"{name} = {value.removeprefix('0') if symbol == 'W' else value}, {_p(test.p)}"


def _sample(results: Results) -> Iterator[str]:
    rows = results.rows
    yield f"The data held {counted(rows.read, 'case')}" + (
        ", all of which were analysed." if rows.used == rows.read else "."
    )
    for changed in rows.changed:
        reason = f" ({plain(changed.reason)})" * bool(changed.reason)
        rule = plain(changed.step.removeprefix("let "))
        yield f"Values in {counted(changed.count, 'case')} were changed by the rule {rule}{reason}."
    for entry in rows.dropped:
        yield f"We excluded {counted(entry.count, 'case')} {_why(entry)}."
    if rows.used < rows.read:
        yield f"This left *N* = {rows.used:,}."


def _why(entry: LedgerEntry) -> str:
    _, keep, rule = entry.step.partition("keep " if entry.step.startswith("keep") else " where ")
    if entry.reason == "the condition is missing":
        return f"for which the condition {plain(rule)} could not be evaluated"
    if keep:
        reason = f" ({plain(entry.reason)})" * (entry.reason != "the condition is false")
        return f"that did not meet the condition {plain(rule)}{reason}"
    return (
        "that held totals" if entry.step == "data" else f"because {plain(' was '.join(entry.reason.rsplit(' is ', 1)))}"
    )


def _names(fits: Iterable[str]) -> str:
    return listed((f"*{plain(name)}*" for name in fits), most=20)


def _model(spec: Spec, results: Results, version: str) -> Iterator[str]:
    fit, model = results.fits[ORIGINAL], spec.models[ORIGINAL]
    how = f"a generalised linear model ({fit.estimator})" if model.family else "least squares"
    weights = f" with {model.weight_type} weights ({plain(str(model.weights))})" if model.weights else ""
    terms = plain(listed(fit.terms, most=20)) or "a constant"
    yield f"We regressed {plain(fit.outcome)} on {terms} by {how}{weights}, with {_errors(fit.errors)}."
    yield f"Intervals are {words.level(results)} confidence intervals, and tests of coefficients are two-sided."
    yield f"The analysis was run in regspec {version}."


def _errors(label: str) -> str:
    if label.startswith("CR"):
        return f"cluster-robust standard errors ({plain(label)})"
    if label.startswith("HAC"):
        return f"Newey-West standard errors ({plain(label)})"
    return (
        f"heteroscedasticity-consistent ({label}) standard errors"
        if label.startswith("HC")
        else f"{plain(label)} standard errors"
    )


def _other_fits(spec: Spec, results: Results) -> Iterator[str]:
    others = {name: fit for name, fit in results.fits.items() if name != ORIGINAL}
    if others:
        yield f"We also ran {counted(len(others), 'further fit')}, and report each."
    for name, fit in others.items():
        if fit.error:
            yield f"The fit *{plain(name)}* could not be computed: {plain(fit.error)}"
            continue
        base = f", built on *{plain(fit.base)}*," if fit.base and fit.base != ORIGINAL else ""
        reason = f" ({plain(fit.reason.rstrip('.'))})" * bool(fit.reason)
        yield f"The fit *{plain(name)}*{base} {_method(spec.remedies.get(name), fit, spec)}{reason}."


def _method(remedy: r.Remedy | None, fit: FitResult, spec: Spec) -> str:
    match remedy:
        case r.RobustSe():
            return f"used {_errors(fit.errors)}"
        case r.Wls():
            on = listed(
                "the fitted values"
                if name.name == "fitted"
                else "the predictors"
                if name.name == "predictors"
                else name.label
                for name in remedy.variance
            )
            weights = (
                f"weights {remedy.weights}"
                if remedy.weights
                else f"weights estimated by regressing the log squared residuals on {on}"
            )
            return f"used weighted least squares with {plain(weights)}, and {_errors(fit.errors)}"
        case r.Bootstrap():
            kind = fit.errors.replace("BCa", "bias-corrected and accelerated (BCa)")
            draws = f"{remedy.replicates:,} resamples (seed {spec.settings.seed})"
            return f"took its intervals from a {plain(kind)} with {draws}"
        case r.Permutation():
            return (
                f"took its *p* values from {remedy.replicates:,} Freedman-Lane permutations (seed {spec.settings.seed})"
            )
        case r.Exclude():
            ids = [case for entry in fit.dropped for case in entry.ids]
            rule = f" by the rule {plain(str(remedy.where))}" if remedy.where else ""
            return f"excluded {plain(named('case', ids)) if ids else 'no case'}{rule}"
        case r.RobustRegression() | r.Quantile():
            return (
                f"was a robust regression ({fit.estimator})"
                if isinstance(remedy, r.RobustRegression)
                else f"was a quantile regression ({fit.estimator})"
            )
    kind = {"mixed": "the REML mixed model", "gam": "the additive model", "nonlinear": "the nonlinear model"}.get(
        fit.method, "the model"
    )
    return f"was {kind} {_code(fit.formula)} (*n* = {fit.n:,})"


def _overall(fit: FitResult) -> Iterator[str]:
    if fit.terms and not math.isnan(fit.r_squared):
        test = "" if math.isnan(fit.f_test.p) else f", {_statistic('F', fit.f_test)}"
        share = f"{fit.r_squared:.2f}".removeprefix("0")
        yield f"The model accounted for {fit.r_squared:.1%} of the outcome's variance, *R*² = {share}{test}."


def _interval(one: Coefficient, block: Block, results: Results) -> str:
    estimate, low, high = words.interval(
        words.scaled(one, block.ratio), words.scaled(next(iter(block.rows.values())), block.ratio)
    )
    limits = (
        f", {words.level(results)} CI [{low}, {high}]"
        if math.isfinite(one.low)
        else f", {_p(one.p)}"
        if math.isfinite(one.p)
        else ""
    )
    return f"{block.ratio or '*b*'} = {estimate}{limits}"


def _estimate(block: Block, results: Results) -> str:
    one = block.rows[ORIGINAL]
    test = (
        ""
        if math.isnan(one.p)
        else ", " + _statistic("t" if math.isfinite(one.df) else "z", Test(one.statistic, one.df, p=one.p))
    )
    reading = f"; that is, {plain(block.reading)}" * bool(block.reading)
    return f"For {plain(block.column)}, {_interval(one, block, results)}{test}{reading}."


def _check(name: str, result: CheckResult, fit: FitResult) -> str:
    assumption = _ASSUMPTIONS.get(name, name)
    if result.verdict == "not_assessed":
        argued = result.reason.removeprefix("no test exists; the author says: ")
        return f"On {name}: {plain(argued.rstrip('.'))}." if argued != result.reason else ""
    tests = "; ".join(
        f"{TESTS[test][0]}, {_statistic(TESTS[test][1], found)}"
        for test, found in result.tests.items()
        if math.isfinite(found.p)
    )
    if name == "collinearity":
        vifs = {term: values["vif"] ** (1 / values["df"]) for term, values in result.terms.items()}
        worst = max(vifs, key=vifs.__getitem__, default=None)
        return f"The largest variance inflation factor was {rounded(vifs[worst])} ({plain(worst)})." if worst else ""
    if name == "influence":
        case, shift = plain(result.flagged["shift"][0]), rounded(result.sizes["largest_shift"], 2)
        return f"The most influential case ({case}) moved an estimate by {shift} standard errors ({tests})."
    if "overdispersion" in result.tests:
        assumption = "the model's variance"
    elif name == "normality" and fit.method == "glm":
        assumption = "normality of the quantile residuals"
    if result.verdict == "ok":
        return f"There was no evidence against {assumption} ({tests})."
    return f"There was evidence against {assumption} ({tests})" + (
        ", but the departure was small." if result.verdict == "minor" else "."
    )


def _unassessed(fit: FitResult) -> str:
    names = [_ASSUMPTIONS.get(name, name) for name, result in fit.checks.items() if result.verdict == "not_assessed"]
    return f"We did not test {listed(names, 9, 'or')}." if names else ""


def _across_fits(block: Block, results: Results) -> Iterator[str]:
    others = {name: one for name, one in block.rows.items() if name != ORIGINAL}
    if not others:
        return
    each = "; ".join(f"in *{plain(name)}*, {_interval(one, block, results)}" for name, one in others.items())
    units = f" ({plain(block.units)})" * bool(block.units)
    yield f"The other fits gave these results for {plain(block.column)}{units}: {each}."
    sides = {name: (one.low > 0) - (one.high < 0) for name, one in block.rows.items() if math.isfinite(one.low)}
    if ORIGINAL in sides and len(sides) > 1:
        null = "1" if block.ratio else "zero"
        wording = {0: f"included {null}", 1: f"lay above {null}", -1: f"lay below {null}"}
        differing = [f"{wording[side]} in *{plain(name)}*" for name, side in sides.items() if side != sides[ORIGINAL]]
        if differing:
            first = f"the interval {wording[sides[ORIGINAL]]} in the original model"
            yield f"The conclusion depended on the fit: {first}, but {listed(differing, 20)}."
        else:
            yield f"The conclusion did not change: every interval {wording[sides[ORIGINAL]]}."


def _answers(results: Results) -> Iterator[str]:
    for check in results.fits[ORIGINAL].answers:
        family = {
            name: fit.answers.get(check) for name, fit in results.fits.items() if results.model_of(name) == ORIGINAL
        }
        fixed, allowed = (
            [f"*{plain(name)}*" for name in family if family[name] == answer] for answer in ("fixed", "accommodated")
        )
        parts = [f"was no longer flagged in {listed(fixed, 20)}"] * bool(fixed)
        parts += [f"was allowed for in {listed(allowed, 20)}"] * bool(allowed)
        outcome = " and ".join(parts) or "was not addressed by any fit"
        yield f"The problem with {_ASSUMPTIONS.get(check, check)} {outcome}."


def _claim(claim: ClaimResult) -> str:
    if not claim.tested_in:
        return f"The claim {plain(claim.claim)} could not be tested."
    if not claim.holds:
        return f"The claim {plain(claim.claim)} was not supported in {_names(claim.fails_in)}."
    tested = {1: "the one fit", 2: "both fits"}.get(len(claim.tested_in), f"all {len(claim.tested_in)} fits")
    found, fragility = (
        f"The claim {plain(claim.claim)} was supported in {tested} in which it was tested.",
        claim.fragility,
    )
    if fragility and fragility.ids:
        removal = f"removing {len(fragility.ids)} of the {fragility.n:,} cases"
        return f"{found} In {_names([str(fragility.fit)])}, {removal} was enough to overturn it."
    return (
        f"{found} A greedy search found no set of up to {fragility.cap} cases whose removal overturned it."
        if fragility
        else found
    )
