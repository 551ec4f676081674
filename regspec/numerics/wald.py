"""From a covariance to intervals and tests."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from regspec.basics.arrays import Floats, combined
from regspec.numerics.added import chi_squared
from regspec.numerics.covariance import Covariance
from regspec.numerics.multiplicity import Adjustment
from regspec.numerics.solution import Solution
from regspec.results import QuantityResult, Test


def wald(
    values: Floats,
    jacobian: Floats,
    covariance: Covariance,
    confidence: float,
    adjustment: Adjustment,
    root: Floats | None = None,
) -> list[QuantityResult]:
    """By the delta method. `root` is of the values' covariance, if some does not come through the coefficients."""
    se = covariance.se(jacobian)
    se = np.where(np.isnan(values + se), np.nan, se if root is None else np.linalg.norm(root, axis=1))
    df, known = np.full(len(se), np.nan), ~np.isnan(se)
    df[known] = covariance.df(jacobian[known])
    return intervals(values, se, df, confidence, adjustment)


def intervals(
    values: Floats, se: Floats, df: Floats, confidence: float, adjustment: Adjustment
) -> list[QuantityResult]:
    df = np.where(np.isnan(se), np.nan, df)
    statistic = values / np.where(se > 0, se, np.nan)
    half = se * special.stdtrit(df, [(1 + adjustment.confidence(confidence, one)) / 2 for one in df])
    p = list(map(adjustment.p, 2 * special.stdtr(df, -np.abs(statistic)), df))
    rows = np.column_stack([values, se, statistic, df, p, values - half, values + half])
    return [QuantityResult(*row) for row in rows.tolist()]


def as_shares(rows: list[QuantityResult], wholes: Floats) -> list[QuantityResult]:
    """Those that lie between 0 and their whole get their interval on the logit scale, which keeps it there too."""

    def inside(row: QuantityResult, whole: float) -> QuantityResult:
        share = row.estimate / whole
        half = (row.high - row.low) / 2 / (whole * share * (1 - share))
        low, high = whole * special.expit(special.logit(share) + np.array([-half, half]))
        return replace(row, low=float(low), high=float(high))

    return [inside(row, whole) if 0 < row.estimate < whole else row for row, whole in zip(rows, wholes, strict=True)]


def _shortest_solution(matrix: Floats, values: Floats, rcond: float | None = None) -> tuple[Floats, int]:
    """And the matrix's rank. For a factor of hundreds of levels, a pivoted QR is several times as quick as the SVD."""
    if len(matrix) > 100 and np.isfinite(matrix).all():
        solution, _, rank, _ = linalg.lstsq(matrix, values, rcond, check_finite=False, lapack_driver="gelsy")
    else:
        solution, _, rank, _ = np.linalg.lstsq(matrix, values, rcond)
    return solution, int(rank)


def explained(contrasts: Floats, solution: Solution) -> float:
    """The sum of squares that least squares would lose if these independent contrasts were zero."""
    basis, used = solution.basis, np.asarray(contrasts.any(axis=0))
    # For most of the slopes, it is quicker to see how much the few other columns make up for.
    if used.sum() == len(contrasts) > basis.rank / 2 and not (basis.intercept and used[0]):
        own = used[basis.kept]
        fitted, others = basis.r @ (solution.estimates[basis.kept] * own), np.linalg.qr(basis.r[:, ~own]).Q
        return float(np.sum((fitted - others @ (fitted @ others)) ** 2))
    loadings, values = contrasts[:, used] @ basis.back[used], contrasts[:, used] @ solution.estimates[used]
    sizes = np.linalg.norm(loadings, axis=1)
    return float(np.sum(_shortest_solution(loadings / sizes[:, None], values / sizes)[0] ** 2))


def joint(values: Floats, jacobian: Floats, covariance: Covariance, root: Floats | None = None) -> Test:
    """The Wald test that these values are all zero."""
    known = ~np.isnan(values)
    values, jacobian = values[known], jacobian[known]
    root = combined(jacobian, covariance.root) if root is None else root[known]
    if not 0 < len(values) <= root.shape[1] or not ((se := covariance.se(jacobian)) > 0).all():
        return Test()
    count, (df, factor) = len(values), covariance.df_joint(jacobian)
    if not df > 0:
        return Test()
    solution, rank = _shortest_solution(root / se[:, None], values / se, 1e-13)
    if rank < count:
        return Test()
    if np.isinf(df):
        return chi_squared(solution @ solution, count)
    statistic = float(factor * solution @ solution / count)
    return Test(statistic, count, df, float(special.fdtrc(count, df, statistic)))
