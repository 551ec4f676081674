"""Quantile regression, equal to quantreg::rq with kernel standard errors."""

import numpy as np
from scipy.special import ndtri

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.numerics import batch
from regspec.numerics.basis import Basis
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution

_FAR = 100


def _solved(basis: Basis, y: Floats, tau: float) -> tuple[Floats, Floats]:
    """The estimates and the weighted residuals. Those of least squares have the same problem, and a known scale."""
    start = least_squares(basis, y)
    if start.exact:
        raise FitError("the fit is exact, so every quantile is the same")
    step = start.scale * _interior_point(basis.q, start.scores / start.scale, tau)
    errors = start.scores - basis.q @ step
    errors[np.abs(errors) < 1e-8 * start.scale] = 0
    return start.estimates + basis.back @ step, errors


def _solved_with_far_values(basis: Basis, y: Floats, tau: float) -> tuple[Floats, Floats]:
    """Only its side of the fit matters for a value that is far out, so it is brought in before it costs digits."""
    low, high = np.quantile(y, [0.2, 0.8], method="nearest")
    near = np.clip(y, low - _FAR * (high - low), high + _FAR * (high - low))
    if high > low and (moved := near != y).any():
        estimates, errors = _solved(basis, near, tau)
        if (np.sign(errors[moved]) == np.sign((y - near)[moved])).all():
            return estimates, errors + basis.weigh(y - near)
    return _solved(basis, y, tau)


def quantile(basis: Basis, y: Floats, tau: float) -> Solution:
    (estimates, errors), n = _solved_with_far_values(basis, y, tau), len(y)
    # Powell's sandwich, with Hall and Sheather's bandwidth.
    z = ndtri(tau)
    width = (ndtri(0.975) ** 2 * 1.5 * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1) / n) ** (1 / 3)
    while not width < tau < 1 - width:
        width /= 2
    width = (ndtri(tau + width) - ndtri(tau - width)) * min(
        errors.std(ddof=1), np.ptp(np.quantile(errors, [0.25, 0.75])) / 1.34
    )
    if not width > 0:
        raise FitError("more than half of the residuals tie, so their density cannot be estimated")
    density = np.exp(-((errors / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
    bread = basis.back @ np.linalg.inv(batch.grams(basis.q, density[None])[0])
    fitted = y - basis.unweigh(errors)
    return Solution(
        basis=basis,
        estimates=estimates,
        fitted=fitted,
        residual=basis.unweigh(errors),
        predictor=fitted,
        scores=tau - (errors < 0),
        bread=bread,
        reweighted=True,
        root=np.sqrt(tau * (1 - tau)) * bread,
        df_residual=n - basis.rank,
        df=n - basis.rank,
        parameters={"tau": tau},
    )


def _reach(*pairs: tuple[Floats, Floats]) -> float:
    """The longest step, up to 1, that keeps each of the values positive."""
    return min(1, 0.99995 / max(1e-9, *(-float((change / values).min()) for values, change in pairs)))


def _interior_point(q: Floats, y: Floats, tau: float) -> Floats:
    """Mehrotra's predictor-corrector on the dual: maximise y'a with q'a = (1 − tau) q'1 and 0 ≤ a ≤ 1.

    The residuals are above − below, and at the optimum a·below = (1 − a)·above = 0 (Portnoy and Koenker 1997).
    """
    n, coordinates = len(y), np.zeros(q.shape[1])
    a, room = np.full(n, 1 - tau), np.full(n, tau)
    above, below = np.maximum(y, 0) + 0.1, np.maximum(-y, 0) + 0.1
    for _ in range(200):
        gap = a @ below + room @ above
        if gap < 1e-9:
            return coordinates
        weights = 1 / (below / a + above / room)
        inverse = np.linalg.pinv(batch.grams(q, weights[None])[0], hermitian=True)
        pull_below = pull_above = np.zeros(n)
        for correcting in (False, True):
            target = above - below + pull_below - pull_above
            step = inverse @ ((weights * target) @ q)
            d_a = weights * (target - q @ step)
            d_below, d_above = pull_below - below * (1 + d_a / a), pull_above - above * (1 - d_a / room)
            primal, dual = _reach((a, d_a), (room, -d_a)), _reach((below, d_below), (above, d_above))
            if not correcting:
                hoped = (a + primal * d_a) @ (below + dual * d_below) + (room - primal * d_a) @ (above + dual * d_above)
                centre = (hoped / gap) ** 3 * gap / (2 * n)
                pull_below, pull_above = (centre - d_a * d_below) / a, (centre + d_a * d_above) / room
        a, room = a + primal * d_a, room - primal * d_a
        coordinates, below, above = coordinates + dual * step, below + dual * d_below, above + dual * d_above
    raise FitError("the quantile fit did not converge")
