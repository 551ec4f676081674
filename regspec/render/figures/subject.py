"""The fit that a figure is about."""

from dataclasses import dataclass
from typing import Any

from regspec.basics.tree import Expr
from regspec.interpreter.analysis import Analysis, Done
from regspec.model.build import underlying
from regspec.model.fitted import Fitted
from regspec.options.functions import columns_in


@dataclass(frozen=True)
class Subject:
    analysis: Analysis
    name: str

    @property
    def done(self) -> Done:
        return self.analysis.fits[self.name]

    @property
    def fit(self) -> Fitted:
        return self.done.fitted

    def option(self, check: str, name: str, default: Any) -> Any:
        return getattr(self.analysis.spec.checks_for(self.name).get(check), name, default)

    @property
    def predictors(self) -> list[Expr]:
        """The variables, focus terms first. A power gives way to the variable itself, and a basis to its argument."""
        fit, estimator = self.fit, self.fit.regression.estimator
        terms = sorted(fit.regression.terms.terms, key=lambda term: term not in fit.focus)
        names = [*getattr(estimator, "smooths", ()), *(underlying(name) for term in terms for name in term)]
        if mean := getattr(estimator, "mean", None):
            names = [name for name in columns_in(mean) if name.name not in fit.regression.names]
        first: dict[frozenset[str], Expr] = {}
        for name in names:
            first.setdefault(fit.sample.sources_of(name), name)
        return list(first.values())
