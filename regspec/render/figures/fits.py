"""Figures that set fits side by side, or show their uncertainty."""

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.tree import Expr
from regspec.data.evaluate import evaluate
from regspec.interpreter.analysis import Analysis
from regspec.model.estimators import Nonlinear
from regspec.model.fitted import Fitted
from regspec.options.functions import columns_in
from regspec.render.blocks import blocks
from regspec.render.figures import marks
from regspec.render.figures.chart import BLUE, DASHES, INK, SERIES, VERMILION, Chart, Layer, Line, Panel, Rule
from regspec.render.figures.subject import Subject
from regspec.render.words import level, scaled


def fit_lines(subject: Subject) -> Chart:
    fit, analysis, panels = subject.fit, subject.analysis, []
    focus = frozenset().union(*map(fit.sample.term_sources, fit.focus))
    names = [name for name in subject.predictors if not focus or fit.sample.sources_of(name) <= focus]
    family = {
        name: done.fitted
        for name, done in analysis.fits.items()
        if name == subject.name
        or (done.refit and analysis.spec.model_of(name) == subject.name and done.origin == subject.done.origin)
    }
    for name in names[:6]:
        column = evaluate(name, fit.frame)
        positions, levels = marks.axis(column)
        lines: list[Layer] = []
        for index, (label, other) in enumerate(list(family.items())[: len(SERIES)]):
            x = positions[np.searchsorted(fit.regression.rows, other.regression.rows)]
            rows = marks.along(x)
            y = _on_scale_of(fit, other, _effect(other, name, rows))
            style = ("", "DsoP^v<>"[index]) if levels else (DASHES[index % 4], "")
            shift = 0.05 * (index - (len(family) - 1) / 2) * bool(levels)
            lines += (
                [Line(x[rows] + shift, y, SERIES[index], style[0], label, style[1])] if np.isfinite(y).any() else []
            )
        panels.append(
            marks.against(fit, name.label, column, fit.regression.y, fit.regression.outcome.label, lines, smooth=False)
        )
    caption = "Each line holds the other predictors at their means. " * (len(subject.predictors) > 1)
    return Chart("The data and each fit", [*panels], caption + marks.first_of(len(panels), len(names), "predictors"))


def _effect(fit: Fitted, name: Expr, rows: Indices) -> Floats:
    """The linear predictor at these rows if only this variable, with its powers and products, varied."""
    solution, design, own = fit.solution, fit.regression.design, fit.sample.sources_of(name)
    if isinstance(estimator := fit.regression.estimator, Nonlinear):
        columns = {column.name for column in columns_in(estimator.mean)}
        return solution.fitted[rows] if len(columns - set(fit.regression.names)) == 1 else np.full(len(rows), np.nan)
    line, estimates = np.full(len(rows), solution.predictor.mean()), np.nan_to_num(solution.estimates)
    for term, parts in design.coded.items():
        varies = [fit.sample.sources_of(variable) == own for variable in term]
        if any(varies):
            held = np.ones((len(rows), 1))
            for part, free in zip(parts, varies, strict=True):
                values = part.values(design.rows)
                values = values[rows] if free else values.mean(axis=0, keepdims=True)
                held = (values[:, :, None] * held[:, None, :]).reshape(len(rows), -1)
            line += (held - design.block(term).mean(axis=0)) @ estimates[design.spans[term]]
    for smooth, column in getattr(fit.regression.estimator, "smooths", {}).items():
        if fit.sample.sources_of(smooth) == own:
            curve = solution.smooths[smooth.label]
            line += np.interp(fit.regression.pick(column.values)[rows], curve.x, curve.y)
    return line


def _on_scale_of(fit: Fitted, other: Fitted, line: Floats) -> Floats:
    """Undo a link or a transformation by reading it off the data, since each is increasing."""
    if other.kind == "glm":
        rows = marks.along(other.solution.predictor)
        line = np.interp(line, other.solution.predictor[rows], other.solution.fitted[rows], np.nan, np.nan)
    if other.regression.outcome.label == fit.regression.outcome.label:
        return line
    rows, plain = marks.along(other.regression.y), other.regression.pick(fit.regression.outcome.column.values)
    return np.interp(line, other.regression.y[rows], plain[rows], np.nan, np.nan)


def bootstrap(subject: Subject) -> Chart:
    inference, fit, panels = subject.done.inference, subject.fit, []
    if inference.draws is None:
        return Chart("", [])
    legend = f"{level(subject.analysis.results)} interval"
    columns = [column for column in fit.focus_columns if np.isfinite(inference.table["low"][column])]
    for column in columns[: marks.MOST_PANELS]:
        estimate, low, high = (float(inference.table[field][column]) for field in ("estimate", "low", "high"))
        layers: list[Layer] = [
            marks.histogram(inference.draws[:, column]),
            Rule("x", estimate, legend="Estimate", colour=INK),
        ]
        layers += [Rule("x", end, "--", legend, VERMILION, always=True) for end in (low, high)]
        panels.append(Panel(fit.regression.names[column], "Resamples", layers))
    caption = f"{len(inference.draws):,} resamples, {subject.done.plan.errors.label}. "
    return Chart(
        "Bootstrap distribution", [*panels], caption + marks.first_of(len(panels), len(columns), "coefficients")
    )


def comparison(analysis: Analysis) -> Chart:
    results, panels = analysis.results, []
    found = blocks(results)
    if len(found) > marks.MOST_PANELS:  # one factor's levels must not crowd out every other term
        claimed = [claim.column for claim in results.claims]
        found.sort(key=lambda block: block.column not in claimed and "[" in block.column)
    for block in found[: marks.MOST_PANELS]:
        shown, null = [scaled(one, block.ratio) for one in block.rows.values()], float(bool(block.ratio))
        first = shown[0]
        near = max(first.low - null, null - first.high) < 2 * (first.high - first.low)
        layers: list[Layer] = [
            Rule("x", null, colour=INK, always=near or bool(block.ratio)),
            Rule("x", first.estimate, ":"),
        ]
        for place, one in enumerate(reversed(shown)):
            y = np.array([place, place], float)
            layers += [
                Line(np.array([one.low, one.high]), y, BLUE),
                Line(np.array([one.estimate]), y[:1], BLUE, "", marker="o"),
            ]
        panels.append(Panel(block.ratio or block.units, "", layers, block.column, y_names=list(reversed(block.rows))))
    caption = f"Estimates with {level(results)} intervals. " + marks.first_of(len(panels), len(found), "coefficients")
    rows = max((len(block.rows) for block in found), default=1)
    return Chart("Every fit compared", [*panels], caption, min(len(panels), 2), 0.35 + 0.24 * rows)
