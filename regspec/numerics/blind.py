"""What residuals cannot show.

A case or a cluster that the model fits exactly along some direction has no residual there. A robust error or a
bootstrap then leaves that part of the variance out, and can be far too small.
"""

from dataclasses import dataclass

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, combined
from regspec.numerics.solution import Solution

# An interval is withheld once this share of its variance is unseen.
_SHARE = 0.01


@dataclass(frozen=True)
class BlindSpots:
    solution: Solution
    # Unit vectors in the basis, and for each a row of the case or the cluster that alone informs it.
    directions: Floats
    rows: Indices

    @staticmethod
    def of(solution: Solution, groups: Indices | None) -> "BlindSpots":
        q, hat = solution.basis.q, solution.basis.hat
        if groups is None:
            return BlindSpots(solution, q[hat == 1], np.flatnonzero(hat == 1))
        directions, rows = [np.zeros((0, q.shape[1]))], list[int]()
        for group in np.flatnonzero(np.bincount(groups, hat) > 1 - 1e-8):
            members = np.flatnonzero(groups == group)
            block = q[members] if len(members) <= q.shape[1] else np.linalg.qr(q[members], mode="r")
            _, sizes, axes = np.linalg.svd(block, full_matrices=False)
            directions.append(axes[sizes > 1 - 1e-9])
            rows += [int(members[0])] * len(directions[-1])
        return BlindSpots(solution, np.vstack(directions), np.array(rows, np.intp))

    def rested_on(self, contrasts: Floats) -> Indices:
        """For each contrast, a row of the case or the cluster that it rests on most, or -1 if there is none."""
        if not len(self.rows):
            return np.full(len(contrasts), -1)
        loadings = np.nan_to_num(combined(contrasts, self.solution.bread))
        parts = (loadings @ self.directions.T) ** 2
        return np.where(parts.sum(axis=1) > _SHARE * np.sum(loadings**2, axis=1), self.rows[parts.argmax(axis=1)], -1)

    def vanishing(self, contrasts: Floats, se: Floats) -> Mask:
        """Whether each standard error is rounding noise, because the rows that inform it do not vary."""
        own = np.linalg.norm(combined(contrasts, self.solution.root), axis=1)
        noise: Mask = se <= 1e-6 * own
        return noise

    def withheld(self, contrasts: Floats, se: Floats) -> Mask:
        return (self.rested_on(contrasts) >= 0) | self.vanishing(contrasts, se)
