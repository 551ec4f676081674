"""The remedies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

from regspec.basics import limits
from regspec.basics.tree import Expr, Name
from regspec.options.functions import uses_fit
from regspec.options.models import Family, FamilyOptions, HcType, SeOptions, SeType
from regspec.options.record import Condition, Formula, Record, option
from regspec.results import ORIGINAL

_REPLICATES = (20, limits.REPLICATES)


@dataclass(frozen=True, kw_only=True)
class Remedy(Record):
    method: ClassVar[str]
    base: str = option("The fit to build on.", ORIGINAL)
    reason: str = option("Why, for the reader.", "")

    @property
    def needs_fit(self) -> bool:
        """Whether the remedy learns something from its base's residuals."""
        return any(uses_fit(expression) for expression in self.expressions())


@dataclass(frozen=True, kw_only=True)
class RobustSe(SeOptions, Remedy):
    """Standard errors that allow unequal variance, clusters or serial correlation."""

    method = "robust_se"
    type: SeType | None = option("By default CR2 with a cluster, HAC with an order, else HC3.", None)


@dataclass(frozen=True, kw_only=True)
class Wls(Remedy):
    """Weighted least squares."""

    method = "wls"
    weights: Expr | None = option("Known precision weights.", None)
    variance: tuple[Name, ...] = option(
        "Estimate the weights from fitted (the default), predictors or columns.", (), words=("fitted", "predictors")
    )
    se: Literal["classical", HcType] | None = option(
        "By default the base's; where that is classical and the weights are estimated, HC3.", None
    )

    @property
    def needs_fit(self) -> bool:
        return self.weights is None or super().needs_fit

    def validate(self) -> None:
        if self.weights:
            self.needs_one("weights", "variance")


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Remedy):
    """Intervals from resampling."""

    method = "bootstrap"
    interval: Literal["bca", "percentile", "basic", "normal"] = option("The kind of interval.", "bca")
    replicates: int = option("The number of resamples.", 5000, between=_REPLICATES)
    resample: Literal["cases", "residuals", "wild"] = option("What is drawn.", "cases")
    cluster: Name | None = option("Draw whole clusters. By default the base's.", None)
    strata: Name | None = option("Draw within each of these groups.", None)

    def validate(self) -> None:
        if self.strata and self.resample == "wild":
            raise self.refuse("strata", "a wild bootstrap leaves each row in place, so strata would do nothing")


@dataclass(frozen=True, kw_only=True)
class Permutation(Remedy):
    """Freedman-Lane p-values."""

    method = "permutation"
    replicates: int = option("The number of permutations.", 5000, between=_REPLICATES)


@dataclass(frozen=True, kw_only=True)
class Exclude(Remedy):
    """Refit without some cases. A reason is required."""

    method = "exclude"
    cases: tuple[str, ...] = option("The ids to leave out.", ())
    where: Condition | None = option("Leave out the rows where this is true.", None)

    def validate(self) -> None:
        self.needs_one("cases", "where")
        if not self.reason.strip():
            raise self.refuse("reason", "an exclusion needs a reason", 'Add reason = "why these cases are left out".')


@dataclass(frozen=True, kw_only=True)
class Transform(Remedy):
    """Refit with the outcome on another scale."""

    method = "transform"
    outcome: Literal["log", "sqrt", "inverse", "boxcox"] | None = option("The transformation.", None)
    power: float | None = option("Or any power. 0 is the log.", None, between=(-20, 20))

    @property
    def needs_fit(self) -> bool:
        return self.outcome == "boxcox"

    def validate(self) -> None:
        self.needs_one("outcome", "power")


@dataclass(frozen=True, kw_only=True)
class Respecify(Remedy):
    """Refit with other terms."""

    method = "respecify"
    formula: Formula = option("The new formula, in which . is the same side of the base's.")


@dataclass(frozen=True, kw_only=True)
class Estimator(Remedy):
    """A remedy that replaces least squares."""


@dataclass(frozen=True, kw_only=True)
class Glm(FamilyOptions, Estimator):
    """A generalised linear model."""

    method = "glm"
    family: Family = option("The outcome's distribution.")


@dataclass(frozen=True, kw_only=True)
class Mixed(Estimator):
    """A linear mixed model, by REML."""

    method = "mixed"
    group: Name = option("The column whose groups get their own intercept.")
    slopes: tuple[Expr, ...] = option("Predictors whose slope also varies by group.", ())


@dataclass(frozen=True, kw_only=True)
class RobustRegression(Estimator):
    """An M-estimate, which gives large residuals less weight."""

    method = "robust_regression"
    loss: Literal["huber", "bisquare"] = option("The loss function.", "huber")


@dataclass(frozen=True, kw_only=True)
class Quantile(Estimator):
    """Regression for the median or another quantile."""

    method = "quantile"
    tau: float = option("The quantile.", 0.5, between=(0, 1))


@dataclass(frozen=True, kw_only=True)
class Gam(Estimator):
    """An additive model with penalised smooths."""

    method = "gam"
    smooth: tuple[Expr, ...] = option("The predictors to fit as smooth curves.")

    def validate(self) -> None:
        if not self.smooth:
            raise self.refuse("smooth", "smooth lists no predictor")


@dataclass(frozen=True, kw_only=True)
class Nonlinear(Estimator):
    """Nonlinear least squares."""

    method = "nonlinear"
    formula: Formula = option("The outcome and its mean, in ordinary arithmetic.")
    start: dict[str, float] = option("A starting value for each parameter.")

    def expressions(self) -> Iterator[Expr]:
        yield from self.formula.operands

    def validate(self) -> None:
        used = {node.name for node in self.formula.operands[1].walk() if isinstance(node, Name)}
        if not self.start:
            raise self.refuse("start", "start names no parameter", "For example start = { a = 1, b = 0.1 }.")
        if unused := [name for name in self.start if name not in used]:
            raise self.refuse("start", f"the formula does not use the parameter {unused[0]}")


_ALL = (RobustSe, Wls, Bootstrap, Permutation, Exclude, Transform, Respecify)
_ESTIMATORS = (Glm, Mixed, RobustRegression, Quantile, Gam, Nonlinear)
REMEDIES: dict[str, type[Remedy]] = {remedy.method: remedy for remedy in (*_ALL, *_ESTIMATORS)}
