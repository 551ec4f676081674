"""Each cluster's block of (I − H)(I − H)', and its powers.

That matrix is I + turned(u) @ u.T, where u is a few columns, and a column or two for each level that the cluster shares
with others. So a power needs only a matrix a few times as wide as those few, however large the cluster.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from regspec.basics.arrays import Floats, Indices, alike_in_size, blocks, dense_codes, group_sums, totals
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.powers import Blocks, change, reach
from regspec.numerics.span import DEPTH, Span
from regspec.parallel import idle

_CELLS = 1 << 20
# Up to so many, each level that a cluster shares gets a column of its own.
_FEW_LEVELS = 200


@dataclass(frozen=True)
class ResidualMaker:
    """Where H is an orthogonal projection, u is the span, and turning it changes its sign."""

    span: Span

    @property
    def width(self) -> int:
        return self.span.columns.width

    def u(self, rows: Indices) -> Floats:
        """Its few columns, given a line of rows for each cluster."""
        return self.span.columns.at(rows)

    @cached
    def _of_levels(self) -> Floats:
        """Each row's values in its own level's columns of u."""
        assert self.span.crossing
        return self.span.crossing.values[:, None]

    def sums(self, values: Floats) -> list[Any]:
        """Within each cluster, of u times a value of each row. Those of any levels are a second matrix, and sparse."""
        crossing = self.span.crossing
        return [self.span.columns.sums(values), *([crossing.sums(values * crossing.values)] if crossing else [])]

    def turned(self, u: Any) -> Any:
        return -u

    def weigh(self, columns: Floats) -> Floats:
        """From the basis's columns, in place, those that multiply the errors which CR2 takes to be alike."""
        return columns

    def errors(self, scores: Floats) -> Floats:
        """Those errors."""
        return scores

    def _of(self, rows: Indices, u: Floats) -> Blocks:
        axes, u = np.linalg.qr(u) if u.shape[1] > u.shape[2] else (None, u)
        return Blocks(rows, axes, self.turned(u) @ u.mT)

    def _parts(self, rows: Indices) -> Iterator[tuple[int, Blocks]]:
        """Blocks whose powers, less the identity, add up with these signs to those of some clusters of one size."""
        u, crossing = self.u(rows), self.span.crossing
        if not crossing:
            yield 1, self._of(rows, u)
        elif crossing.widths[self.span.groups[rows[:, 0]]].max() <= max(_FEW_LEVELS, DEPTH * self.width):
            own = [crossing.at(rows, values) for values in self._of_levels.T]
            halves = zip(np.split(u, len(own), axis=2), own, strict=True)
            yield 1, self._of(rows, np.concatenate([*chain.from_iterable(halves)], axis=2))
        else:
            for line, columns in zip(rows, u, strict=True):
                yield from self._of_large(line, columns, dense_codes(crossing.levels.codes[line]))

    def _of_large(self, rows: Indices, u: Floats, cells: Indices) -> Iterator[tuple[int, Blocks]]:
        """The levels alone have a small block for each. The few columns change that only within their reach."""
        own = self._of_levels[rows]

        def times(values: Floats) -> Floats:
            pairs = zip(self.turned(own).T, own.T, strict=True)
            return np.asarray(sum(one[:, None] * group_sums(values, cells, other)[cells] for one, other in pairs))

        axes, of_levels = reach(u, times)
        u = axes.T @ u
        yield 1, Blocks(rows[None], axes[None], (of_levels + self.turned(u) @ u.T)[None])
        yield -1, Blocks(rows[None], axes[None], of_levels[None])
        yield from ((1, self._of(rows[some], own[some])) for _, some in alike_in_size(cells, 2))

    def adjusted(self, power: float) -> "Adjusted":
        span, basis, crossing = self.span, self.span.basis, self.span.crossing
        columns = self.weigh(np.array(basis.beside_levels.q, order="C"))
        if basis.effects and span.holds_largest:  # the constant is made of their levels
            columns[span.dropped[basis.effects.groups[0]], 0] = 0
        result = columns.copy() if crossing else columns  # without levels, no row is in two parts

        def adjust(rows: Indices) -> list[Blocks]:
            changes = []
            for sign, part in self._parts(rows):
                if basis.levels and crossing:
                    identity = np.broadcast_to(np.eye(part.inner.shape[2]), part.inner.shape)
                    changes.append(replace(part, inner=sign * change(part.inner, identity, power)))
                    result[part.rows] += part.out_of(changes[-1].inner @ part.into(columns))
                else:
                    result[part.rows] += part.out_of(sign * change(part.inner, part.into(columns), power))
            return changes

        width = self.width + (min(int(crossing.widths.max()), _FEW_LEVELS) if crossing else 0)
        changes = idle.each(adjust, [rows for _, rows in alike_in_size(span.groups, width)])
        return Adjusted(self, span.with_omitted(result, power), [*chain.from_iterable(changes)])


