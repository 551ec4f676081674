"""From a covariance to intervals and tests."""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, combined
from regspec.numerics.added import chi_squared
from regspec.numerics.covariance import Covariance
from regspec.results import QuantityResult, Test


def wald(values: Floats, jacobian: Floats, covariance: Covariance, confidence: float) -> list[QuantityResult]:
    """By the delta method."""
    se = np.where(np.isnan(values), np.nan, covariance.se(jacobian))
    df = np.where(np.isnan(se), np.nan, covariance.df(jacobian))
    statistic = values / np.where(se > 0, se, np.nan)
    half = se * special.stdtrit(df, (1 + confidence) / 2)
    p = 2 * special.stdtr(df, -np.abs(statistic))
    rows = np.column_stack([values, se, statistic, df, p, values - half, values + half])
    return [QuantityResult(*row) for row in rows.tolist()]


def joint(values: Floats, jacobian: Floats, covariance: Covariance) -> Test:
    """The Wald test that these values are all zero."""
    known = ~np.isnan(values)
    values, jacobian = values[known], jacobian[known]
    root = combined(jacobian, covariance.root)
    if not len(values) or not ((se := covariance.se(jacobian)) > 0).all():
        return Test()
    solution, _, rank, _ = np.linalg.lstsq(root / se[:, None], values / se, rcond=1e-13)
    count, (df, factor) = len(values), covariance.df_joint(jacobian)
    if rank < count or not df > 0:
        return Test()
    if np.isinf(df):
        return chi_squared(solution @ solution, count)
    statistic = float(factor * solution @ solution / count)
    return Test(statistic, count, df, float(special.fdtrc(count, df, statistic)))
