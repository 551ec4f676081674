"""Cluster-robust covariances, equal to R's clubSandwich."""

from dataclasses import replace
from itertools import compress

import numpy as np

from regspec.basics.arrays import Floats, Indices, combined_codes, group_sums
from regspec.basics.errors import FitError
from regspec.numerics.added import f_test
from regspec.numerics.blind import BlindSpots
from regspec.numerics.covariance import Covariance, of_clusters, square_root
from regspec.numerics.residual_maker import ResidualMaker, maker_for
from regspec.numerics.solution import Solution
from regspec.numerics.span import Span
from regspec.numerics.wishart import Cr2
from regspec.results import Test


def span_for(solution: Solution, groups: Indices, kind: str, weighted: bool) -> Span:
    """`weighted` takes the errors before weighting as CR2's working model, as clubSandwich does for lm."""
    if not groups.any():
        raise FitError("clustered errors need at least two clusters")
    return Span(solution.basis, groups, kind == "CR2" and weighted and solution.basis.root_weights is not None)


def clustered(solution: Solution, groups: Indices, kind: str, weighted: bool) -> Covariance:
    span, count = span_for(solution, groups, kind, weighted), int(groups.max()) + 1
    if kind != "CR2":
        factor = {"CR1": 1.0, "CR1S": as_in_stata(solution, [span]) if kind == "CR1S" else 1.0}
        scores = leave_out(solution, groups) if kind == "CR3" else cluster_scores(solution, groups)
        scale = factor[kind] * count / (count - 1) if kind in factor else 1
        return of_clusters(solution, scores * np.sqrt(scale), count - 1, span)
    maker = maker_for(span)
    adjusted, residuals = maker.adjusted(-0.5), maker.errors(solution.scores)
    plain = of_clusters(solution, _as_parts(adjusted.by_group(residuals), solution, groups), count - 1, span)
    return Cr2(**vars(plain), adjusted=adjusted, bread=solution.bread)


def as_in_stata(solution: Solution, spans: list[Span]) -> float:
    """(n − 1) / (n − k), where k leaves out the effects that are nested in clusters, but for one constant."""
    effects, df = solution.basis.effects, solution.df_residual
    if effects and (inside := np.any([span.nested for span in spans], axis=0)).any():
        df += effects.of(list(compress(effects.groups, inside))).rank - 1
    return (len(solution.scores) - 1) / max(df, 1)


def two_way(solution: Solution, ways: list[Indices]) -> Covariance:
    """Cameron, Gelbach and Miller's (2011), as in fixest."""
    spans = [span_for(solution, groups, "CR1S", False) for groups in ways]
    count, both = min(int(groups.max()) + 1 for groups in ways), combined_codes(ways, len(ways[0]))
    first, second, shared = (cluster_scores(solution, groups) for groups in (*ways, both))
    meat = (
        (first.T @ first + second.T @ second - shared.T @ shared) * as_in_stata(solution, spans) * count / (count - 1)
    )
    # The level of absorbed effects is not reported, so it must not disturb the rest.
    hidden = int(bool(solution.basis.effects))
    meat, carry = meat[hidden:, hidden:], solution.carry[:, hidden:]
    sizes, repair = np.linalg.eigvalsh(meat), None
    if sizes[0] < -1e-10 * sizes[-1]:
        slopes = carry[np.flatnonzero(solution.basis.kept)[hidden:]]
        root, added = (np.linalg.lstsq(slopes, square_root(sign * slopes @ meat @ slopes.T))[0] for sign in (1, -1))
        repair = carry @ added
    else:
        root = square_root(meat)
    one, other = (BlindSpots.of(solution, span) for span in spans)
    root = np.hstack([carry @ root, solution.carry @ np.vstack([one.filled, other.filled]).T])
    return Covariance(root, count - 1, replace(one.joined(other), level=bool(hidden)), repair=repair)


def cluster_scores(solution: Solution, groups: Indices) -> Floats:
    if solution.own_parts is not None:
        return group_sums(solution.own_parts, groups)
    return solution.basis.by_group(solution.scores, groups)


def _as_parts(adjusted: Floats, solution: Solution, groups: Indices) -> Floats:
    """Each cluster's adjusted score in the basis. A fit that is not linear adds that adjustment to its own parts."""
    if solution.own_parts is None:
        return adjusted
    kept = solution.basis.kept
    sizes = np.fmax(np.linalg.norm(solution.root[kept], axis=1, keepdims=True), 1e-300)
    free = solution.root[kept].any(axis=1, keepdims=True)
    into_parts = np.linalg.lstsq(solution.root[kept] / sizes, solution.bread[kept] * free / sizes)[0]
    adjustment = adjusted - solution.basis.by_group(solution.scores, groups)
    return np.asarray(cluster_scores(solution, groups) + adjustment @ into_parts.T)


def leave_out(solution: Solution, groups: Indices) -> Floats:
    """As parts, the estimates less those without each cluster."""
    adjusted = ResidualMaker(Span(solution.basis, groups)).adjusted(-1)
    return _as_parts(adjusted.by_group(solution.scores), solution, groups)


def intraclass(errors: Floats, groups: Indices) -> tuple[Test, float]:
    """The one-way F test of errors by cluster, and the correlation within a cluster that it implies."""
    errors, sizes, n = errors - errors.mean(), np.bincount(groups), len(errors)
    between, count = float(np.sum(np.bincount(groups, errors) ** 2 / sizes)), len(sizes)
    test = f_test(between, count - 1, float(errors @ errors) - between, n - count)
    typical = (n - sizes @ sizes / n) / max(count - 1, 1)
    return test, float((test.statistic - 1) / (test.statistic + typical - 1))
