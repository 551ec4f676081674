"""Polynomial and spline terms, column for column equal to R's."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regspec.basics import limits
from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.basics.tree import Constant
from regspec.data.column import Column, derived
from regspec.data.functions.arguments import Arguments


def _basis(
    build: Callable[[Floats, int], Floats], size: str, least: int, given: Arguments, raw: bool = False
) -> Column:
    count = int(given.number(size, least, least, limits.BASIS_COLUMNS, whole=True))
    values, column = given.numbers()
    present = np.isfinite(values) & ~column.faulty
    if not raw and len(np.unique(values[present])) <= count:
        message = f"{given.call} needs more than {count} distinct values of {given.given['x']}"
        raise FitError(message, given.call.at, f"Lower its {size}.")
    matrix = np.full((len(values), count), np.nan)
    matrix[present] = build(values[present], count)
    return Column(matrix, "basis", faults=derived(matrix[:, -1], given.call, [column]).faults)


def _orthogonal(x: Floats, degree: int) -> Floats:
    """Each column is x times the last, made orthogonal to all before it. This is stable at any degree."""
    x = x - x.mean()
    columns = np.full((degree + 1, len(x)), 1 / np.sqrt(len(x)))
    for power in range(1, degree + 1):
        new = x * columns[power - 1]
        for _ in range(2):
            new -= (columns[:power] @ new) @ columns[:power]
        columns[power] = new / np.linalg.norm(new)
    return columns[1:].T


def _poly(given: Arguments) -> Column:
    raw = given.given.get("raw", Constant("false"))
    if raw not in (Constant("true"), Constant("false")):
        raise given.refuse("raw", "raw is true or false")
    if raw == Constant("true"):
        return _basis(lambda x, degree: x[:, None] ** np.arange(1, degree + 1), "degree", 1, given, raw=True)
    return _basis(_orthogonal, "degree", 1, given)


def _splines(natural: bool, x: Floats, df: int) -> Floats:
    from scipy.interpolate import BSpline

    inner = np.quantile(x, np.linspace(0, 1, df + 1 if natural else df - 1)[1:-1])
    ends = np.array([x.min(), x.max()])
    if np.isin(inner, ends).any():
        raise FitError("so many values tie at one end that a spline's knot falls there", hint="Lower its df.")
    knots = np.sort(np.r_[inner, ends.repeat(4)])
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)
    basis: Floats = splines(x)
    if natural:  # keep the combinations with no curvature at either end
        basis = basis @ np.linalg.qr(splines(ends, nu=2).T, mode="complete")[0][:, 2:]
    return basis


FUNCTIONS: dict[str, Callable[[Arguments], Column]] = {
    "poly": _poly,
    "ns": partial(_basis, partial(_splines, True), "df", 1),
    "bs": partial(_basis, partial(_splines, False), "df", 3),
}
