"""Sandwich covariances for unequal variance and serial correlation. Each kind supplies only its meat."""

from dataclasses import field, replace

import numpy as np
from scipy import linalg

from regspec.basics.arrays import Floats, Indices, combined
from regspec.basics.records import dataclass
from regspec.numerics.blind import BlindSpots
from regspec.numerics.solution import Solution
from regspec.numerics.span import Span
from regspec.parallel import idle

# Of the largest eigenvalue.
_NOISE = 1e-15


@dataclass(frozen=True)
class Covariance:
    """The covariance is root @ root.T. A row of NaN is a coefficient with no estimate."""

    root: Floats
    # Of each coefficient, or of all.
    freedom: float | Floats
    # None if it does not rest on the residuals of single cases or clusters.
    blind: BlindSpots | None = None
    # If it had negative eigenvalues: a root of what was added to set them to zero.
    repair: Floats | None = field(default=None, kw_only=True)

    def se(self, contrasts: Floats) -> Floats:
        """For each row of contrasts. It is NaN where it cannot be trusted at all."""
        se: Floats = np.linalg.norm(combined(contrasts, self.root), axis=1)
        return np.where(self.blind.withheld(contrasts, se), np.nan, se) if self.blind else se

    def df(self, contrasts: Floats) -> Floats:
        """For each row of contrasts."""
        df: Floats = np.where(contrasts != 0, self.freedom, np.inf).min(axis=1, initial=np.inf)
        return df

    def df_joint(self, contrasts: Floats) -> tuple[float, float]:
        """The denominator df of a joint test, and a factor for its F statistic."""
        return float(self.df(contrasts).min()), 1.0


def square_root(matrix: Floats) -> Floats:
    if len(matrix) > 200 and (lengths := np.sqrt(np.diag(matrix))).all():  # Cholesky's is ten times as quick
        lower, failed = linalg.lapack.dpotrf(matrix / np.outer(lengths, lengths), lower=True)
        if not failed and linalg.lapack.dtrcon(lower, uplo="L")[0] > 1e-6:
            return np.asarray(lengths[:, None] * lower)
    sizes, directions = np.linalg.eigh(matrix)
    root: Floats = directions * np.sqrt(np.where(sizes > _NOISE * sizes.max(initial=0), sizes, 0))
    return root


def narrowed(root: Floats) -> Floats:
    """A root of the same covariance, with no more columns than rows."""
    narrow = np.array(np.linalg.qr(np.nan_to_num(root).T, mode="r")).T
    return np.where(np.isnan(root).any(axis=1, keepdims=True), np.nan, narrow)


def sandwich(solution: Solution, meat: Floats, df: float | Floats) -> Covariance:
    """`meat` is a cross-product of the solution's parts."""
    blind = BlindSpots.of(solution, None)
    return Covariance(solution.carry @ square_root(meat + blind.filled.T @ blind.filled), df, blind)


def of_clusters(solution: Solution, parts: Floats, df: float, clusters: Span) -> Covariance:
    """The sandwich whose meat is the cross-product of these parts, which is never made wider than its rank can be."""
    # What residuals can show does not depend on CR2's working model.
    clusters = replace(clusters, oblique=False) if clusters.oblique else clusters
    blind, used = BlindSpots.of(solution, clusters), np.ones(parts.shape[1], bool)
    if levels := solution.basis.levels:  # one that lies within a cluster has no part
        used[-levels.count :] = ~clusters.dropped
    parts = np.vstack([parts[:, used], blind.filled[:, used]])
    if len(parts) < parts.shape[1]:
        sizes, directions = np.linalg.eigh(parts @ parts.T)
        root = parts.T @ directions * (sizes > _NOISE * sizes[-1])
    else:
        root = square_root(parts.T @ parts)
    return Covariance(solution.carry[:, used] @ root, df, blind)


def heteroscedastic(solution: Solution, kind: str) -> Covariance:
    """HC0 to HC5, as in R's sandwich package."""
    n, p, hat = len(solution.scores), solution.basis.size, solution.basis.hat
    match kind:
        case "HC4":
            power = np.minimum(4, n * hat / p)
        case "HC5":
            power = np.minimum(n * hat / p, max(4, 0.7 * n * hat.max() / p)) / 2
        case _:
            power = np.array({"HC2": 1, "HC3": 2}.get(kind, 0))

    def of_block(rows: slice) -> Floats:
        room = np.sqrt(np.where(hat[rows] == 1, 1, 1 - hat[rows]) ** (power[rows] if power.ndim else power))
        block = solution.parts(rows) / room[:, None]
        return np.asarray(block.T @ block)

    meat = idle.total(of_block, n, min(p, 128))
    return sandwich(solution, meat * (n / max(solution.df_residual, 1) if kind == "HC1" else 1), solution.df)


def newey_west(solution: Solution, order: Indices, lags: int) -> Covariance:
    """Bartlett's weights arise from summing the scores over every window of lags + 1 rows."""
    running = np.cumsum(solution.parts(order), axis=0)
    padded = np.vstack([np.zeros((lags + 1, running.shape[1])), running, running[[-1] * lags]])
    windows = padded[lags + 1 :] - padded[: -lags - 1]
    meat = windows.T @ windows / (lags + 1)
    return sandwich(solution, meat * len(order) / max(solution.df_residual, 1), solution.df)


def usual_lags(n: int) -> int:
    """Newey and West's (1994) rule of thumb."""
    return int(4 * (n / 100) ** (2 / 9))
