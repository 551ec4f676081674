"""Figures that set fits side by side, or show their uncertainty."""

from dataclasses import replace

import numpy as np

from regspec.fits.analysis import Analysis
from regspec.inference.bootstrap import BootstrapInference
from regspec.render.blocks import blocks
from regspec.render.figures import marks
from regspec.render.figures.chart import INK, VERMILION, Chart, Layer, Panel, Rule
from regspec.render.figures.forest import forest
from regspec.render.figures.subject import Subject
from regspec.render.words import level, scaled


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
        found.sort(key=lambda block: not block.estimate and block.column not in claimed and block.column in levels)
    for block in found[: marks.MOST_PANELS]:
        rows = {name: scaled(one, block.ratio) for name, one in block.rows.items()}
        label = ", ".join(filter(None, [block.ratio, block.qualifier]))
        panel = forest(rows, block.null, label, block.name or block.column)
        if block.estimate and len(block.estimate.rows) > 1:
            panel = replace(panel, note=block.label)
        first = next(iter(rows.values())).estimate
        guide = Rule("x", np.log10(first) if panel.x_log else first, ":")
        panels.append(replace(panel, layers=[guide, *panel.layers], height=0.35 + 0.24 * len(rows)))
    caption = f"Estimates with {level(results)} intervals. " + marks.first_of(len(panels), len(found), "quantities")
    return Chart("Every fit compared", [*panels], caption, min(len(panels), 2))
