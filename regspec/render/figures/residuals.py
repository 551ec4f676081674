"""Figures of one fit's residuals."""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, largest
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.evaluate import evaluate, order_column
from regspec.fits.fitted import Fitted
from regspec.render import words
from regspec.render.figures import marks
from regspec.render.figures.chart import BLUE, GREY, Band, Chart, Layer, Line, Named, Panel, Points, Rule
from regspec.render.figures.subject import Subject

ZERO = Rule("y", 0)
_WITHIN = ", within groups"


def label(subject: Subject) -> str:
    fit = subject.fit
    if fit.family:
        return "Martingale residual" if fit.family in ("cox", "weibull") else "Quantile residual"
    weighted = not np.array_equal(fit.residuals, fit.solution.residual)
    return "Weighted residual" if weighted else f"Residual of {subject.names.of(subject.result.outcome)}"


def standardised(fit: Fitted) -> Floats:
    if fit.family:
        return fit.residuals
    return fit.unscaled.rstandard if fit.regression.traits.case_measures else fit.residuals / fit.residuals.std()


def _against_fit(subject: Subject, y: Floats, y_label: str, rules: list[Layer], within: bool = False) -> Panel:
    fit = subject.fit
    x = fit.solution.predictor if fit.family or fit.solution.first_stage else fit.solution.fitted
    x = fit.within(x) if within else x
    x = np.full(fit.n, x[0]) if fit.standard_fit is None else x
    layers = [*rules, marks.cloud(x, y), *marks.smoother(x, y), marks.named(fit, x, y, marks.notable(fit))]
    scale = (words.linear_scale if fit.family else words.fitted_scale)(subject.result, subject.names)
    scale += " from the instruments and controls" if fit.solution.first_stage else ""
    return Panel(f"Fitted {scale}{_WITHIN * within}", y_label, layers)


def residuals_fitted(subject: Subject) -> Chart:
    fit = subject.fit
    panel = _against_fit(subject, fit.residuals, label(subject), [ZERO], bool(fit.regression.terms.absorbed))
    return Chart("Residuals against fitted values", [panel])


def scale_location(subject: Subject) -> Chart:
    sizes = np.sqrt(np.abs(standardised(subject.fit)))
    return Chart("Scale-location", [_against_fit(subject, sizes, "√|standardised residual|", [])])


def residuals_predictors(subject: Subject) -> Chart:
    fit = subject.fit
    names = list(dict.fromkeys([*subject.option("linearity", "against", ()), *subject.predictors]))
    names = [name for name in names if fit.is_exogenous((name,))]
    panels = [_against_predictor(name, subject) for name in names[: marks.MOST_PANELS]]
    return Chart("Residuals against each predictor", [*panels], marks.first_of(len(panels), len(names), "predictors"))


def _against_predictor(name: Expr, subject: Subject) -> Panel:
    fit = subject.fit
    column, called = evaluate(name, fit.frame), subject.called(name)
    if fit.regression.terms.absorbed and column.kind == "number" and not column.missing.any():
        within = fit.within(column.values)
        if within.std() > 1e-6 * column.values.std():
            column, called = Column(within), called + _WITHIN
    return marks.against(fit, called, column, fit.residuals, label(subject), [ZERO])


def qq(subject: Subject) -> Chart:
    fit, values = subject.fit, standardised(subject.fit)
    ordered = np.sort(values[np.isfinite(values)])
    n, offset = len(ordered), 0.375 if len(ordered) <= 10 else 0.5  # R's ppoints

    def expected(ranks: Floats) -> Floats:
        found: Floats = special.ndtri((ranks + 1 - offset) / (n + 1 - 2 * offset))
        return found

    shown, banded = marks.thinned(n), marks.thinned(n, 200)
    quartiles = np.quantile(ordered[:: n // 100_000 + 1], [0.25, 0.75])
    middle, slope = quartiles.mean(), np.ptp(quartiles) / (2 * special.ndtri(0.75))
    # The normal distribution function of the k-th smallest value has a beta distribution.
    edges = special.ndtri(special.betaincinv(banded + 1.0, n - banded + 0.0, np.array([[0.025], [0.975]])))
    x = expected(banded.astype(float))
    rows = largest(np.abs(values), 3)
    cases = marks.named(fit, values, values, rows)
    layers: list[Layer] = [
        Band(x, middle + slope * edges, "95% pointwise band"),
        Line(x, middle + slope * x, GREY, legend="Line through the quartiles"),
        Points(expected(shown.astype(float)), ordered[shown]),
        Named(expected(np.searchsorted(ordered, cases.y).astype(float)), cases.y, cases.ids),
    ]
    return Chart(
        "Normal Q-Q",
        [Panel("Normal quantile", "Quantile residual" if fit.family else "Standardised residual", layers)],
    )


def histogram(subject: Subject) -> Chart:
    errors = subject.fit.residuals
    bars, sd = marks.histogram(errors), errors.std()
    x = np.linspace(min(bars.x[0], errors.mean() - 3 * sd), max(bars.x[-1], errors.mean() + 3 * sd), 200)
    normal = (
        len(errors)
        * (bars.x[1] - bars.x[0])
        * np.exp(-(((x - errors.mean()) / sd) ** 2) / 2)
        / (sd * np.sqrt(2 * np.pi))
    )
    return Chart(
        "Histogram of residuals", [Panel(label(subject), "Cases", [bars, Line(x, normal, legend="Normal curve")])]
    )


def residuals_order(subject: Subject) -> Chart:
    fit, name = subject.fit, subject.option("independence", "order", None)
    if name is None:
        return Chart("", [])
    column = order_column(name, fit.frame)
    x, order = marks.axis(column)[0], np.argsort(column.values, kind="stable")
    joined = fit.n <= 400 and len(np.unique(x)) == fit.n
    path: list[Layer] = [Line(x[order], fit.residuals[order], BLUE, guide=True)] if joined else []
    return Chart(
        "Residuals in order",
        [marks.against(fit, subject.called(name), column, fit.residuals, label(subject), [ZERO, *path])],
    )


def lineup(subject: Subject) -> Chart:
    """Buja and others' (2009) protocol. The decoys are residuals of normal noise, scaled to the same size."""
    fit = subject.fit
    if fit.standard_fit is None or fit.regression.weight_type == "sampling":
        return Chart("", [])
    random, real = fit.stream.generator(2**32 + 1), fit.solution.scores
    place, shown = int(random.integers(20)), np.sort(random.permutation(fit.n)[:1000])
    # In the rows that are shown, residuals of unit noise have the covariance I − q q'.
    axes, sizes, _ = np.linalg.svd(fit.solution.basis.at(shown), full_matrices=False)
    noise = random.standard_normal((20, len(shown)))
    decoys = noise - noise @ axes * (1 - np.sqrt(np.maximum(1 - sizes**2, 0))) @ axes.T
    decoys[place] = real[shown]
    decoys /= np.linalg.norm(decoys, axis=1, keepdims=True)
    reach = float(np.abs(decoys).max())
    frame: list[Layer] = [ZERO, *(Rule("y", sign * reach, "", always=True) for sign in (-1, 1))]
    panels = [
        Panel("", "", [*frame, Points(fit.standard_fit[shown], y)], str(number), [], [])
        for number, y in enumerate(decoys, 1)
    ]
    caption = "One panel shows the real residuals against fitted values. The others are simulated under the model."
    caption += f" Each shows the same {len(shown):,} rows, drawn at random." * (len(shown) < fit.n)
    return Chart(
        "Which panel is different?", [*panels], caption, 5, 1.1, f"The real residuals are in panel {place + 1}."
    )
