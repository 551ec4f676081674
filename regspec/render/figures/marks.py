"""Layers that stay small and legible however many rows there are."""

import numpy as np

from regspec.basics.arrays import Floats, Indices, is_whole, largest
from regspec.data.column import Column
from regspec.data.factors import as_factor
from regspec.fits.fitted import Fitted
from regspec.render.figures.chart import BLUE, Bars, Density, Layer, Line, Named, Panel, Points, Stems

MOST_POINTS = 3000
MOST_PANELS = 12
LABELS = 4
# More would cover each other, and the cases too.
_MOST_DIAMONDS = 30


def _bins(values: Floats, count: int) -> tuple[Indices, Floats]:
    ends = np.array([values.min(), values.max()])
    return np.minimum(((values - ends[0]) * (count / (np.ptp(ends) or 1))).astype(np.intp), count - 1), ends


def _finite(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    keep = np.isfinite(x + y)
    return (x, y) if keep.all() else (x[keep], y[keep])


def cloud(x: Floats, y: Floats, colour: str = BLUE, cells: int = 120) -> Layer:
    x, y = _finite(x, y)
    if len(x) <= MOST_POINTS:
        return Points(x, y, colour)
    (across, x_ends), (up, y_ends) = _bins(x, cells), _bins(y, rows := cells * 3 // 4)
    return Density(
        x_ends, y_ends, np.bincount(up * cells + across, minlength=rows * cells).reshape(rows, cells).astype(float)
    )


def smoother(x: Floats, y: Floats, legend: str = "Smoother") -> list[Layer]:
    """Local linear regression with tricube weights over three quarters of the rows, computed on narrow bins."""
    x, y = _finite(x, y)
    if len(x) < 8:
        return []
    bins, ends = _bins(x, 1000)
    counts = np.bincount(bins)
    used = counts > 0
    if used.sum() < 5:
        return []
    counts, span = counts[used], np.ptp(ends)
    at, heights = ((np.bincount(bins, x - ends[0])[used] / span) / counts, np.bincount(bins, y)[used] / counts)
    grid = np.unique(np.r_[np.linspace(0, 1, 40), at[np.linspace(0, len(at) - 1, 30).astype(int)]])
    offsets = at - grid[:, None]
    order = np.argsort(np.abs(offsets), axis=1)
    last = np.maximum((np.cumsum(counts[order], axis=1) < 0.75 * len(x)).sum(axis=1), 3)
    reach = np.abs(offsets)[np.arange(len(grid)), order[np.arange(len(grid)), last]] * 1.01
    weights = counts * np.maximum(1 - np.abs(offsets / reach[:, None]) ** 3, 0) ** 3
    s0, s1, s2 = (np.sum(weights * offsets**power, axis=1) for power in range(3))
    curve = (s2 * (weights @ heights) - s1 * ((weights * offsets) @ heights)) / (s0 * s2 - s1**2)
    return [Line(ends[0] + grid * span, np.where((curve < y.min()) | (curve > y.max()), np.nan, curve), legend=legend)]


def named(fit: Fitted, x: Floats, y: Floats, rows: Indices) -> Named:
    rows = rows[np.isfinite(x[rows] + y[rows])]
    first = dict(zip(fit.frame.id_array(rows).to_pylist(), rows, strict=True))  # frequency weights repeat a case
    apart = {f"{x[row]:.9g} {y[row]:.9g}": name for name, row in reversed(first.items())}  # one label a spot
    rows = np.array([first[name] for name in apart.values()], int)
    return Named(x[rows], y[rows], list(apart.values()))


def notable(fit: Fitted, count: int = LABELS) -> Indices:
    """The largest residuals, and the case with the most influence."""
    rows = largest(np.abs(fit.residuals), count - 1)
    return np.union1d(rows, largest(fit.cases.cook, 1)) if fit.regression.traits.case_measures else rows


def histogram(values: Floats) -> Bars:
    values = values[np.isfinite(values)]
    span = float(np.ptp(values))
    if span <= 40 and is_whole(values):
        return Bars(
            np.arange(span + 2) + values.min() - 0.5, np.bincount((values - values.min()).astype(int)).astype(float)
        )
    count = int(np.clip(2 * len(values) ** 0.4, 6, 80))
    bins, ends = _bins(values, count)
    return Bars(
        np.linspace(ends[0], ends[0] + (span or 1), count + 1), np.bincount(bins, minlength=count).astype(float)
    )


def stems(x: Floats, y: Floats) -> Stems:
    """Past a few hundred, only the tallest on each side in each narrow bin can be seen."""
    x, y = _finite(x, y)
    if len(x) <= 600:
        return Stems(x, y)
    bins, ends = _bins(x, 600)
    low, high = np.zeros(600), np.zeros(600)
    np.minimum.at(low, bins, y)
    np.maximum.at(high, bins, y)
    return Stems(np.tile(np.linspace(ends[0], ends[1], 600), 2), np.r_[low, high])


def thinned(count: int, most: int = 1500) -> Indices:
    """Positions in a sorted list: all near the ends, and fewer towards the middle."""
    if count <= most:
        return np.arange(count)
    ends = np.geomspace(1, count / 2, most // 2).astype(np.intp) - 1
    return np.unique(np.r_[ends, count - 1 - ends])


def axis(column: Column) -> tuple[Floats, list[str] | None]:
    """A column's positions along an axis, and the names of its levels if it has any."""
    if not column.categorical:
        return column.values, None
    factor = as_factor(column)
    present, positions = np.unique(factor.values, return_inverse=True)
    names = [factor.levels[int(level)] for level in present if not np.isnan(level)]
    return np.where(column.missing, np.nan, positions), names


def jitter(count: int) -> Floats:
    """Evenly spread about zero, and the same on every run."""
    return np.arange(count) * 0.618034 % 1 - 0.5


def against(fit: Fitted, name: str, column: Column, y: Floats, y_label: str, lines: list[Layer]) -> Panel:
    """Values against a variable of any kind, with a smoother or each group's mean."""
    x, names = axis(column)
    trend = smoother(x, y) if not names else []
    if names:
        known = ~np.isnan(x)
        groups = x[known].astype(int)
        means = np.bincount(groups, y[known]) / np.bincount(groups)
        marker = "D" if len(names) <= _MOST_DIAMONDS else "."
        trend = [Line(np.arange(len(names), dtype=float), means, dash="", legend="Group mean", marker=marker)]
        x = x + jitter(len(x)) * 0.4
    layers = [cloud(x, y), *lines, *trend, named(fit, x, y, notable(fit, 3))]
    return Panel(name, y_label, layers, x_names=names, x_dates=column.kind == "date")


def first_of(shown: int, total: int, what: str) -> str:
    return f"Showing the first {shown} of {total} {what}." if total > shown else ""


def along(x: Floats) -> Indices:
    """A few rows in order of x, spread over its whole range."""
    rows = np.full(200, -1)
    rows[_bins(x, 200)[0]] = np.arange(len(x))
    rows = np.unique(np.r_[rows[rows >= 0], x.argmin(), x.argmax()])
    return rows[np.argsort(x[rows], kind="stable")]
