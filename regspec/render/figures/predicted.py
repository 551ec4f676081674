"""The data with a fit's predicted means, along each focus variable."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask
from regspec.basics.errors import RegspecError
from regspec.basics.lazy import cached
from regspec.basics.phrases import listed
from regspec.basics.records import dataclass
from regspec.inference.wald import WaldInference
from regspec.language.formula import label
from regspec.quantities.inputs import Value
from regspec.render import words
from regspec.render.figures import marks, series
from regspec.render.figures.chart import GREY, SERIES, Chart, Layer, Panel, Points
from regspec.render.figures.predictions import Predictions
from regspec.render.figures.settable import Settable, Variable
from regspec.render.figures.subject import Subject
from regspec.render.words import level

_MOST_PANELS, _MOST_LEVELS, _POINTS = 6, 30, 31


def predicted(subject: Subject) -> Chart:
    if subject.fit.family == "cox" or not subject.fit.regression.events.all():  # the points would not be the times
        return Chart("", [])
    if subject.fit.family == "ordinal" and len(np.unique(subject.fit.regression.y)) <= len(SERIES):  # see `levels`
        return Chart("", [])
    own = Predictions(subject.done, subject.fit.regression)
    settable, family = Settable(subject.fit, own.inputs), _family(subject, own)
    dummies = [] if subject.fit.question.declared else [term for term in subject.large_factors if len(term) == 1]
    aside = {one.name for term in dummies for one in settable.among(term)}
    views = [view for view in _views(settable, len(family) > 1) if view[0].name not in aside]
    panels, always_set = list[Panel | None](), set(settable.variables)
    moderated, unknown = False, list[str]()
    for variable, moderator in views[: 2 * _MOST_PANELS]:
        if len(panels) == _MOST_PANELS:
            break
        with suppress(RegspecError):  # the column cannot be set
            along = Along(subject, variable)
            if not (panel := along.by(moderator, own) if moderator else along.each_fit(family)):
                unknown.append(subject.fit.sample.labels.of(variable.name))
                continue
            panels.append(panel)
            moderated |= bool(moderator)
            always_set &= {variable.name, moderator.name if moderator else None}
    caption = _caption(subject, family, panels) + own.averaged(
        [name for name in settable.variables if name not in always_set]
    )
    caption += f"The data cannot identify the means along {listed(unknown, last='or')}. " * bool(unknown)
    caption += marks.first_of(len(panels), len(views) - len(unknown), "panels")
    title = "The data and each fit" if len(family) > 1 else "The data and the fit"
    return Chart(title, panels, caption, min(len(panels), 2) if moderated else 0)


def _family(subject: Subject, own: Predictions) -> dict[str, Predictions]:
    """The fit, and its refits that can be taken back to its outcome."""
    analysis, outcome = subject.analysis, subject.fit.regression.outcome
    refits = {
        name: Predictions(done, own.model)
        for name, done in analysis.fits.items()
        if name != subject.name and done.refit and analysis.spec.model_of(name) == subject.name
    }
    alike = [
        (name, one)
        for name, one in refits.items()
        if one.units.label in (outcome.label, own.units.label) or one.units.label.endswith(f" of {outcome.label}")
    ]
    return dict([(subject.name, own), *alike][: len(SERIES)])


def _views(settable: Settable, several_fits: bool) -> Iterator[tuple[Variable, Variable | None]]:
    """Each panel's variable, and the one whose values get a line each."""
    for variable in settable.focus:
        moderators = settable.moderators(variable)
        yield from ((variable, moderator) for moderator in moderators)
        if several_fits or not moderators:
            yield variable, None


def _lacks_level(own: Predictions) -> bool:
    """Where clusters have effects of their own, their mean has no error, so only scraps of a band could be drawn."""
    inference = own.fit.inference
    return isinstance(inference, WaldInference) and bool((blind := inference.covariance.blind) and blind.level)


def _caption(subject: Subject, family: dict[str, Predictions], panels: list[Panel | None]) -> str:
    own, regression = family[subject.name], subject.fit.regression
    what = subject.names.of(own.units.label)
    what = f"mean {what}" if math.isnan(regression.scale.quantile) else what
    whose = f" for {subject.names.fit(subject.name)}" if len(family) > 1 else ""
    intervals = f", with pointwise {level(subject.analysis.results)} intervals{whose}. "
    if _lacks_level(own):
        intervals = ", with no intervals, as clusters have effects of their own. "
    elif not any(series.has_limits(layer) for panel in filter(None, panels) for layer in panel.layers):
        intervals = ", with no intervals, as the data allow none. "
    caption = f"The fit gives {what}" + (intervals if own.has_intervals else ". Permutation gives no intervals. ")
    dummies = [" × ".join(map(subject.fit.sample.labels.of, term)) for term in subject.large_factors]
    if effects := listed([*map(label, regression.terms.absorbed), *dummies]):
        caption += f"The points include the effects of {effects}, and so may stray from the fit. "
    if any(not math.isnan(one.inputs.regression.scale.quantile) for one in family.values() if one is not own):
        caption += "A quantile fit gives its quantile. "
    return caption


