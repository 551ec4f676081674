"""The search for a GLM's maximum likelihood, with statsmodels' families, in an orthonormal basis.

The iteration is ours so that it can run on a block of resamples at once, and so that it stops on the change in the
fit. Stopping on the deviance reports separated data as converged.
"""

import warnings
from typing import Any

import numpy as np

from regspec.basics.arrays import Floats, Mask
from regspec.basics.errors import FitError
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics import batch
from regspec.numerics.basis import Basis

_SCORING_STEPS, _ITERATIONS, _HALVINGS, _SETTLED = 12, 200, 40, 1e-8
# On these links the linear predictor has the outcome's units.
_WITH_UNITS = ("identity", "sqrt", "inverse")
_LINKS = {"cloglog": "CLogLog", "inverse": "InversePower"}


def link_named(name: str) -> Any:
    from statsmodels.genmod.families import links

    return getattr(links, _LINKS.get(name, name.capitalize()))()


class SeparationError(FitError):
    def __init__(self, limits: Floats, columns: list[int], message: str = "", hint: str = "") -> None:
        super().__init__(message or "the data are separated", hint=hint)
        # Where the coefficients are heading, and those of a direction in which the likelihood rises for ever.
        self.limits, self.columns = limits, columns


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

    def deviances(self, eta: Floats) -> Floats:
        """Each row's part of the deviance."""
        squares = self.distribution.resid_dev(self.y, self.working(eta)[0]) ** 2
        return np.asarray(self.weights * np.nan_to_num(squares))

    def iterate(self, start: Floats, counts: batch.Weights) -> tuple[Floats, Floats]:
        """For each row of counts, the linear predictor and the coefficients.

        Those that separation sends off are infinite, and all are NaN if there is no fit for another reason.
        """
        eta, estimates = self._score(start, counts)
        if (slow := np.isnan(estimates).all(axis=1)).any():
            eta[slow], estimates[slow] = self._climb(start, counts[slow])
        return eta, estimates

    def _step(self, eta: Floats, weights: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """The change in each linear predictor, and the coefficients that it leads to."""
        coordinates, estimates = batch.refit_in(self.basis, eta - self.offset + residuals, weights)
        return self.basis.along(coordinates) + self.offset - eta, estimates

    def _unit(self, eta: Floats) -> Floats:
        """What counts as a large change in each linear predictor."""
        unit: Floats = np.abs(eta).mean(axis=1) if self.link in _WITH_UNITS else np.ones(len(eta))
        return unit

    def _score(self, start: Floats, counts: batch.Weights) -> tuple[Floats, Floats]:
        """Fisher scoring, which settles nearly every fit in a few cheap steps."""
        eta, active = np.tile(start, (len(counts), 1)), np.arange(len(counts))
        estimates = np.full((len(counts), len(self.basis.back)), np.nan)
        for _ in range(_SCORING_STEPS):
            now = eta[active]
            _, weights, residuals = self.working(now)
            step, found = self._step(now, weights * counts[active], residuals)
            size = np.abs(step * (counts[active] > 0)).max(axis=1)
            eta[active] = now + step
            done, valid = size < _SETTLED * self._unit(now), self.valid(now + step)
            estimates[active[done]] = found[done]
            if not len(active := active[~done & valid & np.isfinite(size)]):
                break
        return eta, estimates

    def _climb(self, start: Floats, counts: batch.Weights) -> tuple[Floats, Floats]:
        """Newton's method, with each step halved until it lowers the deviance. It finds any maximum that there is."""
        eta, active = np.tile(start, (len(counts), 1)), np.arange(len(counts))
        estimates, last = np.full((2, len(counts), len(self.basis.back)), np.nan)
        # The start fits better than any model can, so it sets no bar.
        deviance, flat_steps = np.full(len(counts), np.inf), np.zeros(len(counts), int)
        for _ in range(_ITERATIONS):
            now, own = eta[active], counts[active]
            weights, residuals = self._newton(now, np.isfinite(deviance[active]))
            step, found = self._step(now, weights * own, residuals)
            size = np.abs(step * (own > 0)).max(axis=1) / self._unit(now)
            eta[active], deviance[active] = self._shortened(now, step, own, deviance[active])
            # Long steps that gain nothing, again and again, lead to infinity.
            flat = (np.sum(weights * own * step**2, axis=1) < 1e-5) & (size > 0.02) & (self.link not in _WITH_UNITS)
            flat_steps[active] = np.where(flat, flat_steps[active] + 1, 0)
            done, endless = size < _SETTLED, flat_steps[active] > 2
            estimates[active[done]] = found[done]
            estimates[active[endless]] = self._limits(found[endless], last[active[endless]])
            last[active] = found
            if not len(active := active[~done & ~endless & np.isfinite(size)]):
                break
        return eta, estimates

    def _newton(self, eta: Floats, in_span: Mask) -> tuple[Floats, Floats]:
        """The working weights and residuals under the observed information, kept positive."""
        _, weights, residuals = self.working(eta)
        nudge = 1e-5 * (np.abs(eta) if self.link in _WITH_UNITS else 1)
        above, below = (np.multiply(*self.working(eta + change)[1:]) for change in (nudge, -nudge))
        observed = np.where(in_span[:, None], np.fmax((below - above) / (2 * nudge), 1e-3 * weights), weights)
        return observed, weights * residuals / observed

    def _shortened(self, eta: Floats, step: Floats, counts: batch.Weights, before: Floats) -> tuple[Floats, Floats]:
        """Where each step ends, and the deviance there. That stays infinite until a first step is taken whole."""
        step, halved = step.copy(), np.zeros(len(eta), bool)
        for _ in range(_HALVINGS):
            after = np.sum(self.deviances(eta + step) * counts, axis=1)
            if not (worse := ~self.valid(eta + step) | (after > before * (1 + 1e-9))).any():
                break
            step[worse] /= 2
            halved |= worse
        return eta + step, np.where(halved & np.isinf(before), np.inf, after)

    def _limits(self, estimates: Floats, earlier: Floats) -> Floats:
        change = (estimates - earlier) / np.linalg.norm(self.basis.back, axis=1)
        moving = np.abs(change) > 1e-3 * np.fmax.reduce(np.abs(change), axis=1, keepdims=True, initial=0)
        return np.where(moving, np.copysign(np.inf, change), estimates)

    def solve(self, start: Floats) -> tuple[Floats, Floats]:
        (eta,), (estimates,) = self.iterate(start, np.ones((1, len(start))))
        if not np.isfinite(estimates[self.basis.kept]).all():
            if self.link not in _WITH_UNITS and (columns := self.separating()):
                raise SeparationError(estimates, columns)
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
