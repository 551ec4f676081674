"""Tests of serial correlation."""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices
from regspec.results import Test


def neighbours(times: Floats, groups: Indices | None) -> tuple[Indices, Indices]:
    """Each row that has another after it in time, within its group, and that other. Ties are in file order."""
    order = np.argsort(times, kind="stable") if groups is None else np.lexsort((times, groups))
    linked = np.ones(len(times) - 1, bool) if groups is None else np.diff(groups[order]) == 0
    return order[:-1][linked], order[1:][linked]


def autocorrelation(values: Floats, earlier: Indices, later: Indices) -> Floats:
    """Along the last axis, of values whose mean is zero."""
    products = np.vecdot(values[..., earlier], values[..., later]) / len(later)
    rho: Floats = products / np.vecdot(values, values) * (values.shape[-1] - 1)
    return rho


def persistence(values: Floats, order: Indices) -> Floats:
    """The autocorrelation of one series, with the first-order correction for its bias (Marriott and Pope 1954)."""
    rho = autocorrelation(values, order[:-1], order[1:])
    return np.clip(rho + (1 + 3 * rho) / len(order), -0.99, 0.999)


def durbin_watson(q: Floats, errors: Floats, earlier: Indices, later: Indices) -> Test:
    """Two-sided, as lmtest::dwtest: exact below 100 rows, and otherwise normal with the exact mean and variance."""
    (n, p), statistic = q.shape, float(np.sum((errors[later] - errors[earlier]) ** 2) / (errors @ errors))
    if n < 100:
        maker = np.eye(n) - q @ q.T
        differences = maker[later] - maker[earlier]
        below = _chance_negative(np.linalg.eigvalsh(differences.T @ differences)[p:] - statistic)
        return Test(statistic, p=2 * min(below, 1 - below))
    steps, pushed = q[later] - q[earlier], np.zeros(q.shape)
    pushed[later] += steps
    pushed[earlier] -= steps
    inner, degrees = steps.T @ steps, np.bincount(np.r_[earlier, later])
    trace = 2 * len(later) - np.trace(inner)
    squared = degrees @ degrees + 2 * len(later) - 2 * np.sum(pushed**2) + np.sum(inner**2)
    mean = trace / (n - p)
    variance = 2 * (squared - trace * mean) / ((n - p) * (n - p + 2))
    return Test(statistic, p=float(2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance))))


def _chance_negative(weights: Floats) -> float:
    """P(Σ weight · χ²₁ < 0), by Imhof's (1961) integral on a log scale, where the trapezium rule converges fast."""
    step = 0.05
    scaled = np.exp(np.arange(-35, 25, step))[:, None] * weights
    heights = np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    return float(np.clip(0.5 - step * heights.sum() / np.pi, 0, 1))


def correlogram(values: Floats, lags: int) -> Floats:
    """The autocorrelations along the last axis, from lag 1."""
    size = 1 << (values.shape[-1] + lags).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)
    correlations: Floats = sums[..., 1 : lags + 1] / sums[..., :1]
    return correlations
