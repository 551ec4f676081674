"""What each case does to a fit, in closed form and equal to R's influence measures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regspec.arrays import Floats, Indices, blocks
from regspec.fit.solution import Solution


@dataclass(frozen=True)
class Cases:
    """A measure that does not exist, as for a case with leverage 1, is NaN."""

    solution: Solution

    @property
    def fitted(self) -> Floats:
        return self.solution.fitted

    @property
    def residual(self) -> Floats:
        return self.solution.residual

    @property
    def hat(self) -> Floats:
        return self.solution.basis.hat

    @property
    def _errors(self) -> Floats:
        """R's measures for a GLM start from its deviance residuals."""
        return self.solution.scores if self.solution.deviances is None else self.solution.deviances

    @cached_property
    def _room(self) -> Floats:
        return np.where((self.hat == 1) | self.solution.exact, np.nan, 1 - self.hat)

    @cached_property
    def _sigma_without(self) -> Floats:
        df, errors = self.solution.df_residual - 1, self._errors
        # A floor keeps the one case that spoils an otherwise exact fit finite, and so the largest.
        squares = np.maximum(errors @ errors - errors**2 / self._room, 1e-16 * (errors @ errors))
        return np.sqrt(squares / (df if df > 0 else np.nan))

    @cached_property
    def rstandard(self) -> Floats:
        return self._errors / (self.solution.scale * np.sqrt(self._room))

    @cached_property
    def rstudent(self) -> Floats:
        size = np.sqrt(self._errors**2 + self.hat * self.solution.scores**2 / self._room)
        return np.copysign(size, self._errors) / (self.solution.known_scale or self._sigma_without)

    @cached_property
    def cook(self) -> Floats:
        return (self.solution.scores / self._room / self.solution.scale) ** 2 * self.hat / self.solution.basis.rank

    @property
    def dffit(self) -> Floats:
        return self.solution.basis.unweigh(self._errors * self.hat / self._room)

    @property
    def dffits(self) -> Floats:
        return self._errors * np.sqrt(self.hat) / (self._sigma_without * self._room)

    @property
    def covratio(self) -> Floats:
        variance = self._errors @ self._errors / max(self.solution.df_residual, 1)
        ratio: Floats = (self._sigma_without**2 / variance) ** self.solution.basis.rank / self._room
        return ratio

    def dfbeta(self, rows: Indices | slice) -> Floats:
        """The estimates less those without each case."""
        return self.solution.basis.q[rows] @ self.solution.bread.T * (self._errors[rows] / self._room[rows])[:, None]

    def dfbetas(self, rows: Indices | slice, columns: Indices | slice = slice(None)) -> Floats:
        bread = self.solution.bread[columns]
        directions = bread / np.linalg.norm(bread, axis=1, keepdims=True)
        sizes = self._errors[rows] / (self._room[rows] * self._sigma_without[rows])
        shifts: Floats = (directions @ self.solution.basis.q[rows].T).T * sizes[:, None]
        return shifts

    def largest_dfbetas(self, columns: Indices) -> Floats:
        """Each case's largest absolute DFBETAS among these columns."""
        parts = blocks(len(self.hat), self.solution.basis.rank)
        return np.concatenate([np.abs(self.dfbetas(rows, columns)).max(axis=1) for rows in parts])
