"""The degrees of freedom of CR2, for one contrast or for several together."""

from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement, product
from operator import add, mul
from typing import Any

import numpy as np

from regspec.basics.arrays import Floats, blocks, combined, group_sums
from regspec.basics.records import dataclass
from regspec.numerics.covariance import Covariance
from regspec.numerics.residual_maker import Adjusted, ResidualMaker
from regspec.numerics.span import Span
from regspec.parallel import idle

# For a joint test: its contrasts times the width of u, and its pairs of contrasts times the pairs of cells.
_WIDEST, _PAIRS = 3000, 2e8


@dataclass(frozen=True, kw_only=True)
class Cr2(Covariance):
    adjusted: Adjusted
    bread: Floats

    def df(self, contrasts: Floats) -> Floats:
        df, known = np.full(len(contrasts), np.nan), np.flatnonzero(~np.isnan(self.se(contrasts)))

        def fill(some: slice) -> None:
            df[known[some]] = [
                _wishart_df(row[None], self.adjusted.maker) for row in self._weights(contrasts[known[some]])
            ]

        idle.each(fill, list(blocks(len(known), len(self.adjusted.maker.span.groups), 1 << 20)))
        return df

    def df_joint(self, contrasts: Floats) -> tuple[float, float]:
        """Hotelling's approximation, clubSandwich's HTZ."""
        count, maker = len(contrasts), self.adjusted.maker
        if not _affordable(count, maker) and maker.span.basis.effects:
            maker = ResidualMaker(Span(replace(maker.span.basis, effects=None), maker.span.groups))
        if not _affordable(count, maker) or np.isnan(self.se(contrasts)).any():
            return np.nan, np.nan
        eta = _wishart_df(self._weights(contrasts), maker)
        return eta - count + 1, (eta - count + 1) / eta

    def _weights(self, contrasts: Floats) -> Floats:
        """For each, what every row's residual is multiplied by."""
        return self.adjusted.along(combined(contrasts, self.bread))


def _affordable(count: int, maker: ResidualMaker) -> bool:
    width, pairs = max(count, maker.width), 0.0
    if (crossing := maker.span.crossing) and crossing.full:
        width += min(crossing.levels.count, len(crossing.widths))
    elif crossing:
        pairs = min(crossing.pairs)
    return count == 1 or (count * width <= _WIDEST and count**2 * pairs <= _PAIRS)


def _wishart_df(weights: Floats, maker: ResidualMaker) -> float:
    """Matches the total variance of the estimated covariance (Pustejovsky and Tipton 2018, eq. 13).

    Clusters i and j contribute P = own[i] (if i = j) + turned(u[i]) @ u[j].T. It sums tr(P P) + tr(P)².
    """
    count, groups = len(weights), maker.span.groups
    own = np.stack([group_sums(weights.T, groups, row) for row in weights], axis=1)
    # For the columns and then for any levels, a matrix for each contrast.
    parts = list(zip(*map(maker.sums, weights), strict=True))
    if (crossing := maker.span.crossing) and crossing.full:
        parts[1] = tuple(u.toarray() for u in parts[1])
    through = sum(_within_clusters([maker.turned(u) for u in part], part) for part in parts)
    expected = (own + through).sum(axis=0)
    spread = np.sqrt(np.diag(expected))
    sizes, directions = np.linalg.eigh(expected / np.outer(spread, spread))
    if not sizes[0] > 1e-12:
        return np.nan
    whiten = (directions / np.sqrt(sizes)).T / spread
    own, through = whiten @ own @ whiten.T, whiten @ through @ whiten.T
    traces, through_traces = np.einsum("gss->g", own), np.einsum("gss->g", through)
    total = np.sum(own * (own + 2 * through)) + traces @ (traces + 2 * through_traces)
    plain = [[reduce(add, map(mul, part, line)) for line in whiten] for part in parts]
    turned = [[maker.turned(u) for u in part] for part in plain]
    clusters, width = parts[0][0].shape
    total += (_through_clusters if clusters < width else _through_columns)(turned[0], plain[0])
    if crossing:
        total += (_through_clusters if crossing.pairs[0] < crossing.pairs[1] else _through_columns)(turned[1], plain[1])
        total += 2 * _across_parts(turned, plain)
    return float(count * (count + 1) / total)


def _within_clusters(turned: list[Any], plain: tuple[Any, ...]) -> Floats:
    """turned(u[i]) @ u[i].T for each cluster."""
    if isinstance(plain[0], np.ndarray):
        return np.asarray(np.stack(turned, axis=1) @ np.stack(plain, axis=2))
    return np.array([[(one * other).sum(axis=1) for other in plain] for one in turned]).transpose(2, 0, 1)


def _through_clusters(turned: list[Any], plain: list[Any]) -> float:
    """The sum for one part of u, from a matrix of clusters by clusters for each pair of contrasts."""
    total, trace = 0.0, 0
    for s, t in combinations_with_replacement(range(len(plain)), 2):
        one = turned[s] @ plain[t].T
        if s == t:
            total, trace = total + _inner(one, one), trace + one
        else:
            total += 2 * _inner(one, one.T)
    return total + _inner(trace, trace)


def _through_columns(turned: list[Any], plain: list[Any]) -> float:
    """The same sum, from matrices of columns by columns."""
    total = 0.0
    for s, t in combinations_with_replacement(range(len(plain)), 2):
        one = turned[s].T @ plain[t]
        if s == t:
            total += 2 * _inner(one.T, one)
        else:
            both = one + turned[t].T @ plain[s]
            total += _inner(both.T, both)
    return total


def _inner(one: Any, other: Any) -> float:
    products = one * other
    return float((products if isinstance(products, np.ndarray) else products.data).sum())


def _across_parts(turned: list[list[Any]], plain: list[list[Any]]) -> float:
    """The sum for the products of the columns' part and the levels'."""
    total = 0.0
    for s, t in product(range(len(plain[0])), repeat=2):
        back = plain[1][t].T @ turned[0][s] + plain[1][s].T @ turned[0][t]
        total += np.sum(turned[1][s].T @ plain[0][t] * back)
    return float(total)
