"""Intervals from resampling."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regspec.basics.arrays import Floats, combined
from regspec.basics.errors import FitError
from regspec.basics.phrases import listed
from regspec.data.design import require_memory
from regspec.inference.draws import CaseDraws, OneByOne, ResidualDraws
from regspec.inference.plan import Grouping, Inference, Inferred, Method, Plan, Setting
from regspec.inference.sandwiches import few_clusters
from regspec.model.regression import Regression
from regspec.numerics import clusters, intervals, wald
from regspec.numerics.covariance import Covariance, resting_on_one_case
from regspec.numerics.resampling import Units, block_sizes
from regspec.options.remedies import Bootstrap
from regspec.quantities import Quantity, linearised
from regspec.results import NAN, QuantityResult, Test, Uncertainty


@dataclass(frozen=True)
class Bootstrapped(Method):
    options: Bootstrap
    cluster: Grouping | None
    strata: Grouping | None

    @property
    def uncertainty(self) -> Uncertainty:
        options, by = self.options, self.cluster[0].label if self.cluster else None
        return Uncertainty("bootstrap", options.interval, by, options.resample, options.replicates)

    @property
    def allows(self) -> tuple[str, ...]:
        return ("normality",) if self.options.resample == "residuals" else ("variance", "normality")

    def clusters(self) -> Grouping | None:
        return self.cluster

    def complete(self, regression: Regression, step: str) -> Regression:
        return regression.complete(filter(None, (self.cluster, self.strata)), step)

    def units(self, regression: Regression) -> Units:
        strata = self.strata[1].take(regression.rows).groups() if self.strata else None
        if not self.cluster:
            return Units(len(regression.rows), None, strata)
        groups = self.cluster[1].take(regression.rows).groups()
        first = np.unique(groups, return_index=True)[1]
        if len(first) < 2:
            raise FitError("a cluster bootstrap needs at least two clusters")
        if strata is not None and (strata != strata[first[groups]]).any():
            raise FitError("each cluster must lie within one stratum")
        return Units(len(first), groups, None if strata is None else strata[first])

    def job(self, plan: Plan, setting: Setting) -> tuple[CaseDraws | ResidualDraws, int]:
        """The job, and the number of rows that it draws for."""
        final, solution = plan.regression, plan.regression.solution
        plain = final.traits.linear and not final.spread
        if self.options.resample == "cases":
            start = self.complete(plan.start, "") if plan.start else final
            refits = None if plan.start else final.estimator.refits(final)
            cells = 1 << 30 if plain else 1 << 21
            return CaseDraws(
                refits or OneByOne.of(start, plan.steps, final), self.units(start), setting.stream, cells
            ), len(start.rows)
        units, wild, hat = self.units(final), self.options.resample == "wild", solution.basis.hat
        errors = solution.basis.weigh(solution.residual)
        if final.traits.case_measures and not self.cluster:
            errors = errors / np.sqrt(np.where(hat == 1, 1, 1 - hat))  # residuals are smaller than errors by this
            errors = errors if wild else units.centred(errors)
        procedure = None if plain else OneByOne.of(final, (), final)
        return ResidualDraws(final, errors, wild, units, setting.stream, procedure), len(final.rows)

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        regression, options = plan.regression, self.options
        solution = regression.solution
        if solution.exact:
            raise FitError("the fit is exact, so there is nothing to resample")
        require_memory(options.replicates, len(solution.estimates), "Ask for fewer replicates.")
        job, rows = self.job(plan, setting)
        sizes = block_sizes(options.replicates, rows, solution.basis.rank)
        slow = isinstance(job.refits if isinstance(job, CaseDraws) else job.procedure, OneByOne) and rows < 20_000
        draws = np.vstack(setting.work.map(setting.stream.name, job, list(enumerate(sizes)), threads=not slow))
        return BootstrapInference(self, plan, draws, setting.confidence)


@dataclass(frozen=True)
class BootstrapInference(Inference):
    method: Bootstrapped
    plan: Plan
    # The coefficients in each resample.
    draws: Floats
    confidence: float

    def draws_of(self, quantity: Quantity) -> Floats:
        regression = self.plan.regression
        draws = quantity.values(regression, self.draws)
        if self.method.options.resample != "residuals":
            draws[:, resting_on_one_case(regression.solution, self._loadings(quantity))] = np.nan
        return draws

    def _loadings(self, quantity: Quantity) -> Floats:
        return combined(linearised(quantity, self.plan.regression)[1], self.plan.regression.solution.bread)

    def of(self, quantity: Quantity) -> Inferred:
        values, kind = linearised(quantity, self.plan.regression)[0], self.method.options.interval
        accelerations = self._accelerations(quantity) if kind == "bca" else values * np.nan
        rows, extreme = {}, []
        for label, value, draws, acceleration in zip(
            quantity.labels, values.tolist(), self.draws_of(quantity).T, accelerations.tolist(), strict=True
        ):
            one = intervals.interval(kind, value, draws, self.confidence, acceleration)
            rows[label] = QuantityResult(value, one.se, value / one.se, NAN, one.p, one.low, one.high, acceleration)
            extreme += [label] if one.extreme else []
        lost = _lost(quantity.labels, quantity.values(self.plan.regression, self.draws), values)
        return Inferred(rows, (*lost, *self._notes(extreme)))

    def _notes(self, extreme: list[str]) -> Iterator[str]:
        if extreme:
            yield f"A limit for {listed(extreme)} is the most extreme draw. Ask for more replicates."
        if self.method.cluster:
            yield from few_clusters(self.method.units(self.plan.regression).count, 20)
        if self.plan.start and self.method.options.resample != "cases":
            yield "The rule that excluded cases is not applied again in each resample."

    def joint(self, quantity: Quantity) -> Test:
        values = linearised(quantity, self.plan.regression)[0]
        known = ~np.isnan(values)
        draws = self.draws_of(quantity)[:, known]
        draws = draws[np.isfinite(draws).all(axis=1)]
        if not 0 < known.sum() < len(draws):
            return Test()
        root = np.asarray(np.linalg.qr(draws - draws.mean(axis=0), mode="r")).T / np.sqrt(len(draws) - 1)
        return wald.joint(values[known], np.eye(len(root)), Covariance(root, np.inf))

    def _accelerations(self, quantity: Quantity) -> Floats:
        """From the jackknife, which for least squares is DFBETA."""
        regression = self.plan.regression
        solution, units = regression.solution, self.method.units(regression)
        if units.clusters is None:
            hat = solution.basis.hat
            moves, sizes = solution.basis.q, solution.scores / np.where(hat == 1, np.inf, 1 - hat)
        else:
            by_cluster = clusters.leave_out if regression.traits.case_measures else clusters.cluster_scores
            moves, sizes = by_cluster(solution, units.clusters), np.ones(1)
        loadings = self._loadings(quantity)
        return np.array([intervals.acceleration(units.centred(moves @ row * sizes)) for row in loadings])


def _lost(names: list[str], draws: Floats, estimates: Floats) -> list[str]:
    by_count = defaultdict(list)
    for name, count in zip(names, np.isnan(draws).sum(axis=0) * ~np.isnan(estimates), strict=True):
        by_count[int(count)].append(name)
    counts = sorted(set(by_count) - {0}, reverse=True)
    if len(counts) > 3:
        columns = listed(name for count in counts for name in by_count[count])
        return [
            f"Up to {counts[0]:,} of {len(draws):,} resamples could not estimate {columns}, and are left out there."
        ]
    return [
        f"{count:,} of {len(draws):,} resamples could not estimate {listed(by_count[count])}, and are left out there."
        for count in counts
    ]
