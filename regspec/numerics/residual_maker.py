"""Each cluster's block of (I − H)(I − H)', and its powers.

That matrix is I + turned(u) @ u.T for a few columns u. So a power needs only a matrix as wide as those, however large
the cluster.
"""

from typing import Any

import numpy as np

from regspec.basics.arrays import Floats, Indices, alike_in_size, blocks, group_sums, totals
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.span import Span

_CELLS, _CLOSE = 1 << 20, 1e-13


@dataclass(frozen=True)
class Adjusted:
    """A basis's columns, each cluster's times a power of its block."""

    columns: Floats
    # A sparse matrix for the levels that the basis keeps apart, unless they all drop out.
    levels: Any
    rank: int

    def along(self, loadings: Floats) -> Floats:
        rest, own = np.split(loadings, [self.columns.shape[1]], axis=1)
        values: Floats = rest @ self.columns.T
        if self.levels is not None:
            used = np.flatnonzero(own.any(axis=0))
            values += (self.levels[:, used] @ own[:, used].T).T
        return values

    def by_group(self, values: Floats, groups: Indices) -> Floats:
        sums = group_sums(self.columns, groups, values)
        if self.levels is None:
            return np.pad(sums, ((0, 0), (0, self.rank - sums.shape[1])))
        from scipy.sparse import csr_array

        return np.hstack([sums, (csr_array((values, (groups, np.arange(len(values))))) @ self.levels).toarray()])


@dataclass(frozen=True)
class ResidualMaker:
    """Where H is an orthogonal projection, u is the span, and turning it changes its sign."""

    span: Span

    @property
    def width(self) -> int:
        """Of the widest cluster's u."""
        return self.span.columns.width + (int(self.span.crossing.widths.max()) if self.span.crossing else 0)

    def u(self, rows: Indices) -> Floats:
        """Given a line of rows for each cluster."""
        columns, crossing = self.span.columns.at(rows), self.span.crossing
        return np.concatenate([columns, crossing.at(rows, crossing.levels.values)], axis=2) if crossing else columns

    def sums(self, values: Floats) -> list[Any]:
        """Within each cluster, of u times a value of each row. Those of any levels are a second matrix, and sparse."""
        crossing = self.span.crossing
        return [self.span.columns.sums(values), *([crossing.sums(values * crossing.levels.values)] if crossing else [])]

    def turned(self, u: Any) -> Any:
        return -u

    def weigh(self, columns: Floats) -> Floats:
        """From the basis's columns, those that multiply the errors which CR2 takes to be alike."""
        return columns

    def adjusted(self, power: float) -> Adjusted:
        """The power is of the pseudo-inverse."""
        span, basis, crossing = self.span, self.span.basis, self.span.crossing
        result = self.weigh(np.array(basis.beside_levels.q, order="C"))
        if basis.effects and span.holds_largest:  # the constant is made of their levels
            result[span.dropped[basis.effects.groups[0]], 0] = 0
        if not (basis.levels and crossing):
            for _, rows in alike_in_size(span.groups, self.width):
                result[rows] += self._change(self.u(rows), result[rows], power)
            return Adjusted(span.with_omitted(result, power), None, basis.rank)
        levels, own = crossing.blank(), self.weigh(basis.levels.values[:, None].copy())[:, 0]
        for _, rows in alike_in_size(span.groups, self.width):
            loadings = np.concatenate([result[rows], crossing.at(rows, own)], axis=2)
            loadings += self._change(self.u(rows), loadings, power)
            result[rows] = loadings[..., : result.shape[1]]
            crossing.fill(levels, rows, loadings[..., result.shape[1] :])
        return Adjusted(result, levels.tocsc(), basis.rank)

    def _change(self, u: Floats, loadings: Floats, power: float) -> Floats:
        span, u = np.linalg.qr(u) if u.shape[1] > u.shape[2] else (None, u)
        block, values = self.turned(u) @ u.mT, loadings if span is None else span.mT @ loadings
        if (change := _by_series(block, values, power)) is None:
            sizes, directions = np.linalg.eigh(block)
            regular = sizes + 1 > 1e-10
            gains = np.where(regular, sizes + 1, 1) ** power * regular - 1
            change = directions @ (gains[..., None] * (directions.mT @ values))
        return np.asarray(change if span is None else span @ change)


