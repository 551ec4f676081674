"""What a fit is, and how it differs from its base."""

import math
from collections.abc import Iterator
from dataclasses import replace

from regspec.basics.phrases import counted, listed, named, rounded
from regspec.render.numbers import test_text
from regspec.render.words.names import Names
from regspec.results import (
    ORIGINAL,
    Coding,
    FitResult,
    Imputation,
    Results,
    Uncertainty,
)

_PSEUDO = {
    "mcfadden": "McFadden's R²",
    "deviance": "deviance R²",
    "marginal": "marginal R²",
    "conditional": "conditional R²",
}


def has_own_errors(fit: FitResult) -> bool:
    return fit.uncertainty is None or fit.uncertainty.kind == "model"


def errors_text(fit: FitResult) -> str:
    how = fit.uncertainty or Uncertainty("model")
    if how.kind in ("bootstrap", "permutation"):
        return how.label
    errors = f"{how.variant or 'classical'} errors" + (f" by {how.by}" if how.by else "")
    if how.kind == "survey":
        parts = {"for": how.by, "within": how.strata, "of": how.fpc and "a finite population"}
        errors = " ".join(["survey errors", *(f"{word} {column}" for word, column in parts.items() if column)])
    return f"an Anderson-Rubin interval, with {errors}" if how.inverted else errors


def what_fit_does(name: str, results: Results) -> str:
    """How a fit differs from its base, or for a named model what it is."""
    fit = results.fits[name]
    if fit.error:
        return f"failed: {fit.error}"
    base = results.fits.get(fit.base or "", FitResult("", uncertainty=Uncertainty("model")))
    parts = list(_differences(fit, base))
    if _unpooled(fit) != _unpooled(base) or not parts:
        parts.append(errors_text(fit))
    parts += [*_parameters(fit), *_against_others(name, base, results)]
    return (f"on {fit.base}: " if fit.base not in (None, ORIGINAL) else "") + "; ".join(parts)


def _unpooled(fit: FitResult) -> Uncertainty | None:
    return fit.uncertainty and replace(fit.uncertainty, imputations=None)


def _differences(fit: FitResult, base: FitResult) -> Iterator[str]:
    if fit.method == "cohorts":
        yield "an effect for each cohort and period"
    elif fit.method == "iv" and fit.base:
        yield fit.estimator
    elif fit.formula != base.formula:
        yield fit.formula
    if fit.where != base.where:
        yield f"where {fit.where}"
    if fit.method == "wls" or (fit.estimator != base.estimator and fit.formula == base.formula):
        yield fit.estimator
    if fit.imputation and fit.imputation != base.imputation:
        yield imputation_text(fit.imputation)
    if fit.method == "exclude":
        ids = [case for entry in fit.dropped for case in entry.ids]
        yield f"without {named('case', ids)}" if ids else "no case meets its condition"


def imputation_text(imputation: Imputation) -> str:
    within = f", within {listed(imputation.within)}" if imputation.within else ""
    regained = counted(imputation.rows_regained, "row")
    return f"{imputation.copies:,} imputations of {listed(imputation.filled)}{within}, which bring back {regained}"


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
        side = "above" if change > 0 else "below"
        yield f"the same AIC as {rival}" if abs(change) < 0.05 else f"AIC {abs(change):,.1f} {side} {rival}"


def r_squared_name(fit: FitResult) -> str:
    """Without an intercept, it is measured from zero and not from the mean."""
    return "R²" if fit.has_intercept else "uncentred R²"


def r_squareds(fit: FitResult) -> dict[str, float]:
    """Whatever suits the fit, by name. An instrumented fit does not try to explain variance, so it has none."""
    every = {r_squared_name(fit): fit.r_squared, "within R²": fit.parameters.get("within_r_squared", math.nan)}
    every |= {_PSEUDO[kind]: one for kind, one in fit.pseudo_r_squared.items()}
    return {name: value for name, value in every.items() if math.isfinite(value) and not fit.first_stages}


def adjusted_r_squared(fit: FitResult) -> dict[str, float]:
    name = r_squared_name(fit)
    return (
        {f"adjusted {name}": fit.adj_r_squared} if name in r_squareds(fit) and math.isfinite(fit.adj_r_squared) else {}
    )


def instruments_text(fit: FitResult, names: Names) -> str:
    instruments = dict.fromkeys(one for stage in fit.first_stages.values() for one in stage.instruments)
    return listed(map(names.of, instruments), most=12)


def outcome_text(fit: FitResult, names: Names) -> str:
    """With its event, unless that goes without saying or is in its name."""
    name = names.of(fit.outcome)
    return name if fit.event in (None, "1", "true") or str(fit.event) in name else f"{name} ({fit.event})"


def event_text(fit: FitResult, names: Names) -> str:
    name = outcome_text(fit, names)
    return f"{name} = {fit.event}" if fit.event == "1" else name


def grouped_by(fit: FitResult, names: Names) -> str:
    """Its clusters, or the order of its rows."""
    by = fit.uncertainty.by if fit.uncertainty else None
    return listed(map(names.of, fit.cluster_counts)) or names.of(by or "")


def errors_in_print(fit: FitResult, names: Names) -> str:
    how = fit.uncertainty or Uncertainty("model")
    by = grouped_by(fit, names)
    pooled = (", pooled" if how.imputations else "") + (", Anderson-Rubin interval" if how.inverted else "")
    return {
        "model": "model-based" if fit.random_effects else "classical",
        "heteroscedastic": f"robust ({how.variant})",
        "clustered": f"clustered by {by} ({how.variant})",
        "survey": "design-based",
        "serial": f"Newey-West, {counted(fit.last_lag or 0, 'lag')}",
    }.get(how.kind, replace(how, by=by, imputations=None, inverted=None).label) + pooled


def factor_codings(fit: FitResult) -> dict[str, Coding]:
    """Of the factors whose levels a reader needs, which those of nuisance dummies are not."""
    read = {variable for parts in fit.term_parts.values() if not parts.nuisance for variable in parts.variables}
    return {
        name: coding
        for name, coding in fit.codings.items()
        if name in read and coding.kind not in ("indicator", "curve") and coding.reference != "false"
    }
