"""The bootstrap-t: each draw's distance from the estimate, in that resample's own standard errors."""

from dataclasses import dataclass

import numpy as np

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.data.design import require_memory
from regspec.inference.draws import Block, CaseDraws, ResidualDraws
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
        job: CaseDraws | ResidualDraws, q: Floats, scores: Floats, to_draw: Floats, kept: Indices, loadings: Floats
    ) -> "ResampleErrors":
        units = job.units
        if units.clusters is None:
            return ResampleErrors(job, RowErrors(q, loadings), scores[None], to_draw, kept)
        require_memory(units.count, q.shape[1] ** 2, "Use interval = bca, or CR2 errors.")
        errors, ones = ClusterErrors.of(q, scores, units.clusters[kept], units.count, loadings), np.ones(units.count)
        return ResampleErrors(job, errors, ones[None], ones, np.arange(units.count))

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
