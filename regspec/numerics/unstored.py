"""A large design's orthonormal columns, worked out from the data a block of rows at a time and never held whole.

Each fit would otherwise keep a matrix as large as the data, and multiply by every zero of a factor's dummies.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import blas

from regspec.basics.arrays import Floats, Indices, pieces
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.parallel import idle

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

# In standard deviations.
_FAR_FROM_ZERO = 10


@dataclass(frozen=True)
class Parts:
    """A design as a constant, some columns of numbers and some dummies, in that order."""

    size: int
    numbers: list[Floats]
    # The rows of `numbers` that count, rising, or None for all.
    rows: Indices | None
    # A sparse matrix of just those rows, or None.
    dummies: Any
    # Where each of these columns is in the design.
    places: Indices

    @property
    def dense_width(self) -> int:
        return 1 + len(self.numbers)

    def count(self, rows: Indices | slice) -> int:
        return len(range(self.size)[rows] if isinstance(rows, slice) else rows)

    def in_blocks(self, rows: Indices | slice, stacked: bool = True) -> Iterator[tuple[slice, Any]]:
        """Each block's place among these rows, and its constant and numbers as lines.

        Stacking the lines into a matrix copies them, which a product with one vector does not repay.
        """
        for part, own in pieces(rows, self.size, self.dense_width if stacked else 4):
            source, count = self._in_numbers(own), part.stop - part.start
            lines = [np.ones(count), *[column[source] for column in self.numbers]]
            yield part, np.concatenate(lines).reshape(-1, count) if stacked else lines

    def _in_numbers(self, rows: Indices | slice) -> Indices | slice:
        if self.rows is None:
            return rows
        source = self.rows[rows]
        unbroken = isinstance(rows, slice) and source[-1] - source[0] == len(source) - 1
        return slice(source[0], source[-1] + 1) if unbroken else source

    def near_zero(self) -> tuple["Parts", Floats, Floats]:
        """With a centred copy of each number whose offset would cost digits; what each lost; and its rough mean now."""
        some = np.arange(0, self.size, self.size // 1000 + 1)
        sample = np.array([column[self._in_numbers(some)] for column in self.numbers]).reshape(-1, len(some))
        centres = sample.mean(axis=1)
        offsets = np.where(np.abs(centres) > _FAR_FROM_ZERO * sample.std(axis=1), centres, 0)
        numbers = [column - offset if offset else column for column, offset in zip(self.numbers, offsets, strict=True)]
        return replace(self, numbers=numbers), offsets, centres - offsets

    def gram(self, centres: Floats, root_weights: Floats | None) -> Floats:
        first = self.dense_width

        def of_numbers(rows: slice) -> Floats:
            """With every column."""
            ((_, dense),) = self.in_blocks(rows)
            dense[1:] -= centres[:, None]
            weighted = dense if root_weights is None else dense * root_weights[rows] ** 2
            own: Floats = dense @ weighted.T
            return own if self.dummies is None else np.vstack([own, self.dummies[rows].T @ weighted.T])

        gram = np.zeros((len(self.places),) * 2)
        gram[:, :first] = idle.total(of_numbers, self.size, first)
        gram[:first, first:] = gram[first:, :first].T
        if self.dummies is not None:
            dummies = self.dummies if root_weights is None else self.dummies.multiply(root_weights[:, None]).tocsr()
            gram[first:, first:] = (dummies.T @ dummies).toarray()
        return gram


@dataclass(frozen=True)
class Unstored:
    """The matrix q: the parts, with their rows weighted, times `turn`."""

    parts: Parts
    root_weights: Floats | None
    turn: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts.size, self.turn.shape[1]

    def without_constant(self) -> "Unstored":
        return replace(self, turn=self.turn[:, 1:])

    def along(self, loadings: Floats | None, rows: Indices | slice) -> Floats:
        """loadings @ q[rows].T, or with no loadings q[rows].T."""
        turn, first = self.turn if loadings is None else self.turn @ loadings.T, self.parts.dense_width
        if self.parts.dummies is None:
            values = (np.zeros if turn.ndim == 1 else np.empty)((*turn.shape[1:], self.parts.count(rows)))
        else:
            values = (self.parts.dummies[rows] @ turn[first:]).T
        for part, dense in self.parts.in_blocks(rows, stacked=turn.ndim > 1):
            if turn.ndim == 1:
                for line, factor in zip(dense, turn, strict=False):
                    blas.daxpy(line, values[part], a=factor)  # in place
            elif self.parts.dummies is None:
                np.matmul(turn[:first].T, dense, out=values[:, part])
            else:
                values.T[part] += dense.T @ turn[:first]
        if self.root_weights is not None:
            values *= self.root_weights[rows]
        return values

    def coordinates(self, values: Floats, rows: Indices | slice) -> Floats:
        """values @ q[rows]."""
        sums, first = np.zeros((*values.shape[:-1], len(self.turn))), self.parts.dense_width
        weights = None if self.root_weights is None else self.root_weights[rows]
        for part, dense in self.parts.in_blocks(rows, stacked=values.ndim > 1):
            some = values[..., part] if weights is None else values[..., part] * weights[part]
            sums[..., :first] += some @ dense.T if values.ndim > 1 else [some @ line for line in dense]
        if self.parts.dummies is not None:
            sums[..., first:] = (values if weights is None else values * weights) @ self.parts.dummies[rows]
        return sums @ self.turn


@dataclass(frozen=True)
class Within:
    """The matrix q under absorbed effects: what it would be without them, less what they fit of that."""

    plain: Unstored
    effects: "Effects"
    # The effects of each of the parts' numbers.
    swept: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.plain.shape

    def without_constant(self) -> "Within":
        return replace(self, plain=self.plain.without_constant())

    def along(self, loadings: Floats | None, rows: Indices | slice) -> Floats:
        values, turn = self.plain.along(loadings, rows), self.plain.turn[1:]
        turn = turn if loadings is None else turn @ loadings.T
        if turn.ndim == 1:
            turned = self._turned(turn)
            for part, own in pieces(rows, self.shape[0], 2):
                values[part] -= self.effects.at(turned, own)
        else:
            for part, own in pieces(rows, self.shape[0], len(turn)):
                values[:, part] -= turn.T @ self.effects.at(self.swept, own).T
        return values

    def _turned(self, turn: Floats) -> Floats:
        """The effects of one combination of the numbers. The last is kept, as it is asked for block after block."""
        last, turned = self._last[0]
        if not np.array_equal(last, turn):
            self._last[0] = _, turned = turn, self.swept @ turn
        return turned

    @cached
    def _last(self) -> list[tuple[Floats, Floats]]:
        return [(np.zeros(0), np.zeros(0))]

    def coordinates(self, values: Floats, rows: Indices | slice) -> Floats:
        columns = values.reshape(-1, values.shape[-1]).T
        if isinstance(rows, slice) and len(columns) == self.shape[0]:
            sums = self.effects.sums(columns)
        else:
            self.effects.add_up(sums := self.effects.no_sums(columns.shape[1]), columns, rows)
        return self.plain.coordinates(values, rows) - self.of_sums(sums).T.reshape(*values.shape[:-1], -1)

    def of_sums(self, sums: Floats) -> Floats:
        """What the effects take from the coordinates of some columns, given those columns' sums by level."""
        return self.plain.turn[1:].T @ (self.swept.T @ sums)
