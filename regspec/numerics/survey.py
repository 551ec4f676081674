"""Linearised errors for a stratified sample of clusters, as in R's survey package."""

import numpy as np

from regspec.basics.arrays import Floats, Indices, group_sums
from regspec.basics.records import dataclass
from regspec.numerics.clusters import cluster_scores
from regspec.numerics.covariance import Covariance, of_clusters, sandwich
from regspec.numerics.solution import Solution
from regspec.numerics.span import Span


@dataclass(frozen=True)
class Design:
    """Each array has a value for each row of a fit."""

    strata: Indices
    clusters: Indices | None
    # How many clusters were sampled in its stratum, and what share of the population's that is.
    sampled: Floats
    fraction: Floats

    def totals(self, moves: Floats) -> Floats:
        """Their cross-product is the variance of the sum of the rows' `moves`."""
        return self._spread(moves if self.clusters is None else group_sums(moves, self.clusters))

    def covariance(self, solution: Solution) -> Covariance:
        clusters = self.clusters
        rows = self._spread(solution.parts() if clusters is None else cluster_scores(solution, clusters))
        df = float(np.sum(self._each(self.sampled) - 1))
        if clusters is None:
            return _Adjusted(**vars(sandwich(solution, rows.T @ rows, df)))
        return _Adjusted(**vars(of_clusters(solution, rows, df, Span(solution.basis, clusters))))

    def _each(self, values: Floats) -> Floats:
        """Of each stratum."""
        own = np.zeros(self.strata.max() + 1)
        own[self.strata] = values
        return own

    def _spread(self, sums: Floats) -> Floats:
        """Of each cluster's sum about its stratum's mean. Clusters that have none of the rows count as zeros."""
        sizes, homes = self._each(self.sampled), self.strata
        if self.clusters is not None:
            homes = np.zeros(len(sums), np.intp)
            homes[self.clusters] = self.strata
        means, absent = group_sums(sums, homes) / sizes[:, None], sizes - np.bincount(homes)
        factors = (1 - self._each(self.fraction)) * sizes / np.maximum(sizes - 1, 1)
        return np.vstack(
            [(sums - means[homes]) * np.sqrt(factors[homes, None]), means * np.sqrt(factors * absent)[:, None]]
        )


@dataclass(frozen=True)
class _Adjusted(Covariance):
    def df_joint(self, contrasts: Floats) -> tuple[float, float]:
        """Korn and Graubard's adjusted Wald test, as in Stata. The plain F is too large with few clusters."""
        df = float(self.df(contrasts).min())
        return df - len(contrasts) + 1, (df - len(contrasts) + 1) / df if df else np.nan
