"""One fit as a plain record."""

from collections.abc import Iterator

import numpy as np

from regspec.basics.errors import FitError
from regspec.basics.phrases import counted, listed
from regspec.interpreter.analysis import Done
from regspec.language.formula import label
from regspec.model.fitted import Fitted
from regspec.model.meaning import readings
from regspec.numerics.added import chi_squared, f_test
from regspec.options.spec import Spec
from regspec.results import NAN, ORIGINAL, FitResult, LedgerEntry, Test


def failed(name: str, spec: Spec, error: FitError) -> FitResult:
    remedy = spec.remedies.get(name)
    return FitResult(
        _method(name, spec), remedy.base if remedy else None, error.reason, reason=remedy.reason if remedy else ""
    )


def _method(name: str, spec: Spec) -> str:
    if name in spec.remedies:
        return spec.remedies[name].method
    model = spec.models[name]
    return "glm" if model.family else "wls" if model.weight_type in ("precision", "sampling") else "ols"


def describe(name: str, spec: Spec, fits: dict[str, Done]) -> FitResult:
    done, remedy = fits[name], spec.remedies.get(name)
    fit, inference, profile = done.fitted, done.inference, done.plan.profile
    regression, solution, base = fit.regression, fit.solution, fits[remedy.base] if remedy else None
    spans = regression.design.spans
    # A likelihood describes the sample, which sampling weights say is not the point.
    likelihood, aic = (NAN, NAN) if regression.weight_type == "sampling" else (solution.log_likelihood, solution.aic)
    lambdas = {"lambda": profile.power, "lambda_low": profile.low, "lambda_high": profile.high} if profile else {}
    linear = fit.kind not in ("gam", "nonlinear")
    return FitResult(
        method=_method(name, spec),
        base=remedy.base if remedy else None,
        notes=list(dict.fromkeys(_notes(done, base))),
        reason=remedy.reason if remedy else "",
        formula=regression.estimator.describe(regression),
        outcome=regression.outcome.label,
        terms=[*map(label, regression.terms.terms)],
        estimator=regression.estimator.title(regression),
        scale=regression.estimator.scale(regression.outcome.label),
        ratio=regression.estimator.ratio(),
        errors=done.plan.errors.label,
        focus=fit.focus_names,
        n=fit.n,
        dropped=[] if name == ORIGINAL else _own_ledger(done, base),
        df_residual=solution.df_residual,
        sigma=solution.sigma,
        r_squared=solution.r_squared,
        adj_r_squared=solution.adj_r_squared,
        log_likelihood=likelihood,
        aic=aic,
        f_test=inference.joint(np.arange(regression.terms.intercept, len(solution.estimates))) if linear else Test(),
        against_base=_nested(fit, base.fitted) if base and _method(name, spec) == "respecify" else None,
        parameters=lambdas | solution.parameters,
        coefficients={column: inference.coefficient(index) for index, column in enumerate(regression.names)},
        readings=readings(fit) if done.refit else {},
        joint_tests={label(term): inference.joint(np.array(span)) for term, span in spans.items() if len(span) > 1},
    )


def _own_ledger(done: Done, base: Done | None) -> list[LedgerEntry]:
    return list(done.fitted.regression.dropped[len(base.fitted.regression.dropped) if base else 0 :])


def _notes(done: Done, base: Done | None) -> Iterator[str]:
    fit, solution = done.fitted, done.fitted.solution
    regression, names, table = fit.regression, fit.regression.names, done.inference.table
    if base is None:
        yield from fit.sample.notes
        yield from _outcome_notes(fit)
    elif gaps := [entry for entry in _own_ledger(done, base) if entry.is_gap]:
        reasons = listed((entry.reason for entry in gaps), last="or")
        yield f"It uses {counted(sum(entry.count for entry in gaps), 'row')} fewer than its base, where {reasons}."
    yield from done.plan.notes
    if done.refit:
        yield from solution.notes
        aliased = list(solution.basis.aliased.items())
        for column, others in aliased[:5]:
            others = [other for other in others if other or not regression.terms.intercept]
            why = (
                f"is an exact combination of {listed(names[other] for other in others)}"
                if others
                else "is constant in these rows"
            )
            yield f"{names[column]} {why}, so it has no estimate."
        if aliased[5:]:
            yield f"For like reasons there is no estimate of {listed(names[column] for column, _ in aliased[5:])}."
        if solution.exact:
            yield "The fit is exact: no residuals are left to give tests or check assumptions."
    exact = solution.basis.hat == 1
    blank = (
        [name for index, name in enumerate(names) if solution.basis.kept[index] and np.isnan(table["low"][index])]
        if "low" in table
        else []
    )
    if exact.any() and not solution.exact and (done.refit or blank) and regression.estimator.has_case_measures:
        then = f"{listed(blank)} cannot have a robust interval" if blank else "it has no case measures"
        yield f"Leverage is 1 in {regression.cases(exact)}, which the model fits exactly, so {then}."
    elif blank and not solution.exact:
        yield f"These errors give no interval for {listed(blank)}: too few clusters or resamples inform it."
    yield from done.inference.notes


def _outcome_notes(fit: Fitted) -> Iterator[str]:
    y, name = fit.regression.y, fit.regression.outcome.label
    if fit.kind != "linear" or (y % 1 != 0).any() or y.min() < 0:
        return
    if y.min() == 0 and y.max() == 1:
        yield f"{name} is binary, so this is a linear probability model. Consider family = binomial."
    elif y.min() <= 1 < y.max() and np.median(y) <= 10 and y.mean() < (y.min() + y.max()) / 2:
        yield f"{name} looks like a count. Consider a glm with family = poisson or negative_binomial."


def _nested(new: Fitted, old: Fitted) -> Test | None:
    """The classical test of the smaller model against the larger, if one contains the other on the same rows."""
    same = new.n == old.n and new.regression.outcome is old.regression.outcome and new.kind in ("linear", "glm")
    small, large = sorted((new, old), key=lambda fit: fit.solution.basis.rank)
    df = large.solution.basis.rank - small.solution.basis.rank
    if not same or not df or new.regression.weight_type == "sampling":
        return None
    inner, outer = (
        (fit.solution.basis if fit.kind == "linear" else fit.regression.factorised(None)).q for fit in (small, large)
    )
    if np.sum((outer.T @ inner) ** 2) < inner.shape[1] - 1e-8:
        return None
    if large.solution.known_scale:
        return chi_squared(2 * (large.solution.log_likelihood - small.solution.log_likelihood), df)
    less, more = large.solution.deviance, small.solution.deviance
    return f_test(
        float(more - less), df, float(large.solution.scores @ large.solution.scores), large.solution.df_residual
    )
