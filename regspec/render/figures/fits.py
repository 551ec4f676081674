"""Figures that set fits side by side, or show their uncertainty."""

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.tree import Expr, Name
from regspec.data.evaluate import Scope, evaluate
from regspec.data.scenario import scenario
from regspec.fits.analysis import Analysis
from regspec.fits.fitted import Fitted
from regspec.inference.bootstrap import BootstrapInference
from regspec.render.blocks import blocks
from regspec.render.figures import marks
from regspec.render.figures.chart import BLUE, DASHES, INK, SERIES, VERMILION, Chart, Layer, Line, Panel, Rule
from regspec.render.figures.subject import Subject
from regspec.render.words import level, scaled

_FOR_SHAPE, _FOR_LEVEL = 20, 20_000


def fit_lines(subject: Subject) -> Chart:
    fit, analysis, panels = subject.fit, subject.analysis, []
    focus = frozenset().union(*map(fit.sample.term_sources, fit.focus))
    names = [name for name in subject.predictors if not focus or fit.sample.sources_of(name) <= focus]
    family = {
        name: done.fitted
        for name, done in analysis.fits.items()
        if name == subject.name
        or (done.refit and analysis.spec.model_of(name) == subject.name and done.fitted.origin[0] == fit.origin[0])
    }
    for name in names[:6]:
        column = evaluate(name, fit.frame)
        positions, levels = marks.axis(column)
        lines: list[Layer] = []
        for index, (label, other) in enumerate(list(family.items())[: len(SERIES)]):
            x = positions[np.searchsorted(fit.regression.rows, other.regression.rows)]
            rows = marks.along(x)
            y = _on_scale_of(fit, other, _line(other, name, rows))
            style = ("", "DsoP^v<>"[index]) if levels else (DASHES[index % 4], "")
            shift = 0.05 * (index - (len(family) - 1) / 2) * bool(levels)
            lines += (
                [Line(x[rows] + shift, y, SERIES[index], style[0], label, style[1])] if np.isfinite(y).any() else []
            )
        panels.append(
            marks.against(fit, name.label, column, fit.regression.y, fit.regression.outcome.label, lines, smooth=False)
        )
    caption = "Each line averages over the other predictors. " * (len(subject.predictors) > 1)
    return Chart("The data and each fit", [*panels], caption + marks.first_of(len(panels), len(names), "predictors"))


def _line(fit: Fitted, name: Expr, rows: Indices) -> Floats:
    """The mean linear predictor if every row had the value of this variable that each of `rows` has."""
    # A few rows stand for all in finding its shape, and many in finding its level.
    shape = _mean_prediction(fit, name, rows, _FOR_SHAPE)
    line: Floats = shape - shape[0] + _mean_prediction(fit, name, rows[:1], _FOR_LEVEL)
    return line


def _mean_prediction(fit: Fitted, name: Expr, donors: Indices, most: int) -> Floats:
    frame, fitted_rows, averaged = fit.frame, fit.regression.frame, np.arange(0, fit.n, fit.n // most + 1)
    columns = [name, *(Name(source) for source in fit.sample.sources_of(name) if source in frame.columns)]
    values = Scope(frame.take(donors.repeat(len(averaged))), learnt=fitted_rows)
    settings = {column: values.evaluate(column, ("type", "case", "missing")) for column in columns}
    rows = scenario(fit.sample, fitted_rows, frame.take(np.tile(averaged, len(donors))), settings)
    means: Floats = fit.regression.predict(rows).reshape(len(donors), -1).mean(axis=1)
    return means


def _on_scale_of(fit: Fitted, other: Fitted, line: Floats) -> Floats:
    """Undo a link, and a transformation by reading it off the data, since each is increasing."""
    line = other.regression.estimator.mean(line)
    if other.regression.outcome.same_as(fit.regression.outcome):
        return line
    own, plain = (
        other.solution.fitted + other.solution.residual,
        other.regression.pick(fit.regression.outcome.column.values),
    )
    rows = marks.along(own)
    return np.interp(line, own[rows], plain[rows], np.nan, np.nan)


def bootstrap(subject: Subject) -> Chart:
    inference, results, panels = subject.done.inference, subject.analysis.results, []
    if not isinstance(inference, BootstrapInference):
        return Chart("", [])
    result, legend = results.fits[subject.name], f"{level(results)} interval"
    labels = [label for label in result.focus if not np.isnan(result.quantities[label].low)]
    for label in labels[: marks.MOST_PANELS]:
        row, draws = result.quantities[label], inference.draws_of(subject.done.quantity(label))[:, 0]
        layers: list[Layer] = [marks.histogram(draws), Rule("x", row.estimate, legend="Estimate", colour=INK)]
        layers += [
            Rule("x", end, "--", legend, VERMILION, always=True) for end in (row.low, row.high) if np.isfinite(end)
        ]
        panels.append(Panel(label, "Resamples", layers))
    caption = f"{len(inference.draws):,} resamples, {result.errors}. "
    return Chart(
        "Bootstrap distribution", [*panels], caption + marks.first_of(len(panels), len(labels), "coefficients")
    )


def comparison(analysis: Analysis) -> Chart:
    results, panels = analysis.results, []
    found = blocks(results)
    if len(found) > marks.MOST_PANELS:  # one factor's levels must not crowd out every other term
        claimed = [claim.column for claim in results.claims]
        terms = (parts.columns for fit in results.fits.values() for parts in fit.term_parts.values())
        levels = {column for columns in terms if len(columns) > 1 for column in columns}
        found.sort(key=lambda block: block.column not in claimed and block.column in levels)
    for block in found[: marks.MOST_PANELS]:
        shown, null = [scaled(one, block.ratio) for one in block.rows.values()], float(bool(block.ratio))
        first = shown[0]
        near = max(first.low - null, null - first.high) < 2 * (first.high - first.low)
        layers: list[Layer] = [
            Rule("x", null, colour=INK, always=near or bool(block.ratio)),
            Rule("x", first.estimate, ":"),
        ]
        # An unbounded interval is dashed, and runs past all the others.
        ends = np.array(
            [null, *(end for one in shown for end in (one.low, one.estimate, one.high) if np.isfinite(end))]
        )
        reach = ends.min() - 0.1 * np.ptp(ends), ends.max() + 0.1 * np.ptp(ends)
        for place, one in enumerate(reversed(shown)):
            y = np.array([place, place], float)
            layers += [
                Line(np.clip([one.low, one.high], *reach), y, BLUE, "--" if one.unbounded else "-"),
                Line(np.array([one.estimate]), y[:1], BLUE, "", marker="o"),
            ]
        panels.append(
            Panel(
                ", ".join(filter(None, [block.ratio, block.qualifier])),
                "",
                layers,
                block.column,
                y_names=list(reversed(block.rows)),
            )
        )
    caption = f"Estimates with {level(results)} intervals. " + marks.first_of(len(panels), len(found), "coefficients")
    rows = max((len(block.rows) for block in found), default=1)
    return Chart("Every fit compared", [*panels], caption, min(len(panels), 2), 0.35 + 0.24 * rows)
