"""What a fit does about each problem: fixes it, stays valid in spite of it, or leaves it."""

import numpy as np

from regspec.data.evaluate import grouping
from regspec.fits.analysis import Fit
from regspec.options.checks import Independence
from regspec.options.spec import Spec
from regspec.results import Answer, CheckResult, FitResult

# Robust and quantile fits resist a wild outcome, but not a case with over this many times the mean leverage.
_RESISTED_LEVERAGE = 3


def answers(name: str, spec: Spec, fits: dict[str, FitResult], done: dict[str, Fit]) -> dict[str, Answer]:
    """For each problem of the fit's model, and each that is new in this fit."""
    model = spec.model_of(name)
    own, before, fit = _checks_of(name, fits), fits[model].checks, done[name].fitted
    found: dict[str, Answer] = {}
    for check, result in own.items():
        if "problem" not in (result.verdict, before[check].verdict):
            continue
        # With every interaction in the model, or a mean for each group, nothing is left to be missed.
        saturated = check in ("linearity", "additivity") and fit.traits.linear and not fit.solution.exact
        passes = result.verdict in ("ok", "minor") or (result.verdict == "not_assessed" and saturated)
        if passes and not _only_hides(check, done[name], done[model]):
            found[check] = "fixed"
        else:
            allowed = _accommodates(check, done[name], result, before[check], spec.checks_for(name)[check])
            found[check] = "accommodated" if allowed else "unresolved"
    return found


def _checks_of(name: str, fits: dict[str, FitResult]) -> dict[str, CheckResult]:
    base = fits[name].base
    return fits[name].checks or (_checks_of(base, fits) if base else {})


def _only_hides(check: str, done: Fit, model: Fit) -> bool:
    """Dropping terms leaves less to test, or more noise to hide a fault in. It mends only an overlap."""
    new, old = done.fitted.regression, model.fitted.regression
    same = new.outcome.same_as(old.outcome) and new.estimator.title(new) == old.estimator.title(old)
    return check != "collinearity" and same and set(new.terms.terms) < set(old.terms.terms)


def _accommodates(check: str, done: Fit, own: CheckResult, before: CheckResult, options: object) -> bool:
    regression, method = done.fitted.regression, done.plan.method
    by_estimator = check in regression.traits.resists and (not done.fitted.family or own.verdict == "not_assessed")
    if check == "influence":
        return by_estimator and before.sizes["relative_leverage"] <= _RESISTED_LEVERAGE
    if not isinstance(options, Independence):
        return by_estimator or check in method.allows
    if (order := method.order()) and order[0] == options.order:
        return not options.cluster
    groups = method.clusters() or regression.estimator.grouping()
    if not options.cluster or groups is None:
        return False
    # Each of the check's clusters must lie within one of the groups that the fit allows for.
    inner = grouping(options.cluster, done.fitted.frame).groups()
    outer = groups[1].take(regression.rows).groups()
    return len(np.unique(inner * len(outer) + outer)) == int(inner.max()) + 1
