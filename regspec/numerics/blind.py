"""What residuals cannot show.

A case or a cluster that the model fits exactly along some direction has no residual there. A robust error or a
bootstrap then leaves that part of the variance out, and can be far too small.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, combined, members_of
from regspec.basics.records import dataclass
from regspec.numerics.solution import Solution
from regspec.numerics.span import Span

# An interval is withheld once this share of its variance is unseen.
_SHARE = 0.01
# The mean of absorbed effects has some part in any effect on a curved scale, so more of that is let pass. A prediction
# on the model's own scale holds all of that mean, and has no such allowance.
_LEVEL_SHARE = 0.2
# The leverage of a pattern that is fitted exactly, less its rounding error.
_WHOLE = 1 - 2e-9


@dataclass(frozen=True)
class BlindSpots:
    solution: Solution
    # Each coefficient's part along some unit vectors, and for each a row of the case or cluster that alone informs it.
    unseen: Floats
    rows: Indices
    # Parts that stand in for the unseen ones, if the solution has scores to spare. A NaN among those leaves a spot.
    filled: Floats
    # Clusters have absorbed effects of their own, so their residuals say too little of the outcome's level.
    level: bool = False

    @staticmethod
    def none(solution: Solution) -> "BlindSpots":
        unseen, parts = np.zeros((len(solution.informed_by), 0)), np.zeros((0, solution.carry.shape[1]))
        return BlindSpots(solution, unseen, np.zeros(0, np.intp), parts)

    @staticmethod
    def of(solution: Solution, clusters: Span | None) -> "BlindSpots":
        if clusters:
            return _among_clusters(solution, clusters)
        basis, spare, spots = solution.basis, solution.spare_scores, BlindSpots.none(solution)
        rows = np.flatnonzero(basis.hat == 1)
        if spare is not None:
            rows, known = rows[np.isnan(spare[rows])], rows[~np.isnan(spare[rows])]
            spots = replace(spots, filled=basis.at(known) * spare[known, None])
        return replace(spots, unseen=solution.informed_by @ basis.at(rows).T, rows=rows)

    def joined(self, other: "BlindSpots") -> "BlindSpots":
        """Its own rows come first."""
        return replace(self, unseen=np.hstack([self.unseen, other.unseen]), rows=np.r_[self.rows, other.rows])

    def rested_on(self, contrasts: Floats) -> Indices:
        """For each contrast, a row of the case or the cluster that it rests on most, or -1 if there is none."""
        if not len(self.rows):
            return np.full(len(contrasts), -1)
        loadings, parts = combined(contrasts, self.solution.informed_by), combined(contrasts, self.unseen)
        np.square(parts, out=parts)
        # A dummy rests as much on the reference level as on its own, which comes later.
        most = (parts > (1 - 1e-6) * parts.max(axis=1, keepdims=True))[:, ::-1].argmax(axis=1)
        return np.where(parts.sum(axis=1) > _SHARE * np.vecdot(loadings, loadings), self.rows[::-1][most], -1)

    def vanishing(self, contrasts: Floats, se: Floats) -> Mask:
        """Whether each standard error is rounding noise, because the rows that inform it do not vary."""
        own = combined(contrasts, self.solution.root)
        noise: Mask = se <= 1e-6 * np.sqrt(np.vecdot(own, own))
        return noise

    def on_level(self, contrasts: Floats) -> Mask:
        """Whether each depends much on the mean of effects that are nested in the clusters."""
        if not self.level:
            return np.zeros(len(contrasts), bool)
        squares = np.nan_to_num(combined(contrasts, self.solution.informed_by)) ** 2
        predictions = np.isclose(contrasts[:, 0], 1)
        return np.asarray(squares[:, 0] > np.where(predictions, _SHARE, _LEVEL_SHARE) * squares.sum(axis=1))

    def withheld(self, contrasts: Floats, se: Floats) -> Mask:
        return (self.rested_on(contrasts) >= 0) | self.vanishing(contrasts, se) | self.on_level(contrasts)


def _among_clusters(solution: Solution, clusters: Span) -> BlindSpots:
    basis, spare, spots = solution.basis, solution.spare_scores, BlindSpots.none(solution)
    if basis.levels:
        some = np.empty(basis.levels.count, np.intp)
        some[basis.levels.codes] = np.arange(len(basis.levels.codes))
        inside = np.flatnonzero(clusters.dropped)
        spots = replace(spots, unseen=solution.informed_by[:, basis.beside_levels.rank + inside], rows=some[inside])
    elif basis.effects:
        weights = basis.effects.totals[0]
        spots = replace(spots, level=any(clusters.nested) or weights @ clusters.dropped > _SHARE * weights.sum())
    if not (unseen := list(_unseen(clusters))):
        return spots
    if spare is not None:
        filled = [patterns @ np.nan_to_num(spare[own]) @ patterns @ basis.q[own] for own, patterns in unseen]
        spots = replace(spots, filled=np.array(filled))
        unseen = [(own, _spanning(patterns[:, np.isnan(spare[own])]) @ patterns) for own, patterns in unseen]
    rows = np.concatenate([members[:1].repeat(len(patterns)) for members, patterns in unseen])
    directions = np.vstack([patterns @ basis.at(own) for own, patterns in unseen])
    return spots.joined(replace(spots, unseen=solution.informed_by @ directions.T, rows=rows))


def _spanning(columns: Floats) -> Floats:
    """Orthonormal rows that span them."""
    sizes, axes = np.linalg.eigh(columns @ columns.T)
    return np.asarray(axes[:, sizes > 1e-8].T)


def _unseen(clusters: Span) -> Iterator[tuple[Indices, Floats]]:
    """The rows of each cluster that has any, and the orthonormal patterns in them that the model fits exactly.

    Levels that lie within one cluster are not among them.
    """
    basis, hat = clusters.basis, clusters.basis.own_hat
    if basis.levels:
        hat = hat - basis.levels.values**2 * clusters.dropped[basis.levels.codes]
    leverages = np.bincount(clusters.groups, hat)
    for members in members_of(clusters.groups, np.flatnonzero(leverages > (_SHARE if basis.effects else _WHOLE))):
        # Effects that the span leaves out spread a little of such a pattern over the other clusters.
        block, whole = clusters.columns.at(members), _WHOLE if clusters.exact else 0.9
        # The levels that it shares take up a part of any pattern.
        shared = clusters.crossing.levels.take(members) if clusters.crossing else None
        block = shared.powered(block, -0.5) if shared else block
        if np.sum(block**2) > whole:
            wide = len(block) <= block.shape[1]
            sizes, axes = np.linalg.eigh(block @ block.T if wide else block.T @ block)
            if (exact := sizes > whole).any():
                patterns = axes[:, exact] if wide else block @ axes[:, exact] / np.sqrt(sizes[exact])
                yield members, (np.linalg.qr(shared.powered(patterns, -0.5)).Q if shared else patterns).T
