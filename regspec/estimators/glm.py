"""Generalised linear models as an estimator."""

from dataclasses import replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Mask
from regspec.basics.errors import FitError, Position
from regspec.basics.phrases import listed, one_of_kind
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.evaluate import Scope
from regspec.estimators.outcomes import times
from regspec.estimators.outcomes.family import OutcomeFamily
from regspec.language.formula import Terms
from regspec.model.estimator import Estimator, Refits, Response, Scale
from regspec.model.large import lean_basis
from regspec.model.r_call import EVERY_SANDWICH, RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics import batch, glm
from regspec.numerics.likelihood import Likelihood, SeparationError, link_named
from regspec.numerics.solution import Solution
from regspec.options.estimators import Glm
from regspec.options.models import FamilyOptions

_LOG_RATIOS = {"binomial": "risk ratio", "gamma": "mean ratio", "exponential": "time ratio"}


@dataclass(frozen=True)
class GlmEstimator(Estimator):
    traits = Glm.traits
    family: str
    link: str
    offset: tuple[Expr, Column] | None = None
    observed: tuple[Expr, Column] | None = None

    @classmethod
    def revise(cls, options: FamilyOptions, base: Regression, step: str) -> Revise:
        """A GLM base hands on its offset and its censoring."""
        assert options.family and options.link
        earlier = base.estimator.without_random_effects()
        offset, observed = earlier.offset if isinstance(earlier, cls) else None, times.censoring(options, base)
        if options.offset or isinstance(earlier, OutcomeFamily):
            offset = OutcomeFamily.offset_from(options, base, ["weibull"])
        estimator = cls(options.family, options.link, offset, observed)
        binary = options.family == "binomial"
        outcome = base.outcome.as_numbers(base.rows, options.event, options.place("event"), binary)
        needed = [pair for pair in (offset, observed) if pair]
        return lambda regression: replace(regression.complete(needed, step), outcome=outcome, estimator=estimator)

    def title(self, regression: Regression) -> str:
        return ", ".join([self.family, f"{self.link} link", *times.censored_unless(regression)])

    def scale(self, outcome: str) -> Scale:
        offset = f", less {self.offset[0]}" if self.offset else ""
        label = outcome + offset if self.link == "identity" else f"{self.link} of mean {outcome}{offset}"
        ratio = {"logit": "odds ratio", "log": _LOG_RATIOS.get(self.family, "rate ratio")}.get(self.link)
        return Scale(label, self.link, ratio=ratio, keeps_signs=self.link != "inverse")

    def distribution(self) -> str:
        return self.family

    def absorbs(self) -> bool:
        """In any other GLM, effects that rest on few rows each would bias the coefficients."""
        return self.family in ("poisson", "quasipoisson") and self.link == "log"

    def likelihood_of(self, regression: Regression) -> tuple[object, ...]:
        """A probability never compares with a density or a censored time. A weight counts a row that many times."""
        kinds = (
            self.family in ("binomial", "poisson", "negative_binomial"),
            self.observed and self.observed[0],
            regression.w is not None and regression.w.tobytes(),
        )
        return kinds if any(kinds) else ()

    def censoring(self) -> tuple[Expr, Column] | None:
        return self.observed

    def offset_term(self) -> Expr | None:
        return self.offset[0] if self.offset else None

    def response_label(self, regression: Regression, at_outcome: bool) -> str | None:
        return times.SURVIVAL if at_outcome and self.family == "exponential" else None

    def require_outcome(self, regression: Regression, value: Column, at: Position | None) -> None:
        times.require_positive(regression, value, at)

    def response(self, regression: Regression, beta: Floats, rows: Scope) -> Response:
        return times.weibull_survival(regression, beta, rows, has_scale=False)

    def mean_slope(self, predictor: Floats) -> Floats:
        slope: Floats = link_named(self.link).inverse_deriv(predictor)
        return slope

    def mean(self, predictor: Floats) -> Floats:
        mean: Floats = link_named(self.link).inverse(predictor)
        return np.where(predictor > 0, mean, np.nan) if self.link == "inverse" else mean  # past its pole there is none

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        m, side = r.fit, r.terms + (f" + offset({r.column(self.offset[0])})" if self.offset else "")
        arguments, weights = r.arguments, r.weights
        if regression.weight_type == "sampling":  # their total says nothing about the dispersion
            arguments, weights = "data = d, weights = .weight / mean(.weight)", f"{weights} / mean({weights})"
        if self.family == "exponential":
            formula = f"{times.in_r(regression, r)} ~ {side}"
            control = "rel.tolerance = 1e-12, maxiter = 100"
            return RCall(
                call=f'survival::survreg({formula}, {arguments}, dist = "exponential", {control})',
                estimates=f"coef({m})",
                covariance=f"vcov({m})",
                df="Inf",
                linearised=f"linearised_times({m}, {weights})",
                sandwiches=(),
                case_measures=False,
                searches=False,
            )
        has_theta, has_dispersion = self.family == "negative_binomial", self.family in ("gamma", "quasipoisson")
        # These links can take a mean out of its range, and R then needs a start that is within it.
        bounded = self.link in ("identity", "sqrt", "inverse") or (self.family, self.link) == ("binomial", "log")
        options = [arguments, *([f"start = {r.start}"] if bounded else []), "epsilon = 1e-14, maxit = 200"]
        if has_theta:
            call = f"MASS::glm.nb({r.outcome} ~ {side}, {', '.join(options)}, link = {self.link})"
        else:
            family = f'{"Gamma" if self.family == "gamma" else self.family}("{self.link}")'
            call = f"glm({r.outcome} ~ {side}, {family}, {', '.join(options)})"
        return RCall(
            call=call,
            estimates=f"coef({m})",
            covariance=f"vcov({m})",
            df=f"df.residual({m})" if has_dispersion else "Inf",
            linearised=f"linearised_glm({m}, known_scale = {'NULL' if has_dispersion else 1})",
            # regspec's CR2 adjusts the Pearson residuals, and clubSandwich's the raw ones.
            sandwiches=tuple(kind for kind in EVERY_SANDWICH if kind != "CR2"),
            case_measures=not has_theta,
            searches=True,  # glm() does not check that a step improves the fit, so it can circle or run away
        )

    def describe(self, regression: Regression) -> str:
        offset = f" + offset({self.offset[0]})" if self.offset else ""
        return f"{super().describe(regression)}{offset} ({self.title(regression)})"

    def validate(self, regression: Regression) -> None:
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
                f"{one_of_kind(self.family)} outcome is {need}, but {name} is not in {regression.cases(wrong)}",
                None,
                hint,
            )
        times.require_events(regression)

    def likelihood(self, regression: Regression) -> Likelihood:
        basis, y = lean_basis(regression, None), regression.y
        self.validate(regression)
        weights, sampled = (
            np.ones(len(y)) if regression.w is None else regression.w,
            regression.weight_type == "sampling",
        )
        weights = weights / weights.mean() if sampled else weights  # their total says nothing about the dispersion
        offset = regression.pick(self.offset[1].values) if self.offset else np.zeros(len(y))
        if regression.terms.absorbed:
            from regspec.numerics.absorbed_poisson import AbsorbedPoisson

            return AbsorbedPoisson(
                basis, y, weights, offset, self.family, "log", sampled=sampled, effects=regression.effects
            )
        if self.family != "exponential":
            return Likelihood(basis, y, weights, offset, self.family, self.link, sampled=sampled)
        # Censored exponential times have the likelihood of Poisson events with time as exposure, and opposite signs.
        return Likelihood(basis, regression.events.astype(float), weights, np.log(y) - offset, "poisson", "log")

    def solve(self, regression: Regression) -> Solution:
        likelihood = self.likelihood(regression)
        try:
            solution = glm.glm(likelihood, partial(lean_basis, regression))
        except SeparationError as error:
            slopes = [column for column in error.columns if column or not regression.terms.intercept]
            columns = dict.fromkeys(map(regression.called, slopes))
            hint = "Merge or drop the levels concerned, or remove the term."
            if any(name not in regression.names for name in columns):
                hint = "Group the periods, so that each cohort has a count above 0 in each."
            message = f"no estimate exists: the data are separated, as {listed(columns)} can predict some rows exactly"
            limits = -error.limits if self.family == "exponential" else error.limits
            raise SeparationError(limits, error.columns, message, hint) from None
        if self.family == "exponential":
            return _as_times(solution, likelihood, regression.y)
        if self.family != "binomial" and regression.scale.ratio != "risk ratio":
            return solution
        trials = likelihood.weights if regression.weight_type == "precision" and self.family == "binomial" else 1
        events = {"events": float(np.sum(trials * likelihood.y).round(6))}
        return replace(solution, parameters=solution.parameters | events, headline=("events", *solution.headline))

    def pseudo_r_squared(self, regression: Regression) -> dict[str, float]:
        """McFadden's where Stata gives it, and otherwise the share of R's null deviance that is explained."""
        solution = regression.solution
        if self.family == "exponential" or not regression.design.has_constant:
            return {}
        constant = replace(regression, terms=Terms(), cohorts=None)
        likelihood = replace(self.likelihood(constant), theta=solution.parameters.get("theta", 1.0))
        gain = glm.null_deviance(likelihood) - solution.deviance
        if self.family in ("binomial", "poisson"):
            return {"mcfadden": float(np.divide(gain, gain - 2 * solution.log_likelihood))}
        return {"deviance": float(np.divide(gain, gain + solution.deviance))}

    def refits(self, regression: Regression) -> Refits | None:
        if self.family == "negative_binomial":  # theta is estimated again in each resample
            return None
        if regression.terms.absorbed or regression.cohorts:
            return None
        likelihood, solution = self.likelihood(regression), regression.solution
        if self.family == "exponential":
            return partial(_refit, likelihood, np.log(regression.y) - solution.predictor, -1)
        return partial(_refit, likelihood, solution.predictor, 1)


def _refit(likelihood: Likelihood, start: Floats, sign: int, counts: batch.Weights) -> Floats:
    return sign * likelihood.iterate(start, counts)[1]


def _as_times(solution: Solution, likelihood: Likelihood, times: Floats) -> Solution:
    hazard, events = solution.fitted, likelihood.y
    mean, below = times / hazard, -np.expm1(-hazard)
    log_likelihood = float(likelihood.weights @ (-events * np.log(mean) - hazard))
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
        noise=lambda: np.full(len(times), 8.0),
        log_likelihood=log_likelihood,
        aic=2 * solution.basis.rank - 2 * log_likelihood,
        parameters={"events": float(events.sum())},
        headline=("events",),
    )
