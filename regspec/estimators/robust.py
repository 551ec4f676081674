"""M-estimates, which give large residuals less weight."""

from dataclasses import dataclass, replace

import numpy as np

from regspec.model.estimator import Estimator, Refits, Scale
from regspec.model.r_call import RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics import robust
from regspec.numerics.added import f_test
from regspec.numerics.mm import MmEstimate
from regspec.numerics.solution import Solution
from regspec.options.estimators import RobustRegression


@dataclass(frozen=True)
class RobustEstimator(Estimator):
    traits = RobustRegression.traits
    loss: str

    @classmethod
    def revise(cls, options: RobustRegression, base: Regression, step: str) -> Revise:
        return lambda regression: replace(regression, estimator=cls(options.loss))

    def title(self, regression: Regression) -> str:
        return "MM-estimate" if self.loss == "mm" else f"{self.loss.capitalize()} M-estimate"

    def scale(self, outcome: str) -> Scale:
        return Scale(outcome)

    def solve(self, regression: Regression) -> Solution:
        start = regression.least_squares()
        return MmEstimate(start).solution() if self.loss == "mm" else robust.m_estimate(start, self.loss)

    def resists(self) -> tuple[str, ...]:
        """An MM-estimate's own errors are a sandwich."""
        return (*self.traits.resists, "variance") if self.loss == "mm" else self.traits.resists

    def unmet(self, regression: Regression) -> dict[str, str]:
        """Skew moves it off the mean by a share of the spread, so its slopes are the mean's only if that is even."""
        residuals, basis, n = self.residuals(regression), regression.solution.basis, len(regression.rows)
        low, middle, high = np.quantile(residuals, [0.125, 0.5, 0.875])
        if abs(high + low - 2 * middle) <= (0.05 + 2 / np.sqrt(n)) * (high - low):
            return {}
        sizes = np.minimum(np.abs(residuals - middle), high - low)
        sizes -= sizes.mean()
        explained = float(np.sum((sizes @ basis.q) ** 2))
        if f_test(explained, basis.rank - basis.intercept, float(sizes @ sizes) - explained, n - basis.rank).p < 0.01:
            return {"variance": "its errors are both skewed and unequal, so it estimates neither a mean nor a median"}
        return {}

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        if self.loss == "mm":
            return RCall(f"robustbase::lmrob({r.outcome} ~ {r.terms}, {r.arguments})", "vcov({})")
        control = f"psi = MASS::psi.{self.loss}, acc = 1e-10, maxit = 500"
        return RCall(f"MASS::rlm({r.outcome} ~ {r.terms}, {r.arguments}, {control})", "vcov({})")

    def refits(self, regression: Regression) -> Refits | None:
        if regression.spread:
            return None
        start = regression.with_constant(regression.least_squares())
        if self.loss == "mm":
            return MmEstimate(start).refits
        return lambda counts: start.estimates + robust.iterate(start, self.loss, counts)[1]
