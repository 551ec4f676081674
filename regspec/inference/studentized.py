"""The bootstrap-t: each draw's distance from the estimate, in that resample's own standard errors."""

import numpy as np

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.basics.records import dataclass
from regspec.inference.draws import Block, CaseDraws, ClusterRefits, ResidualDraws, products_of
from regspec.numerics.solution import Solution
from regspec.numerics.span import Span
from regspec.numerics.studentizing import ClusterErrors, RowErrors


@dataclass(frozen=True)
class ResampleErrors:
    """Makes a job's random draws again, and gives their standard errors in place of their estimates."""

    job: CaseDraws | ResidualDraws
    errors: RowErrors | ClusterErrors
    # The scores of the fit's rows, or a sign for each cluster: as they are, and as a resample of residuals draws them.
    own: Floats
    to_draw: Floats
    # The units that the fit kept, of those that are drawn.
    kept: Indices

    @staticmethod
    def of(
        job: CaseDraws | ResidualDraws,
        solution: Solution,
        span: Span | None,
        to_draw: Floats,
        kept: Indices,
        loadings: Floats,
    ) -> "ResampleErrors":
        if span is None or job.units.clusters is None:
            return ResampleErrors(job, RowErrors(solution.basis.q, loadings), solution.scores[None], to_draw, kept)
        refits = job.refits if isinstance(job, CaseDraws) else None
        products = refits.products if isinstance(refits, ClusterRefits) else products_of(solution, span)
        units, ones = np.unique(job.units.clusters[kept]), np.ones(len(products.sums))
        return ResampleErrors(
            job, ClusterErrors(products, loadings[:, : products.sums.shape[1]]), ones[None], ones, units
        )

    def undisturbed(self) -> Floats:
        return self.errors(self.own, np.ones(self.own.shape)).ravel()

    def __call__(self, block: Block) -> Floats:
        job, once = self.job, np.ones(self.own.shape)
        if isinstance(job, CaseDraws):
            counts = job.drawn(block)[:, self.kept]
            parts = blocks(len(counts), self.own.size * len(self.errors.loadings.T), 1 << 22)
            return np.vstack([self.errors(self.own, counts[part].astype(float)) for part in parts])
        if job.units.clusters is None:
            return np.vstack([self.errors(job.redrawn(self.to_draw, drawn), once) for drawn in job.drawn(block)])
        return np.vstack([self.errors(signs.astype(float), once) for signs in job.drawn(block)])
