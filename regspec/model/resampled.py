"""Inference by bootstrap and by permutation."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.basics.phrases import listed
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import require_memory
from regspec.model.draws import CaseDraws, ErrorDraws, OneByOne
from regspec.model.plan import Errors, Plan, Setting
from regspec.model.regression import Regression
from regspec.model.sandwiches import few_clusters
from regspec.numerics import clusters, intervals
from regspec.numerics.covariance import Covariance, resting_on_one_case
from regspec.numerics.inference import Inference
from regspec.numerics.permutation import Shuffles
from regspec.numerics.resampling import Units, block_sizes
from regspec.options.remedies import Bootstrap

Grouping = tuple[Expr, Column]


@dataclass(frozen=True)
class Bootstrapped(Errors):
    options: Bootstrap
    cluster: Grouping | None
    strata: Grouping | None

    @property
    def label(self) -> str:
        kind = "BCa" if self.options.interval == "bca" else self.options.interval
        scheme = {"cases": "", "residuals": "residual ", "wild": "wild "}[self.options.resample]
        return f"{kind} {scheme}bootstrap" + (f" by {self.cluster[0].label}" if self.cluster else "")

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("normality",) if self.options.resample == "residuals" else ("variance", "normality")

    @property
    def groups(self) -> Column | None:
        return self.cluster[1] if self.cluster else None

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

    def job(self, plan: Plan, setting: Setting) -> tuple[CaseDraws | ErrorDraws, int]:
        """The job, and the number of rows that it draws for."""
        final, solution = plan.regression, plan.regression.solution
        plain = final.estimator.name == "linear" and not final.spread
        if self.options.resample == "cases":
            start = self.complete(plan.start, "") if plan.start else final
            refits = None if plan.start else final.estimator.refits(final)
            cells = 1 << 30 if plain else 1 << 21
            return CaseDraws(
                refits or OneByOne.of(start, plan.steps, final), self.units(start), setting.stream, cells
            ), len(start.rows)
        units, wild, hat = self.units(final), self.options.resample == "wild", solution.basis.hat
        errors = solution.basis.weigh(solution.residual)
        if final.estimator.has_case_measures and not self.cluster:
            errors = errors / np.sqrt(np.where(hat == 1, 1, 1 - hat))  # residuals are smaller than errors by this
            errors = errors if wild else units.centred(errors)
        procedure = None if plain else OneByOne.of(final, (), final)
        return ErrorDraws(final, errors, wild, units, setting.stream, procedure), len(final.rows)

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
        draws += solution.estimates - job.undisturbed(rows)
        notes = _lost(regression.names, draws, solution.estimates)
        if options.resample != "residuals":
            draws[:, resting_on_one_case(solution)] = np.nan
        accelerations = self._accelerations(regression) if options.interval == "bca" else solution.estimates * np.nan
        found = [
            intervals.interval(options.interval, estimate, column, setting.confidence, accelerate)
            for estimate, column, accelerate in zip(solution.estimates, draws.T, accelerations, strict=True)
        ]
        if extreme := [name for name, one in zip(regression.names, found, strict=True) if one.extreme]:
            notes.append(f"A limit for {listed(extreme)} is the most extreme draw. Ask for more replicates.")
        if self.cluster:
            notes += few_clusters(job.units.count, 20)
        if plan.start and options.resample != "cases":
            notes.append("The rule that excluded cases is not applied again in each resample.")
        table = {field: np.array([getattr(one, field) for one in found]) for field in ("se", "low", "high", "p")}
        table |= {
            "estimate": solution.estimates,
            "statistic": solution.estimates / table["se"],
            "acceleration": accelerations,
        }
        return Inference(table, _covariance(draws), draws, tuple(notes))

    def _accelerations(self, regression: Regression) -> Floats:
        """From the jackknife, which for least squares is DFBETA."""
        solution, units = regression.solution, self.units(regression)
        if units.clusters is None:
            hat = solution.basis.hat
            moves, sizes = solution.basis.q, solution.scores / np.where(hat == 1, np.inf, 1 - hat)
        else:
            exact = regression.estimator.has_case_measures
            moves, sizes = (
                (clusters.leave_out if exact else clusters.cluster_scores)(solution, units.clusters),
                np.ones(1),
            )
        return np.array([intervals.acceleration(units.centred(moves @ row * sizes)) for row in solution.bread])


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


def _covariance(draws: Floats) -> Covariance | None:
    usable = np.isfinite(draws).sum(axis=0) > 0
    whole = draws[:, usable][~np.isnan(draws[:, usable]).any(axis=1)]
    if len(whole) <= usable.sum() or not usable.any():
        return None
    root = np.full((len(usable), usable.sum()), np.nan)
    root[usable] = np.asarray(np.linalg.qr(whole - whole.mean(axis=0), mode="r")).T / np.sqrt(len(whole) - 1)
    return Covariance(root, np.inf)


@dataclass(frozen=True)
class Permuted(Errors):
    replicates: int

    @property
    def label(self) -> str:
        return "permutation"

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("normality",)

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        solution = plan.regression.solution
        if solution.exact:
            raise FitError("the fit is exact, so there is nothing to shuffle")
        sizes = block_sizes(self.replicates, len(solution.scores), 1)
        job = Shuffles.of(solution, setting.stream)
        p = np.full(len(solution.estimates), np.nan)
        p[solution.basis.kept] = (1 + sum(setting.work.map(setting.stream.name, job, list(enumerate(sizes))))) / (
            1 + self.replicates
        )
        p[: plan.regression.terms.intercept] = np.nan  # shuffling leaves a mean as it was
        classical = super().infer(plan, setting)
        table = {"estimate": solution.estimates, "statistic": classical.table["statistic"], "p": p}
        return replace(classical, table=table, covariance=None)
