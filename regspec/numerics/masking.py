"""Outliers that hide each other. Together they pull the fit to themselves, so none stands out when left out alone."""

import numpy as np
from scipy import linalg, special

from regspec.basics.arrays import Floats, Indices, Mask, largest
from regspec.numerics.dummies import levels_refitted
from regspec.numerics.reliance import Reliance
from regspec.numerics.solution import Solution

_MOST_SET_ASIDE, _MOST_DIRECTIONS, _MANY_ROWS = 2000, 4, 20_000
# In standard deviations.
_GAP_IN_OUTCOME, _GAP_IN_PREDICTOR = 2, 0.5


def masked(reliance: Reliance, alpha: float) -> list[tuple[Indices, Floats]]:
    """Each group that was found, and the estimates less those without it.

    The quarter of the rows that are farthest out are set aside, by their leverage and then on each side of each
    estimate. Those that the rest cannot predict are a group, if they are most of the rows that are so far out, and
    a gap parts them from the rest. Without a gap they are just the end of a curve.
    """
    solution, n = reliance.solution, len(reliance.solution.scores)
    count = int(min(n // 4, _MOST_SET_ASIDE, solution.df_residual - 8))
    if count < 2:
        return []
    sides = solution.basis.along(reliance.loadings[:_MOST_DIRECTIONS]) if n <= _MANY_ROWS else np.zeros((0, n))
    groups: list[tuple[Indices, Floats]] = []
    for distance in (solution.basis.hat, *sides, *-sides):
        far = largest(distance, count)
        if not (unpredicted := _unpredicted(solution, far, alpha)):
            continue
        outlying, change, t = unpredicted
        if np.median(np.flatnonzero(outlying)) > outlying.sum():
            continue
        if t[outlying].min() - t[~outlying].max(initial=0) > _GAP_IN_OUTCOME or _stand_apart(far[outlying], reliance):
            groups.append((np.sort(far[outlying]), reliance.loadings @ change))
    return groups


def _stand_apart(rows: Indices, reliance: Reliance) -> bool:
    weights = reliance.solution.basis.along(reliance.loadings[:_MOST_DIRECTIONS])
    own, rest = weights[:, rows], np.delete(weights, rows, axis=1)
    gaps = np.maximum(own.min(axis=1) - rest.max(axis=1), rest.min(axis=1) - own.max(axis=1))
    return bool((gaps / rest.std(axis=1)).max() > _GAP_IN_PREDICTOR)


def _unpredicted(solution: Solution, far: Indices, alpha: float) -> tuple[Mask, Floats, Floats] | None:
    """Rows are put back until all that stay out are outliers by Bonferroni's test. None if fewer than two do."""
    basis, out = solution.basis, np.ones(len(far), bool)
    q, errors = basis.beside_levels.at(far), solution.scores[far]
    while True:
        left, left_errors, hat = levels_refitted(basis, far, q, errors, out)
        aside = q if out.all() else q[out]
        root, informed = _inverse_root(np.eye(q.shape[1]) - aside.T @ (aside if left is q else left[out]))
        pulled, df = np.where(informed, left_errors[out] @ aside @ root, 0), solution.df_residual - out.sum()
        squares = max(solution.deviance - errors[out] @ left_errors[out] - pulled @ pulled, 1e-16 * solution.deviance)
        unpredicted = left_errors + left @ (root @ pulled)
        sizes = np.abs(unpredicted) / np.sqrt(squares / df)
        bar = -special.stdtrit(df, alpha / 2 / len(solution.scores))
        # Leverage can only shrink a size, so it is needed only where that is past the bar.
        still = out & (sizes > bar)
        still[still] = _studentized(sizes[still], hat[still], left[still] @ root) > bar
        if still.sum() < 2:
            return None
        if (still == out).all():
            return still, basis.coordinates(unpredicted[out], far[out]), _studentized(sizes, hat, left @ root)
        out = still


def _studentized(sizes: Floats, hat: Floats, whitened: Floats) -> Floats:
    return np.asarray(sizes / np.sqrt(1 + hat + np.einsum("ij,ij->i", whitened, whitened)))


def _inverse_root(gram: Floats) -> tuple[Floats, Mask]:
    """And which of its columns the rows inform. Cholesky's root is ten times as quick, where they inform them all."""
    factor, failed = linalg.lapack.dpotrf(gram)
    if len(gram) and not failed and np.sum((root := linalg.lapack.dtrtri(factor)[0]) ** 2) < 1e9:
        return root, np.ones(len(gram), bool)
    sizes, directions = np.linalg.eigh(gram)
    # A row that alone informs some direction gets a huge leverage, and so is put back.
    return directions / np.sqrt(np.maximum(sizes, 1e-12)), sizes > 1e-9