@dataclass(frozen=True)
class Oblique(ResidualMaker):
    """For H = left @ right.T, where those are the span over `relative` and the span times it.

    With t = left @ (right.T @ right) / 2 − right, the matrix is I + left @ t.T + t @ left.T. So u is left beside t, and
    turning it swaps them.
    """

    # Each row's root weight, relative to their mean.
    relative: Floats

    @cached
    def _halves(self) -> tuple[Floats, Floats]:
        """Of right.T @ right: half of the columns' block, and all that the levels share with the columns."""
        columns, crossing = self.span.columns, self.span.crossing
        own, crossed = (
            np.zeros((columns.width,) * 2),
            np.zeros((crossing.levels.count if crossing else 0, columns.width)),
        )
        for rows in blocks(len(self.relative), columns.width, max(_CELLS, crossed.size)):
            right = columns.at(np.arange(rows.start, rows.stop)) * self.relative[rows, None]
            own += right.T @ right / 2
            if crossing:
                crossed += crossing.levels.take(rows).coordinates(right.T * self.relative[rows]).T
        return own, crossed

    @cached
    def _of_levels(self) -> tuple[Floats, Floats]:
        """Each row's value in its level's column of left, and of t."""
        assert self.span.crossing
        codes, values = self.span.crossing.levels.codes, self.span.crossing.levels.values
        left, right = values / self.relative, values * self.relative
        return left, left * totals(right**2, codes)[codes] / 2 - right

    @property
    def width(self) -> int:
        return 2 * super().width

    def u(self, rows: Indices) -> Floats:
        columns, relative, crossing = self.span.columns.at(rows), self.relative[rows, None], self.span.crossing
        left = columns / relative
        t = left @ self._halves[0] - columns * relative
        if not crossing:
            return np.concatenate([left, t], axis=2)
        t += self._of_levels[0][rows, None] * self._halves[1][crossing.levels.codes[rows]]
        own_left, own_t = (crossing.at(rows, values) for values in self._of_levels)
        return np.concatenate([left, own_left, t, own_t], axis=2)

    def sums(self, values: Floats) -> list[Any]:
        left, crossing = self.span.columns.sums(values / self.relative), self.span.crossing
        t = left @ self._halves[0] - self.span.columns.sums(values * self.relative)
        if not crossing:
            return [np.hstack([left, t])]
        from scipy.sparse import hstack

        own = [crossing.sums(values * one) for one in self._of_levels]
        return [np.hstack([left, t + own[0] @ self._halves[1]]), hstack(own, format="csr")]

    def turned(self, u: Any) -> Any:
        swapped = np.roll(np.arange(u.shape[-1]), u.shape[-1] // 2)
        return u[..., swapped]

    def weigh(self, columns: Floats) -> Floats:
        columns *= self.relative[:, None]
        return columns


def maker_for(span: Span) -> ResidualMaker:
    basis = span.basis
    if span.oblique and basis.root_weights is not None:
        return Oblique(span, basis.root_weights / basis.root_weights.mean())
    # An additive model's columns are shrunk by its penalty.
    orthonormal = basis.effects or abs(basis.own_hat.sum() - basis.rank) < 1e-8
    return ResidualMaker(span) if orthonormal else Oblique(span, np.ones(len(span.groups)))


def _by_series(block: Floats, values: Floats, power: float) -> Floats | None:
    """((I + block)^power − I) @ values by the binomial series, or None once eigenvalues are plainly quicker."""
    most, size = min(5 + 10 * block.shape[2] // max(values.shape[2], 1), 50), np.linalg.norm(values)
    total, term = np.zeros(values.shape), values
    for order in range(1, most + 1):
        term = block @ term
        term *= (power - order + 1) / order
        total += term
        if (left := np.linalg.norm(term)) <= _CLOSE * size:
            return total
        if left > _CLOSE ** (order / most) * size:
            break
    return None
