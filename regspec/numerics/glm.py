"""Generalised linear models: statsmodels' families, solved in an orthonormal basis.

The iteration is ours so that it can run on a block of resamples at once, and so that it stops on the change in the
fit. Stopping on the deviance reports separated data as converged.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Mask
from regspec.basics.errors import FitError
from regspec.basics.lazy import cached
from regspec.numerics import batch
from regspec.numerics.basis import Basis, factorise
from regspec.numerics.solution import Solution
from regspec.results import NAN

_ITERATIONS = 100
_LINKS = {"cloglog": "CLogLog", "inverse": "InversePower"}


def link_named(name: str) -> Any:
    from statsmodels.genmod.families import links

    return getattr(links, _LINKS.get(name, name.capitalize()))()


class SeparationError(FitError):
    def __init__(self, columns: list[int]) -> None:
        super().__init__("the data are separated")
        self.columns = columns


@dataclass(frozen=True)
class Likelihood:
    basis: Basis
    y: Floats
    weights: Floats
    offset: Floats
    family: str
    link: str
    theta: float = 1.0
    # The weights say how the rows were sampled, and nothing about each row's distribution.
    sampled: bool = False

    @cached
    def distribution(self) -> Any:
        from statsmodels.genmod import families

        link = link_named(self.link)
        with warnings.catch_warnings(action="ignore"):  # about links that can leave the range, which `valid` guards
            if self.family == "negative_binomial":
                return families.NegativeBinomial(link, alpha=1 / self.theta)
            return {"binomial": families.Binomial, "gamma": families.Gamma}.get(self.family, families.Poisson)(link)

    def valid(self, eta: Floats) -> Mask:
        """Whether each fit gives every row a mean that the family allows."""
        if self.link in ("logit", "probit", "cloglog"):
            return np.ones(len(eta), bool)
        mean = self.distribution.link.inverse(eta)
        inside: Mask = ((mean > 0) & (mean < (1 if self.family == "binomial" else np.inf))).all(axis=1)
        return inside & ((eta > 0).all(axis=1) if self.link == "sqrt" else True)

    def working(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, and the weights and residuals of the linear problem that approximates the GLM here."""
        reach = {"logit": (-30, 30), "probit": (-7.5, 7.5), "cloglog": (-30, 3.4)}.get(self.link)
        eta = np.clip(eta, *reach) if reach else eta  # further out, a probability rounds to 0 or 1
        mean, slope = self.distribution.link.inverse(eta), self.distribution.link.inverse_deriv(eta)
        variance = (
            mean + mean**2 / self.theta if self.family == "negative_binomial" else self.distribution.variance(mean)
        )
        return mean, self.weights * slope**2 / variance, (self.y - mean) / slope

    def iterate(self, start: Floats, counts: batch.Weights) -> tuple[Floats, Floats]:
        """For each row of counts, the linear predictor and the coefficients. They are NaN if it does not converge."""
        q, eta = self.basis.q, np.tile(start, (len(counts), 1))
        estimates = np.full((len(counts), len(self.basis.back)), np.nan)
        active = np.arange(len(counts))
        for _ in range(_ITERATIONS):
            now = eta[active]
            _, weights, residuals = self.working(now)
            weights *= counts[active]
            coordinates, found = batch.refit(q, now - self.offset + residuals, weights, self.basis.back)
            step = coordinates @ q.T + self.offset - now
            size = np.abs(step * (counts[active] > 0)).max(axis=1)
            for _ in range(30):
                if (valid := self.valid(now + step)).all():
                    break
                step[~valid] /= 2
            eta[active] = now + step
            unit = 1 if self.link not in ("identity", "sqrt", "inverse") else np.abs(now).mean(axis=1)
            done = size < 1e-8 * unit
            estimates[active[done]] = found[done]
            if not len(active := active[~done & np.isfinite(size)]):
                break
        return eta, estimates

    def solve(self, start: Floats) -> tuple[Floats, Floats]:
        (eta,), (estimates,) = self.iterate(start, np.ones((1, len(start))))
        if np.isnan(estimates[self.basis.kept]).any():
            if self.link not in ("identity", "sqrt", "inverse") and (columns := self.separating()):
                raise SeparationError(columns)
            raise FitError(f"the {self.family} fit with the {self.link} link did not converge")
        return eta, estimates

    def separating(self) -> list[int]:
        """The columns of a direction in which the likelihood rises for ever, by linear programming (Konis 2007)."""
        from scipy.optimize import linprog

        q = self.basis.q * np.sqrt(len(self.y))
        edge = (self.y == 0) | ((self.y == 1) & (self.family == "binomial"))
        pulled = q[edge] * np.where(self.y[edge] == 0, -1, 1)[:, None]
        found = linprog(-pulled.sum(axis=0), -pulled, np.zeros(len(pulled)), q[~edge], np.zeros((~edge).sum()), (-1, 1))
        if not found.success or -found.fun < 1e-6:
            return []
        moved = np.abs(self.basis.back[self.basis.kept] @ found.x) * np.linalg.norm(self.basis.r, axis=0)
        return [int(column) for column in np.flatnonzero(self.basis.kept)[moved > 1e-6 * moved.max()]]


