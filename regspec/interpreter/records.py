"""One fit as a plain record."""

import numpy as np

from regspec.basics.errors import FitError
from regspec.fits import logs
from regspec.fits.analysis import Fit
from regspec.fits.fitted import Fitted
from regspec.fits.holds_at import holds_at
from regspec.interpreter.notes import notes, own_ledger
from regspec.language.formula import label
from regspec.numerics.added import chi_squared, f_test
from regspec.options.remedies import Respecify
from regspec.options.spec import Spec
from regspec.quantities.coefficients import Coefficients
from regspec.results import NAN, ORIGINAL, FitResult, TermParts, Test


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


def describe(name: str, spec: Spec, fits: dict[str, Fit]) -> FitResult:
    fit, remedy = fits[name], spec.remedies.get(name)
    fitted, profile, uncertainty = fit.fitted, fit.plan.profile, fit.plan.method.uncertainty
    regression, solution, base = fitted.regression, fitted.solution, fits[remedy.base] if remedy else None
    spans, coefficients = regression.design.spans, fit.inference.of(fit.quantities[0])
    # A likelihood describes the sample, which sampling weights say is not the point.
    likelihood, aic = (NAN, NAN) if regression.weight_type == "sampling" else (solution.log_likelihood, solution.aic)
    lambdas = {"lambda": profile.power, "lambda_low": profile.low, "lambda_high": profile.high} if profile else {}

    def joint(columns: range) -> Test:
        return fit.inference.joint(Coefficients.of(regression, columns))

    return FitResult(
        method=_method(name, spec),
        base=remedy.base if remedy else None,
        notes=notes(fit, base, coefficients),
        reason=remedy.reason if remedy else "",
        formula=regression.estimator.describe(regression),
        outcome=regression.outcome.label,
        terms=[*map(label, regression.terms.terms)],
        estimator=regression.estimator.title(regression),
        scale=regression.scale.label,
        ratio=regression.scale.ratio,
        errors=uncertainty.label,
        focus=fitted.focus_names,
        n=fitted.n,
        dropped=[] if name == ORIGINAL else own_ledger(fit, base),
        df_residual=solution.df_residual,
        sigma=solution.sigma,
        r_squared=solution.r_squared,
        adj_r_squared=solution.adj_r_squared,
        log_likelihood=likelihood,
        aic=aic,
        f_test=joint(range(regression.terms.intercept, len(regression.names))) if regression.only_design else Test(),
        against_base=_nested(fitted, base.fitted) if base and isinstance(remedy, Respecify) else None,
        parameters=lambdas | solution.parameters,
        coefficients=coefficients.rows,
        readings=logs.readings(fitted) if fit.refit else {},
        joint_tests={
            label(term): Test() if fitted.unidentified.keys() & set(regression.design.names_of(term)) else joint(span)
            for term, span in spans.items()
            if len(span) > 1
        },
        holds_at=holds_at(fitted),
        estimated_by=regression.traits.name,
        scaling=logs.scaling(fitted),
        uncertainty=uncertainty,
        headline=list(solution.headline) if fit.refit else [],
        term_parts={
            label(term): TermParts([variable.label for variable in term], regression.design.names_of(term))
            for term in spans
        },
    )


def _nested(new: Fitted, old: Fitted) -> Test | None:
    """The classical test of the smaller model against the larger, if one contains the other on the same rows."""
    regression = new.regression
    has_test = new.traits.likelihood == "full" and regression.only_design and regression.weight_type != "sampling"
    small, large = sorted((new, old), key=lambda fit: fit.solution.basis.rank)
    df = large.solution.basis.rank - small.solution.basis.rank
    if not (has_test and df and new.n == old.n and regression.outcome.same_as(old.regression.outcome)):
        return None
    inner, outer = (
        (fit.solution.basis if fit.traits.linear else fit.regression.factorised(None)).q for fit in (small, large)
    )
    if np.sum((outer.T @ inner) ** 2) < inner.shape[1] - 1e-8:
        return None
    if large.solution.known_scale:
        return chi_squared(2 * (large.solution.log_likelihood - small.solution.log_likelihood), df)
    less, more = large.solution.deviance, small.solution.deviance
    return f_test(
        float(more - less), df, float(large.solution.scores @ large.solution.scores), large.solution.df_residual
    )
