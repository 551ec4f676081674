"""Standard errors that allow unequal variance, clusters or serial correlation."""

from dataclasses import dataclass, replace

import numpy as np

from regspec.basics.errors import FitError, RegspecError
from regspec.basics.phrases import listed
from regspec.basics.tree import Expr, Name
from regspec.data.column import Column
from regspec.data.evaluate import grouping
from regspec.data.frame import Frame
from regspec.model.plan import Errors, Plan, Setting
from regspec.model.regression import Regression
from regspec.numerics import clusters, covariance
from regspec.numerics.covariance import Covariance
from regspec.numerics.inference import Inference
from regspec.options.models import SeOptions
from regspec.results import INTERCEPT


@dataclass(frozen=True)
class Heteroscedastic(Errors):
    kind: str

    @property
    def label(self) -> str:
        return self.kind

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("variance",)

    def covariance(self, regression: Regression) -> Covariance:
        return covariance.heteroscedastic(regression.solution, self.kind)


@dataclass(frozen=True)
class Dependent(Errors):
    """Errors that need one more column to say how the rows are related."""

    kind: str
    name: Name
    column: Column

    @property
    def label(self) -> str:
        return f"{self.kind} by {self.name.label}"

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ("variance",)

    def complete(self, regression: Regression, step: str) -> Regression:
        return regression.complete([(self.name, self.column)], step)


@dataclass(frozen=True)
class Clustered(Dependent):
    @property
    def groups(self) -> Column:
        return self.column

    def covariance(self, regression: Regression) -> Covariance:
        groups = self.column.take(regression.rows).groups()
        return clusters.clustered(regression.solution, groups, self.kind, regression.estimator.name == "linear")

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        found, regression = super().infer(plan, setting), plan.regression
        # Below 4 df even CR2 rejects too often (Tipton 2015); the others need dozens of clusters.
        notes = few_clusters(
            len(np.unique(self.column.values[regression.rows])), 10 if self.kind in ("CR2", "CR3") else 40
        )
        if not notes and (
            thin := [
                name
                for name, df in zip(regression.names, found.table["df"], strict=True)
                if df < 4 and name != INTERCEPT
            ]
        ):
            notes = (f"Too few clusters inform {listed(thin)} (under 4 df) to trust the interval.",)
        return replace(found, notes=notes)


def few_clusters(count: int, enough: int) -> tuple[str, ...]:
    better = " CR2 does better with few." if enough > 10 else ""
    return (f"There are only {count} clusters, too few to trust these intervals.{better}",) if count < enough else ()


@dataclass(frozen=True)
class Serial(Dependent):
    lags: int | None

    @property
    def order(self) -> Expr:
        return self.name

    def last_lag(self, regression: Regression) -> int:
        return int(4 * (len(regression.rows) / 100) ** (2 / 9)) if self.lags is None else self.lags

    def covariance(self, regression: Regression) -> Covariance:
        if self.last_lag(regression) >= len(regression.rows):
            raise FitError(f"{self.lags} lags need more rows than {len(regression.rows)}")
        order = np.argsort(regression.pick(self.column.values), kind="stable")
        return covariance.newey_west(regression.solution, order, self.last_lag(regression))

    def infer(self, plan: Plan, setting: Setting) -> Inference:
        times = plan.regression.pick(self.column.values)
        notes = [f"The last lag is {self.last_lag(plan.regression)}."] * (self.lags is None)
        if len(np.unique(times)) < len(times):
            notes.append(f"{self.name} repeats, and tied rows are taken in file order. For a panel, use a cluster.")
        return replace(super().infer(plan, setting), notes=tuple(notes))


def order_column(name: Expr, frame: Frame) -> Column:
    """Text has a usable order only if it was declared, or sorts as time does (2020-01, 2020Q1)."""
    column = grouping(name, frame)
    alphabetical = list(column.levels) == sorted(column.levels, key=str.casefold) and not column.codes
    if (
        column.kind == "factor"
        and alphabetical
        and len({(len(level), level[:4].isdigit()) for level in column.levels} | {(len(column.levels[0]), True)}) > 1
    ):
        hint = f'Make it a date with date({name}, "%b %Y"), or list its levels in order with factor.'
        raise RegspecError(f"{name} is text, and its alphabetical order may not be the order in time", name.at, hint)
    return column


def errors_of(kind: str, options: SeOptions, frame: Frame) -> Errors:
    if options.cluster:
        return Clustered(kind, options.cluster, grouping(options.cluster, frame))
    if options.order:
        return Serial(kind, options.order, order_column(options.order, frame), options.lags)
    return Errors() if kind == "classical" else Heteroscedastic(kind)
