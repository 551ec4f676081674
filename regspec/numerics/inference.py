"""From a covariance to intervals and tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices
from regspec.numerics.added import chi_squared
from regspec.numerics.covariance import Covariance
from regspec.results import Coefficient, Test


@dataclass(frozen=True)
class Inference:
    """One row for each coefficient in `table`, which is keyed by the fields of results.Coefficient."""

    table: dict[str, Floats]
    covariance: Covariance | None = None
    draws: Floats | None = None
    notes: tuple[str, ...] = ()

    def coefficient(self, column: int) -> Coefficient:
        values: dict[str, Any] = {field: float(values[column]) for field, values in self.table.items()}
        return Coefficient(**values)

    def joint(self, columns: Indices) -> Test:
        """The Wald test that these coefficients are all zero."""
        columns = columns[~np.isnan(self.table["estimate"][columns])]
        if self.covariance is None or not len(columns) or not ((se := self.covariance.se[columns]) > 0).all():
            return Test()
        root, ratios = self.covariance.root[columns] / se[:, None], self.table["estimate"][columns] / se
        solution, _, rank, _ = np.linalg.lstsq(root, ratios, rcond=1e-13)
        count, (df, factor) = len(columns), self.covariance.df_joint(columns)
        if rank < count or not df > 0:
            return Test()
        if np.isinf(df):
            return chi_squared(solution @ solution, count)
        statistic = float(factor * solution @ solution / count)
        return Test(statistic, count, df, float(special.fdtrc(count, df, statistic)))


def wald(estimates: Floats, covariance: Covariance, confidence: float) -> Inference:
    se = covariance.se
    df = np.where(np.isnan(se), np.nan, covariance.df)
    statistic = estimates / np.where(se > 0, se, np.nan)
    half = se * special.stdtrit(df, (1 + confidence) / 2)
    p = 2 * special.stdtr(df, -np.abs(statistic))
    table = {"se": se, "statistic": statistic, "df": df, "p": p, "low": estimates - half, "high": estimates + half}
    return Inference({"estimate": estimates} | table, covariance)
