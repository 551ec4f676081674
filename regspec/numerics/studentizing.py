"""Each resample's own robust standard errors, for the bootstrap-t.

They come from the fit's linearisation, which is the fit itself for least squares. None has a small-sample factor,
as that would cancel against the same factor in the estimate's own.
"""

import numpy as np

from regspec.basics.arrays import Floats, alike_in_size
from regspec.basics.records import dataclass
from regspec.numerics import batch
from regspec.numerics.span import Span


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
class ClusterProducts:
    """Each cluster's cross-products of the columns, with themselves and with the scores."""

    grams: Floats
    sums: Floats

    @staticmethod
    def of(span: Span, scores: Floats) -> "ClusterProducts":
        columns = span.refitted
        grams, sums = np.empty((span.groups.max() + 1, columns.width, columns.width)), columns.sums(scores)
        for clusters, rows in alike_in_size(span.groups, columns.width):
            block = columns.at(rows)
            grams[clusters] = block.mT @ block
        return ClusterProducts(grams, sums)


@dataclass(frozen=True)
class ClusterErrors:
    """A cluster enters through its cross-products, so a resample costs nothing for each row."""

    products: ClusterProducts
    # On the first columns.
    loadings: Floats

    def __call__(self, signs: Floats, counts: batch.Weights) -> Floats:
        """`signs` and `counts` have a column for each cluster, and one row or one for each resample."""
        grams, sums = self.products.grams, self.products.sums
        inverse = np.linalg.pinv(np.tensordot(counts, grams, 1), 1e-10, hermitian=True)
        moved = (inverse @ ((counts * signs) @ sums)[:, :, None])[:, :, 0]
        left = signs[:, :, None] * sums - np.tensordot(moved, grams, (1, 1))
        parts = left @ (self.loadings @ inverse[:, : self.loadings.shape[1]]).mT
        se: Floats = np.sqrt(np.sum(counts[:, :, None] * parts**2, axis=1))
        return se
