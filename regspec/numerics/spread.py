"""Weights from a model of the variance, for one fit or for a block of resamples."""

import numpy as np

from regspec.basics.arrays import Floats
from regspec.numerics import batch


def estimated_weights(scores: Floats, fitted: Floats, q: Floats | None, counts: batch.Weights) -> Floats:
    """1/exp of the regression of log e² on the columns `q`, or else on the fit. Each row is one resample."""
    squares = scores**2
    # A case that is fitted exactly says nothing about its variance, and its log would swamp the rest.
    informative = squares > 1e-20 * squares.mean(axis=1, keepdims=True)
    logs, used = np.log(np.where(informative, squares, 1)), counts * informative.astype(float)
    if q is not None:
        return np.exp(-batch.refit(q, logs, used)[0] @ q.T)
    used /= used.sum(axis=1, keepdims=True)
    x = fitted - np.vecdot(used, fitted)[:, None]
    variance = np.vecdot(used, x**2)
    slope = np.vecdot(used, x * logs) / np.where(
        variance > 1e-26 * np.vecdot(used, fitted**2 + squares), variance, np.inf
    )
    weights: Floats = np.exp(-np.vecdot(used, logs)[:, None] - slope[:, None] * x)
    return weights
