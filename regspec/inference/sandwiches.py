"""Standard errors that allow unequal variance, clusters or serial correlation."""

import numpy as np

from regspec.basics.arrays import Floats, Indices, nested
from regspec.basics.errors import FitError
from regspec.basics.phrases import listed
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr, Items, crossed_in
from regspec.data.column import Column
from regspec.data.evaluate import grouping, order_column
from regspec.data.factors import as_factor, group_at
from regspec.data.frame import Frame
from regspec.data.survey import design_of, fractions, strata_of
from regspec.inference.plan import Grouping, Method
from regspec.inference.wald import ModelBased, WaldMethod
from regspec.model.regression import Regression
from regspec.numerics import clusters, covariance, survey
from regspec.numerics.covariance import Covariance
from regspec.options.models import Model, SeOptions
from regspec.results import Uncertainty


@dataclass(frozen=True)
class Sandwich(WaldMethod):
    kind: str

    @property
    def allows(self) -> tuple[str, ...]:
        return ("variance",)


@dataclass(frozen=True)
class Heteroscedastic(Sandwich):
    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty("heteroscedastic", self.kind)

    def covariance(self, regression: Regression) -> Covariance:
        return covariance.heteroscedastic(regression.solution, self.kind)


@dataclass(frozen=True)
class Clustered(Sandwich):
    name: Expr
    column: Column

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty("clustered", self.kind, self.name.label)

    def clusters(self) -> Grouping:
        return self.name, self.column

    def covariance(self, regression: Regression) -> Covariance:
        solution, groups = regression.solution, regression.groups(self.column)
        for name, column in regression.estimator.groupings():
            if not nested(regression.groups(column), groups):
                raise FitError(f"clusters of {self.name} do not hold the groups of {name}, so they are not independent")
        if self.kind == "CR2" and not solution.random:
            return regression.cr2(self.name, self.column)
        # A mixed model's rows are whitened first, which keeps each within its cluster.
        solution = solution.stand_in() if solution.random and solution.stand_in else solution
        return clusters.clustered(solution, groups, self.kind, regression.traits.linear)

    def notes(self, regression: Regression) -> tuple[str, ...]:
        if self.kind not in ("CR2", "CR3") or not regression.terms.absorbed:
            return ()
        span = clusters.span_for(
            regression.solution, regression.groups(self.column), self.kind, regression.traits.linear
        )
        return (
            () if span.exact else (f"With so many absorbed effects, {self.kind} allows for them only approximately.",)
        )


@dataclass(frozen=True)
class TwoWay(Sandwich):
    # As the spec lists them.
    both: tuple[Grouping, ...]

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty("clustered", self.kind, listed(name.label for name, _ in self.both))

    def clusters(self) -> Grouping:
        """Its df are those of the way with fewer clusters."""
        return min(self.both, key=lambda way: way[1].groups().max())

    def ways(self) -> list[Grouping]:
        return list(self.both)

    def covariance(self, regression: Regression) -> Covariance:
        return clusters.two_way(regression.solution, [regression.groups(column) for _, column in self.both])


@dataclass(frozen=True)
class Serial(Sandwich):
    name: Expr
    column: Column
    lags: int | None

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty("serial", self.kind, self.name.label)

    def order(self) -> Grouping:
        return self.name, self.column

    def in_order(self, regression: Regression) -> Indices:
        return np.argsort(regression.pick(self.column.values), kind="stable")

    def last_lag(self, regression: Regression) -> int:
        return covariance.usual_lags(len(regression.rows)) if self.lags is None else self.lags

    def covariance(self, regression: Regression) -> Covariance:
        if self.last_lag(regression) >= len(regression.rows):
            raise FitError(f"{self.lags} lags need more rows than {len(regression.rows)}")
        return covariance.newey_west(regression.solution, self.in_order(regression), self.last_lag(regression))

    def notes(self, regression: Regression) -> tuple[str, ...]:
        times = regression.pick(self.column.values)
        notes = [f"The last lag is {self.last_lag(regression)}."] if self.lags is None else []
        if len(np.unique(times)) < len(times):
            notes.append(f"{self.name} repeats, and tied rows are taken in file order. For a panel, use a cluster.")
        return tuple(notes)


@dataclass(frozen=True)
class Linearised(Sandwich):
    strata: Grouping | None
    cluster: Grouping | None
    # The number of clusters that were sampled in each row's stratum, whichever of them the fit has.
    sampled: Floats
    # What share of the population's clusters those are, by the column `fpc`.
    fraction: Floats
    fpc: Expr | None

    @staticmethod
    def of(model: Model, frame: Frame) -> "Linearised":
        strata, sizes = as_factor(grouping(strata_of(model), frame)), frame.designs[design_of(model)]
        sampled = strata.per_level([sizes.get(level, 0) for level in strata.levels])
        fraction = fractions(model, frame, strata, sampled)
        if (lonely := np.flatnonzero((sampled < 2) & (fraction < 1))).size:
            unit = model.cluster.label if model.cluster else "row"
            if not model.strata:
                raise FitError(f"only one {unit} was sampled, which shows no variance", model.place("cluster"))
            firsts = lonely[np.unique(strata.values[lonely], return_index=True)[1]]
            which = listed([group_at(frame, strata, row) for row in firsts[:6]], total=len(firsts))
            message = f"only one {unit} was sampled in {model.strata.label} {which}"
            hint = "One alone shows no variance. Merge each such stratum with a similar one, using let."
            raise FitError(message, model.place("strata"), hint)
        cluster = (model.clusters, grouping(model.clusters, frame)) if model.clusters else None
        return Linearised(
            "linearised", (model.strata, strata) if model.strata else None, cluster, sampled, fraction, model.fpc
        )

    @property
    def uncertainty(self) -> Uncertainty:
        by = crossed_in(self.cluster[0])[-1].label if self.cluster else None
        strata, fpc = self.strata[0].label if self.strata else None, self.fpc.label if self.fpc else None
        return Uncertainty("survey", self.kind, by, strata=strata, fpc=fpc)

    def clusters(self) -> Grouping | None:
        return self.cluster

    def design(self, regression: Regression) -> survey.Design:
        strata = regression.groups(self.strata[1]) if self.strata else np.zeros(len(regression.rows), np.intp)
        clusters = regression.groups(self.cluster[1]) if self.cluster else None
        return survey.Design(strata, clusters, regression.pick(self.sampled), regression.pick(self.fraction))

    def covariance(self, regression: Regression) -> Covariance:
        return self.design(regression).covariance(regression.solution)

    def totals(self, regression: Regression, moves: Floats) -> Floats:
        return self.design(regression).totals(moves)


def method_of(kind: str, options: SeOptions, frame: Frame) -> Method:
    if isinstance(options, Model) and options.survey:
        return Linearised.of(options, frame)
    if isinstance(options.cluster, Items):
        return TwoWay(kind, tuple((way, grouping(way, frame)) for way in options.cluster.items))
    if options.cluster:
        return Clustered(kind, options.cluster, grouping(options.cluster, frame))
    if options.order:
        return Serial(kind, options.order, order_column(options.order, frame), options.lags)
    return ModelBased() if kind == "classical" else Heteroscedastic(kind)
