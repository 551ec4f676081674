"""A solved plan, as checks and figures see it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from regspec.basics.arrays import Floats, Indices
from regspec.basics.lazy import cached
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.frame import Frame
from regspec.data.sample import Sample
from regspec.language.formula import Term
from regspec.model.regression import Regression
from regspec.numerics.cases import Cases
from regspec.numerics.resampling import Stream
from regspec.numerics.solution import Solution
from regspec.options.traits import Traits


@dataclass(frozen=True)
class Fitted:
    regression: Regression
    sample: Sample
    # The terms that the question is about.
    focus: tuple[Term, ...]
    stream: Stream

    @property
    def solution(self) -> Solution:
        return self.regression.solution

    @property
    def n(self) -> int:
        return len(self.regression.rows)

    @property
    def traits(self) -> Traits:
        return self.regression.traits

    @property
    def family(self) -> str | None:
        return self.regression.estimator.distribution()

    @cached
    def frame(self) -> Frame:
        regression = self.regression
        return regression.frame if regression.subset is None else regression.frame.take(regression.rows)

    @property
    def each_case(self) -> Indices:
        """Frequency weights repeat a case; one of its rows stands for all."""
        return np.flatnonzero(np.diff(self.frame.rows, prepend=-1))

    @cached
    def cases(self) -> Cases:
        return Cases(self.solution)

    @cached
    def focus_names(self) -> list[str]:
        spans, names = self.regression.design.spans, self.regression.names
        # With no term, the question is about the intercept or the parameters, unless it is about a smooth.
        otherwise = [] if self.regression.estimator.smoothed() else names
        return [names[column] for term in self.focus for column in spans[term]] or otherwise

    @cached
    def focus_columns(self) -> Indices:
        """Those that have an estimate."""
        return np.flatnonzero(np.isin(self.regression.names, self.focus_names) & self.solution.basis.kept)

    @cached
    def unscaled(self) -> Cases:
        """The measures for judging residuals. A sampling weight says nothing of a row's variance, so it is left out."""
        solution = self.solution
        if self.regression.weight_type != "sampling" or self.regression.w is None:
            return self.cases
        root = np.sqrt(self.regression.w / (self.regression.w.mean() if self.family else 1))
        deviances = None if solution.deviances is None else solution.deviances / root
        return Cases(replace(solution, scores=solution.scores / root, deviances=deviances))

    @cached
    def residuals(self) -> Floats:
        """The residuals that should be normal with one variance. For a GLM, Dunn and Smyth's quantile residuals."""
        solution = self.solution
        if solution.probabilities:
            low, high = solution.probabilities()
            uniform = low + (high - low) * self.stream.generator(2**32).random(self.n)
            residuals: Floats = ndtri(np.clip(uniform, 1e-15, 1 - 1e-15))
            return residuals
        if self.regression.weight_type == "sampling":
            return solution.residual
        return self.regression.estimator.residuals(self.regression)

    @cached
    def standard_fit(self) -> Floats | None:
        """The fitted values in standard units, or None if they are all the same."""
        fitted = self.solution.predictor
        noise = 1e-13 * np.abs(fitted).max() + (0 if self.family else 1e-13 * np.abs(self.solution.residual).max())
        return (fitted - fitted.mean()) / fitted.std() if np.ptp(fitted) > noise else None

    @cached
    def origin(self) -> tuple[str, float]:
        """What the outcome is an increasing function of, and the log Jacobian of that function."""
        regression = self.regression
        return regression.outcome.origin(regression.frame, regression.rows, self.sample.definitions)

    def variable(self, name: Expr) -> Column:
        column = self.regression.variables[name]
        return column if self.regression.subset is None else column.take(self.regression.rows)

    @cached
    def main_effects(self) -> list[Expr]:
        """The variables that are terms by themselves, focus terms first."""
        terms = sorted(self.regression.terms.terms, key=lambda term: term not in self.focus)
        return [term[0] for term in terms if len(term) == 1]
