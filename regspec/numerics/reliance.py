"""How much some estimates rely on each row, and the errors that would allow for unequal or related rows.

To first order an estimate is a weighted sum of the rows' scores. A fault in the residuals matters only so far as it
lines up with those weights, and can be measured only so well as they are spread.
"""

from collections.abc import Callable, Iterator

import numpy as np

from regspec.basics.arrays import Floats, Indices, blocks, combined, group_sums
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics import covariance
from regspec.numerics.blind import BlindSpots
from regspec.numerics.dummies import levels_refitted
from regspec.numerics.serial import correlogram, persistence
from regspec.numerics.solution import Solution

# With no cluster's leverage above this, CR2's matrix powers change nothing that a verdict could see.
LITTLE_LEVERAGE = 0.05
# Nor do they in so many rows, unless one cluster is much of an estimate.
MANY_ROWS = 200_000
_MOST_LAGS = 400


@dataclass(frozen=True)
class Yardstick:
    """Standard errors that allow for a fault, with the df that they deserve. NaN where they cannot be had."""

    se: Floats
    df: Floats


@dataclass(frozen=True)
class Reliance:
    solution: Solution
    # A row for each estimate, as a combination of the coefficients.
    contrasts: Floats

    @cached
    def loadings(self) -> Floats:
        return combined(self.contrasts, self.solution.bread)

    @cached
    def lengths(self) -> Floats:
        lengths: Floats = np.linalg.norm(self.loadings, axis=1)
        return lengths

    @cached
    def model_se(self) -> Floats:
        se: Floats = np.linalg.norm(combined(self.contrasts, self.solution.root), axis=1)
        return se

    def weights(self, rows: Indices | slice = slice(None)) -> Floats:
        """A row for each estimate. Over all of the fit's rows, the squares add up to 1."""
        return self.solution.basis.along(self.loadings / self.lengths[:, None], rows)

    def parts(self, rows: Indices | slice = slice(None)) -> Floats:
        """A row for each estimate: how far each of the fit's rows moves it, to first order."""
        return combined(self.contrasts, self.solution.carry) @ self.solution.parts(rows).T

    def in_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in blocks(len(self.solution.scores), min(len(self.loadings) + self.solution.basis.rank, 64)):
            yield rows, self.weights(rows)

    def errors(self, rows: Indices | slice = slice(None)) -> Floats:
        """The scores, enlarged for what the fit took out of them."""
        hat = self.solution.basis.hat[rows]
        return self.solution.scores[rows] / np.sqrt(np.where(hat == 1, 1, 1 - hat))

    def mean_of(self, values: Floats) -> Floats:
        """For each estimate, the mean of a value of each row, weighted by that row's share of its variance."""
        return np.asarray(sum(np.square(weights) @ values[rows] for rows, weights in self.in_blocks()))

    @cached
    def _sums(self) -> Floats:
        sums, hat = np.zeros((4, len(self.loadings))), self.solution.basis.hat
        for rows, weights in self.in_blocks():
            squares, errors = np.square(weights), np.square(self.errors(rows))
            left_out = errors / np.where(hat[rows] == 1, 1, 1 - hat[rows])
            sums += [squares @ errors, np.vecdot(squares, weights), np.vecdot(squares, squares), squares @ left_out]
        if self.solution.own_parts is not None:
            squares, room = np.square(self.parts() / self.lengths[:, None]), np.where(hat == 1, 1, 1 - hat)
            sums[0], sums[3] = squares @ (1 / room), squares @ room**-2
        return sums

    @property
    def mean_square(self) -> Floats:
        """`mean_of` the squared errors."""
        return np.asarray(self._sums[0])

    @property
    def lopsidedness(self) -> Floats:
        """An estimate's skewness is the errors' times this."""
        return np.asarray(self._sums[1])

    @property
    def concentration(self) -> Floats:
        """1 over the number of rows that an estimate in effect rests on. It scales the errors' kurtosis."""
        return np.asarray(self._sums[2])

    @cached
    def skewness(self) -> Floats:
        """Of each estimate, from each row's own part in it."""
        cubes = [((weights * self.errors(rows)) ** 3).sum(axis=1) for rows, weights in self.in_blocks()]
        skewness: Floats = np.sum(cubes, axis=0) / self.mean_square**1.5
        return skewness

    @cached
    def by_case(self) -> Yardstick:
        """HC2, with nearly Bell and McCaffrey's df."""
        se = self.lengths * np.sqrt(self.mean_square)
        withheld = BlindSpots.of(self.solution, None).withheld(self.contrasts, se)
        return Yardstick(np.where(withheld, np.nan, se), np.fmax(1 / self.concentration - 1, 1))

    @cached
    def jackknife_se(self) -> Floats:
        """HC3, in which each case's part is the change that leaving it out makes."""
        return np.asarray(self.lengths * np.sqrt(self._sums[3]))

    def carried(self, order: Indices) -> tuple[Floats, Floats]:
        """At each lag, the autocorrelation of each estimate's weights, and that times the scores'.

        The product is the autocorrelation of the rows' parts in the estimate, with far less noise than their own.
        """
        lags = min(max(len(order) // 4, 1), _MOST_LAGS)
        own = np.array([correlogram(weights[order], lags) for weights in self.weights()]).reshape(-1, lags)
        return own, own * correlogram(self.solution.scores[order], lags)

    def by_series(self, order: Indices, lags: int) -> Yardstick:
        """Newey and West's errors, with what their window cuts off put back."""
        n, steps = len(order), np.arange(1, lags + 1)
        window = 1 - steps / (lags + 1)
        # Sample autocorrelations understate a slow drift, which AR(1) extends. AR(1) misses seasons, which they show.
        rho = np.maximum(persistence(self.solution.scores, order) * persistence(self.weights(), order), 0)
        of_drift = (1 + 2 * rho[:, None] ** steps @ window) * (1 - rho) / (1 + rho)
        products = self.carried(order)[1]
        of_sample = (1 + 2 * products[:, :lags] @ window[: products.shape[1]]) / np.maximum(
            1 + 2 * products.sum(axis=1), 0.01
        )
        # A wide window also loses what the fit took out of the residuals.
        captured = np.minimum(of_drift, np.abs(of_sample)) * (1 - (lags + 1) / (n + 1))
        se = covariance.newey_west(self.solution, order, lags).se(self.contrasts)
        return Yardstick(se / np.sqrt(captured), np.minimum(1.5 * n / (lags + 1), self.by_case.df))


@dataclass(frozen=True)
class ClusterReliance:
    """The arrays have a row for each cluster and a column for each estimate."""

    rows: Reliance
    groups: Indices
    cr2: Callable[[], covariance.Covariance]

    @cached
    def _sums(self) -> Floats:
        sums, scores = np.zeros((len(self.rows.loadings), 3, self.groups.max() + 1)), self.rows.solution.scores
        for rows, weights in self.rows.in_blocks():
            for (squares, plain, scored), line in zip(sums, weights, strict=True):
                np.add.at(squares, self.groups[rows], line**2)
                np.add.at(plain, self.groups[rows], line)
                np.add.at(scored, self.groups[rows], line * scores[rows])
        return sums.transpose(1, 2, 0)

    @property
    def shares(self) -> Floats:
        """Of the variance, if the rows are independent."""
        return np.asarray(self._sums[0])

    @property
    def shared(self) -> Floats:
        """The same, and on the same scale, if the rows of a cluster have one error."""
        return np.asarray(self._sums[1] ** 2)

    @property
    def scores(self) -> Floats:
        """Each cluster's part in the estimate, to first order."""
        if self.rows.solution.own_parts is not None:
            return group_sums(self.rows.parts().T, self.groups)
        return np.asarray(self._sums[2] * self.rows.lengths)

    def design_effect(self, icc: float) -> Floats:
        """Moulton's factor on each variance."""
        effect: Floats = 1 + icc * (self.shared.sum(axis=0) - 1)
        return effect

    def effective_count(self, icc: float) -> Floats:
        """The number of equal clusters that would inform each estimate as evenly (Carter and others 2017)."""
        parts = (1 - icc) * self.shares + icc * self.shared
        count: Floats = parts.sum(axis=0) ** 2 / np.sum(parts**2, axis=0)
        return count

    @cached
    def yardstick(self) -> Yardstick:
        """CR2."""
        solution, contrasts = self.rows.solution, self.rows.contrasts
        large = len(self.groups) > MANY_ROWS and self.shares.max(initial=0) < 0.3
        if large or np.bincount(self.groups, solution.basis.own_hat).max() < LITTLE_LEVERAGE:
            return Yardstick(np.sqrt(np.sum(self.scores**2 / (1 - self.shares), axis=0)), self.effective_count(0) - 1)
        cr2 = self.cr2()
        return Yardstick(cr2.se(contrasts), cr2.df(contrasts))

    def change_without(self, group: int) -> Floats:
        """The estimates less those without one cluster."""
        rows, basis = np.flatnonzero(self.groups == group), self.rows.solution.basis
        q, errors = basis.beside_levels.at(rows), self.rows.solution.scores[rows]
        left, errors, _ = levels_refitted(basis, rows, q, errors, np.ones(len(rows), bool))
        moved = np.linalg.pinv(np.eye(q.shape[1]) - q.T @ left, 1e-9, hermitian=True) @ (errors @ q)
        if basis.levels:
            moved = np.r_[moved, basis.levels.take(rows).coordinates(errors + left @ moved)]
        change: Floats = self.rows.loadings @ moved
        return change
