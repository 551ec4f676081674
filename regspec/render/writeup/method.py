"""The Method section: the sample, the model and each further fit."""

from collections.abc import Iterable, Iterator

from regspec.basics.phrases import counted, listed, named
from regspec.options import remedies as r
from regspec.options.spec import Spec
from regspec.render import words
from regspec.render.table import markdown_text as plain
from regspec.render.writeup.apa import code
from regspec.results import ORIGINAL, FitResult, LedgerEntry, Results


def paragraphs(spec: Spec, results: Results, version: str) -> list[Iterable[str]]:
    return [[*_sample(results), *_model(spec, results, version)], _other_fits(spec, results)]


def _sample(results: Results) -> Iterator[str]:
    rows = results.rows
    yield f"The data held {counted(rows.read, 'case')}" + (
        ", all of which were analysed." if rows.used == rows.read else "."
    )
    for changed in rows.changed:
        rule = plain(changed.subject or changed.step)
        yield f"Values in {counted(changed.count, 'case')} were changed by the rule {rule}{_stated(changed)}."
    for entry in rows.dropped:
        yield f"We excluded {counted(entry.count, 'case')} {_why(entry)}."
    if rows.used < rows.read:
        yield f"This left *N* = {rows.used:,}."


def _why(entry: LedgerEntry) -> str:
    subject = plain(entry.subject or "")
    match entry.kind:
        case "totals":
            return "that held totals or notes"
        case "false":
            return f"that did not meet the condition {subject}{_stated(entry)}"
        case "unknown":
            return f"for which the condition {subject} could not be evaluated"
        case "missing":
            return f"because {subject} was missing"
        case "zero_weight":
            return "because the weight was zero"
        case "other_rows":
            return f"that the model *{subject}* did not use"
    return f"({plain(entry.reason)})"


def _stated(entry: LedgerEntry) -> str:
    return f" ({plain(entry.stated)})" if entry.stated else ""


def _model(spec: Spec, results: Results, version: str) -> Iterator[str]:
    fit, model = results.fits[ORIGINAL], spec.models[ORIGINAL]
    how = f"a generalised linear model ({fit.estimator})" if model.family else "least squares"
    weights = f" with {model.weight_type} weights ({plain(str(model.weights))})" if model.weights else ""
    weights += f" and the offset {plain(str(model.offset))}" if model.offset else ""
    weights += ", without an intercept" * ("(Intercept)" not in fit.coefficients)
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
    return f"was {kind} {code(fit.formula)} (*n* = {fit.n:,})"
