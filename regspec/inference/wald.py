"""Intervals from a covariance of the coefficients."""

from abc import abstractmethod

import numpy as np

from regspec.basics.arrays import Floats, combined
from regspec.basics.records import dataclass
from regspec.estimators.two_stage import TwoStage
from regspec.inference.anderson_rubin import AndersonRubin
from regspec.inference.plan import Inference, Inferred, Method, Plan, Setting
from regspec.inference.withheld import why_withheld
from regspec.model.regression import Regression
from regspec.numerics import wald
from regspec.numerics.added import f_test
from regspec.numerics.covariance import Covariance, narrowed
from regspec.numerics.satterthwaite import Satterthwaite
from regspec.quantities import Linear, Quantity
from regspec.quantities.coefficients import Coefficients
from regspec.results import Test, Uncertainty


@dataclass(frozen=True)
class WaldMethod(Method):
    @abstractmethod
    def covariance(self, regression: Regression) -> Covariance: ...

    def notes(self, regression: Regression) -> tuple[str, ...]:
        return ()

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        regression, estimator = plan.regression, plan.regression.estimator
        inference = WaldInference(self, regression, self.covariance(regression), setting.confidence)
        if isinstance(estimator, TwoStage) and estimator.anderson_rubin and (first := regression.solution.first_stage):
            return AndersonRubin(inference, regression, first, self.covariance, setting.confidence)
        return inference


@dataclass(frozen=True)
class WaldInference(Inference):
    method: WaldMethod
    regression: Regression
    covariance: Covariance
    confidence: float

    def of(self, quantity: Quantity) -> Inferred:
        linear = quantity.linear(self.regression)
        root = self.root_of(quantity)
        found = wald.wald(linear.values, linear.jacobian, self.covariance, self.confidence, quantity.adjustment, root)
        rows = dict(zip(quantity.labels, wald.as_shares(found, quantity.wholes), strict=True))
        notes = self.method.notes(self.regression)
        if self.covariance.repair is not None:
            notes += ("The two-way covariance gave some contrast a negative variance, which was set to zero.",)
        if blind := self.covariance.blind:
            withheld = np.isnan([row.se for row in found])
            notes = (*why_withheld(self.method, self.regression, blind, quantity, withheld), *notes)
        return Inferred(rows, notes)

    def joint(self, quantity: Quantity) -> Test:
        linear, solution = quantity.linear(self.regression), self.regression.solution
        classical = isinstance(self.method, ModelBased) and self.regression.traits.linear and not solution.exact
        if classical and solution.basis.levels and isinstance(quantity, Coefficients):
            tested = linear.jacobian[~np.isnan(linear.values)]
            return f_test(wald.explained(tested, solution), len(tested), solution.deviance, solution.df_residual)
        return wald.joint(linear.values, linear.jacobian, self.covariance, self.root_of(quantity))

    def root(self) -> Floats:
        return self.covariance.root

    def root_of(self, quantity: Quantity) -> Floats:
        """Of a quantity's covariance."""
        linear = quantity.linear(self.regression)
        root = combined(linear.jacobian, self.covariance.root)
        if (moves := quantity.sampling(self.regression)) is not None:
            root = self._with_sampling(linear, np.linalg.norm(root, axis=1), moves)
        return np.hstack([root, linear.noise(self.method.groups(self.regression) if linear.smear else None)])

    def _with_sampling(self, linear: Linear, se: Floats, moves: Floats) -> Floats:
        """A row moves a mean both through the coefficients, whose part keeps the size `se`, and by being in it."""
        solution = self.regression.solution
        through = self.method.totals(self.regression, solution.parts() @ combined(linear.jacobian, solution.carry).T)
        sizes = np.linalg.norm(through, axis=0)
        whole = through * (se / np.where(sizes > 0, sizes, 1)) + self.method.totals(self.regression, moves)
        return narrowed(whole.T)


@dataclass(frozen=True)
class ModelBased(WaldMethod):
    """The estimator's own standard errors."""

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty("model")

    @property
    def allows(self) -> tuple[str, ...]:
        return ()

    def covariance(self, regression: Regression) -> Covariance:
        solution = regression.solution
        if solution.wobble is None or solution.known_scale:
            return Covariance(solution.root, solution.df)
        return Satterthwaite(solution.root, solution.df, wobble=solution.wobble)