@dataclass(frozen=True)
class Adjusted:
    """A basis's columns, each cluster's times a power of its block."""

    maker: ResidualMaker
    # All but the levels that the basis keeps apart.
    columns: Floats
    # For those levels, unless they all drop out: what the power adds to the identity.
    changes: list[Blocks]

    def _times(self, values: Floats) -> Floats:
        result = values.copy()
        for part in self.changes:
            result[part.rows] += part.out_of(part.inner @ part.into(values))
        return result

    def along(self, loadings: Floats) -> Floats:
        rest, own = np.split(loadings, [self.columns.shape[1]], axis=1)
        values: Floats = rest @ self.columns.T
        if self.changes and (crossing := self.maker.span.crossing):
            values += self._times(self.maker.weigh(own.T[crossing.levels.codes] * crossing.values[:, None])).T
        return values

    def by_group(self, values: Floats) -> Floats:
        span = self.maker.span
        sums = group_sums(self.columns, span.groups, values)
        if not (self.changes and span.crossing):
            return np.pad(sums, ((0, 0), (0, span.basis.rank - sums.shape[1])))
        adjusted = self.maker.weigh(self._times(values[:, None]))[:, 0]
        return np.hstack([sums, span.crossing.sums(adjusted * span.crossing.values).toarray()])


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
        own = np.zeros((columns.width, columns.width))
        crossed = np.zeros((crossing.levels.count if crossing else 0, columns.width))
        for rows in blocks(len(self.relative), columns.width, max(_CELLS, crossed.size)):
            right = columns.at(np.arange(rows.start, rows.stop)) * self.relative[rows, None]
            own += right.T @ right / 2
            if crossing:
                crossed += crossing.levels.take(rows).coordinates(right.T * self.relative[rows]).T
        return own, crossed

    @cached
    def _of_levels(self) -> Floats:
        assert self.span.crossing
        codes, values = self.span.crossing.levels.codes, self.span.crossing.values
        left, right = values / self.relative, values * self.relative
        return np.column_stack([left, left * totals(right**2, codes)[codes] / 2 - right])

    @property
    def width(self) -> int:
        return 2 * super().width

    def u(self, rows: Indices) -> Floats:
        columns, relative = self.span.columns.at(rows), self.relative[rows, None]
        left = columns / relative
        t = left @ self._halves[0] - columns * relative
        if crossing := self.span.crossing:
            t += self._of_levels[rows, :1] * self._halves[1][crossing.levels.codes[rows]]
        return np.concatenate([left, t], axis=2)

    def sums(self, values: Floats) -> list[Any]:
        left, crossing = self.span.columns.sums(values / self.relative), self.span.crossing
        t = left @ self._halves[0] - self.span.columns.sums(values * self.relative)
        if not crossing:
            return [np.hstack([left, t])]
        from scipy.sparse import hstack

        own = [crossing.sums(values * one) for one in self._of_levels.T]
        return [np.hstack([left, t + own[0] @ self._halves[1]]), hstack(own, format="csr")]

    def turned(self, u: Any) -> Any:
        swapped = np.roll(np.arange(u.shape[-1]), u.shape[-1] // 2)
        return u[..., swapped]

    def weigh(self, columns: Floats) -> Floats:
        columns *= self.relative[:, None]
        return columns

    def errors(self, scores: Floats) -> Floats:
        return scores / self.relative


def maker_for(span: Span) -> ResidualMaker:
    basis = span.basis
    if span.oblique and basis.root_weights is not None:
        return Oblique(span, basis.root_weights / basis.root_weights.mean())
    # An additive model's columns are shrunk by its penalty.
    orthonormal = basis.effects or abs(basis.own_hat.sum() - basis.rank) < 1e-8
    return ResidualMaker(span) if orthonormal else Oblique(span, np.ones(len(span.groups)))
