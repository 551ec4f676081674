"""Nonlinear least squares, equal to R's nls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.numerics.basis import factorise
from regspec.numerics.least_squares import gaussian
from regspec.numerics.solution import Solution
from regspec.results import NAN


def nonlinear(mean: Callable[[Floats], Floats], start: Floats, y: Floats, weights: Floats | None) -> Solution:
    from scipy.optimize import least_squares

    root_weights = 1 if weights is None else np.sqrt(weights)
    units = np.where(start == 0, 1, np.abs(start))  # so that differences are taken in steps of the right size
    size = np.linalg.norm(y * root_weights) or 1
    hint = "Try starting values nearer the answer."
    if not np.isfinite(mean(start)).all():
        raise FitError("the formula is not finite at the starting values", hint=hint)

    def errors(scaled: Floats) -> Floats:
        found = (mean(scaled * units) - y) * (root_weights / size)
        return found if np.isfinite(found.sum()) else np.full(len(y), 1e10)

    found = least_squares(errors, start / units, method="lm", x_scale="jac", ftol=1e-13, xtol=1e-10, gtol=1e-10)
    estimates = found.x * units
    steps = 1e-5 * np.maximum(np.abs(estimates), 1e-3 * units)
    gradient = np.column_stack([mean(estimates + step) - mean(estimates - step) for step in np.diag(steps)]) / (
        2 * steps
    )
    if not np.isfinite(gradient).all() or not gradient.any():
        raise FitError("the fit did not converge", hint=hint)
    basis = factorise(gradient, weights, intercept=False)
    # Finite differences are good to about 1e-10, so a dependency shows at that level and not at rounding's.
    if basis.aliased or (np.abs(np.diag(basis.r)) < 1e-8 * basis.lengths).any():
        raise FitError("the parameters cannot be told apart where the search ended", hint=f"Remove one. {hint}")
    scores = basis.weigh(y - mean(estimates))
    exact = np.linalg.norm(scores) < 1e-10 * size
    # Bates and Watts's relative offset: what a further step could still explain.
    if not exact and np.linalg.norm(scores @ basis.q) > 1e-5 * np.linalg.norm(scores):
        raise FitError("the fit did not converge", hint=hint)
    return replace(gaussian(basis, y, estimates, scores * (not exact), basis.rank), r_squared=NAN, adj_r_squared=NAN)
