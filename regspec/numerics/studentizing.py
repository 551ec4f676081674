"""Each resample's own robust standard errors, for the bootstrap-t.

They come from the fit's linearisation, which is the fit itself for least squares. None has a small-sample factor,
as that would cancel against the same factor in the estimate's own.
"""

from dataclasses import dataclass

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.numerics import batch


@dataclass(frozen=True)
class RowErrors:
    q: Floats
    # For each quantity, its loadings on the basis.
    loadings: Floats

    def __call__(self, scores: Floats, counts: batch.Weights) -> Floats:
        """`scores` and `counts` have one row, or one for each resample."""
        inverse = np.linalg.pinv(batch.grams(self.q, counts), 1e-10, hermitian=True)
        moved = (inverse @ ((counts * scores) @ self.q)[:, :, None])[:, :, 0]
        meat = batch.grams(self.q, counts * (scores - moved @ self.q.T) ** 2)
        through = self.loadings @ inverse
        se: Floats = np.sqrt(np.maximum(np.sum(through @ meat * through, axis=2), 0))
        return se


@dataclass(frozen=True)
class ClusterErrors:
    """A cluster enters through its cross-products, so a resample costs nothing for each row."""

    grams: Floats
    sums: Floats
    loadings: Floats

    @staticmethod
    def of(q: Floats, scores: Floats, groups: Indices, count: int, loadings: Floats) -> "ClusterErrors":
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(q)), (groups, np.arange(len(q)))), (count, len(q)))
        grams = np.stack([members @ (q * column[:, None]) for column in q.T], axis=1)
        return ClusterErrors(grams, members @ (q * scores[:, None]), loadings)

    def __call__(self, signs: Floats, counts: batch.Weights) -> Floats:
        """`signs` and `counts` have a column for each cluster, and one row or one for each resample."""
        inverse = np.linalg.pinv(np.tensordot(counts, self.grams, 1), 1e-10, hermitian=True)
        moved = (inverse @ ((counts * signs) @ self.sums)[:, :, None])[:, :, 0]
        left = signs[:, :, None] * self.sums - np.tensordot(moved, self.grams, (1, 1))
        parts = left @ (self.loadings @ inverse).transpose(0, 2, 1)
        se: Floats = np.sqrt(np.sum(counts[:, :, None] * parts**2, axis=1))
        return se
