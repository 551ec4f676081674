"""M-estimates, equal to MASS::rlm."""

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.numerics import batch
from regspec.numerics.solution import Solution

# Each is 95% efficient for normal errors.
_HUBER, _BISQUARE = 1.345, 4.685


def _weights(u: Floats, loss: str) -> Floats:
    return _HUBER / np.maximum(np.abs(u), _HUBER) if loss == "huber" else np.maximum(1 - (u / _BISQUARE) ** 2, 0) ** 2


def _slopes(u: Floats, loss: str) -> Floats:
    t = np.minimum((u / _BISQUARE) ** 2, 1)
    return (np.abs(u) <= _HUBER).astype(float) if loss == "huber" else (1 - t) * (1 - 5 * t)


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
            q, errors[active], counts[active] * _weights(errors[active] / scale[:, None], loss), back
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
    if np.isnan(change[basis.kept]).any():
        why = "most rows are fitted exactly, or all the rows that inform some coefficient got no weight"
        raise FitError(f"the robust fit did not converge: {why}")
    estimates, scale = start.estimates + change, float(_scales(errors[None], ones)[0])
    n, slopes, scores = len(errors), _slopes(errors / scale, loss), errors * _weights(errors / scale, loss)
    # Huber's (1981) correction for small samples.
    spread = np.sqrt(scores @ scores / start.df_residual) / slopes.mean()
    spread *= 1 + basis.rank * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
    fitted = start.fitted + basis.unweigh(start.scores - errors)
    return Solution(
        basis=basis,
        estimates=estimates,
        fitted=fitted,
        residual=basis.unweigh(errors),
        predictor=fitted,
        scores=scores,
        bread=basis.back @ np.linalg.pinv((basis.q * slopes[:, None]).T @ basis.q, hermitian=True),
        root=spread * basis.back,
        df_residual=start.df_residual,
        df=start.df_residual,
        sigma=scale,
    )
