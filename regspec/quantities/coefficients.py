"""The simplest quantity."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.model.regression import Regression


@dataclass(frozen=True)
class Coefficients:
    """In a regression that lacks one of them, or codes it otherwise, that one has no value."""

    keys: tuple[tuple[str, object], ...]
    # Those that get no value, although R would give them one by leaving out another column.
    unidentified: frozenset[str] = frozenset()

    @staticmethod
    def of(regression: Regression, columns: Iterable[int] | None = None) -> "Coefficients":
        """By default, all that are reported."""
        columns = range(len(regression.reported)) if columns is None else columns
        return Coefficients(tuple(regression.keys[column] for column in columns))

    @property
    def labels(self) -> list[str]:
        return [name for name, _ in self.keys]

    def only(self, label: str) -> "Coefficients":
        return replace(self, keys=(self.keys[self.labels.index(label)],))

    def _columns(self, regression: Regression) -> Indices:
        """-1 for one that is absent."""
        position = {key: column for column, key in enumerate(regression.keys)}
        return np.array([-1 if key[0] in self.unidentified else position.get(key, -1) for key in self.keys], np.intp)

    def values(self, regression: Regression, beta: Floats) -> Floats:
        columns = self._columns(regression)
        return np.where(columns < 0, np.nan, beta[..., columns])

    def jacobian(self, regression: Regression, beta: Floats) -> Floats:
        return np.array(self._columns(regression)[:, None] == np.arange(len(beta)), float)
