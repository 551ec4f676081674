"""A regression with its way of inference, and how a remedy revises the two."""

from collections.abc import Callable
from dataclasses import dataclass

from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.model.regression import Regression
from regspec.numerics.boxcox import Profile
from regspec.numerics.covariance import Covariance
from regspec.numerics.inference import Inference, wald
from regspec.numerics.resampling import Stream
from regspec.parallel.work import Work

Revise = Callable[[Regression], Regression]


@dataclass(frozen=True)
class Setting:
    confidence: float
    stream: Stream
    work: Work


@dataclass(frozen=True)
class Errors:
    """The estimator's own standard errors. The others are in sandwiches.py and resampled.py."""

    @property
    def label(self) -> str:
        return "classical"

    @property
    def accommodates(self) -> tuple[str, ...]:
        return ()

    @property
    def groups(self) -> Column | None:
        """The clusters that they allow for."""
        return None

    @property
    def order(self) -> Expr | None:
        """The order along which they allow rows to be correlated."""
        return None

    def complete(self, regression: Regression, step: str) -> Regression:
        """Without the rows that lack a cluster, an order or whatever else these errors need."""
        return regression

    def covariance(self, regression: Regression) -> Covariance:
        return Covariance(regression.solution.root, regression.solution.df)

    def infer(self, plan: "Plan", setting: Setting) -> Inference:
        return wald(plan.regression.solution.estimates, self.covariance(plan.regression), setting.confidence)


@dataclass(frozen=True)
class Revision:
    revise: Revise = lambda regression: regression
    # None keeps the base's.
    errors: Errors | None = None
    # It chooses rows by the base's residuals, so a resample must choose them again.
    selects: bool = False
    notes: tuple[str, ...] = ()
    profile: Profile | None = None


@dataclass(frozen=True)
class Plan:
    regression: Regression
    errors: Errors
    # Where rows were chosen by a rule: the regression before that, and every revision since.
    start: Regression | None = None
    steps: tuple[Revise, ...] = ()
    notes: tuple[str, ...] = ()
    profile: Profile | None = None

    def revised(self, revision: Revision, step: str) -> "Plan":
        errors = revision.errors or self.errors
        regression = errors.complete(revision.revise(self.regression), step)
        start = self.start or (self.regression if revision.selects else None)
        steps = (*self.steps, revision.revise) if start else ()
        return Plan(regression, errors, start, steps, revision.notes, revision.profile)
