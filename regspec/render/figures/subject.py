"""The fit that a figure is about."""

from typing import Any

from regspec.basics.arrays import Indices
from regspec.basics.phrases import listed
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.fits.analysis import Analysis, Fit
from regspec.fits.build import underlying
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term, label
from regspec.render.figures import marks
from regspec.render.words import Names, capitalised, outcome_text
from regspec.results import FitResult


@dataclass(frozen=True)
class Subject:
    analysis: Analysis
    name: str

    @property
    def done(self) -> Fit:
        return self.analysis.fits[self.name]

    @property
    def fit(self) -> Fitted:
        return self.done.fitted

    @property
    def result(self) -> FitResult:
        return self.analysis.results.fits[self.name]

    @property
    def names(self) -> Names:
        return Names(self.analysis.results)

    def called(self, variable: Expr) -> str:
        """At the start of an axis's name."""
        labels = self.fit.sample.labels
        name = labels.of(variable)
        return capitalised(name) if name != variable.label or name in labels.given else name

    @property
    def outcome(self) -> str:
        return outcome_text(self.result, Names(self.analysis.results, capital=True))

    def option(self, check: str, name: str, default: Any) -> Any:
        return getattr(self.analysis.spec.checks_for(self.name).get(check), name, default)

    @property
    def large_factors(self) -> list[Term]:
        return [term for term in self.fit.regression.design.nuisance if self.result.term_parts[label(term)].is_large]

    def panelled(self, columns: Indices, what: str) -> tuple[list[int], str]:
        """Those of some columns that get a panel, and a caption for the rest."""
        spans = self.fit.regression.spans
        aside = [term for term in self.large_factors if not set(spans[term]).isdisjoint(columns.tolist())]
        wanted = [column for column in columns.tolist() if not any(column in spans[term] for term in aside)]
        shown = wanted[: marks.MOST_PANELS]
        factors = listed(" × ".join(map(self.fit.sample.labels.of, term)) for term in aside)
        caption = f"The dummies of {factors} are not shown. " * bool(aside)
        return shown, caption + marks.first_of(len(shown), len(wanted), what)

    @property
    def predictors(self) -> list[Expr]:
        """The variables, focus terms first. A power gives way to the variable itself, and a basis to its argument."""
        fit, estimator = self.fit, self.fit.regression.estimator
        terms = sorted(fit.regression.terms.terms, key=lambda term: term not in fit.focus)
        names = [*estimator.predictors(), *(underlying(name) for term in terms for name in term)]
        first: dict[frozenset[str], Expr] = {}
        for name in names:
            first.setdefault(fit.sample.sources_of(name), name)
        return list(first.values())
