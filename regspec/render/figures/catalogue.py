"""Which figures a run gets."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from regspec.basics.records import dataclass
from regspec.fits.analysis import Analysis
from regspec.inference.bootstrap import BootstrapInference
from regspec.options.outcomes import OUTCOME_TRAITS
from regspec.options.traits import Traits
from regspec.render.figures import (
    estimates,
    fits,
    forks,
    influence,
    missingness,
    moderation,
    outcomes,
    panels,
    predicted,
    residuals,
    terms,
    variables,
)
from regspec.render.figures.chart import Chart
from regspec.render.figures.random_effects import random_effects
from regspec.render.figures.subject import Subject
from regspec.render.figures.unnamed import unnamed
from regspec.results import ORIGINAL
from regspec.sharing import Veil


def _linear(traits: Traits) -> bool:
    return traits.linear


def _with_case_measures(traits: Traits) -> bool:
    return traits.case_measures


def _with_dfbetas(traits: Traits) -> bool:
    return traits.case_measures or traits.name in OUTCOME_TRAITS


def _may_be_normal(traits: Traits) -> bool:
    """Martingale residuals never are."""
    return traits.name not in ("cox", "weibull")


@dataclass(frozen=True)
class FigureKind:
    build: Callable[[Subject], Chart]
    # The check that draws it. Skipping the check skips the figure.
    check: str | None = None
    # Whether it makes sense for an estimator.
    suits: Callable[[Traits], bool] = lambda traits: True
    # Drawn by default for each refit, and not only for the original.
    for_refits: bool = False
    needs_residuals: bool = True
    # It differs for a fit that only gives its base other intervals.
    of_intervals: bool = False
    # Under a bootstrap it can cost as much as the resampling, so there it must be asked for.
    dear: bool = False


FIGURES = {
    "fit": FigureKind(predicted.predicted, needs_residuals=False),
    "survival": FigureKind(outcomes.survival, needs_residuals=False),
    "levels": FigureKind(outcomes.levels, for_refits=True),
    "estimates": FigureKind(estimates.estimates, needs_residuals=False, of_intervals=True),
    "johnson_neyman": FigureKind(moderation.johnson_neyman, for_refits=True, of_intervals=True, dear=True),
    "event_study": FigureKind(panels.event_study, for_refits=True, needs_residuals=False, of_intervals=True),
    "first_stage": FigureKind(panels.first_stage, "instruments", for_refits=True),
    "outcome": FigureKind(variables.outcome, needs_residuals=False),
    "residuals_fitted": FigureKind(residuals.residuals_fitted, "linearity", for_refits=True),
    "residuals_predictors": FigureKind(residuals.residuals_predictors, "linearity"),
    "added_variable": FigureKind(terms.added_variable, "linearity", _linear),
    "added_variable_by_group": FigureKind(terms.added_variable_by_group, "additivity", _linear),
    "component_residual": FigureKind(terms.component_residual, "linearity", _linear),
    "pairs": FigureKind(variables.pairs, "linearity", needs_residuals=False),
    "lineup": FigureKind(residuals.lineup, "linearity", _linear),
    "scale_location": FigureKind(residuals.scale_location, "variance", _may_be_normal, for_refits=True),
    "qq": FigureKind(residuals.qq, "normality", _may_be_normal, for_refits=True),
    "histogram": FigureKind(residuals.histogram, "normality", _may_be_normal),
    "residuals_order": FigureKind(residuals.residuals_order, "independence"),
    "residuals_leverage": FigureKind(influence.residuals_leverage, "influence", _with_case_measures, for_refits=True),
    "cook": FigureKind(influence.cook, "influence", _with_case_measures),
    "half_normal": FigureKind(influence.half_normal, "influence", _with_case_measures),
    "dfbetas": FigureKind(influence.dfbetas, "influence", _with_dfbetas),
    "proportionality": FigureKind(outcomes.proportionality, "proportionality", for_refits=True),
    "cox_snell": FigureKind(outcomes.cox_snell, "hazard", for_refits=True),
    "correlations": FigureKind(variables.correlations, "collinearity", needs_residuals=False),
    "missingness": FigureKind(missingness.missingness, "missingness", needs_residuals=False),
    "boxcox": FigureKind(terms.boxcox, for_refits=True),
    "smooths": FigureKind(terms.smooths, for_refits=True),
    "random_effects": FigureKind(random_effects, for_refits=True),
    "bootstrap": FigureKind(fits.bootstrap, for_refits=True, of_intervals=True),
}


def chart(analysis: Analysis, name: str, fit: str) -> Chart | None:
    """None where the figure does not apply."""
    if name == "forks":
        return next((_titled(found, analysis, ORIGINAL) for found in forks.curves(Veil(analysis).shared)), None)
    return _shared(Veil(analysis), name, fit)


def _shared(veil: Veil, name: str, fit: str) -> Chart | None:
    found = _built(replace(veil.analysis, results=veil.analysis.marked.for_reading()), name, fit)
    return found and unnamed(found, veil)


def _built(analysis: Analysis, name: str, fit: str) -> Chart | None:
    with np.errstate(all="ignore"):
        if name == "comparison":
            found = fits.comparison(analysis)
            return _titled(found, analysis, ORIGINAL)
        entry, subject = FIGURES[name], Subject(analysis, fit)
        solution = subject.fit.solution
        empty = entry.needs_residuals and (solution.exact or solution.df_residual < 2)
        if empty or not entry.suits(subject.fit.traits):
            return None
        found = entry.build(subject)
    return _titled(found, analysis, fit)


def _titled(found: Chart, analysis: Analysis, fit: str) -> Chart | None:
    """A figure travels without its run, so it says which analysis and fit it is from."""
    caption = f"{title.rstrip('.')}. {found.caption}" if (title := analysis.results.title) else found.caption
    return (
        replace(
            found,
            title=found.title + f": {analysis.results.fits[fit].label or fit}" * (fit != ORIGINAL),
            caption=caption,
        )
        if found.panels
        else None
    )


def charts(analysis: Analysis) -> Iterator[tuple[str, Chart]]:
    """Each figure that the spec asks for, by its path in `figures/` without a suffix."""
    options, veil = analysis.spec.figures, Veil(analysis)
    for fit, done in analysis.fits.items():
        for name, entry in FIGURES.items() if options.fits is None or fit in options.fits else ():
            if options.include is None:
                wanted = (fit == ORIGINAL or entry.for_refits) and entry.check in (
                    None,
                    *analysis.results.fits[fit].checks,
                )
                wanted &= not (entry.dear and isinstance(done.inference, BootstrapInference))
            else:
                wanted = name in options.include or name.removesuffix("_by_group") in options.include
            if wanted and (done.refit or entry.of_intervals) and (found := _shared(veil, name, fit)):
                yield f"{fit}/{name}", found
    if (options.include is None or "comparison" in options.include) and (
        found := _shared(veil, "comparison", ORIGINAL)
    ):
        yield "comparison", found
    curves = forks.curves(veil.shared) if options.include is None or "forks" in options.include else ()
    for place, curve in enumerate(curves, 1):
        if found := _titled(curve, analysis, ORIGINAL):
            yield "forks" + f"_{place}" * (place > 1), found
