"""Regression for the median or another quantile."""

from dataclasses import dataclass, replace

from regspec.basics.arrays import Floats
from regspec.basics.phrases import exact
from regspec.data.evaluate import Scope
from regspec.model.estimator import Estimator, Scale
from regspec.model.r_call import RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics import quantile
from regspec.numerics.solution import Solution
from regspec.options.estimators import Quantile


@dataclass(frozen=True)
class QuantileEstimator(Estimator):
    traits = Quantile.traits
    tau: float

    @classmethod
    def revise(cls, options: Quantile, base: Regression, step: str) -> Revise:
        return lambda regression: replace(regression, estimator=cls(options.tau))

    def title(self, regression: Regression) -> str:
        return "median regression" if self.tau == 0.5 else f"regression of quantile {self.tau:g}"

    def scale(self, outcome: str) -> Scale:
        """The median stands in for the mean. Another quantile answers another question."""
        if self.tau == 0.5:
            return Scale(outcome, quantile=self.tau)
        return Scale(f"quantile {self.tau:g} of {outcome}", quantile=self.tau, keeps_signs=False)

    def solve(self, regression: Regression) -> Solution:
        # A weight multiplies an absolute residual here, as in rq, so rows are scaled by it and not by its root.
        weights = None if regression.w is None else regression.w**2
        return quantile.quantile(regression.factorised(weights), regression.y, self.tau)

    def predict(self, regression: Regression, beta: Floats, rows: Scope) -> Floats:
        return regression.design.at(rows) @ beta

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        call = f'quantreg::rq({r.outcome} ~ {r.terms}, tau = {exact(self.tau)}, {r.arguments}, method = "fn")'
        return RCall(call, 'summary({}, se = "ker", covariance = TRUE)$cov')

    def residuals(self, regression: Regression) -> Floats:
        return regression.solution.residual
