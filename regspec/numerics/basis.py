"""The one QR factorisation from which a fit, its checks and its case measures all follow."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg

from regspec.basics.arrays import Floats, Indices, Mask, blocks, group_sums, pieces
from regspec.basics.errors import FitError
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.levels import Levels
from regspec.numerics.unstored import Unstored, Within
from regspec.parallel import idle

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

# The error that rounding to 15 digits, as a CSV file does, can leave in a sum of columns.
ROUNDING = 3e-14
LARGEST = 1e100
_FEW_COLUMNS = 64
# Of a column's spread, what must be left of it once absorbed effects and earlier columns are taken out.
_LEFT_BY_EFFECTS = 1e-7


@dataclass(frozen=True)
class Whitening:
    """Takes from each row the part that is carried over from the one before it in time."""

    previous: Indices
    # The correlation with that row, which is 0 at the start of a series.
    carried: Floats

    def __call__(self, values: Floats, earlier: Floats, rows: Indices | slice = slice(None)) -> Floats:
        carried = self.carried[rows].reshape(-1, *[1] * (values.ndim - 1))
        return (values - carried * earlier) / np.sqrt(1 - carried**2)


@dataclass(frozen=True)
class Basis:
    """Orthonormal columns `q` that span the weighted design. Coordinates c in them are coefficients `back @ c`."""

    columns: Floats | Unstored | Within
    # One row for each column of the design; NaN for one that depends on earlier ones.
    back: Floats
    # A root of the cross-products of the centred columns that are kept. It is triangular in some order of those.
    r: Floats
    # For each column left out, the earlier columns that it is a combination of.
    aliased: dict[int, list[int]]
    # The length of each weighted column before centring, which sets its rounding error.
    lengths: Floats
    root_weights: Floats | None
    intercept: bool
    whitening: Whitening | None = None
    # What has been taken out of every column but the first, which is the constant; and each one's effects.
    effects: "Effects | None" = None
    swept: Floats | None = None
    # Under instruments, `q` spans the predicted columns. The columns' own coordinates are q + leak[0] @ leak[1].
    leak: tuple[Floats, Floats] | None = None
    # Those of a factor that has many. They are the last columns of `q`, and `columns` are then only the rest.
    levels: Levels | None = None

    @property
    def beside_levels(self) -> "Basis":
        return self._without_levels if self.levels else self

    @cached
    def _without_levels(self) -> "Basis":
        return replace(self, levels=None)

    @cached
    def q(self) -> Floats:
        """Whole. What an ordinary audit does to every row uses `at`, `along` and `coordinates`, which need not be."""
        return self.at(slice(None))

    def at(self, rows: Indices | slice) -> Floats:
        if self.levels:
            own, rest = self.levels.take(rows), self.beside_levels
            q = np.zeros((len(own.codes), self.rank))
            q[:, : rest.rank] = rest.at(rows)
            q[np.arange(len(q)), rest.rank + own.codes] = own.values
            return q
        return self.columns[rows] if isinstance(self.columns, np.ndarray) else self.columns.along(None, rows).T

    def along(self, loadings: Floats, rows: Indices | slice = slice(None)) -> Floats:
        """For each vector of coordinates, its value in each of these rows."""
        if self.levels:
            own, rest = self.levels.take(rows), self.beside_levels
            values: Floats = loadings.take(rest.rank + own.codes, axis=-1)
            values *= own.values
            values += rest.along(loadings[..., : rest.rank], rows)
            return values
        if isinstance(self.columns, np.ndarray):
            return loadings @ self.columns[rows].T
        if loadings.shape[:-1] == (1,):  # one vector has a quicker route
            return self.columns.along(loadings[0], rows)[None]
        return self.columns.along(loadings, rows)

    def coordinates(self, values: Floats, rows: Indices | slice = slice(None)) -> Floats:
        """For each vector of values in these rows, its coordinates."""
        if self.levels:
            parts = self.beside_levels.coordinates(values, rows), self.levels.take(rows).coordinates(values)
            return np.concatenate(parts, axis=-1)
        if isinstance(self.columns, np.ndarray):
            return values @ self.columns[rows]
        return self.columns.coordinates(values, rows)

    def by_group(self, values: Floats, groups: Indices) -> Floats:
        """The coordinates of each group's values."""
        if self.levels:
            return np.hstack([self.beside_levels.by_group(values, groups), self.levels.by_group(values, groups)])
        if isinstance(self.columns, np.ndarray) or self.rank > _FEW_COLUMNS:
            return group_sums(self.q, groups, values)

        def over(half: slice) -> Floats:
            sums = np.zeros((self.rank, groups.max() + 1))
            for _, rows in pieces(half, len(groups), 16):
                for total, line in zip(sums, self.at(rows).T * values[rows], strict=True):
                    np.add.at(total, groups[rows], line)
            return sums

        first, second = idle.each(over, [slice(len(groups) // 2), slice(len(groups) // 2, None)])
        return (first + second).T

    @property
    def rank(self) -> int:
        return int(self.columns.shape[1]) + (self.levels.count if self.levels else 0)

    @property
    def size(self) -> int:
        """The rank of the whole model, with any absorbed effects."""
        return self.rank + (self.effects.rank - 1 if self.effects else 0)

    @cached
    def kept(self) -> Mask:
        return ~np.isin(np.arange(len(self.back)), list(self.aliased))

    @cached
    def hat(self) -> Floats:
        """Of the whole model."""
        hat = self.own_hat
        if self.effects:
            hat = self.effects.hat()
            hat += self.own_hat
        hat[hat > 1 - 1e-10] = 1
        return hat

    @cached
    def own_hat(self) -> Floats:
        """What the columns add to the leverage of any absorbed effects."""
        if self.levels:
            return self.beside_levels.own_hat + self.levels.values**2
        hat = np.empty(self.columns.shape[0])

        def fill(rows: slice) -> None:
            q = self.at(rows)[:, bool(self.effects) :]
            hat[rows] = np.einsum("ij,ij->i", q, q)

        idle.in_blocks(fill, len(hat), min(self.rank, 128))
        return hat

    def weigh(self, values: Floats) -> Floats:
        return values if self.root_weights is None else values * self.root_weights

    def prepared(self, columns: Callable[[Indices | slice], Floats]) -> Callable[[Indices | slice], Floats]:
        """Further columns, after whatever the design underwent that needs all its rows at once."""
        return columns

    def as_fitted(self, columns: Callable[[Indices | slice], Floats], rows: slice) -> Floats:
        """Some rows of further columns, weighted and whitened as the design's were."""

        def weighted(rows: Indices | slice) -> Floats:
            return columns(rows) if self.root_weights is None else columns(rows) * self.root_weights[rows, None]

        whitening = self.whitening
        return whitening(weighted(rows), weighted(whitening.previous[rows]), rows) if whitening else weighted(rows)

    def unweigh(self, values: Floats) -> Floats:
        return values if self.root_weights is None else values / self.root_weights

    def mean(self, values: Floats) -> float:
        """What the intercept alone would fit."""
        weights = None if self.root_weights is None else self.root_weights**2
        return float(np.average(values, weights=weights)) if self.intercept else 0.0

    def within(self, values: Floats) -> Floats:
        """What any absorbed effects leave of weighted values."""
        return self.effects.within(values) if self.effects else values

    def project(self, values: Floats) -> tuple[Floats, Floats]:
        """Coordinates and remainder of weighted values. The second pass recovers digits lost in the first."""
        coordinates = self.coordinates(values)
        rest = self.along(-coordinates)
        rest += values
        if self.effects:
            self.effects.sweep(rest[:, None])
        correction = self.coordinates(rest)
        rest -= self.along(correction)
        return coordinates + correction, rest


def factorise(
    matrix: Floats, weights: Floats | None = None, intercept: bool = True, effects: "Effects | None" = None
) -> Basis:
    """Overwrites `matrix`. With `intercept`, its first column is ones and the others are centred.

    `effects` are swept out of those. The intercept is then their mean, as in Stata's xtreg.
    """
    matrix = np.asfortranarray(matrix)
    total = len(matrix) if weights is None else weights.sum()
    means = np.zeros(matrix.shape[1])
    if intercept:
        means[1:] = (matrix[:, 1:].sum(axis=0) if weights is None else weights @ matrix[:, 1:]) / total
        matrix -= means
    root_weights = None if weights is None else np.sqrt(weights)
    if root_weights is not None:
        matrix *= root_weights[:, None]
    spreads = np.sqrt(np.einsum("ij,ij->j", matrix, matrix)) if effects else None
    swept = effects.sweep(matrix[:, 1:]) if effects else None
    r = _triangle(matrix)
    require_scale(np.abs(r).max(axis=0, initial=0))
    lengths = np.hypot(np.linalg.norm(r, axis=0) if spreads is None else spreads, means * np.sqrt(total))
    if spreads is None:
        r, kept, aliased = drop_dependent(r, lengths, means)
    else:
        r, kept, aliased = drop_dependent(r, lengths + spreads * _LEFT_BY_EFFECTS / ROUNDING, 0 * means)
    if not kept:
        raise FitError("the model has no term that can be estimated")
    q = matrix[:, kept] if aliased else matrix
    # X R⁻¹ is orthonormal only to the design's condition number; one Cholesky step restores the rest.
    q = linalg.blas.dtrsm(1.0, r, q, side=1, overwrite_b=True)
    correction = np.linalg.cholesky(q.T @ q).T
    q = linalg.blas.dtrsm(1.0, correction, q, side=1, overwrite_b=True)
    r = correction @ r
    back = np.full((len(means), len(kept)), np.nan)
    back[kept] = linalg.solve_triangular(r, np.eye(len(r)), check_finite=False)
    if intercept:
        back[0] -= means[kept] @ back[kept]
    return Basis(q, back, r, aliased, lengths, root_weights, intercept, effects=effects, swept=swept)


def require_scale(sizes: Floats) -> None:
    if not ((sizes == 0) | ((sizes > 1 / LARGEST) & (sizes < LARGEST))).all():
        raise FitError(
            "a variable's values are beyond 1e100 or within 1e-100, so their squares are lost", hint="Rescale it."
        )


def _triangle(matrix: Floats) -> Floats:
    """A first R: Cholesky's where the design is well conditioned, and otherwise Householder's, a block at a time."""
    gram = matrix.T @ matrix
    if len(gram) and (lengths := np.sqrt(np.diag(gram))).min() > 1 / LARGEST:
        scaled, failed = linalg.lapack.dpotrf(gram / np.outer(lengths, lengths))
        if not failed and linalg.lapack.dtrcon(scaled)[0] > 1e-5:
            return np.array(scaled * lengths)
    width = matrix.shape[1]
    r = np.zeros((width, width))
    for rows in blocks(len(matrix) if width else 0, width, max(1 << 16, 8 * width * width)):
        r = np.triu(linalg.lapack.dgeqrt(min(width, 32), np.vstack([r, matrix[rows]]))[0][:width])
    return r


def drop_dependent(r: Floats, lengths: Floats, means: Floats) -> tuple[Floats, list[int], dict[int, list[int]]]:
    """In order, as R does, leave out each column that earlier ones explain to within their rounding error."""
    kept: list[int] = []
    aliased: dict[int, list[int]] = {}
    spreads = np.linalg.norm(r, axis=0)
    for column, length in enumerate(lengths):
        at = len(kept)
        if abs(r[at, at]) <= 1e-4 * length:
            shares = linalg.solve_triangular(r[:at, :at], r[:at, at], check_finite=False) if at else np.zeros(0)
            noise = ROUNDING * (length + np.abs(shares) @ lengths[kept])
            if abs(r[at, at]) <= noise:
                needed = np.abs(shares) * spreads[kept] > max(1e-7 * spreads[column], noise)
                if at and means.any():
                    needed[0] = abs(means[column] - shares @ means[kept]) * lengths[0] > 1e3 * noise
                aliased[column] = [kept[index] for index in np.flatnonzero(needed)]
                if r.shape[1] > 1:
                    r = linalg.qr_delete(np.eye(len(r)), r, at, which="col", check_finite=False)[1]
                continue
        kept.append(column)
    return r[: len(kept), : len(kept)], kept, aliased
