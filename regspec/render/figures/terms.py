"""Figures of what each term contributes to one fit."""

import numpy as np

from regspec.basics.arrays import Floats, largest
from regspec.basics.phrases import rounded
from regspec.checks.additivity import pairs
from regspec.data.column import Column
from regspec.data.evaluate import evaluate
from regspec.fits.build import underlying
from regspec.fits.fitted import Fitted
from regspec.options.checks import Additivity
from regspec.render.figures import marks
from regspec.render.figures.chart import BLUE, DASHES, INK, SERIES, Band, Chart, Layer, Line, Panel, Points, Rule
from regspec.render.figures.subject import Subject
from regspec.render.words import level


def _partial(fit: Fitted, column: int) -> tuple[Floats, Floats]:
    """A column and the outcome, each less what the other columns explain."""
    solution = fit.solution
    row = solution.basis.back[column]
    x = solution.basis.along(row / (row @ row))
    return x, solution.scores + solution.estimates[column] * x


def _labels(subject: Subject, column: int) -> tuple[str, str]:
    name = subject.names.coefficient(subject.fit.regression.names[column], subject.result)
    others = "others, within groups" if subject.fit.regression.terms.absorbed else "others"
    return f"{name} | {others}", f"{subject.names.of(subject.result.outcome)} | {others}"


def added_variable(subject: Subject) -> Chart:
    fit, panels = subject.fit, []
    rest = np.arange(int(fit.regression.terms.intercept), len(fit.regression.design.names))
    rest = rest[fit.estimated[rest]]
    columns, caption = subject.panelled(rest[np.argsort(~np.isin(rest, fit.focus_columns), kind="stable")], "columns")
    for column in columns:
        x, y = _partial(fit, column)
        ends = np.array([x.min(), x.max()])
        line = Line(ends, fit.solution.estimates[column] * ends, INK, legend="The fitted slope")
        cases = marks.named(fit, x, y, largest(np.abs(x * fit.solution.scores), 2))
        panels.append(Panel(*_labels(subject, column), [marks.cloud(x, y), line, cases]))
    return Chart("Added-variable plots", [*panels], caption)


