"""M-estimates, equal to MASS::rlm."""

import numpy as np

from regspec.arrays import Floats
from regspec.errors import FitError
from regspec.fit import batch
from regspec.fit.solution import Solution

# Each is 95% efficient for normal errors.
_HUBER, _BISQUARE = 1.345, 4.685


def _weights(u: Floats, loss: str) -> Floats:
    return _HUBER / np.maximum(np.abs(u), _HUBER) if loss == "huber" else np.maximum(1 - (u / _BISQUARE) ** 2, 0) ** 2


def _slopes(u: Floats, loss: str) -> Floats:
    t = np.minimum((u / _BISQUARE) ** 2, 1)
    return (np.abs(u) <= _HUBER).astype(float) if loss == "huber" else (1 - t) * (1 - 5 * t)


def m_estimate(start: Solution, loss: str) -> Solution:
    """Reweight from least squares, with the scale taken each time from the median absolute residual."""
    basis, errors, estimates = start.basis, start.scores, start.estimates
    for _ in range(1000):
        scale = float(np.median(np.abs(errors))) / 0.6745
        if not scale > 1e-10 * start.scale:
            raise FitError("more than half of the rows are fitted exactly, so the robust scale is zero")
        (step,), (change,) = batch.refit(basis.q, errors, _weights(errors / scale, loss)[None], basis.back)
        if np.isnan(change[basis.kept]).any():
            raise FitError("every row that determines some coefficient was given no weight", hint="Use loss = huber.")
        errors, estimates = errors - basis.q @ step, estimates + change
        if np.linalg.norm(step) < 1e-6 * scale:  # a millionth of a standard error
            break
    else:
        raise FitError("the robust fit did not converge")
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
