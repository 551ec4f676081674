"""What each case does to a fit, in closed form and equal to R's influence measures."""

from collections.abc import Iterator
from dataclasses import field

import numpy as np

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.solution import Solution


@dataclass(frozen=True)
class Cases:
    """The measures of some of a fit's rows. One that does not exist, as for a case with leverage 1, is NaN."""

    solution: Solution
    rows: Indices | slice = field(default_factory=lambda: slice(None))

    def at(self, rows: Indices | slice) -> "Cases":
        return Cases(self.solution, rows)

    def in_blocks(self) -> Iterator["Cases"]:
        """Every row, in parts that stay in the cache."""
        return map(self.at, blocks(len(self.solution.scores), min(max(self.solution.basis.rank // 2, 16), 64)))

    @property
    def fitted(self) -> Floats:
        return self.solution.fitted[self.rows]

    @property
    def residual(self) -> Floats:
        return self.solution.residual[self.rows]

    @property
    def hat(self) -> Floats:
        return self.solution.basis.hat[self.rows]

    @property
    def _errors(self) -> Floats:
        """R's measures for a GLM start from its deviance residuals."""
        return (self.solution.scores if self.solution.deviances is None else self.solution.deviances)[self.rows]

    @cached
    def _room(self) -> Floats:
        return np.where(self.hat < (0 if self.solution.exact else 1), 1 - self.hat, np.nan)

    @cached
    def _sigma_without(self) -> Floats:
        df, deviance = self.solution.df_residual - 1, self.solution.deviance
        # A floor keeps the one case that spoils an otherwise exact fit finite, and so the largest.
        squares = np.maximum(deviance - self._errors**2 / self._room, 1e-16 * deviance)
        return np.sqrt(squares / (df if df > 0 else np.nan))

    @property
    def _deleted_residual(self) -> Floats:
        """Each case's error when it is left out, in units of the standard deviation without it."""
        return self._errors / (self._room * self._sigma_without)

    @property
    def rstandard(self) -> Floats:
        return self._errors / (self.solution.scale * np.sqrt(self._room))

    @property
    def rstudent(self) -> Floats:
        size = np.sqrt(self._errors**2 + self.hat * self.solution.scores[self.rows] ** 2 / self._room)
        return np.copysign(size, self._errors) / (self.solution.known_scale or self._sigma_without)

    @cached
    def cook(self) -> Floats:
        solution = self.solution
        return (solution.scores[self.rows] / self._room / solution.scale) ** 2 * self.hat / solution.basis.size

    @property
    def dffit(self) -> Floats:
        root_weights = self.solution.basis.root_weights
        return self._errors * self.hat / self._room / (1 if root_weights is None else root_weights[self.rows])

    @property
    def dffits(self) -> Floats:
        return self._deleted_residual * np.sqrt(self.hat)

    @property
    def covratio(self) -> Floats:
        variance = np.float64(self.solution.deviance) / max(self.solution.df_residual, 1)
        ratio: Floats = (self._sigma_without**2 / variance) ** self.solution.basis.size / self._room
        return ratio

    def dfbeta(self, loadings: Floats) -> Floats:
        """The estimates less those without each case, for each of some rows of `carry`."""
        if self.solution.own_parts is not None:  # to first order, as in R's survival package
            return loadings @ self.solution.own_parts[self.rows].T
        return self.solution.basis.along(loadings, self.rows) * (self._errors / self._room)

    def dfbetas(self, loadings: Floats | None = None) -> Floats:
        """For each coefficient, or for each of some rows of `carry`."""
        solution = self.solution
        loadings = solution.carry if loadings is None else loadings
        lengths = np.sqrt(np.vecdot(loadings, loadings))[:, None]
        if solution.own_parts is not None:
            return np.asarray(loadings / lengths @ solution.own_parts[self.rows].T)
        shifts = solution.basis.along(loadings, self.rows)
        shifts *= self._deleted_residual
        shifts /= lengths
        return shifts
