"""A set of estimates along an axis, with their intervals."""

from collections.abc import Iterable

import numpy as np

from regspec.basics.arrays import Floats
from regspec.render.figures.chart import BLUE, DASHES, GREEN, INK, ORANGE, PURPLE, VERMILION, Band, Layer, Line
from regspec.results import QuantityResult

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, INK)
MARKERS = "osD^vP"


def table(rows: Iterable[QuantityResult]) -> Floats:
    """The estimates, the lower limits and the upper limits, as three rows. An unbounded limit is not drawn."""
    values = np.array([[one.estimate, one.low, one.high] for one in rows]).T
    return np.where(np.isfinite(values), values, np.nan)


def curve(x: Floats, y: Floats, colour: str, index: int, legend: str, marker: str = "") -> list[Layer]:
    return [Band(x, y[1:], colour=colour), Line(x, y[0], colour, DASHES[index % len(DASHES)], legend, marker)]


def means(x: Floats, y: Floats, colour: str, index: int, legend: str, joined: bool) -> list[Layer]:
    bars = Line(x.repeat(3), np.column_stack([y[1], y[2], np.nan * x]).ravel(), colour)
    dash = DASHES[index % len(DASHES)] if joined else ""
    return [bars, Line(x, y[0], colour, dash, legend, MARKERS[index % len(MARKERS)])]


def has_limits(layer: Layer) -> bool:
    """Whether it is a band or a set of bars, with something to draw."""
    bars = isinstance(layer, Line) and len(layer.x) > 1 and layer.x[0] == layer.x[1]
    return isinstance(layer, Band | Line) and (bars or isinstance(layer, Band)) and bool(np.isfinite(layer.y).any())


def dodge(index: int, count: int) -> float:
    """How far a series moves sideways, so that its bars do not hide the others'."""
    return (index - (count - 1) / 2) * min(0.14, 0.6 / count)
