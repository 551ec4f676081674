"""One fit as a plain record."""

from contextlib import suppress
from dataclasses import replace

from regspec.basics.errors import FitError
from regspec.fits import logs, nested, term_tests
from regspec.fits.analysis import Fit
from regspec.fits.first_stage import first_stages
from regspec.fits.holds_at import holds_at
from regspec.inference.anderson_rubin import AndersonRubin
from regspec.inference.plan import Setting
from regspec.inference.wald import ModelBased
from regspec.interpreter import estimates
from regspec.interpreter.describing import described
from regspec.interpreter.fitting import Fitter
from regspec.interpreter.notes import doubts, notes, own_ledger
from regspec.language.formula import label
from regspec.language.random_effects import random_terms
from regspec.model.regression import Regression
from regspec.options.estimators import Glm, Mixed
from regspec.options.remedies import Respecify
from regspec.options.spec import Spec
from regspec.quantities.coefficients import Coefficients
from regspec.results import NAN, ORIGINAL, FitResult, NestedTest, Test


def failed(name: str, spec: Spec, error: FitError) -> FitResult:
    remedy = spec.remedies.get(name)
    return FitResult(
        _method(name, spec),
        remedy.base if remedy else None,
        error.reason,
        reason=remedy.reason if remedy else "",
        label=(remedy or spec.models[name]).label,
    )


def _method(name: str, spec: Spec) -> str:
    if name in spec.remedies:
        return spec.remedies[name].method
    model = spec.models[name]
    if model.instruments:
        return "iv"
    if random_terms(model):
        return "mixed"
    return "glm" if model.family else "wls" if model.weight_type in ("precision", "sampling") else "ols"


def describe(name: str, fitter: Fitter, fits: dict[str, Fit]) -> FitResult:
    spec = fitter.spec
    fit, remedy = fits[name], spec.remedies.get(name)
    fitted, profile, uncertainty = fit.fitted, fit.plan.profile, fit.plan.method.uncertainty
    regression, solution, base = fitted.regression, fitted.solution, fits[remedy.base] if remedy else None
    coefficients = fit.inference.of(fit.coefficients)
    uncertainty = replace(uncertainty, inverted=isinstance(fit.inference, AndersonRubin) or None)
    inferred = [(one, fit.inference.of(one)) for one in fitted.estimands]
    # A likelihood describes the sample, which sampling weights say is not the point.
    likelihood, aic = (NAN, NAN) if regression.weight_type == "sampling" else (solution.log_likelihood, solution.aic)
    lambdas = {"lambda": profile.power, "lambda_low": profile.low, "lambda_high": profile.high} if profile else {}

    anova = spec.models[spec.model_of(name)].anova

    def joint(columns: list[int]) -> Test:
        return fit.inference.joint(Coefficients.of(regression, columns))

    result = FitResult(
        method=_method(name, spec),
        base=remedy.base if remedy else None,
        notes=notes(fit, base, [coefficients, *(own for _, own in inferred)], spec.estimates) + doubts(name, spec),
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
        sigma=NAN if any(one.across for one in solution.components.values()) else solution.sigma,
        r_squared=solution.r_squared,
        adj_r_squared=solution.adj_r_squared,
        log_likelihood=likelihood,
        aic=aic,
        f_test=joint([one for span in regression.spans.values() for one in span]) if regression.only_terms else Test(),
        against_base=_against_base(name, spec, fitter.plans.regressions, fitter.setting(name)),
        parameters=lambdas | solution.parameters,
        coefficients=term_tests.standardised(regression, coefficients.rows),
        readings=logs.readings(fitted) if fit.refit else {},
        joint_tests=term_tests.of_terms(fit, coefficients.rows, anova == "III"),
        anova=anova,
        arbitrary=[column for column in fitted.displaced.columns if column not in fitted.confounded],
        estimates={one.name: estimates.record(one, own, fit) for one, own in inferred},
        extends=None if remedy else spec.models[name].base,
        absorbed={label(term): int(groups.max()) + 1 for term, groups in regression.absorbed_groups.items()},
        first_stages=first_stages(regression, fit.plan.method, spec.settings.confidence),
        holds_at=holds_at(fitted),
        estimated_by=regression.traits.name,
        scaling=logs.scaling(fitted),
        uncertainty=uncertainty,
        random_effects=solution.components,
        headline=list(solution.headline) if fit.refit else [],
    )
    return described(result, name, fit, spec)


def _against_base(name: str, spec: Spec, planned: dict[str, Regression], setting: Setting) -> NestedTest | None:
    if isinstance(remedy := spec.remedies.get(name), Respecify | Mixed):
        return nested.against(planned[name], planned[remedy.base], ModelBased(), setting)
    if isinstance(remedy, Glm) and remedy.nonproportional:
        return nested.against_proportional(planned[name], planned[remedy.base])
    if remedy or (base := spec.models[name].base) not in planned:
        return None
    with suppress(FitError):  # the base may fail, or the rows that they share be too few
        return nested.against_model(planned[name], planned[str(base)], spec.models[name], setting)
    return None
