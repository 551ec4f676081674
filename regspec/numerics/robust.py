"""M-estimates, equal to MASS::rlm."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Mask
from regspec.basics.errors import FitError
from regspec.numerics import batch
from regspec.numerics.basis import factorise
from regspec.numerics.solution import Solution

# Each is 95% efficient for normal errors.
_HUBER, _BISQUARE = 1.345, 4.685


def bisquare(u: Floats, limit: float = _BISQUARE) -> tuple[Floats, Floats]:
    """Each standardised residual's weight, and the slope of ψ there."""
    t = np.minimum((u / limit) ** 2, 1)
    return (1 - t) ** 2, (1 - t) * (1 - 5 * t)


def _huber(u: Floats) -> tuple[Floats, Floats]:
    return _HUBER / np.maximum(np.abs(u), _HUBER), (np.abs(u) <= _HUBER).astype(float)


_LOSSES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {"huber": _huber, "bisquare": bisquare}


def _scales(errors: Floats, counts: batch.Weights) -> Floats:
    """The median absolute residual of each resample, scaled to estimate a normal SD."""
    totals = counts.sum(axis=1, dtype=np.intp)
    sizes = np.abs(errors).ravel().repeat(counts.ravel().astype(np.intp))
    # Cluster resamples differ in size, and so cannot be sorted as one matrix.
    groups = (
        [sizes.reshape(len(counts), -1)]
        if np.ptp(totals) == 0
        else np.split(sizes[None], np.cumsum(totals)[:-1], axis=1)
    )
    middles = [np.sort(group)[:, [(group.shape[1] - 1) // 2, group.shape[1] // 2]].mean(axis=1) for group in groups]
    return np.array(np.concatenate(middles) / 0.6745)


def iterate(start: Solution, loss: str, counts: batch.Weights) -> tuple[Floats, Floats]:
    """For each row of counts, the residuals and the change in the estimates, which is NaN if there is no fit.

    As in rlm, it reweights from least squares and takes the scale again each time.
    """
    q, back = start.basis.q, start.basis.back
    coordinates, change = batch.refit(q, start.scores, counts, back)
    errors, active = start.scores - coordinates @ q.T, np.arange(len(counts))
    for _ in range(1000):
        scale = _scales(errors[active], counts[active])
        scale[scale <= 1e-10 * start.scale] = np.nan  # more than half of the rows are fitted exactly
        step, moved = batch.refit(
            q, errors[active], counts[active] * _LOSSES[loss](errors[active] / scale[:, None])[0], back
        )
        errors[active] -= step @ q.T
        change[active] += moved
        if not len(active := active[np.linalg.norm(step, axis=1) > 1e-6 * scale]):  # a millionth of a standard error
            break
    change[active] = np.nan
    return errors, change


def m_estimate(start: Solution, loss: str) -> Solution:
    basis, ones = start.basis, np.ones((1, len(start.scores)), np.uint8)
    (errors,), (change,) = iterate(start, loss, ones)
    scale = float(_scales(errors[None], ones)[0])
    weights, slopes = _LOSSES[loss](errors / scale)
    solution = reweighted(start, change, errors, scale, weights, slopes)
    # Huber's (1981) correction for small samples.
    spread = np.sqrt(solution.scores @ solution.scores / start.df_residual) / slopes.mean()
    spread *= 1 + basis.rank * slopes.var(ddof=1) / (len(errors) * slopes.mean() ** 2)
    return replace(solution, root=spread * basis.back)


def reweighted(
    start: Solution, change: Floats, errors: Floats, scale: float, weights: Floats, slopes: Floats
) -> Solution:
    """A robust fit, given how it differs from least squares. Its own covariance is still to be set."""
    basis, fitted = start.basis, start.fitted + start.basis.unweigh(start.scores - errors)
    if np.isnan(change[basis.kept]).any():
        why = "most rows are fitted exactly, or all the rows that inform some coefficient got no weight"
        raise FitError(f"the robust fit did not converge: {why}")
    solution = Solution(
        basis=basis,
        estimates=start.estimates + change,
        fitted=fitted,
        residual=basis.unweigh(errors),
        predictor=fitted,
        scores=errors * weights,
        bread=basis.back @ np.linalg.pinv((basis.q * slopes[:, None]).T @ basis.q, hermitian=True),
        root=start.root,
        df_residual=start.df_residual,
        df=start.df_residual,
        sigma=scale,
        reweighted=True,
    )
    return solution if weights.all() else replace(solution, stand_in=partial(_without_rejected, solution, weights > 0))


def _without_rejected(solution: Solution, used: Mask) -> Solution:
    """A row with no weight must have no leverage either, or it would blunt every test."""
    old, new = solution.basis, factorise(solution.basis.q.copy(), np.where(used, 1, 1e-12), intercept=False)
    basis = replace(old, columns=new.q, back=old.back @ new.back, root_weights=old.weigh(new.weigh(np.ones(len(used)))))
    return replace(solution, basis=basis, bread=solution.bread @ new.r.T)
