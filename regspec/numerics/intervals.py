"""Bootstrap intervals as R's boot.ci gives them, and the p-values that invert them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from regspec.basics.arrays import Floats
from regspec.results import NAN

FEWEST_DRAWS = 10


@dataclass(frozen=True)
class Interval:
    se: float = NAN
    low: float = NAN
    high: float = NAN
    p: float = NAN
    # A limit is the smallest or the largest draw, so the true one may lie beyond it.
    extreme: bool = False


def acceleration(influence: Floats) -> float:
    """From centred jackknife values."""
    size = np.linalg.norm(influence)
    return float(np.sum((influence / size) ** 3) / 6) if size else 0.0


def interval(kind: str, estimate: float, draws: Floats, confidence: float, accelerate: float) -> Interval:
    draws = np.sort(draws[~np.isnan(draws)])
    if len(draws) < FEWEST_DRAWS or np.isnan(estimate):
        return Interval()
    se, z = float(draws.std(ddof=1)), ndtri((1 + confidence) / 2) * np.array([-1, 1])
    if se <= 1e-14 * abs(estimate):
        return Interval()
    if kind == "normal":
        centre = 2 * estimate - draws.mean()
        return Interval(se, centre + z[0] * se, centre + z[1] * se, float(2 * ndtr(-abs(centre) / se)))
    draws = (2 * estimate - draws)[::-1] if kind == "basic" else draws
    # Order statistics are interpolated on the normal scale.
    scores = ndtri(np.arange(1, len(draws) + 1) / (len(draws) + 1))
    bias, accelerate = (ndtri(np.mean(draws < estimate)), accelerate) if kind == "bca" else (0, 0)
    if not np.isfinite(bias) or (accelerate * (bias + z) >= 1).any():
        return Interval(se)
    wanted = bias + (bias + z) / (1 - accelerate * (bias + z))
    at_zero = np.interp(0, draws, scores) - bias
    beyond = 1 + accelerate * at_zero <= 0 or not draws[0] < 0 < draws[-1]
    p = 0 if beyond else 2 * ndtr(-abs(at_zero / (1 + accelerate * at_zero) - bias))
    extreme = bool(wanted[0] < scores[0] or wanted[1] > scores[-1])
    low, high = np.interp(wanted, scores, draws)
    return Interval(se, float(low), float(high), max(float(p), 2 / (len(draws) + 1)), extreme)
