"""Functions of a whole column, or of each group in it. They ignore missing values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Indices, dense_codes
from regspec.data.column import Column, derived
from regspec.data.functions.arguments import Arguments

# Takes the present values and their groups, numbered from 0, and gives a value for each.
Statistic = Callable[[Floats, Indices], Floats]


def _count(values: Floats, groups: Indices) -> Floats:
    return np.bincount(groups).astype(float)[groups]


def _sum(values: Floats, groups: Indices) -> Floats:
    return np.bincount(groups, values).astype(float)[groups]


def _mean(values: Floats, groups: Indices) -> Floats:
    rough = _sum(values, groups) / _count(values, groups)
    return rough + _sum(values - rough, groups) / _count(values, groups)  # a second pass, as in R


def _sd(values: Floats, groups: Indices) -> Floats:
    return np.sqrt(_sum((values - _mean(values, groups)) ** 2, groups) / (_count(values, groups) - 1))


def _quantile(p: float, values: Floats, groups: Indices) -> Floats:
    """R's default, type 7."""
    ordered, sizes = values[np.lexsort((values, groups))], np.bincount(groups)
    start, within = np.cumsum(sizes) - sizes, p * (sizes - 1)
    below, above = ordered[start + np.floor(within).astype(int)], ordered[start + np.ceil(within).astype(int)]
    found: Floats = (below + (above - below) * (within % 1))[groups]
    return found


def _rank(values: Floats, groups: Indices) -> Floats:
    """Ties share their mean rank."""
    ties, sizes = dense_codes(groups * len(values) + dense_codes(values)), np.bincount(groups)
    counts = np.bincount(ties)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[ties] - (np.cumsum(sizes) - sizes)[groups]
    return ranks


def _groups(given: Arguments) -> tuple[Indices, list[Column]]:
    columns = [given.evaluate(node, ("type",)) for node in given.items("by")]
    groups = np.zeros(len(given.frame), np.intp)
    for column in columns:
        groups = dense_codes(groups * len(groups) + column.groups())
    return groups, columns


def _each(statistic: Statistic, given: Arguments, shared: bool = True, empty: float = np.nan) -> Column:
    """A `shared` statistic belongs to the group, so rows whose own value is missing get it too."""
    column = given.column() if "x" in given.given else Column(np.zeros(len(given.frame)))
    values = column.usable if statistic is _count else replace(column, values=column.usable).numbers(given.given["x"])
    groups, by = _groups(given)
    present = ~np.isnan(values)
    result = np.full(len(values), np.nan)
    if present.any():
        result[present] = statistic(values[present], dense_codes(groups[present]) if by else groups[present])
    if shared:
        per_group, filled = np.full(len(values), empty), np.zeros(len(values), bool)
        per_group[groups[present]], filled[groups[present]] = result[present], True
        result, own = per_group[groups], np.where(filled[groups] | column.faulty, 0, empty)
        column = replace(column, values=own)
    dated = column.kind == "date" and given.call.function in ("mean", "median", "min", "max", "quantile", "winsorize")
    return derived(result, given.call, [column, *by], "date" if dated else "number")


def _winsorize(given: Arguments) -> Column:
    lower = given.number("lower", 0.05, 0, 0.5)
    upper = given.number("upper", 1 - lower, 0.5, 1)
    return _each(lambda x, g: np.clip(x, _quantile(lower, x, g), _quantile(upper, x, g)), given, shared=False)


FUNCTIONS: dict[str, Callable[[Arguments], Column]] = {
    "n": partial(_each, _count, empty=0),
    "sum": partial(_each, _sum),
    "mean": partial(_each, _mean),
    "sd": partial(_each, _sd),
    "min": partial(_each, partial(_quantile, 0)),
    "median": partial(_each, partial(_quantile, 0.5)),
    "max": partial(_each, partial(_quantile, 1)),
    "quantile": lambda given: _each(partial(_quantile, given.number("p", 0.5, 0, 1)), given),
    "center": partial(_each, lambda x, g: x - _mean(x, g), shared=False),
    "scale": partial(_each, lambda x, g: (x - _mean(x, g)) / _sd(x, g), shared=False),
    "rank": partial(_each, _rank, shared=False),
    "winsorize": _winsorize,
}