@dataclass(frozen=True)
class Along:
    subject: Subject
    variable: Variable

    @cached
    def levels(self) -> list[Value]:
        return self.variable.commonest(_MOST_LEVELS) if self.variable.discrete else []

    @cached
    def x(self) -> Floats:
        if not self.levels:
            return self.variable.positions
        places = self.variable.places(self.levels)
        return np.where(places < 0, np.nan, places)

    @cached
    def y(self) -> Floats:
        regression = self.subject.fit.regression
        return regression.pick(regression.outcome.column.values) + regression.outcome.constant

    def grid(self, rows: Mask | slice = slice(None)) -> tuple[Floats, list[Value]]:
        """A curve spans only the values that these rows have."""
        if self.levels:
            return np.arange(len(self.levels), dtype=float), self.levels
        x = np.unique(np.linspace(np.nanmin(self.x[rows]), np.nanmax(self.x[rows]), _POINTS))
        return x, [self.variable.at(position) for position in x]

    def each_fit(self, family: dict[str, Predictions]) -> Panel | None:
        """None if no fit can identify two of the means."""
        (x, values), layers = self.grid(), list[Layer]()
        for index, (name, one) in enumerate(family.items()):
            y = one.of([one.average(value) for value in values], intervals=not (index or _lacks_level(one)))
            legend = self.subject.names.fit(name) if len(family) > 1 else ""
            if np.isfinite(y[0]).sum() < min(2, len(x)):
                continue
            if self.levels:
                layers += series.means(x + series.dodge(index, len(family)), y, SERIES[index], index, legend, False)
            else:
                layers += series.curve(x, y, SERIES[index], index, legend)
        spread = self.x + marks.jitter(len(self.x)) * 0.4 if self.levels else self.x
        return self._panel([marks.cloud(spread, self.y), *layers], spread, []) if layers else None

    def by(self, moderator: Variable, own: Predictions) -> Panel:
        few = moderator.discrete or len(np.unique(moderator.values)) <= 3
        typical = {} if few else moderator.typical()
        lines = {one.label: one for one in typical.values() or moderator.commonest(len(series.COLOURS))}
        groups = moderator.places(list(lines.values())) if few else np.full(len(self.x), -1)
        layers, spread, gaps = list[Layer](), self.x, False
        for index, (legend, held) in enumerate(lines.items()):
            x, values = self.grid(groups == index if few else slice(None))
            y, colour = (
                own.of([own.average(value, held) for value in values], not _lacks_level(own)),
                series.COLOURS[index],
            )
            gaps |= bool(np.isnan(y[0]).any())
            if self.levels:
                layers += series.means(x + series.dodge(index, len(lines)), y, colour, index, legend, True)
            else:
                layers += series.curve(x, y, colour, index, legend, "" if len(x) > 1 else series.MARKERS[index])
        if self.levels:
            shifts = np.array([*(series.dodge(index, len(lines)) for index in range(len(lines))), 0])
            spread = self.x + shifts[groups] + marks.jitter(len(self.x)) * np.where(groups < 0, 0.4, 0.1)
        notes = ["A gap is a mean that the data cannot identify."] if gaps else []
        if typical:
            notes.append(f"At its {listed(typical)}.")
        if few and len(lines) < len(moderator.levels):
            notes.append(f"Lines for the {len(lines)} commonest of {len(moderator.levels)} levels.")
        panel = self._panel([*self._points(spread, groups), *layers], spread, notes)
        return replace(panel, title=f"By {self.subject.fit.sample.labels.of(moderator.name)}", own_legend=True)

    def _points(self, x: Floats, groups: Indices) -> list[Layer]:
        if len(x) > marks.MOST_POINTS:
            return [marks.cloud(x, self.y)]
        colours = (*series.COLOURS, GREY)
        return [
            Points(x[groups == group], self.y[groups == group], colours[group], faint=True)
            for group in np.unique(groups)
        ]

    def _panel(self, layers: list[Layer], x: Floats, notes: list[str]) -> Panel:
        fit, variable = self.subject.fit, self.variable
        scale = words.fitted_scale(self.subject.result, self.subject.names)
        if self.levels and len(self.levels) < len(variable.levels):
            notes = [*notes, f"The {len(self.levels)} commonest of {len(variable.levels)} levels."]
        return Panel(
            self.subject.called(variable.name) + (", log axis" if variable.log else ""),
            words.capitalised(scale) if scale != self.subject.result.outcome else scale,
            [*layers, marks.named(fit, x, self.y, marks.notable(fit, 3))],
            x_names=[one.label for one in self.levels] or None,
            x_dates=variable.dates,
            x_log=variable.log,
            note=" ".join(notes),
        )
