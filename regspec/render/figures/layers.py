"""Draw a panel's layers on matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, to_rgba_array

from regspec.basics.arrays import Floats
from regspec.render.figures.chart import (
    BLUE,
    INK,
    VERMILION,
    Band,
    Bars,
    Cells,
    Density,
    Dots,
    Grid,
    Layer,
    Line,
    Named,
    Points,
    Rule,
    Shades,
    Stems,
)
from regspec.render.figures.lettering import shortened, width
from regspec.render.figures.scales import Scale

_DENSITY = LinearSegmentedColormap.from_list("density", ["#A9CFE8", BLUE, "#03243A"])
_DIVERGING = LinearSegmentedColormap.from_list("diverging", [VERMILION, "white", BLUE])
Box = tuple[float, float, float, float]


def draw(axes: Axes, layer: Layer, small: bool) -> None:
    match layer:
        case Points(x, y, colour, marker, faint):
            size = (4.4 if len(x) < 150 else 3.4 if len(x) < 800 else 2.4) * (0.72 if small else 1)
            axes.plot(x, y, marker, color=colour, ms=size, mew=0, alpha=0.3 if faint else 0.7 if len(x) < 400 else 0.45)
        case Density(x, y, counts):
            shades = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
            pixels = np.where(counts[..., None] > 0, _DENSITY(shades), 1)
            spans = [ends if ends[1] > ends[0] else ends + np.array([-0.01, 0.01]) for ends in (x, y)]
            extent = (spans[0][0], spans[0][1], spans[1][0], spans[1][1])
            axes.imshow(
                (pixels * 255).astype(np.uint8), extent=extent, origin="lower", aspect="auto", interpolation="nearest"
            )
        case Line(x, y, colour, dash, _, marker, guide):
            axes.plot(
                x,
                y,
                color=colour,
                ls=dash or "none",
                lw=0.9 if guide else 1.7,
                marker=marker or None,
                ms=7 if marker in ("+", "|") else 5.5,
                mec={"+": INK, "|": colour}.get(marker, "white"),
                mew={"+": 0.9, "|": 0.9, ".": 0}.get(marker, 0.6),
            )
        case Band(x, y, _, colour):
            axes.fill_between(x, y[0], y[1], color=colour, alpha=0.25, lw=0)
        case Bars(x, y):
            axes.stairs(y, x, fill=True, color="#7FB8D8", lw=0)
            axes.vlines(x[1:-1], 0, np.minimum(y[:-1], y[1:]), color="white", lw=0.6)
        case Stems(x, y):
            path = np.column_stack([0 * y, y, np.nan * y]).ravel()
            axes.plot(
                x.repeat(3), path, color=BLUE, lw=1.5 if len(x) < 80 and not small else 0.8, solid_capstyle="butt"
            )
        case Rule(axis, value, dash, _, colour) if dash:
            (axes.axvline if axis == "x" else axes.axhline)(
                value, color=colour, ls=dash, lw=1 if layer.legend else 0.7, zorder=2.5 if layer.always else 1.5
            )
        case Named(x, y):
            axes.plot(x, y, "o", color=INK, ms=3.4 if small else 4.6, mew=0)
        case _:
            _draw_rarer(axes, layer)


def _draw_rarer(axes: Axes, layer: Layer) -> None:
    match layer:
        case Dots(x, y):
            axes.plot(x, y, "o", color=INK, ms=min(4.6, 1.2 + 140 / len(x)), mew=0)
        case Shades():
            _draw_shades(axes, layer)
        case Cells():
            _draw_cells(axes, layer)
        case Grid(values):
            _draw_grid(axes, values)


def _draw_cells(axes: Axes, cells: Cells) -> None:
    colours = ListedColormap(["#DCEBF5", VERMILION])
    axes.pcolormesh(cells.x, cells.y, cells.dark, cmap=colours, vmin=0, vmax=1, ec="white")
    axes.spines[:].set_visible(False)


def _draw_shades(axes: Axes, cells: Shades) -> None:
    rows, columns = np.nonzero(cells.shares)
    axes.hlines(cells.y, cells.x[0], cells.x[-1], color="#DDDDDD", lw=0.5, zorder=0.5)
    # Cells that each stand for one thing have gaps between them.
    gap = 0.15 * (np.diff(cells.x) == 1).all()
    left, right, y = cells.x[columns] + gap, cells.x[columns + 1] - gap, cells.y[rows]
    corners = np.array([[left, right, right, left], [y - 0.32, y - 0.32, y + 0.32, y + 0.32]]).T
    shades = 1 - (1 - to_rgba_array(cells.colours)[rows]) * cells.shares[rows, columns, None]
    axes.add_collection(PolyCollection(list(corners), facecolors=shades, lw=0, antialiased=bool(gap)), autolim=False)


def _draw_grid(axes: Axes, values: Floats) -> None:
    axes.pcolormesh(
        np.arange(len(values) + 1) - 0.5,
        np.arange(len(values) + 1) - 0.5,
        values,
        cmap=_DIVERGING,
        vmin=-1,
        vmax=1,
        ec="white",
    )
    axes.spines[:].set_visible(False)
    for row, column in np.argwhere(~np.isnan(values)):
        text = f"{round(values[row, column], 2) + 0.0:.2f}".replace("0.", ".").replace("-", "−")
        colour = "white" if abs(values[row, column]) > 0.8 else INK
        axes.text(column, row, text, ha="center", va="center", size=9 if len(values) < 10 else 6.5, color=colour)


def label_cases(axes: Axes, layers: list[Layer], x: Scale, y: Scale, inches: tuple[float, float], size: float) -> None:
    """Put each id where it leaves the panel nowhere, covers no other id, and hides the fewest points."""

    def place(layer: Points | Named | Line | Stems) -> Floats:
        across, up = (layer.x - x.low) / (x.high - x.low), (layer.y - y.low) / (y.high - y.low)
        return np.column_stack([across * inches[0], up * inches[1]])

    ink = np.vstack([np.zeros((0, 2)), *(place(one) for one in layers if isinstance(one, Points | Line | Stems))])
    taken: list[Box] = []
    for cases in (layer for layer in layers if isinstance(layer, Named)):
        marks = place(cases)
        taken += [(across - 0.03, up - 0.03, across + 0.03, up + 0.03) for across, up in marks]
        for name, (across, up), point in zip(cases.ids, marks, zip(cases.x, cases.y, strict=True), strict=True):
            text = shortened(name, size, 0.45 * inches[0])
            wide, tall = width(text, size), size / 72
            options: list[tuple[float, int, float, Box]] = []
            for gap in (0.045, 0.16, 0.3):
                for right, above in ((1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1)):
                    left, bottom = (
                        across + right * (gap + wide / 2) - wide / 2,
                        up + above * (gap * 0.8 + tall / 2) - tall / 2,
                    )
                    box = (left, bottom, left + wide, bottom + tall)
                    if (
                        left > 0.02
                        and bottom > 0.01
                        and box[2] < inches[0]
                        and box[3] < inches[1] + 0.03
                        and not any(_meet(box, other) for other in taken)
                    ):
                        hidden = ((ink > np.array(box[:2]) - 0.02) & (ink < np.array(box[2:]) + 0.02)).all(axis=1).sum()
                        options.append((min(hidden, 8) + 14 * gap, len(options), gap, box))
            if options:
                _, _, gap, box = min(options)
                taken.append((box[0] - 0.06, box[1], box[2] + 0.06, box[3]))  # or 10 beside 4 would read as 104
                centre = ((box[0] + box[2]) / 2 / inches[0], (box[1] + box[3]) / 2 / inches[1])
                backing = {"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.4}
                axes.text(
                    *centre, text, transform=axes.transAxes, size=size, ha="center", va="center", bbox=backing, zorder=5
                )
                if gap > 0.1:
                    end = np.clip([across, up], box[:2], box[2:]) / inches
                    axes.plot(
                        [x.share(point[0]), end[0]],
                        [y.share(point[1]), end[1]],
                        color=INK,
                        lw=0.4,
                        transform=axes.transAxes,
                    )


def _meet(a: Box, b: Box) -> bool:
    return a[0] < b[2] + 0.01 and b[0] < a[2] + 0.01 and a[1] < b[3] and b[1] < a[3]
