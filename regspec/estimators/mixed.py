"""A linear mixed model with one grouping."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, dense_codes
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.evaluate import grouping, numbers
from regspec.model.estimator import Estimator, Scale
from regspec.model.r_call import RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics import mixed
from regspec.numerics.solution import Solution
from regspec.options.estimators import Mixed


@dataclass(frozen=True)
class MixedEstimator(Estimator):
    traits = Mixed.traits
    group: Expr
    column: Column
    slopes: Mapping[Expr, Column]

    @classmethod
    def revise(cls, options: Mixed, base: Regression, step: str) -> Revise:
        slopes = {name: numbers(name, base.frame) for name in options.slopes}
        estimator = cls(options.group, grouping(options.group, base.frame), slopes)
        needed = [estimator.grouping(), *slopes.items()]
        return lambda regression: replace(regression.complete(needed, step), estimator=estimator)

    def title(self, regression: Regression) -> str:
        return "mixed model"

    def describe(self, regression: Regression) -> str:
        return f"{super().describe(regression)} + ({' + '.join(['1', *map(str, self.slopes)])} | {self.group})"

    def scale(self, outcome: str) -> Scale:
        return Scale(outcome)

    def grouping(self) -> tuple[Expr, Column]:
        return self.group, self.column

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        m, varying = r.fit, f"({' + '.join(['1', *map(r.column, self.slopes)])} | {r.groups(self.group)})"
        control = 'control = lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-9))'
        if len(self.slopes) == 1:  # from its usual start, lmer can stall where the intercept's variance is zero
            fitted, label = regression.solution.parameters, next(iter(self.slopes)).label
            slope, rho = fitted[f"slope_sd[{label}]"], np.nan_to_num(fitted[f"correlation[{label}]"]).clip(-1, 1)
            theta = np.array([fitted["group_sd"], slope * rho, slope * np.sqrt(1 - rho**2)]) / regression.solution.sigma
            control += f", start = c({', '.join(f'{value:.4g}' for value in theta)})"
        parts = f"model.matrix({m}), fitted({m}), resid({m}), {r.weights}"
        return RCall(
            call=f"lme4::lmer({r.outcome} ~ {r.terms} + {varying}, {r.arguments}, {control})",
            estimates=f"lme4::fixef({m})",
            covariance=f"vcov({m})",
            df=None,
            linearised=f"linearised({parts}, bread = as.matrix(vcov({m})) / sigma({m})^2)",
            sandwiches=(),
            case_measures=False,
            searches=True,
        )

    def solve(self, regression: Regression) -> Solution:
        rows = regression.rows
        # A group that a resample draws twice counts as two.
        groups = dense_codes(self.column.take(rows).groups() * len(rows) + _repeat_numbers(rows))
        slopes = {name.label: column.values[rows] for name, column in self.slopes.items()}
        solution = mixed.mixed(regression.least_squares(), groups, slopes)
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
