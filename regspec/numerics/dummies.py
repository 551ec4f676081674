"""The basis of a design in which one factor has many levels. It keeps those apart, so that they stay sparse."""

from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask
from regspec.numerics.basis import Basis, drop_dependent
from regspec.numerics.levels import Levels


def with_dummies(absorbed: Basis, own: range) -> Basis:
    """From the basis that absorbs the factor, less its redundant columns. `own` is where the dummies go among those."""
    assert absorbed.effects and absorbed.swept is not None
    kept, swept = absorbed.back[absorbed.kept], absorbed.swept[:, absorbed.kept[1:]]
    levels, rest = Levels.of(absorbed.effects.groups[0], absorbed.root_weights), absorbed.rank - 1
    size, slopes = rest + levels.count, kept[1:, 1:]
    others = np.delete(np.arange(size), [0, *own])
    # The intercept is the first level's effect, and a dummy's coefficient is its own level's less that.
    effects = np.hstack([kept[0, 1:] - swept @ slopes, np.diag(levels.totals**-0.5)])
    back = np.zeros((size, size))
    back[0], back[own], back[others, :rest] = effects[0], effects[1:] - effects[0], slopes
    r, of_dummies = np.zeros((size, size)), _cholesky_of_dummies(levels.totals)
    r[0, 0], r[own.start : own.stop, own.start : own.stop] = absorbed.r[0, 0], of_dummies
    r[own.start : own.stop, others] = of_dummies @ (swept[1:] - swept[0])
    r[np.ix_(others, others)] = absorbed.r[1:, 1:]
    lengths = np.insert(absorbed.lengths[absorbed.kept], own.start, np.sqrt(levels.totals[1:]))
    columns = (
        absorbed.columns[:, 1:] if isinstance(absorbed.columns, np.ndarray) else absorbed.columns.without_constant()
    )
    return Basis(columns, back, r, {}, lengths, absorbed.root_weights, intercept=True, levels=levels)


def _cholesky_of_dummies(totals: Floats) -> Floats:
    """Of their centred cross-products. Each level is set against the first and those after it, as Helmert did."""
    own = totals[1:]
    before = totals[0] + np.cumsum(own[::-1])[::-1]
    after = np.r_[before[1:], totals[0]]
    r = np.triu(np.outer(-np.sqrt(own / (before * after)), own), 1)
    np.fill_diagonal(r, np.sqrt(own * after / before))
    return r


def with_redundant(basis: Basis, columns: Floats, places: Indices, means: Floats) -> Basis | None:
    """With further columns in these places, which its own determine. None if they do not, but for rounding.

    `means` are those of all the columns. As in R it is the last of each dependency that goes, which may be a dummy.
    """
    size, own = len(means), np.delete(np.arange(len(means)), places)
    back, r, null = np.zeros((size, basis.rank)), np.zeros((size, size)), np.zeros((size, len(places)))
    back[own], r[: basis.rank, own], lengths = basis.back, basis.r, np.zeros(size)
    lengths[own], lengths[places] = basis.lengths, np.linalg.norm(basis.weigh(columns.T), axis=1)
    for index, place in enumerate(places):
        coordinates, rest = basis.project(basis.weigh(columns[:, index] - means[place]))
        shares = back @ coordinates
        r[1:, place], r[basis.rank + index, place] = r[1:] @ shares, np.linalg.norm(rest)
        shares[0] += means[place]
        null[:, index], null[place, index] = -shares, 1
    triangle, _, aliased = drop_dependent(np.asarray(np.linalg.qr(r, mode="r")), lengths, means)
    if len(lost := list(aliased)) != len(places):
        return None
    back -= null @ np.linalg.solve(null[lost], back[lost])
    back[lost] = np.nan
    return replace(basis, back=back, r=triangle, aliased=aliased, lengths=lengths)


def turned_to(basis: Basis, levels: Levels) -> Basis:
    """A stored basis, in coordinates that keep these levels apart. It stays as it is if it does not span them."""
    own = basis.by_group(levels.values, levels.codes)
    if abs(np.sum(own**2) - levels.count) > 1e-9:
        return basis
    # Any directions will do, once the levels' are taken out. The second pass recovers digits lost in the first.
    rest = np.random.default_rng(0).normal(size=(basis.rank, basis.rank - levels.count))
    for _ in range(2):
        rest = np.linalg.qr(rest - own.T @ (own @ rest)).Q
    return replace(basis, columns=basis.q @ rest, back=basis.back @ np.hstack([rest, own.T]), levels=levels)


def levels_refitted(basis: Basis, rows: Indices, q: Floats, errors: Floats, out: Mask) -> tuple[Floats, Floats, Floats]:
    """Some rows of the other columns and of the errors, once any levels are fitted without the rows `out`.

    Beside them is the leverage that the levels then give each row.
    """
    if not basis.levels:
        return q, errors, np.zeros(len(rows))
    left, hat = basis.levels.take(rows).left_out(np.column_stack([errors, q]), out)
    return left[:, 1:], left[:, 0], hat
