"""Set the fits side by side: shifts, comparable AICs, and what each remedy does about each problem."""

from dataclasses import replace

import numpy as np

from regspec.interpreter.analysis import Done
from regspec.interpreter.answers import answers
from regspec.model.fitted import Fitted
from regspec.model.meaning import Meaning, meanings
from regspec.options.spec import Spec
from regspec.results import NAN, FitResult

Meanings = dict[str, dict[str, Meaning]]


def across(spec: Spec, fits: dict[str, FitResult], done: dict[str, Done]) -> tuple[dict[str, FitResult], Meanings]:
    found: Meanings = {}
    aics: dict[object, str] = {}
    fits = dict(fits)
    for name in (name for name in fits if name in done):
        fitted = done[name].fitted
        origin, jacobian = done[name].origin, done[name].jacobian
        found[name] = meanings(fitted, origin)
        # REML likelihoods compare only with each other, and then only for one set of terms.
        aic = NAN if fitted.kind == "mixed" else fits[name].aic - 2 * jacobian
        first = aics.setdefault((origin, *_likelihood_kind(fitted)), name) if np.isfinite(aic) else None
        fits[name] = replace(fits[name], aic_original_scale=aic, aic_comparable_with=first)
    for name in found:
        # A fit is compared with its own model where it can be, and otherwise with the first fit that is like it.
        candidates = [spec.model_of(name), *found] if name in spec.remedies else list(found)
        coefficients = {}
        for column, own in fits[name].coefficients.items():
            first = next(other for other in candidates if found[other].get(column) == found[name][column])
            reference = fits[first].coefficients[column]
            shift = (own.estimate - reference.estimate) / reference.se if first != name and reference.se > 0 else NAN
            coefficients[column] = replace(own, shift=shift, comparable_with=first, meaning=found[name][column].digest)
        fits[name] = replace(fits[name], coefficients=coefficients, answers=answers(name, spec, fits, done))
    return fits, found


def _likelihood_kind(fit: Fitted) -> tuple[object, ...]:
    """Likelihoods compare only on the same rows, and a density never with a probability or a censored time.

    In least squares a weight is a precision, but in a GLM's likelihood it counts the row that many times.
    """
    estimator, weights = fit.regression.estimator, fit.regression.w
    discrete = getattr(estimator, "family", "") in ("binomial", "poisson", "negative_binomial")
    observed = getattr(estimator, "observed", None)
    repeats = hash(weights.tobytes()) if fit.kind == "glm" and weights is not None else None
    return hash(fit.frame.rows.tobytes()), discrete, observed and observed[0], repeats
