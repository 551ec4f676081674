"""A solved plan, as checks and figures see it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from regspec.basics.arrays import Floats, Indices, Mask, largest_size, nested
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.frame import Frame
from regspec.data.sample import Sample
from regspec.fits.focus import Focus
from regspec.inference.plan import Grouping, Method
from regspec.language.formula import Term, label
from regspec.model.cohorts import Cohorts, treatments
from regspec.model.displaced import Displaced, displaced
from regspec.model.ready_made import ready_made
from regspec.model.regression import Regression
from regspec.numerics.cases import Cases
from regspec.numerics.clusters import clustered
from regspec.numerics.covariance import Covariance, heteroscedastic, newey_west, usual_lags
from regspec.numerics.reliance import LITTLE_LEVERAGE, MANY_ROWS, ClusterReliance, Reliance
from regspec.numerics.resampling import Stream
from regspec.numerics.solution import Solution
from regspec.options.traits import Traits
from regspec.quantities import Quantity, linearised
from regspec.quantities.coefficients import Coefficients
from regspec.quantities.estimand import Estimand

FEWEST_CLUSTERS = 5


@dataclass(frozen=True)
class Fitted:
    regression: Regression
    sample: Sample
    method: Method
    question: Focus
    stream: Stream
    # How its rows may be related, by its own method or by the independence check.
    cluster: Grouping | None = None
    order: Grouping | None = None
    # What one check grades a fault by, beyond the focus and the estimates.
    also_judged: tuple[Quantity, ...] = ()

    @property
    def focus(self) -> tuple[Term, ...]:
        return self.question.terms

    @property
    def solution(self) -> Solution:
        return self.regression.solution

    @property
    def n(self) -> int:
        return len(self.regression.rows)

    @property
    def traits(self) -> Traits:
        return self.regression.traits

    @property
    def family(self) -> str | None:
        return self.regression.estimator.distribution()

    @cached
    def frame(self) -> Frame:
        regression = self.regression
        return regression.frame if regression.subset is None else regression.frame.take(regression.rows)

    @property
    def each_case(self) -> Indices:
        """Frequency weights repeat a case; one of its rows stands for all."""
        rows = self.frame.rows
        return np.flatnonzero(np.r_[True, rows[1:] != rows[:-1]])

    @cached
    def cases(self) -> Cases:
        return Cases(self.solution)

    @cached
    def focus_names(self) -> list[str]:
        spans, names = self.regression.spans, self.regression.names
        # With no term, the question is about the intercept or the parameters, unless it is about a smooth.
        otherwise = [] if self.regression.estimator.smoothed() else self.regression.reported
        return [names[column] for term in self.focus for column in spans[term]] or otherwise

    @cached
    def focus_columns(self) -> Indices:
        """Those that have an estimate."""
        return np.flatnonzero(np.isin(self.regression.names, self.focus_names) & self.estimated)

    @cached
    def estimated(self) -> Mask:
        """Which columns have an estimate that means something."""
        return self.solution.basis.kept & ~np.isin(self.regression.names, [*self.unidentified])

    @cached
    def asked_for(self) -> list[str]:
        """The columns that the spec itself names, by a focus or a claim."""
        named = [*(self.focus_names if self.question.declared else ()), *self.question.claimed]
        return [name for name in dict.fromkeys(named) if name in self.regression.names]

    @cached
    def confounded(self) -> dict[str, list[str]]:
        """Those of them that lie in an exact dependency, each with the other columns in it.

        So does any column that overlaps a smooth, as nobody could tell what the loss of a knot leaves it to mean.
        """
        names, found = self.regression.names, dict[str, list[str]]()
        design = self.regression.design
        # Units with no event often have a time of their own, such as -1000, for which their effects stand in.
        idle = {name for term in design.timelines for name in design.names_of(term)} - set(self.question.claimed)
        for column, others in self.solution.basis.aliased.items():
            if names[column] in idle and not others:
                continue
            dependency = list(dict.fromkeys(map(self.regression.called, (*others, column))))
            reported = self.regression.reported
            wanted = self.asked_for if names[column] in reported else reported
            for name in (name for name in dependency if name in wanted):
                found.setdefault(name, [other for other in dependency if other != name])
        return found

    @cached
    def displaced(self) -> Displaced:
        return self.regression.learnt(displaced)

    @cached
    def unidentified(self) -> set[str]:
        """The columns whose values would depend on which other column was left out, and so mean nothing."""
        return {*self.displaced.columns, *self.confounded}

    def briefly(self, columns: Iterable[str]) -> list[str]:
        """For a sentence, with the levels of each large factor as one item."""
        terms = self.regression.design.nuisance_columns
        return list(dict.fromkeys(f"the dummies of {label(terms[one])}" if one in terms else one for one in columns))

    @property
    def estimands(self) -> tuple[Estimand, ...]:
        return self.question.asked.estimands

    @cached
    def _judged_coefficients(self) -> list[str]:
        """The focus, less any nuisance dummies that nobody asked for. Declared estimates replace a default focus."""
        design, kept = self.regression.design, dict(zip(self.regression.names, self.solution.basis.kept, strict=True))
        nuisance = design.nuisance_columns.keys() - self.asked_for
        question = self.question
        replaced = not question.declared and any(one.declared or question.smoothed for one in self._judged_estimands)
        names = dict.fromkeys([*([] if replaced else self.focus_names), *self.asked_for])
        estimated = [name for name in names if kept[name] and name not in self.unidentified]
        return [name for name in estimated if name not in nuisance] or estimated

    @property
    def _judged_estimands(self) -> list[Estimand]:
        return [one for one in self.estimands if one.linear(self.regression).jacobian.any()]

    @cached
    def _judged_quantities(self) -> list[Quantity]:
        position = {name: column for column, name in enumerate(self.regression.names)}
        coefficients = Coefficients.of(self.regression, [position[name] for name in self._judged_coefficients])
        if not self.estimands:
            return [coefficients, *self.also_judged]
        # An effect that is just a coefficient is tested once, under the name that the spec gives it.
        declared, unasked = ([one for one in self.estimands if one.declared is wanted] for wanted in (True, False))
        seen, found = {(0.0,) * len(position)}, []
        for quantity in [*declared, coefficients, *unasked]:
            jacobian = quantity.linear(self.regression).jacobian.astype(np.float32)
            rows = dict(zip(map(tuple, jacobian.tolist()), quantity.labels, strict=True))
            found.append(quantity.only(*(label for row, label in rows.items() if row not in seen)))
            seen.update(rows)
        return [*found, *self.also_judged]

    @cached
    def judged(self) -> list[str]:
        """The numbers by which a fault is graded."""
        return [label for quantity in self._judged_quantities for label in quantity.labels]

    def judged_in(self, regression: Regression) -> tuple[Floats, Floats]:
        """Their values and their Jacobian."""
        values, jacobians = zip(*(linearised(one, regression) for one in self._judged_quantities), strict=True)
        return np.concatenate(values), np.vstack(jacobians)

    @cached
    def reliance(self) -> Reliance:
        return Reliance(self.solution, self.judged_in(self.regression)[1])

    @cached
    def own_se(self) -> Floats | None:
        """Of the judged estimates, robust errors of the kind that the fit's method gives. None if it is classical."""
        return self.errors_like(self.method)

    def errors_like(self, method: Method) -> Floats | None:
        if "variance" not in method.allows:
            return None
        if cluster := method.clusters():
            return self.reliance_on(cluster).yardstick.se
        return self.robust_se if method.order() else self.reliance.jackknife_se

    def groups(self, cluster: Grouping) -> Indices:
        return self.regression.groups(cluster[1])

    @cached
    def _by_cluster(self) -> dict[Expr, ClusterReliance]:
        return {}

    def reliance_on(self, cluster: Grouping) -> ClusterReliance:
        if cluster[0] not in self._by_cluster:
            cr2 = partial(self.regression.cr2, *cluster)
            self._by_cluster[cluster[0]] = ClusterReliance(self.reliance, self.groups(cluster), cr2)
        return self._by_cluster[cluster[0]]

    @cached
    def clusters(self) -> ClusterReliance | None:
        """Its clusters, if there are enough for a clustered test to have any power."""
        clusters = self.reliance_on(self.cluster) if self.cluster else None
        return clusters if clusters and clusters.groups.max() >= FEWEST_CLUSTERS - 1 else None

    @cached
    def blunted(self) -> bool:
        """Whether the clusters' own means may be in its residuals, where they can hide much from a classical test."""
        absorbed = self.regression.absorbed_groups.values()
        return self.clusters is not None and not any(nested(groups, self.clusters.groups) for groups in absorbed)

    @cached
    def time_order(self) -> Indices | None:
        """Its rows in order, if they are one series that the estimator has not already allowed for."""
        if not self.order or self.cluster or self.solution.basis.whitening:
            return None
        return np.argsort(self.regression.pick(self.order[1].values), kind="stable")

    def sandwich(self, solution: Solution) -> Covariance:
        """For another solution on its rows, errors that allow for unequal variance and for how its rows are related."""
        if self.clusters:
            groups = self.clusters.groups
            slight = self.n > MANY_ROWS and np.bincount(groups, solution.basis.own_hat).max() < LITTLE_LEVERAGE
            return clustered(solution, groups, "CR1" if slight else "CR2", weighted=False)
        unit = np.eye(len(solution.estimates))
        reliance = Reliance(solution, unit)
        if self.time_order is None:
            return replace(
                heteroscedastic(solution, "HC3"),
                freedom=min(1 / np.mean(1 / reliance.by_case.df), solution.df_residual),
            )
        windowed = newey_west(solution, self.time_order, usual_lags(self.n))
        whole = reliance.by_series(self.time_order, usual_lags(self.n))
        return Covariance(windowed.root * (whole.se / windowed.se(unit))[:, None], whole.df)

    @cached
    def robust_se(self) -> Floats:
        """The same kind of error for the judged estimates, or the model's own where there is none."""
        reliance = self.reliance
        yardstick = self.clusters.yardstick if self.clusters else reliance.by_case
        if self.time_order is not None:
            yardstick = reliance.by_series(self.time_order, usual_lags(self.n))
        return np.where(yardstick.se > 0, yardstick.se, reliance.model_se)

    @cached
    def ready_made(self) -> dict[Expr, tuple[Expr, ...]]:
        return ready_made(self.regression)

    def sources(self, term: Term) -> frozenset[str]:
        """The columns of which a term is a power or a product, whether the spec or the file made it."""
        return self.sample.term_sources(tuple(part for name in term for part in self.ready_made.get(name, (name,))))

    @cached
    def unscaled(self) -> Cases:
        """The measures for judging residuals. A sampling weight says nothing of a row's variance, so it is left out."""
        solution = self.solution
        if self.regression.weight_type != "sampling" or self.regression.w is None:
            return self.cases
        root = np.sqrt(self.regression.w / (self.regression.w.mean() if self.family else 1))
        deviances = None if solution.deviances is None else solution.deviances / root
        return Cases(replace(solution, scores=solution.scores / root, deviances=deviances))

    @cached
    def residuals(self) -> Floats:
        """The residuals that should be normal with one variance. For a GLM, Dunn and Smyth's quantile residuals."""
        solution = self.solution
        if solution.probabilities:
            low, high = solution.probabilities()
            uniform = low + (high - low) * self.stream.generator(2**32).random(self.n)
            residuals: Floats = ndtri(np.clip(uniform, 1e-15, 1 - 1e-15))
            return residuals
        if self.regression.weight_type == "sampling":
            return solution.residual
        return self.regression.estimator.residuals(self.regression)

    @cached
    def standard_fit(self) -> Floats | None:
        """The fitted values in standard units, or None if they are all the same."""
        fitted = self.solution.predictor
        noise = 1e-13 * (largest_size(fitted) + (0 if self.family else largest_size(self.solution.residual)))
        if np.ptp(fitted) <= noise:
            return None
        standard: Floats = fitted - fitted.mean()
        standard /= np.sqrt(standard @ standard / len(standard))
        return standard

    @cached
    def origin(self) -> tuple[str, float]:
        """What the outcome is an increasing function of, and the log Jacobian of that function."""
        regression = self.regression
        return regression.outcome.origin(regression.frame, regression.rows, self.sample.definitions)

    def variable(self, name: Expr) -> Column:
        column = self.regression.variables[name]
        return column if self.regression.subset is None else column.take(self.regression.rows)

    def within(self, values: Floats) -> Floats:
        """What any absorbed effects leave of a value of each row."""
        basis = self.solution.basis
        return basis.unweigh(basis.within(basis.weigh(values)))

    def is_exogenous(self, term: Term) -> bool:
        """An endogenous variable goes with the error, so no function of it can test the residuals."""
        endogenous = self.regression.estimator.endogenous(self.regression)
        return not any(self.sources(term) >= self.sources(other) for other in endogenous)

    @property
    def treatments(self) -> list[Cohorts]:
        return treatments(self.regression)

    @cached
    def index(self) -> Floats:
        """Its linear predictor, without any absorbed effects, which are made from the residuals."""
        regression = self.regression
        if not regression.terms.absorbed:
            return self.solution.predictor
        if self.solution.first_stage:  # only the part within groups is free of the endogenous columns' errors
            return self.within(self.solution.predictor)
        return regression.design.times(np.nan_to_num(self.solution.estimates))

    @cached
    def main_effects(self) -> list[Expr]:
        """The variables that are terms by themselves, focus terms first."""
        terms = sorted(self.regression.terms.terms, key=lambda term: term not in self.focus)
        return [term[0] for term in terms if len(term) == 1]
