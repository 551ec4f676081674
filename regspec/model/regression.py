"""Everything that decides a set of estimates. Making one is cheap; it is solved when first asked."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask
from regspec.basics.lazy import cached
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import Design, code
from regspec.data.frame import Frame
from regspec.data.ledger import Cause
from regspec.language.formula import Terms
from regspec.model.outcome import Outcome
from regspec.numerics import batch
from regspec.numerics.basis import Basis, factorise
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution
from regspec.numerics.spread import estimated_weights
from regspec.results import LedgerEntry

# Given counts for a block of resamples, their estimates, up to a constant shared by all.
Refits = Callable[[batch.Weights], Floats]


@dataclass(frozen=True)
class Estimator:
    """Least squares. The others are in estimators.py."""

    name: ClassVar[str] = "linear"
    # Whether leverage and the other case measures describe this estimator.
    has_case_measures: ClassVar[bool] = True

    @property
    def accommodates(self) -> tuple[str, ...]:
        """The checks whose failure does not harm it."""
        return ()

    @property
    def groups(self) -> Column | None:
        """The groups whose rows it allows to be alike."""
        return None

    def title(self, regression: "Regression") -> str:
        if regression.weights is None:
            return "least squares"
        return f"WLS, {'estimated' if regression.spread else regression.weight_type} weights"

    def scale(self, outcome: str) -> str:
        """What the coefficients are on the scale of."""
        return outcome

    def ratio(self) -> str | None:
        """What the exponential of a coefficient is called."""
        return None

    def names(self, regression: "Regression") -> list[str]:
        return regression.design.names

    def describe(self, regression: "Regression") -> str:
        return f"{regression.outcome.label} ~ {regression.terms}"

    def solve(self, regression: "Regression") -> Solution:
        return least_squares(regression.factorised(regression.w), regression.y)

    def refits(self, regression: "Regression") -> Refits | None:
        """A way to fit a block of resamples at once, if there is one."""
        if type(self) is not Estimator:
            return None
        if regression.spread is None:
            solution = regression.solution
            return partial(_refit, solution.basis.q, solution.scores, solution.basis.back)
        first = regression.unweighted().solution
        return partial(_refit_weighted, first, regression.spread.basis(regression, first))


def _refit(q: Floats, scores: Floats, back: Floats, counts: batch.Weights) -> Floats:
    return batch.refit(q, scores, counts, back)[1]


def _refit_weighted(first: Solution, on: Floats | None, counts: batch.Weights) -> Floats:
    basis = first.basis
    moved = batch.refit(basis.q, first.scores, counts)[0] @ basis.q.T
    weights = estimated_weights(first.scores - moved, first.predictor + basis.unweigh(moved), on, counts)
    return _refit(basis.q, first.scores, basis.back, weights * counts)


@dataclass(frozen=True)
class Spread:
    """How a regression's weights were estimated, so that a resample can estimate them again."""

    # The terms that the variance depends on, or None for the fitted values.
    terms: Terms | None
    variables: Mapping[Expr, Column]
    prior: Floats | None

    def basis(self, regression: "Regression", first: Solution) -> Floats | None:
        if self.terms is None:
            return None
        return factorise(code(self.terms, self.variables, regression.subset, len(first.scores)).matrix()).q


@dataclass(frozen=True)
class Regression:
    # The rows of the model that a chain of remedies starts from. Every column here has a value for each of them.
    frame: Frame
    # Those that this regression uses, with repeats in a resample.
    rows: Indices
    outcome: Outcome
    terms: Terms
    variables: Mapping[Expr, Column]
    weights: Floats | None = None
    weight_type: str | None = None
    spread: Spread | None = None
    estimator: Estimator = Estimator()
    dropped: tuple[LedgerEntry, ...] = ()

    @cached
    def subset(self) -> Indices | None:
        """`rows`, or None if they are all the frame's, which saves copying."""
        whole = len(self.rows) == len(self.frame) and (self.rows == np.arange(len(self.rows))).all()
        return None if whole else self.rows

    def pick(self, values: Floats) -> Floats:
        return values if self.subset is None else values[self.rows]

    @cached
    def design(self) -> Design:
        for column in (self.outcome.column, *(self.variables[name] for name in self.terms.variables)):
            self.require_finite(column)
        return code(self.terms, self.variables, self.subset, len(self.rows))

    @property
    def names(self) -> list[str]:
        return self.estimator.names(self)

    @property
    def y(self) -> Floats:
        values = self.pick(self.outcome.column.values)
        return values + self.outcome.constant if self.outcome.constant and not self.terms.intercept else values

    @property
    def w(self) -> Floats | None:
        return None if self.weights is None else self.pick(self.weights)

    def factorised(self, weights: Floats | None) -> Basis:
        return factorise(self.design.matrix(), weights, self.terms.intercept)

    @cached
    def solution(self) -> Solution:
        solution, constant = self.estimator.solve(self), self.outcome.constant
        if not (constant and self.terms.intercept):
            return solution
        estimates = np.r_[solution.estimates[0] + constant, solution.estimates[1:]]
        return replace(solution, estimates=estimates, fitted=solution.fitted + constant)

    def cases(self, rows: Mask) -> str:
        return self.frame.take(self.rows).cases(rows)

    def require_finite(self, column: Column) -> None:
        if column.faults is not None:
            self.frame.take(self.rows).require_finite(column.take(self.rows))

    def take(self, positions: Indices | Mask) -> "Regression":
        return replace(self, rows=self.rows[positions])

    def without(self, positions: Mask, cause: Cause) -> "Regression":
        if not positions.any():
            return self
        dropped = self.dropped + cause.entries(self.frame.take(self.rows), positions)
        return replace(self, rows=self.rows[~positions], dropped=dropped)

    def complete(self, columns: Iterable[tuple[Expr, Column]], step: str) -> "Regression":
        """Without the rows where any of these is missing. One that is not finite in the rest is an error."""
        found, columns = self, list(columns)
        for name, column in columns:
            found = found.without(column.missing[found.rows], Cause(step, "missing", name.label))
        for _, column in columns:
            found.require_finite(column)
        return found

    def unweighted(self) -> "Regression":
        """The fit from whose residuals the weights are estimated."""
        return replace(self, weights=self.spread.prior, spread=None) if self.spread else self

    def weighted_by(self, spread: Spread | None) -> "Regression":
        """This regression with weights estimated from its own residuals."""
        if spread is None:
            return self
        first = self.solution
        on, ones = spread.basis(self, first), np.ones((1, len(self.rows)))
        weights = np.full(len(self.frame), np.nan)
        weights[self.rows] = estimated_weights(first.scores[None], first.predictor[None], on, ones)[0]
        weights *= 1 if self.weights is None else self.weights
        return replace(self, weights=weights, weight_type="precision", spread=spread)
