"""Polynomial and spline terms, column for column equal to R's."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regspec.basics import limits
from regspec.basics.arrays import Floats, Mask, straight_beyond
from regspec.basics.errors import FitError
from regspec.basics.tree import Constant
from regspec.data.column import Column, derived
from regspec.data.functions.arguments import Arguments

# Gives a basis's columns at any values, with the knots or the polynomials that it learnt.
Coding = Callable[[Floats], Floats]


def _basis(
    learn: Callable[[Floats, int], Coding], size: str, least: int, given: Arguments, raw: bool = False
) -> Column:
    count = int(given.number(size, least, least, limits.BASIS_COLUMNS, whole=True))
    values, column = given.numbers()
    present = _present(values, column)
    known = values[present]
    if given.learnt:
        fitted = given.learnt.numbers()
        known = fitted[0][_present(*fitted)]
    if not raw and len(np.unique(known)) <= count:
        message = f"{given.call} needs more than {count} distinct values of {given.given['x']}"
        raise FitError(message, given.call.at, f"Lower its {size}.")
    matrix = np.full((len(values), count), np.nan)
    matrix[present] = learn(known, count)(values[present])
    return Column(matrix, "basis", faults=derived(matrix[:, -1], given.call, [column]).faults)


def _present(values: Floats, column: Column) -> Mask:
    return np.isfinite(values) & ~column.faulty


def _orthogonal(known: Floats, degree: int) -> Coding:
    """Each column is x times the last, made orthogonal to all before it. This is stable at any degree."""

    def at(x: Floats) -> Floats:
        # New values ride along behind the known ones, which alone set each step.
        n, points = len(known), np.r_[known, x] - known.mean()
        columns = np.full((degree + 1, len(points)), 1 / np.sqrt(n))
        for power in range(1, degree + 1):
            new = points * columns[power - 1]
            for _ in range(2):
                new -= (columns[:power, :n] @ new[:n]) @ columns[:power]
            columns[power] = new / np.linalg.norm(new[:n])
        return columns[1:, n:].T

    return at


def _powers(known: Floats, degree: int) -> Coding:
    return lambda x: x[:, None] ** np.arange(1, degree + 1)


def _poly(given: Arguments) -> Column:
    raw = given.given.get("raw", Constant("false"))
    if raw not in (Constant("true"), Constant("false")):
        raise given.refuse("raw", "raw is true or false")
    if raw == Constant("true"):
        return _basis(_powers, "degree", 1, given, raw=True)
    return _basis(_orthogonal, "degree", 1, given)


def _splines(natural: bool, known: Floats, df: int) -> Coding:
    from scipy.interpolate import BSpline

    inner = np.quantile(known, np.linspace(0, 1, df + 1 if natural else df - 1)[1:-1])
    ends = np.array([known.min(), known.max()])
    if np.isin(inner, ends).any():
        raise FitError("so many values tie at one end that a spline's knot falls there", hint="Lower its df.")
    knots = np.sort(np.r_[inner, ends.repeat(4)])
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)
    if not natural:
        return lambda x: np.asarray(splines(x))
    # Keep the combinations with no curvature at either end.
    straight = np.linalg.qr(splines(ends, nu=2).T, mode="complete")[0][:, 2:]
    return lambda x: straight_beyond(splines, ends, x) @ straight


FUNCTIONS: dict[str, Callable[[Arguments], Column]] = {
    "poly": _poly,
    "ns": partial(_basis, partial(_splines, True), "df", 1),
    "bs": partial(_basis, partial(_splines, False), "df", 3),
}
