"""Generalised linear models as an estimator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Mask
from regspec.basics.errors import FitError
from regspec.basics.phrases import listed
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.evaluate import evaluate
from regspec.model.regression import Estimator, Refits, Regression
from regspec.numerics import batch, glm
from regspec.numerics.solution import Solution
from regspec.options.models import FamilyOptions

_LOG_RATIOS = {"binomial": "risk ratio", "gamma": "mean ratio", "exponential": "time ratio"}


@dataclass(frozen=True)
class Glm(Estimator):
    name = "glm"
    family: str
    link: str
    offset: tuple[Expr, Column] | None = None
    observed: tuple[Expr, Column] | None = None

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("variance", "normality")

    def title(self, regression: Regression) -> str:
        extras = [f"censored unless {self.observed[0]}"] if self.observed else []
        return ", ".join([self.family, f"{self.link} link", *extras])

    def scale(self, outcome: str) -> str:
        offset = f", less {self.offset[0]}" if self.offset else ""
        return outcome + offset if self.link == "identity" else f"{self.link} of mean {outcome}{offset}"

    def ratio(self) -> str | None:
        return {"logit": "odds ratio", "log": _LOG_RATIOS.get(self.family, "rate ratio")}.get(self.link)

    def describe(self, regression: Regression) -> str:
        offset = f" + offset({self.offset[0]})" if self.offset else ""
        return f"{super().describe(regression)}{offset} ({self.title(regression)})"

    def check_outcome(self, regression: Regression) -> None:
        y, name = regression.y, regression.outcome.label
        wrong: Mask = y <= 0
        need, hint = "above 0", ""
        if self.family == "binomial":
            wrong, need = (y < 0) | (y > 1) | (~np.isin(y, (0, 1)) & (regression.w is None)), "0 or 1"
            hint = "Name the event with event =, or give a proportion with its trials as precision weights."
        elif self.family == "quasipoisson":
            wrong, need = y < 0, "0 or more"
        elif self.family in ("poisson", "negative_binomial"):
            wrong, need, hint = (y < 0) | (y % 1 != 0), "a count", "For rates, use an offset or quasipoisson."
        if wrong.any():
            raise FitError(
                f"a {self.family} outcome is {need}, but {name} is not in {regression.cases(wrong)}", None, hint
            )

    def _problem(self, regression: Regression) -> glm.Likelihood:
        basis, y = regression.factorised(None), regression.y
        self.check_outcome(regression)
        weights, sampled = (
            np.ones(len(y)) if regression.w is None else regression.w,
            regression.weight_type == "sampling",
        )
        weights = weights / weights.mean() if sampled else weights  # their total says nothing about the dispersion
        offset = regression.pick(self.offset[1].values) if self.offset else np.zeros(len(y))
        if self.family != "exponential":
            return glm.Likelihood(basis, y, weights, offset, self.family, self.link, sampled=sampled)
        # Censored exponential times have the likelihood of Poisson events with time as exposure, and opposite signs.
        events = regression.pick(self.observed[1].values) if self.observed else np.ones(len(y))
        return glm.Likelihood(basis, events, weights, np.log(y) - offset, "poisson", "log")

    def solve(self, regression: Regression) -> Solution:
        problem = self._problem(regression)
        try:
            solution = glm.glm(problem, regression.design.matrix)
        except glm.SeparationError as error:
            columns = [regression.names[column] for column in error.columns if column or not regression.terms.intercept]
            message = f"no estimate exists: the data are separated, as {listed(columns)} can predict some rows exactly"
            raise FitError(message, hint="Merge or drop the levels concerned, or remove the term.") from None
        return _as_times(solution, problem, regression.y) if self.family == "exponential" else solution

    def refits(self, regression: Regression) -> Refits | None:
        if self.family == "negative_binomial":  # theta is estimated again in each resample
            return None
        problem, solution = self._problem(regression), regression.solution
        if self.family == "exponential":
            return partial(_refit, problem, np.log(regression.y) - solution.predictor, -1)
        return partial(_refit, problem, solution.predictor, 1)


def _refit(problem: glm.Likelihood, start: Floats, sign: int, counts: batch.Weights) -> Floats:
    return sign * problem.iterate(start, counts)[1]


def _as_times(solution: Solution, problem: glm.Likelihood, times: Floats) -> Solution:
    hazard, events = solution.fitted, problem.y
    mean, below = times / hazard, -np.expm1(-hazard)
    likelihood = float(problem.weights @ (-events * np.log(mean) - hazard))
    assert solution.deviances is not None
    return replace(
        solution,
        estimates=-solution.estimates,
        fitted=mean,
        residual=times - mean,
        predictor=np.log(mean),
        scores=-solution.scores,
        deviances=-solution.deviances,
        probabilities=lambda: (below, np.where(events == 1, below, 1)),
        log_likelihood=likelihood,
        aic=2 * solution.basis.rank - 2 * likelihood,
        parameters={"events": float(events.sum())},
    )


def with_family(options: FamilyOptions, base: Regression, step: str) -> Callable[[Regression], Regression]:
    """How a model or a glm remedy changes a regression. A GLM base hands on its offset and its censoring."""
    assert options.family and options.link
    offset = base.estimator.offset if isinstance(base.estimator, Glm) else None
    observed = base.estimator.observed if isinstance(base.estimator, Glm) else None
    if options.offset:
        column = evaluate(options.offset, base.frame)
        offset = options.offset, replace(column, values=column.numbers(options.offset))
    if options.observed:
        column = evaluate(options.observed, base.frame)
        observed = options.observed, replace(column, values=column.truth(options.observed))
    estimator = Glm(options.family, options.link, offset, observed)
    outcome = base.outcome.as_numbers(base.rows, options.event, options.place("event"), options.family == "binomial")
    needed = [pair for pair in (offset, observed) if pair]
    return lambda regression: replace(regression.complete(needed, step), outcome=outcome, estimator=estimator)
