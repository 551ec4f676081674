"""Intervals from resampling."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from regspec.basics.arrays import Floats, combined
from regspec.basics.errors import FitError
from regspec.basics.lazy import cached
from regspec.basics.phrases import listed
from regspec.basics.records import dataclass
from regspec.basics.tree import interaction
from regspec.data.design import require_memory
from regspec.inference.draws import Block, CaseDraws, ClusterRefits, OneByOne, ResidualDraws
from regspec.inference.plan import Grouping, Inference, Inferred, Method, Plan, Setting
from regspec.inference.studentized import ResampleErrors
from regspec.inference.withheld import why_withheld
from regspec.model.regression import Regression
from regspec.numerics import clusters, intervals, wald
from regspec.numerics.blind import BlindSpots
from regspec.numerics.covariance import Covariance
from regspec.numerics.resampling import Units, block_sizes
from regspec.numerics.span import Span
from regspec.options.remedies import Bootstrap
from regspec.quantities import Quantity, linearised
from regspec.quantities.estimand import Estimand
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

    def span(self, regression: Regression) -> Span | None:
        return Span(regression.solution.basis, regression.groups(self.cluster[1])) if self.cluster else None

    def job(self, plan: Plan, setting: Setting) -> tuple[CaseDraws | ResidualDraws, int]:
        """The job, and the number of rows that it draws for."""
        final, solution = plan.regression, plan.regression.solution
        plain = final.traits.linear and not final.spread
        if self.options.resample == "cases" and final.terms.absorbed:
            if not (span := self.span(final)):
                hint = f"Add cluster = {interaction(final.terms.absorbed[0])}, or resample = wild."
                raise FitError("drawing single rows would break up the absorbed groups", None, hint)
            if plain and not (plan.start or final.cohorts):
                units = self.units(final)
                return CaseDraws(ClusterRefits.of(solution, span), units, setting.stream, 1 << 22, True), units.count
        if self.options.resample == "cases":
            start = self.complete(plan.start, "") if plan.start else final
            refits = None if plan.start else final.estimator.refits(final)
            cells = 1 << 30 if plain else 1 << 21
            return CaseDraws(
                refits or OneByOne.of(start, plan.steps, final), self.units(start), setting.stream, cells
            ), len(start.rows)
        errors = self.to_draw(final, solution.basis.weigh(solution.residual))
        procedure, wild = None if plain else OneByOne.of(final, (), final), self.options.resample == "wild"
        return ResidualDraws(final, errors, wild, self.units(final), setting.stream, procedure), len(final.rows)

    def to_draw(self, regression: Regression, residuals: Floats) -> Floats:
        """Residuals are smaller than errors, by their leverage."""
        if self.cluster or not regression.traits.case_measures:
            return residuals
        hat = regression.solution.basis.hat
        errors = residuals / np.sqrt(np.where(hat == 1, 1, 1 - hat))
        return errors if self.options.resample == "wild" else self.units(regression).centred(errors)

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        regression, options = plan.regression, self.options
        solution = regression.solution
        if solution.exact:
            raise FitError("the fit is exact, so there is nothing to resample")
        require_memory(options.replicates, len(solution.estimates), "Ask for fewer replicates.")
        job, rows = self.job(plan, setting)
        blocks = list(enumerate(block_sizes(options.replicates, rows, solution.basis.rank)))
        slow = isinstance(job.refits if isinstance(job, CaseDraws) else job.procedure, OneByOne) and rows < 20_000
        draws = np.vstack(setting.work.map(setting.stream.name, job, blocks, threads=not slow))
        return BootstrapInference(self, plan, job, blocks, draws, setting)


@dataclass(frozen=True)
class BootstrapInference(Inference):
    method: Bootstrapped
    plan: Plan
    job: CaseDraws | ResidualDraws
    blocks: list[Block]
    # The coefficients in each resample.
    draws: Floats
    setting: Setting

    @cached
    def _blind(self) -> BlindSpots:
        regression = self.plan.regression
        if self.method.options.resample == "residuals":  # every row's residual stands in for every other's
            return BlindSpots.none(regression.solution)
        return BlindSpots.of(regression.solution, self.method.span(regression))

    def draws_of(self, quantity: Quantity) -> Floats:
        """The draws hold coefficients alone, so the variance of any smear, and of sampled rows, is added to them."""
        regression, key = self.plan.regression, tuple(quantity.labels)
        linear = quantity.linear(regression)
        if key in self._estimated:
            return self._estimated[key]
        draws = quantity.values(regression, self.draws)
        if (moves := quantity.sampling(regression)) is not None:
            # The symmetric root is unique, so the R script has the same.
            _, sizes, axes = np.linalg.svd(self.method.totals(regression, moves), full_matrices=False)
            normals = self.setting.stream.generator(2**32 + 2).normal(size=draws.T.shape).T
            draws = draws + normals @ (axes.T * sizes @ axes)
        if linear.remainder.size:
            noise = linear.noise(self.method.groups(regression))
            draws = draws + self.setting.stream.generator(2**32 + 1).normal(size=(len(draws), len(noise.T))) @ noise.T
        if isinstance(quantity, Estimand):
            self._estimated[key] = draws
        return draws

    @cached
    def _estimated(self) -> dict[tuple[str, ...], Floats]:
        """An estimate's draws can be as dear as the resampling itself, so they are kept."""
        return {}

    def root(self) -> Floats:
        draws = np.where(np.isfinite(self.draws), self.draws, np.nan)
        known = np.isfinite(draws).any(axis=0)
        draws[:, known] -= np.nanmean(draws[:, known], axis=0)
        return np.asarray(np.nan_to_num(draws).T / np.sqrt(len(draws) - 1))

    def of(self, quantity: Quantity) -> Inferred:
        (values, jacobian), kind = linearised(quantity, self.plan.regression), self.method.options.interval
        draws = self.draws_of(quantity)
        se = np.array([_spread(column) for column in draws.T])
        withheld, lost = self._blind.withheld(jacobian, se), _lost(quantity.labels, draws, values)
        accelerations = self._accelerations(quantity) if kind == "bca" else values * np.nan
        if kind == "studentized" and not withheld.all():
            rescaling = np.ones(draws.shape)
            rescaling[:, ~withheld] = self._rescaling(jacobian[~withheld])
            draws = values + (draws - values) * rescaling
        rows, extreme, coarse, adjustment = {}, [], [], quantity.adjustment
        confidence = adjustment.confidence(self.setting.confidence, math.inf)
        for index, label in enumerate(quantity.labels):
            value, acceleration = float(values[index]), float(accelerations[index])
            one = intervals.interval(str(kind), value, draws[:, index], confidence, acceleration)
            if withheld[index] or math.isnan(one.low):
                rows[label] = QuantityResult(value)
                coarse += [] if withheld[index] or math.isnan(value) or not jacobian[index].any() else [label]
                continue
            error, unbounded = float(se[index]), math.isinf(one.high - one.low) or None
            rows[label] = QuantityResult(
                value,
                error,
                value / error,
                NAN,
                adjustment.p(one.p, math.inf),
                one.low,
                one.high,
                acceleration,
                unbounded=unbounded,
            )
            extreme += [label] if one.extreme else []
        endless = [label for label, row in rows.items() if row.unbounded]
        why = why_withheld(self.method, self.plan.regression, self._blind, quantity, withheld)
        if bare := [label for label, row in rows.items() if math.isfinite(row.high - row.low) and math.isnan(row.se)]:
            lost.append(f"There is no standard error for {listed(bare)}, as some resamples give an infinite estimate.")
        return Inferred(rows, (*why, *lost, *self._notes(extreme, coarse, endless)))

    def _rescaling(self, jacobian: Floats) -> Floats:
        """The estimate's standard error over each resample's."""
        final, start = self.plan.regression, self.plan.start
        solution, kept = final.solution, np.arange(len(final.rows))
        if start and isinstance(self.job, CaseDraws):
            kept = np.searchsorted(self.method.complete(start, "").rows, final.rows)
        to_draw = self.method.to_draw(final, solution.scores)
        job = ResampleErrors.of(
            self.job, solution, self.method.span(final), to_draw, kept, combined(jacobian, solution.bread)
        )
        return job.undisturbed() / np.vstack(self.setting.work.here().map(self.setting.stream.name, job, self.blocks))

    def _notes(self, extreme: list[str], coarse: list[str], endless: list[str]) -> Iterator[str]:
        if coarse:
            yield f"The resamples give too few distinct values of {listed(coarse)} to set an interval."
        if endless:
            yield f"So many resamples give an infinite estimate that the interval of {listed(endless)} is unbounded."
        if extreme:
            yield f"A limit for {listed(extreme)} is the most extreme draw. Ask for more replicates."
        if self.plan.start and self.method.options.resample != "cases":
            yield "The rule that excluded cases is not applied again in each resample."

    def joint(self, quantity: Quantity) -> Test:
        values, jacobian = linearised(quantity, self.plan.regression)
        known = ~np.isnan(values)
        draws = self.draws_of(quantity)[:, known]
        draws = draws[~np.isnan(draws).any(axis=1)]
        if not 0 < known.sum() < len(draws) or np.isinf(draws).any():
            return Test()
        if self._blind.withheld(jacobian[known], draws.std(axis=0)).any():
            return Test()
        root = np.asarray(np.linalg.qr(draws - draws.mean(axis=0), mode="r")).T / np.sqrt(len(draws) - 1)
        return wald.joint(values[known], np.eye(len(root)), Covariance(root, np.inf))

    def _accelerations(self, quantity: Quantity) -> Floats:
        """From the jackknife, which for least squares is DFBETA."""
        regression = self.plan.regression
        solution, units = regression.solution, self.method.units(regression)
        if units.clusters is None:
            hat = solution.basis.hat
            moves, sizes = solution.parts(), 1 / np.where(hat == 1, np.inf, 1 - hat)
        else:
            by_cluster = clusters.leave_out if regression.traits.case_measures else clusters.cluster_scores
            moves, sizes = by_cluster(solution, units.clusters), np.ones(1)
        loadings = combined(linearised(quantity, regression)[1], solution.carry)
        return np.array([intervals.acceleration(units.centred(moves @ row * sizes)) for row in loadings])


def _spread(draws: Floats) -> float:
    draws = draws[~np.isnan(draws)]
    return float(draws.std(ddof=1)) if len(draws) > 1 and np.isfinite(draws).all() else NAN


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