def glm(likelihood: Likelihood, matrix: Callable[[], Floats]) -> Solution:
    """`matrix` builds the design again, for the factorisation at the final weights."""
    y, weights, family = likelihood.y, likelihood.weights, likelihood.family
    if np.ptp(y) == 0 and (family == "binomial" or y[0] == 0):
        raise FitError("the outcome is the same in every row")
    first = replace(likelihood, family="poisson") if family == "negative_binomial" else likelihood
    eta, estimates = first.solve(likelihood.distribution.link(likelihood.distribution.starting_mu(y)))
    if family == "negative_binomial":
        likelihood, eta, estimates = _with_theta(likelihood, eta)
    mean, working, residuals = likelihood.working(eta)
    basis = factorise(matrix(), working, likelihood.basis.intercept)
    scores, df = basis.weigh(residuals), len(y) - basis.rank
    deviances = np.nan_to_num(likelihood.distribution.resid_dev(y, mean, var_weights=weights))
    estimated = family in ("gamma", "quasipoisson")
    dispersion = (float(scores @ scores) / df if df else NAN) if estimated else 1.0
    deviance = float(deviances @ deviances)
    log_likelihood = _log_likelihood(likelihood, mean, deviance / weights.sum())
    extra = (
        {"theta": likelihood.theta}
        if family == "negative_binomial"
        else {"dispersion": dispersion}
        if estimated
        else {}
    )
    return Solution(
        basis=basis,
        estimates=estimates,
        fitted=mean,
        residual=y - mean,
        predictor=eta,
        scores=scores,
        bread=basis.back,
        root=np.sqrt(dispersion) * basis.back,
        df_residual=df,
        df=df if estimated else np.inf,
        deviances=deviances,
        known_scale=None if estimated else 1.0,
        probabilities=lambda: _probabilities(likelihood, mean, dispersion),
        exact=df == 0 or bool(np.abs(y - mean).max() <= 1e-12 * np.abs(y).max()),
        log_likelihood=log_likelihood,
        aic=2 * (basis.rank + len(extra)) - 2 * log_likelihood,
        parameters=extra | {"deviance": deviance},
        headline=tuple(extra),
    )


def _with_theta(likelihood: Likelihood, eta: Floats) -> tuple[Likelihood, Floats, Floats]:
    """Alternate between the coefficients and the maximum-likelihood theta, as MASS::glm.nb does."""
    from scipy.optimize import brentq

    y, weights = likelihood.y, likelihood.weights
    values, index = np.unique(y, return_inverse=True)
    totals = np.bincount(index, weights)

    def score(log_theta: float, mean: Floats) -> float:
        theta = np.exp(log_theta)
        rest = (mean - y) / (theta + mean) - np.log1p(mean / theta)
        return float(totals @ (special.digamma(theta + values) - special.digamma(theta)) + weights @ rest)

    for _ in range(_ITERATIONS):
        mean = likelihood.working(eta)[0]
        top = np.log(1e4 * max(mean.mean(), 1))
        if score(top, mean) >= 0:
            raise FitError("the counts are not overdispersed, so theta is infinite", hint="Use family = poisson.")
        before, likelihood = (
            likelihood.theta,
            replace(likelihood, theta=np.exp(brentq(score, -20, top, (mean,), xtol=1e-9))),
        )
        eta, estimates = likelihood.solve(eta)
        if abs(np.log(likelihood.theta / before)) < 1e-6:
            return likelihood, eta, estimates
    raise FitError("the negative binomial's theta did not converge")


def _log_likelihood(likelihood: Likelihood, mean: Floats, scale: float) -> float:
    y, weights = likelihood.y, likelihood.weights
    if likelihood.family == "quasipoisson":
        return NAN
    if likelihood.family == "binomial":  # weights count trials
        ways = special.gammaln(weights + 1) - special.gammaln(weights * y + 1) - special.gammaln(weights * (1 - y) + 1)
        return float(ways.sum() + weights @ (special.xlogy(y, mean) + special.xlog1py(1 - y, -mean)))
    return float(
        weights @ likelihood.distribution.loglike_obs(y, mean, scale=scale if likelihood.family == "gamma" else 1)
    )


def _probabilities(likelihood: Likelihood, mean: Floats, dispersion: float) -> tuple[Floats, Floats]:
    y, theta = likelihood.y, likelihood.theta
    weights = np.ones(len(y)) if likelihood.sampled else likelihood.weights
    if likelihood.family == "gamma":
        below = special.gammainc(weights / dispersion, weights / dispersion * y / mean)
        return below, below

    def at_most(count: Floats) -> Floats:
        if likelihood.family == "binomial":
            inner = special.betainc(np.maximum(weights - count, 1e-9), count + 1, 1 - mean)
        elif likelihood.family == "negative_binomial":
            inner = special.betainc(theta, count + 1, theta / (theta + mean))
        else:
            inner = special.gammaincc(count + 1, mean)
        return np.where(count < 0, 0, inner)

    count = np.round(y * weights) if likelihood.family == "binomial" else y
    return at_most(count - 1), at_most(count)
