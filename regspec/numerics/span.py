"""As much of a model's columns as matters within its clusters.

A cluster's leverage, and so CR2 and a cluster bootstrap, depend on absorbed effects as they would on dummies. A level
that lies within one cluster drops out. Of the largest grouping, each cluster has columns for just its own other
levels. The other groupings' columns are made, a few rows at a time, where that is affordable.
"""

from typing import TYPE_CHECKING

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, constant_within, group_sums, nested
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.basis import Basis
from regspec.numerics.levels import Crossing, Levels

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

_WIDEST, _CELLS, _MULTIPLICATIONS, _PAIRS = 2500, 4e7, 2e10, 1e8
# About how many times as far a column reaches in a cluster that shares levels with others.
DEPTH = 6


@dataclass(frozen=True)
class Columns:
    """Orthonormal columns: some that are stored, and then the dummies of absorbed effects times `further`."""

    stored: Floats
    groups: Indices
    effects: "Effects | None" = None
    further: Floats | None = None

    @property
    def width(self) -> int:
        return int(self.stored.shape[1]) + (0 if self.further is None else int(self.further.shape[1]))

    def at(self, rows: Indices) -> Floats:
        """Given rows of any shape, it adds an axis."""
        if self.further is None or not self.effects:
            return self.stored[rows]
        further = self.effects.dummies(rows.ravel()) @ self.further
        return np.concatenate([self.stored[rows], further.reshape(*rows.shape, -1)], axis=-1)

    def sums(self, values: Floats) -> Floats:
        """Within each cluster, of the columns times a value of each row."""
        own = group_sums(self.stored, self.groups, values)
        if self.further is None or not self.effects:
            return own
        from scipy.sparse import csr_array

        members = csr_array((values, (self.groups, np.arange(len(values)))))
        return np.hstack([own, members @ self.effects.dummies(slice(None)) @ self.further])


@dataclass(frozen=True)
class Span:
    basis: Basis
    groups: Indices
    # Whether the residual-maker is that of the errors before weighting, from which only levels of one weight drop out.
    oblique: bool = False

    @cached
    def nested(self) -> list[bool]:
        """For each absorbed grouping, whether each of its groups lies in one cluster."""
        return [nested(codes, self.groups) for codes in self.basis.effects.groups] if self.basis.effects else []

    @cached
    def dropped(self) -> Mask:
        """Whether each level drops out: of the largest absorbed grouping, or of a factor that the basis keeps apart."""
        effects, levels, weights = self.basis.effects, self.basis.levels, self.basis.root_weights
        if (codes := effects.groups[0] if effects else levels.codes if levels else None) is None:
            return np.zeros(0, bool)
        inside = constant_within(self.groups, codes)
        return inside & constant_within(weights, codes) if self.oblique and weights is not None else inside

    @cached
    def _crossing(self) -> Crossing | None:
        if self.dropped.all():
            return None
        effects = self.basis.effects
        levels = Levels.of(effects.groups[0], effects.root_weights) if effects else self.basis.levels
        return Crossing(levels, self.groups, ~self.dropped) if levels else None

    def _affordable(self, further: int, crossing: Crossing | None = None) -> bool:
        assert self.basis.effects
        sizes, width = np.bincount(self.groups), (self.basis.rank + further) * (1 + self.oblique)
        widths = width + np.minimum(crossing.widths * (1.0 + self.oblique) if crossing else 0.0, DEPTH * width)
        cells = max(max(sum(self.basis.effects.sizes), len(sizes)) * width, np.max(sizes * widths))
        work, pairs = np.sum(sizes * widths * np.minimum(sizes, widths)), min(crossing.pairs) if crossing else 0
        within = width <= _WIDEST and cells <= _CELLS and work <= _MULTIPLICATIONS and pairs <= _PAIRS
        return bool(within or not (further or crossing))

    @cached
    def holds_largest(self) -> bool:
        """Whether it allows for the largest grouping exactly, and so for the others."""
        effects = self.basis.effects
        return not effects or (effects.exact and self._affordable(effects.others, self._crossing))

    @cached
    def _holds_others(self) -> bool:
        effects = self.basis.effects
        return self.holds_largest or bool(
            effects and effects.exact and self.nested[0] and self._affordable(effects.others)
        )

    @property
    def exact(self) -> bool:
        return self.holds_largest or (all(self.nested) and not self.oblique)

    @property
    def crossing(self) -> Crossing | None:
        """The levels that it holds, and that do not drop out."""
        return self._crossing if self.holds_largest else None

    @cached
    def columns(self) -> Columns:
        """All that it holds but for those levels."""
        effects = self.basis.effects
        if not effects:
            return Columns(self.basis.beside_levels.q, self.groups)
        further = effects.beside_largest() if self._holds_others and effects.others else None
        # The levels span the constant.
        return Columns(self.basis.q[:, int(self.holds_largest) :], self.groups, effects, further)

    @cached
    def refitted(self) -> Columns:
        """What a resample of clusters fits again, in the order of the basis's own columns. The rest is held fixed."""
        effects, further = self.basis.effects, None
        if self.basis.levels and self.dropped.all():
            return self.columns
        if effects and effects.exact and not self.nested[0] and self._affordable(effects.rank - 1):
            further = np.hstack([effects.beside_largest(), effects.largest()])
        elif effects and self.nested[0]:
            further = self.columns.further
        return Columns(self.basis.q, self.groups, effects, further)

    def with_omitted(self, values: Floats, power: float) -> Floats:
        """Multiplies by that power of each cluster's residual-maker for each grouping that the columns leave out."""
        effects = self.basis.effects
        if not effects or self._holds_others:
            return values
        for codes, inside in zip(effects.groups, self.nested, strict=True):
            if not inside:
                values = Levels.of(codes, effects.root_weights).powered(values, power, self.groups)
        return values