def added_variable_by_group(subject: Subject) -> Chart:
    fit, options = subject.fit, subject.analysis.spec.checks_for(subject.name).get("additivity")
    crossed = pairs(options, fit) if isinstance(options, Additivity) else []
    tested = subject.analysis.results.fits[subject.name].checks["additivity"].terms if crossed else {}
    chances = dict(zip(crossed, (np.nan_to_num(test["p"], nan=1) for test in tested.values()), strict=False))
    panels = []
    for term, other in sorted(crossed, key=lambda pair: chances.get(pair, 1))[:4]:
        column = fit.regression.design.spans[term].start
        groups, names = groups_of(evaluate(underlying(other), fit.frame))
        if not fit.estimated[column] or len(names) > 6:
            continue
        (x, y), layers = _partial(fit, column), list[Layer]()
        for group, name in enumerate(names):
            rows, colour = np.flatnonzero(groups == group), (BLUE, *SERIES[1:5], INK)[group]
            shown = rows[:: len(rows) // 800 + 1]
            layers.insert(0, Points(x[shown], y[shown], colour, "o^sDvP"[group]))
            if len(rows) > 2 and np.ptp(x[rows]) > 1e-9 * np.ptp(x):
                ends, centred = np.array([x[rows].min(), x[rows].max()]), x[rows] - x[rows].mean()
                line = y[rows].mean() + centred @ y[rows] / (centred @ centred) * (ends - x[rows].mean())
                layers.append(Line(ends, line, colour, DASHES[group % 4], name))
        panels.append(
            Panel(*_labels(subject, column), layers, f"By {fit.sample.labels.of(underlying(other))}", own_legend=True)
        )
    caption = f"Showing the {len(panels)} clearest of {len(crossed)} interactions." * (len(panels) < len(crossed))
    return Chart("Added-variable plots by group", [*panels], caption, min(len(panels), 2))


def groups_of(column: Column) -> tuple[Floats, list[str]]:
    """Its levels, its few values, or its two halves."""
    values, names = marks.axis(column)
    if names:
        return values, names
    if len(distinct := np.unique(values[~np.isnan(values)])) <= 3:
        return np.searchsorted(distinct, values).astype(float), [f"{value:g}" for value in distinct]
    middle = float(np.nanmedian(values))
    return np.where(np.isnan(values), np.nan, values > middle), [f"up to {middle:.3g}", f"over {middle:.3g}"]


def component_residual(subject: Subject) -> Chart:
    fit, panels = subject.fit, []
    design, estimates = fit.regression.design, np.nan_to_num(fit.solution.estimates)
    sources = {term: fit.sample.term_sources(term) for term in design.spans}
    # In an interaction, a variable has no component of its own.
    names = [
        name
        for name in subject.predictors
        if not any(fit.sample.sources_of(name) < other for other in sources.values())
    ]
    # Nor has one whose coefficient the data cannot identify.
    unknown = [term for term in sources if not fit.estimated[design.spans[term]].any()]
    aside = {sources[term] for term in (*unknown, *subject.large_factors)}
    names = [name for name in names if fit.sample.sources_of(name) not in aside]
    for name in names[: marks.MOST_PANELS]:
        terms, column = (
            [term for term in sources if sources[term] == fit.sample.sources_of(name)],
            evaluate(name, fit.frame),
        )
        component = design.times(estimates, terms)
        component -= component.mean()
        rows = marks.along(column.values)
        lines: list[Layer] = (
            [] if column.categorical else [Line(column.values[rows], component[rows], INK, "--", "The model")]
        )
        panels.append(
            marks.against(
                fit, subject.called(name), column, component + fit.solution.residual, "Component + residual", lines
            )
        )
    units = f"In the units of {subject.names.of(subject.result.outcome)}. "
    return Chart(
        "Component-plus-residual plots", [*panels], units + marks.first_of(len(panels), len(names), "predictors")
    )


def smooths(subject: Subject) -> Chart:
    fit, panels = subject.fit, []
    for name, column in fit.regression.estimator.smoothed().items():
        smooth, x = fit.solution.smooths[name.label], fit.regression.pick(column.values)
        grid = np.linspace(x.min(), x.max(), 100)
        columns = smooth.columns(grid)
        curve = columns @ np.nan_to_num(fit.solution.estimates[smooth.span])
        se = np.linalg.norm(columns @ np.nan_to_num(fit.solution.root[smooth.span]), axis=1)
        band = Band(grid, curve + np.array([[-2], [2]]) * se, "± 2 standard errors")
        partial = np.interp(x, grid, curve) + fit.solution.residual
        layers: list[Layer] = [Rule("y", 0), marks.cloud(x, partial), band, Line(grid, curve, legend="Smooth")]
        edf = fit.solution.parameters[f"edf[{name.label}]"]
        panels.append(Panel(subject.called(name), "Smooth + residual", layers, f"{edf:.1f} effective df"))
    units = f"In the units of {subject.names.of(subject.result.outcome)}. "
    shown = panels[: marks.MOST_PANELS]
    return Chart("Smooth terms", [*shown], units + marks.first_of(len(shown), len(panels), "smooths"))


def boxcox(subject: Subject) -> Chart:
    if not (profile := subject.done.plan.profile):
        return Chart("", [])
    legend = f"{level(subject.analysis.results)} interval"
    layers: list[Layer] = [Line(profile.powers, profile.likelihood, BLUE), Rule("y", profile.cutoff, ":", legend)]
    layers += [Rule("x", end, ":", legend) for end in (profile.low, profile.high) if np.isfinite(end)]
    layers.append(Rule("x", profile.power, legend=f"λ = {rounded(profile.power)}", colour=INK))
    return Chart("Box-Cox profile likelihood", [Panel("Power λ", "Log-likelihood less its maximum", layers)])
