"""Figures of each case's leverage and influence."""

import numpy as np
from scipy.special import ndtri

from regspec.basics.arrays import Floats, largest
from regspec.checks.influence import cutoffs
from regspec.fits.fitted import Fitted
from regspec.options.checks import Influence
from regspec.render.figures import marks
from regspec.render.figures.chart import PURPLE, Chart, Layer, Line, Named, Panel, Points, Rule
from regspec.render.figures.subject import Subject


def _cutoffs(subject: Subject) -> dict[str, float]:
    options = subject.analysis.spec.checks["influence"]
    assert isinstance(options, Influence)
    return cutoffs(options, subject.fit)


def _by_row(fit: Fitted, values: Floats, name: str, rules: list[Layer], title: str = "") -> Panel:
    x = fit.frame.rows + 1.0
    return Panel(
        "Data row",
        name,
        [*rules, marks.stems(x, values), marks.named(fit, x, values, largest(np.abs(values), 3))],
        title,
    )


def residuals_leverage(subject: Subject) -> Chart:
    fit, limits = subject.fit, _cutoffs(subject)
    hat, y = fit.cases.hat, fit.unscaled.rstandard
    widest = float(np.max(hat, where=np.isfinite(y), initial=1e-9))  # a case that is fitted exactly has no point
    grid = np.linspace(1e-3 * widest, min(1.1 * widest, 1), 200)
    layers: list[Layer] = [Rule("y", 0), Rule("x", limits["hat"], ":", "Cut-offs"), Rule("x", 0, "", always=True)]
    layers += [Rule("y", sign * limits["rstudent"], ":", "Cut-offs") for sign in (-1, 1)]
    for level, dash in ((limits["cook"] / 2, "--"), (limits["cook"], "-")):
        contour = np.sqrt(level * fit.solution.basis.size * (1 - grid) / grid)
        if contour.min() < np.nanmax(np.abs(y)):
            layers += [
                Line(grid, sign * contour, PURPLE, dash, f"Cook's distance {level:g}", guide=True) for sign in (-1, 1)
            ]
    rows = np.union1d(largest(fit.cases.cook, marks.LABELS), largest(hat, 1))
    layers += [marks.cloud(hat, y), marks.named(fit, hat, y, rows)]
    return Chart("Residuals against leverage", [Panel("Leverage", "Standardised residual", layers)])


def cook(subject: Subject) -> Chart:
    rule = Rule("y", _cutoffs(subject)["cook"], ":", "Cut-off")
    return Chart("Cook's distance", [_by_row(subject.fit, subject.fit.cases.cook, "Cook's distance", [rule])])


def half_normal(subject: Subject) -> Chart:
    fit = subject.fit
    n, hat, shown, top = fit.n, fit.cases.hat, marks.thinned(fit.n), largest(fit.cases.hat, 3)
    x = ndtri((n + 1 + np.r_[shown, n - 1 - np.arange(len(top))]) / (2 * n + 1))
    cases = Named(x[len(shown) :], hat[top], fit.frame.id_array(top).to_pylist())
    layers: list[Layer] = [
        Rule("y", _cutoffs(subject)["hat"], ":", "Cut-off"),
        Points(x[: len(shown)], np.sort(hat)[shown]),
        cases,
    ]
    return Chart("Half-normal plot of leverage", [Panel("Half-normal quantile", "Leverage", layers)])


def dfbetas(subject: Subject) -> Chart:
    fit, limit = subject.fit, _cutoffs(subject)["dfbetas"]
    columns, caption = subject.panelled(fit.focus_columns, "coefficients")
    rules: list[Layer] = [Rule("y", 0), *(Rule("y", sign * limit, ":", "Cut-off") for sign in (-1, 1))]
    panels = [
        _by_row(
            fit,
            fit.cases.dfbetas(fit.solution.carry[[column]])[0],
            "DFBETAS",
            rules,
            subject.names.coefficient(fit.regression.names[column], subject.result),
        )
        for column in columns
    ]
    return Chart("How far each case moves an estimate, in standard errors", [*panels], caption)
