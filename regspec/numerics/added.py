"""What further columns would add to a fit, without refitting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.numerics.basis import Basis
from regspec.results import Test


@dataclass(frozen=True)
class Added:
    """Cross-products of candidate columns, each scaled to length 1, after the fit's own are taken out of them."""

    gram: Floats
    with_residual: Floats
    coordinates: Floats
    squares: float
    df: float

    def explained(self, columns: Sequence[int]) -> tuple[float, int]:
        """The sum of squares that these columns explain, and how many of them are new to the model."""
        chosen = list(columns)
        sizes, directions = np.linalg.eigh(self.gram[np.ix_(chosen, chosen)])
        new = sizes > 1e-11
        return float(((self.with_residual[chosen] @ directions[:, new]) ** 2 / sizes[new]).sum()), int(new.sum())

    def f_test(self, columns: Sequence[int]) -> Test:
        explained, df = self.explained(columns)
        return f_test(explained, df, self.squares - explained, self.df - df)

    def t_test(self, column: int) -> Test:
        test = self.f_test([column])
        return Test(float(np.copysign(np.sqrt(test.statistic), self.with_residual[column])), test.df2, p=test.p)


def added(basis: Basis, scores: Floats, columns: Callable[[Indices | slice], Floats]) -> Added:
    """`columns` gives the candidates for a block of rows, so that they never exist whole."""
    width = columns(slice(0, 1)).shape[1]
    gram, with_residual, coordinates = np.zeros((width, width)), np.zeros(width), np.zeros((basis.rank, width))
    for rows in blocks(len(scores), min(width + basis.rank, 128)):
        block = basis.as_fitted(columns, rows)
        gram += block.T @ block
        with_residual += scores[rows] @ block
        coordinates += basis.q[rows].T @ block
    lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    rest = (gram - coordinates.T @ coordinates) / np.outer(lengths, lengths)
    return Added(rest, with_residual / lengths, coordinates / lengths, float(scores @ scores), len(scores) - basis.rank)


def f_test(explained: float, df: float, rest: float, df2: float) -> Test:
    if df < 1 or df2 < 1 or explained + rest <= 0:
        return Test()
    statistic = max(explained, 0) / df / (max(rest, 1e-16 * explained) / df2)
    return Test(statistic, df, df2, float(special.fdtrc(df, df2, statistic)))


def chi_squared(statistic: SupportsFloat, df: float) -> Test:
    return Test(float(statistic), df, p=float(special.chdtrc(df, statistic))) if df >= 1 else Test()
