"""The estimators other than least squares, each joining a regression's data to a numerical method."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from regspec.basics.arrays import Floats, Indices, dense_codes
from regspec.basics.errors import FitError
from regspec.basics.tree import Expr, Name
from regspec.data.column import Column
from regspec.data.evaluate import Scope
from regspec.model.regression import Estimator, Refits, Regression
from regspec.numerics import gam, mixed, nonlinear, quantile, robust
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution


@dataclass(frozen=True)
class RobustRegression(Estimator):
    name = "robust_regression"
    has_case_measures: ClassVar[bool] = False
    loss: str

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("normality", "influence")

    def title(self, regression: Regression) -> str:
        return f"{self.loss.capitalize()} M-estimate"

    def solve(self, regression: Regression) -> Solution:
        return robust.m_estimate(super().solve(regression), self.loss)

    def refits(self, regression: Regression) -> Refits | None:
        start = super().solve(regression)
        return None if regression.spread else lambda counts: robust.iterate(start, self.loss, counts)[1]


@dataclass(frozen=True)
class Quantile(Estimator):
    name = "quantile"
    has_case_measures: ClassVar[bool] = False
    tau: float

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("variance", "normality", "influence")

    def scale(self, outcome: str) -> str:
        """The median stands in for the mean. Another quantile answers another question."""
        return outcome if self.tau == 0.5 else f"quantile {self.tau:g} of {outcome}"

    def title(self, regression: Regression) -> str:
        return "median regression" if self.tau == 0.5 else f"regression of quantile {self.tau:g}"

    def solve(self, regression: Regression) -> Solution:
        # A weight multiplies an absolute residual here, as in rq, so rows are scaled by it and not by its root.
        weights = None if regression.w is None else regression.w**2
        return quantile.quantile(least_squares(regression.factorised(weights), regression.y), self.tau)


@dataclass(frozen=True)
class Mixed(Estimator):
    name = "mixed"
    has_case_measures: ClassVar[bool] = False
    group: Expr
    column: Column
    slopes: Mapping[Expr, Column]

    @property
    def groups(self) -> Column:
        return self.column

    def describe(self, regression: Regression) -> str:
        return f"{super().describe(regression)} + ({' + '.join(['1', *map(str, self.slopes)])} | {self.group})"

    def title(self, regression: Regression) -> str:
        return "mixed model"

    def solve(self, regression: Regression) -> Solution:
        rows = regression.rows
        # A group that a resample draws twice counts as two.
        groups = dense_codes(self.groups.take(rows).groups() * len(rows) + _repeat_numbers(rows))
        slopes = {name.label: column.values[rows] for name, column in self.slopes.items()}
        solution = mixed.mixed(super().solve(regression), groups, slopes)
        return replace(solution, df=self._between_within(regression, groups, solution))

    def _between_within(self, regression: Regression, groups: Indices, solution: Solution) -> Floats:
        """A coefficient that is compared across groups, or varies by group, has about as many df as groups."""
        matrix, first, kept = regression.design.matrix(), np.unique(groups, return_index=True)[1], solution.basis.kept
        between = (matrix == matrix[first[groups]]).all(axis=0)
        df = np.where(between, len(first) - (between & kept).sum(), len(groups) - len(first) - (~between & kept).sum())
        for slope in self.slopes:
            spans = [span for term, span in regression.design.spans.items() if slope in term]
            columns = [column for span in spans for column in span]
            df[columns] = len(first) - len(columns)
        return np.array(df.clip(1), float)


def _repeat_numbers(rows: Indices) -> Indices:
    """0 for the first time that a row is used, 1 for the second, and so on."""
    order, numbers = np.argsort(rows, kind="stable"), np.empty_like(rows)
    numbers[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return numbers


@dataclass(frozen=True)
class Gam(Estimator):
    name = "gam"
    smooths: Mapping[Expr, Column]

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("linearity",)

    def describe(self, regression: Regression) -> str:
        return " + ".join([super().describe(regression), *(f"s({name})" for name in self.smooths)])

    def title(self, regression: Regression) -> str:
        return "additive model"

    def solve(self, regression: Regression) -> Solution:
        smooths = {name.label: regression.pick(column.values) for name, column in self.smooths.items()}
        return gam.gam(regression.design.matrix(), regression.y, regression.w, regression.terms.intercept, smooths)


@dataclass(frozen=True)
class Nonlinear(Estimator):
    name = "nonlinear"
    mean: Expr
    start: Mapping[str, float]

    def scale(self, outcome: str) -> str:
        return f"{outcome} ~ {self.mean}"

    def names(self, regression: Regression) -> list[str]:
        return list(self.start)

    def describe(self, regression: Regression) -> str:
        return self.scale(regression.outcome.label)

    def title(self, regression: Regression) -> str:
        return "nonlinear least squares"

    def predict(self, regression: Regression, parameters: Floats) -> Floats:
        size = len(regression.frame)
        bound: dict[Expr, Column] = {
            Name(name): Column(np.broadcast_to(value, size)) for name, value in zip(self.start, parameters, strict=True)
        }
        return regression.pick(Scope(regression.frame, bound=bound).evaluate(self.mean).numbers(self.mean))

    def solve(self, regression: Regression) -> Solution:
        if len(regression.rows) <= len(self.start):
            raise FitError("there are no more rows than parameters")
        regression.require_finite(regression.outcome.column)
        start = np.array(list(self.start.values()))
        return nonlinear.nonlinear(partial(self.predict, regression), start, regression.y, regression.w)
