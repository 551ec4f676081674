"""Ordinary and weighted least squares."""

from dataclasses import replace
from functools import partial

from regspec.basics.arrays import Floats
from regspec.basics.records import dataclass
from regspec.model.estimator import Estimator, Refits, Scale
from regspec.model.large import lean_basis
from regspec.model.r_call import EVERY_SANDWICH, RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics import batch
from regspec.numerics.basis import Basis
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution
from regspec.numerics.spread import estimated_weights
from regspec.options.traits import LEAST_SQUARES


@dataclass(frozen=True)
class LeastSquares(Estimator):
    traits = LEAST_SQUARES

    @classmethod
    def revise(cls, options: object, base: Regression, step: str) -> Revise:
        outcome = base.outcome.as_numbers(base.rows, None, None, False)
        return lambda regression: replace(regression, outcome=outcome, estimator=cls())

    def title(self, regression: Regression) -> str:
        if regression.weights is None:
            return "least squares"
        return f"WLS, {'estimated' if regression.spread else regression.weight_type} weights"

    def scale(self, outcome: str) -> Scale:
        return Scale(outcome)

    def absorbs(self) -> bool:
        return True

    def solve(self, regression: Regression) -> Solution:
        return least_squares(lean_basis(regression, regression.w), regression.y)

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        m = r.fit
        return RCall(
            call=f"lm({r.outcome} ~ {r.terms}, {r.arguments})",
            estimates=f"coef({m})",
            covariance=f"vcov({m})",
            df=f"df.residual({m})",
            linearised=f"linearised(model.matrix({m}), fitted({m}), resid({m}), {r.weights})",
            sandwiches=EVERY_SANDWICH,
            case_measures=True,
            searches=False,
        )

    def refits(self, regression: Regression) -> Refits | None:
        if regression.terms.absorbed or regression.cohorts:
            return None
        if regression.spread is None:
            solution = regression.solution
            return partial(_refit, solution.basis, solution.scores, solution.estimates)
        first = regression.unweighted().solution
        return partial(_refit_weighted, first, regression.spread.basis(regression, first))


def _refit(basis: Basis, scores: Floats, estimates: Floats, counts: batch.Weights) -> Floats:
    """Fitting the residuals, and not the outcome, keeps the digits of a small change in a large estimate."""
    return estimates + batch.refit_in(basis, scores, counts)[1]


def _refit_weighted(first: Solution, on: Floats | None, counts: batch.Weights) -> Floats:
    basis = first.basis
    moved = basis.along(batch.refit_in(basis, first.scores, counts)[0])
    weights = estimated_weights(first.scores - moved, first.predictor + basis.unweigh(moved), on, counts)
    return _refit(basis, first.scores, first.estimates, weights * counts)
