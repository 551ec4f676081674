"""A factor's levels as orthonormal columns. Each row is in just one, so they cost no more than one column does."""

from typing import Any

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, combined_codes, group_sums, totals
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass


@dataclass(frozen=True)
class Levels:
    codes: Indices
    # Each row's value in its level's column.
    values: Floats
    # The weight of each level.
    totals: Floats

    @staticmethod
    def of(codes: Indices, root_weights: Floats | None) -> "Levels":
        roots = np.ones(len(codes)) if root_weights is None else root_weights
        weights = totals(roots**2, codes)
        return Levels(codes, roots / np.sqrt(weights)[codes], weights)

    @property
    def count(self) -> int:
        return len(self.totals)

    def take(self, rows: Indices | slice) -> "Levels":
        """Some rows of the same columns."""
        return Levels(self.codes[rows], self.values[rows], self.totals)

    def coordinates(self, values: Floats) -> Floats:
        """Of one vector of values, or of each of several."""
        if values.ndim == 1:
            return totals(values * self.values, self.codes, self.count)
        return group_sums(values.T, self.codes, self.values, self.count).T

    def by_group(self, values: Floats, groups: Indices) -> Floats:
        count = groups.max() + 1
        return totals(values * self.values, groups * self.count + self.codes, count * self.count).reshape(count, -1)

    def powered(self, columns: Floats, power: float, groups: Indices | None = None) -> Floats:
        """Multiplies by a power of the levels' residual-maker: of these rows' block, or of each group's.

        A level that is whole within a block is left as it is.
        """
        codes = combined_codes([self.codes] if groups is None else [self.codes, groups], len(self.codes))
        shares = totals(self.values**2, codes)
        gains = (np.where(shares < 1 - 1e-9, 1 - shares, 1) ** power - 1) / shares
        return columns + (gains[codes] * self.values)[:, None] * group_sums(columns, codes, self.values)[codes]

    def left_out(self, columns: Floats, out: Mask) -> tuple[Floats, Floats]:
        """What is left of some residual columns once the levels are fitted without the rows `out`; and the leverages.

        A level that has no other rows stays as it is, and gives them a huge leverage.
        """
        room = (1 - totals(self.values**2 * out, self.codes))[self.codes]
        pulls = group_sums(columns, self.codes, self.values * out)[self.codes]
        gains = self.values / np.where(room > 1e-9, room, np.inf)
        return columns + gains[:, None] * pulls, self.values**2 / np.maximum(room, 1e-12)


@dataclass(frozen=True)
class Crossing:
    """Where some of the levels meet clusters. A cell is one level within one cluster."""

    levels: Levels
    groups: Indices
    # For each level, whether it is one of them.
    chosen: Mask

    @cached
    def values(self) -> Floats:
        """Each row's in its level's column, or 0 if that is not one of them."""
        return self.levels.values * self.chosen[self.levels.codes]

    @cached
    def _rows(self) -> Indices:
        return np.flatnonzero(self.chosen[self.levels.codes])

    @cached
    def _cell_of(self) -> Indices:
        """For each of those rows. Cells are in the order of their clusters."""
        return combined_codes([self.groups[self._rows], self.levels.codes[self._rows]], len(self._rows))

    @cached
    def _cells(self) -> Any:
        """Each one's number, in a sparse matrix of clusters by levels."""
        from scipy.sparse import csr_array

        some = np.empty(self._cell_of.max() + 1, np.intp)
        some[self._cell_of] = self._rows
        shape = self.groups.max() + 1, self.levels.count
        return csr_array((np.arange(len(some)), (self.groups[some], self.levels.codes[some])), shape)

    @cached
    def widths(self) -> Indices:
        """How many levels each cluster has."""
        return np.asarray(np.diff(self._cells.indptr), np.intp)

    @cached
    def pairs(self) -> tuple[float, float]:
        """How many pairs of cells share a level, and how many share a cluster."""
        return float(np.sum(np.bincount(self._cells.indices) ** 2)), float(np.sum(self.widths**2))

    @property
    def full(self) -> bool:
        """Whether so many of the cells occur that their sums are quicker to multiply as a dense matrix."""
        return bool(self.widths.mean() > self.levels.count / 8)

    @cached
    def _places(self) -> Indices:
        """Of each row's level among its cluster's, or -1."""
        places = np.full(len(self.groups), -1)
        places[self._rows] = self._cell_of - self._cells.indptr[self.groups[self._rows]]
        return places

    def at(self, rows: Indices, values: Floats) -> Floats:
        """Given a line of rows for each cluster, a column for each of its levels, in which each row has its value."""
        places = self._places[rows]
        return np.where(places[..., None] == np.arange(places.max() + 1), values[rows, None], 0)

    def sums(self, values: Floats) -> Any:
        """Within each cell, as a sparse matrix of clusters by levels."""
        from scipy.sparse import csr_array

        cells = self._cells
        return csr_array((totals(values[self._rows], self._cell_of), cells.indices, cells.indptr), cells.shape)
