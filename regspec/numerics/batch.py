"""Many weighted fits in one orthonormal basis at once. A case resample is just a vector of counts."""

import numpy as np
from numpy.typing import NDArray

from regspec.basics.arrays import Floats, blocks, group_sums
from regspec.numerics.basis import Basis

Weights = NDArray[np.uint8] | Floats
_SINGULAR = 1e-10


def grams(columns: Floats, weights: Weights, last: Floats | None = None) -> Floats:
    """columns.T @ diag(w) @ columns for each row w of `weights`, with any `last` as a further column."""

    def lines(rows: slice) -> Floats:
        return columns[rows].T if last is None else np.vstack([columns[rows].T, last[rows]])

    n, width = len(columns), columns.shape[1] + (last is not None)
    result = np.zeros((len(weights), width, width))
    if len(weights) < width or width > 48:  # too few fits to repay forming every product of two columns
        for rows in blocks(n, min(width, 32)):
            block = lines(rows).T
            for gram, row in zip(result, weights[:, rows], strict=True):
                used = np.flatnonzero(row) if weights.dtype == np.uint8 else slice(None)
                weighted = block[used] * np.sqrt(row[used], dtype=float)[:, None]
                gram += weighted.T @ weighted
        return result
    upper, lower = np.triu_indices(width)
    total = np.zeros((len(weights), len(upper)))
    for rows in blocks(n, max(len(upper), 128)):
        block = lines(rows)
        total += weights[:, rows].astype(float, copy=False) @ (block[upper] * block[lower]).T
    result[:, upper, lower] = result[:, lower, upper] = total
    return result


def solve(gram: Floats, right: Floats, back: Floats | None = None) -> tuple[Floats, Floats]:
    """Each fit's coordinates, and its coefficients, which are NaN where its rows cannot determine them."""
    width = gram.shape[1]
    back = np.zeros((0, width)) if back is None else back
    size = np.einsum("bii->b", gram) / width
    broken = ~(np.isfinite(size + right.sum(axis=1)) & (size > 0))
    gram = np.where(broken[:, None, None], np.eye(width), gram / np.where(broken, 1, size)[:, None, None])
    right = right / np.where(broken, np.nan, size)[:, None]
    try:
        pivots = np.einsum("bii->bi", np.linalg.cholesky(gram))
        if pivots.min() ** 2 > 100 * _SINGULAR:
            coordinates = np.linalg.solve(gram, right[:, :, None])[:, :, 0]
            return coordinates, coordinates @ back.T
    except np.linalg.LinAlgError:
        pass
    sizes, directions = np.linalg.eigh(gram)
    null = sizes < _SINGULAR
    along = np.einsum("bi,bij->bj", right, directions) / np.where(null, np.inf, sizes)
    coordinates = np.einsum("bij,bj->bi", directions, along)
    lost = np.linalg.norm(back @ (directions * null[:, None, :]), axis=2) > 1e-6 * np.linalg.norm(back, axis=1)
    return coordinates, np.where(lost, np.nan, coordinates @ back.T)


def refit(q: Floats, y: Floats, weights: Weights, back: Floats | None = None) -> tuple[Floats, Floats]:
    """`y` is one response for all the fits, or one for each."""
    if y.ndim == 1 and weights.dtype == np.uint8:  # as one more column, so that the counts are read only once
        both = grams(q, weights, y)
        return solve(both[:, :-1, :-1], both[:, :-1, -1], back)
    return solve(grams(q, weights), (weights * y) @ q, back)


def refit_in(basis: Basis, y: Floats, weights: Weights) -> tuple[Floats, Floats]:
    """`refit`, with any levels that the basis keeps apart swept out of each fit."""
    if not (levels := basis.levels):
        return refit(basis.q, y, weights, basis.back)
    q = basis.beside_levels.q
    rest, own = np.split(basis.back, [q.shape[1]], axis=1)
    lengths = np.linalg.norm(basis.back, axis=1)
    coordinates, estimates = np.empty((len(weights), basis.rank)), np.empty((len(weights), len(own)))
    for fit, (outcome, weight) in enumerate(zip(np.broadcast_to(y, weights.shape), weights, strict=True)):
        columns, sizes = np.column_stack([q, outcome]), levels.coordinates(weight * levels.values)
        empty = sizes < _SINGULAR * sizes.mean()
        means = group_sums(columns, levels.codes, weight * levels.values) / np.where(empty, np.inf, sizes)[:, None]
        columns -= levels.values[:, None] * means[levels.codes]
        gram, moved = (columns.T * weight) @ columns, own @ means
        # The outcome's place goes to a typical level, beside which a column's collapse can be seen.
        right, gram[-1], gram[:, -1], gram[-1, -1] = np.r_[gram[-1, :-1], 0], 0, 0, sizes.mean()
        (found,), (through,) = solve(gram[None], right[None], np.column_stack([rest - moved[:, :-1], lengths]))
        coordinates[fit] = np.r_[found[:-1], means[:, -1] - means[:, :-1] @ found[:-1]]
        lost = np.linalg.norm(own[:, empty], axis=1) > 1e-6 * lengths
        estimates[fit] = np.where(lost, np.nan, through + moved[:, -1])
    return coordinates, estimates
