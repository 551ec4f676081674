"""An additive model: penalised natural cubic splines, with the penalties chosen by GCV.

It is mgcv::gam with s(x, bs = "cr").
"""

from dataclasses import replace
from typing import Any

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.numerics.basis import factorise
from regspec.numerics.least_squares import gaussian, least_squares
from regspec.numerics.solution import Curve, Solution

_KNOTS = 10


def _splines(name: str, x: Floats) -> tuple[Any, Floats]:
    """The splines that are 1 at one knot and 0 at the others, bar the first, and the integral of f''² over them."""
    from scipy.interpolate import CubicSpline

    distinct = np.unique(x)
    if len(distinct) < 4:
        raise FitError(f"{name} has only {len(distinct)} distinct values, too few for a smooth")
    knots = np.quantile(distinct, np.linspace(0, 1, min(_KNOTS, len(distinct))))
    splines = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")
    # f'' is linear between knots, so Simpson's rule is exact.
    points = np.r_[knots[:-1], (knots[:-1] + knots[1:]) / 2, knots[1:]]
    weights = np.outer([1, 4, 1], np.diff(knots)).ravel() / 6
    return splines, splines(points, 2) * np.sqrt(weights)[:, None]


def gam(matrix: Floats, y: Floats, weights: Floats | None, intercept: bool, smooths: dict[str, Floats]) -> Solution:
    from scipy.optimize import minimize

    n, p = matrix.shape
    splines = {name: _splines(name, x) for name, x in smooths.items()}
    values = [splines[name][0](x) for name, x in smooths.items()]
    means, ends = [block.mean(axis=0) for block in values], np.cumsum([p, *(block.shape[1] for block in values)])
    if ends[-1] >= n:
        raise FitError(f"the smooths need more than {ends[-1]} rows")
    basis = factorise(
        np.hstack([matrix, *(block - mean for block, mean in zip(values, means, strict=True))]), weights, intercept
    )
    full, back = least_squares(basis, y), np.nan_to_num(basis.back)
    if full.exact:
        raise FitError("the fit is exact, so no penalty can be chosen")
    coordinates = basis.weigh(y - basis.mean(y)) @ basis.q
    backs = np.split(back, ends[:-1])[1:]
    roots = [root @ part for (_, root), part in zip(splines.values(), backs, strict=True)]
    penalties = np.array([root.T @ root / np.sum(root**2) for root in roots])
    squares = full.scores @ full.scores

    def shrinkage(log_penalties: Floats) -> Floats:
        return np.linalg.inv(np.eye(basis.rank) + np.tensordot(np.exp(log_penalties), penalties, 1))

    def gcv(log_penalties: Floats) -> float:
        shrink = shrinkage(log_penalties)
        lost = coordinates - shrink @ coordinates
        return float(n * (np.log1p(lost @ lost / squares) - 2 * np.log1p(-np.trace(shrink) / n)))

    first = min((np.full(len(smooths), level) for level in np.linspace(-2, 16, 10)), key=gcv)
    shrink = shrinkage(minimize(gcv, first, bounds=[(-10, 22)] * len(smooths), options={"eps": 1e-4}).x)
    lost, half = coordinates - shrink @ coordinates, np.linalg.cholesky(shrink)
    estimates = full.estimates - basis.back @ lost
    # With q shrunk too, the hat values, case measures and sandwiches are those of the penalised fit.
    penalised = replace(
        basis,
        q=basis.q @ half,
        back=(basis.back @ half)[:p],
        lengths=basis.lengths[:p],
        aliased={
            column: [other for other in others if other < p] for column, others in basis.aliased.items() if column < p
        },
    )
    solution = gaussian(penalised, y, estimates[:p], full.scores + basis.q @ lost, float(np.trace(shrink)))
    freedom = np.zeros(len(back))
    freedom[basis.kept] = np.diag(np.linalg.solve(basis.r, shrink @ basis.r))
    curves, parameters = {}, {}
    for (name, x), mean, part, own in zip(smooths.items(), means, backs, np.split(freedom, ends[:-1])[1:], strict=True):
        grid = np.linspace(x.min(), x.max(), 100)
        loadings = (splines[name][0](grid) - mean) @ part
        curves[name] = Curve(
            grid, loadings @ (coordinates - lost), solution.sigma * np.linalg.norm(loadings @ half, axis=1)
        )
        parameters[f"edf[{name}]"] = float(own.sum())
    return replace(solution, smooths=curves, parameters=parameters)
