"""The one step between an analysis and whatever is made of it to be shared, which names nobody.

Cases and clusters are marked as private where they are named (see `basics.private`). A factor's levels cannot be, as
they are part of the names that claims use, so those that are people are found here.
"""

import re
from dataclasses import replace
from typing import TypeVar

import numpy as np

from regspec.basics import private
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.fits.analysis import Analysis
from regspec.language.comments import without_comments
from regspec.results import EstimateResult, FitResult, ForksResult, Results, row_name
from regspec.sharing import people
from regspec.sharing.levels import Levels

T = TypeVar("T")


@dataclass(frozen=True)
class Veil:
    analysis: Analysis

    @cached
    def shared(self) -> Analysis:
        """For the report, the write-up and the tables of a paper."""
        spec = self.analysis.spec
        # A run is reused when only a comment changes, so one that was deleted would live on.
        included = {path: without_comments(source) for path, source in spec.included.items()}
        spec = replace(spec, source=without_comments(spec.source), included=included)
        tabulated, results = self.over(self.analysis.tabulated), self.results.for_reading()
        return replace(self.analysis, spec=spec, results=results, marked=results, tabulated=tabulated)

    @cached
    def results(self) -> Results:
        if self.analysis.spec.is_public:
            return self.analysis.results
        results = self.analysis.marked
        results = replace(results, forks=results.forks and self._forks(results.forks))
        return self.over(replace(results, fits={name: self._fit(fit) for name, fit in results.fits.items()}))

    def over(self, records: T) -> T:
        """Any records made from the marked results or from the data."""
        if self.analysis.spec.is_public:
            return private.rewritten(records, private.revealed)
        return private.rewritten(records, self.text, "…")

    def text(self, text: str) -> str:
        text = private.hidden(text, self._known)
        if self._row_names:
            text = self._any_row_name.sub(lambda name: self._row_names[name[0]], text)
        return self.levels.alone(text) or self.levels.hidden_in(text)

    def cases(self, ids: list[str]) -> list[str]:
        """For ids of the model's cases that have lost their marks."""
        frame = self.analysis.sample.frame
        marked = frame.at(np.array(frame.find(ids))).ids(np.arange(len(ids)))
        return [self.over(case) for case in marked]

    @cached
    def _known(self) -> set[str]:
        return people.listed_by(self.analysis.spec)

    @cached
    def levels(self) -> Levels:
        return Levels(self.analysis, self._known)

    def _forks(self, forks: ForksResult) -> ForksResult:
        """Another fork may have levels that the declared analysis lacks, and so has no alias for."""
        fits, estimates, curves = self.analysis.marked.fits.values(), self.analysis.spec.estimates, {}
        declared = {label for fit in fits for label in fit.quantities}
        for place, (name, curve) in enumerate(forks.quantities.items(), 1):
            stem, bracket, _ = curve.label.partition("[")
            columns = [one.name for one in estimates[stem].columns()] if stem in estimates else []
            variables = [*self.levels.named_in(curve.label), *columns]
            if bracket and curve.label not in declared and any(map(self.levels.aliases, variables)):
                name = f"{stem}[curve {place}]"
                curve = replace(curve, label=name)
            curves[name] = curve
        return replace(forks, quantities=curves)

    def _fit(self, fit: FitResult) -> FitResult:
        """Where a level stands without the name of its column."""
        holds_at = {
            column: {name: self.levels.alias(name, value) for name, value in values.items()}
            for column, values in fit.holds_at.items()
        }
        alias = self.levels.alias
        parts = {
            term: replace(one, levels=[list(map(alias, one.variables, levels)) for levels in one.levels])
            for term, one in fit.term_parts.items()
        }
        codings = {
            name: replace(one, reference=one.reference and alias(name, one.reference))
            for name, one in fit.codings.items()
        }
        estimates = {name: self._estimate(one) for name, one in fit.estimates.items()}
        return replace(fit, holds_at=holds_at, term_parts=parts, codings=codings, estimates=estimates)

    def _estimate(self, one: EstimateResult) -> EstimateResult:
        renamed = self.row_labels
        return replace(
            one,
            rows={renamed.get(label, label): row for label, row in one.rows.items()},
            counts={renamed.get(label, label): count for label, count in one.counts.items()},
            titles={renamed.get(label, label): renamed.get(title, title) for label, title in one.titles.items()},
        )

    @cached
    def _renamed(self) -> list[tuple[str, int, str, str]]:
        """The rows, such as b − a, of the effect of a factor that lists people: their estimate, its size and labels."""
        renamed = []
        for name, one in (pair for fit in self.analysis.marked.fits.values() for pair in fit.estimates.items()):
            effects = " ".join(re.findall(r"effect\(.*?\)", one.definition or name))
            for variable in filter(self.levels.aliases, self.levels.named_in(effects)):
                renamed += [
                    (name, len(one.rows), label, self.levels.contrasts_hidden_in(variable, label))
                    for label in (*one.rows, *one.titles.values())
                ]
        return renamed

    @cached
    def row_labels(self) -> dict[str, str]:
        return {label: shared for _, _, label, shared in self._renamed}

    @cached
    def _row_names(self) -> dict[str, str]:
        return {row_name(name, old, size): row_name(name, new, size) for name, size, old, new in self._renamed}

    @cached
    def _any_row_name(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._row_names)))
