"""What one fit gave."""

import math
from dataclasses import field, replace
from typing import Literal

from regspec.basics.records import dataclass
from regspec.results.random_effects import RandomEffects
from regspec.results.rows import LedgerEntry

INTERCEPT = "(Intercept)"
NAN = math.nan

Verdict = Literal["ok", "minor", "problem", "not_assessed"]
Answer = Literal["fixed", "accommodated", "unresolved"]


@dataclass(frozen=True)
class Test:
    statistic: float = NAN
    df: float = NAN
    df2: float = NAN
    p: float = NAN


@dataclass(frozen=True)
class TermTest(Test):
    partial_eta_squared: float = NAN


@dataclass(frozen=True)
class NestedTest(Test):
    """Of the larger model against the smaller, on the `n` rows that both have."""

    r_squared_change: float = NAN
    n: int | None = None


@dataclass(frozen=True)
class CheckResult:
    verdict: Verdict
    reason: str
    tests: dict[str, Test] = field(default_factory=dict)
    terms: dict[str, dict[str, float]] = field(default_factory=dict)
    sizes: dict[str, float] = field(default_factory=dict)
    flagged: dict[str, list[str]] = field(default_factory=dict)
    # The test that the verdict rests on, and the level of its tests.
    decided_by: str | None = None
    alpha: float = NAN
    # The author's argument, where no test exists.
    statement: str | None = None
    # For validity: the control that each of `terms` is set against.
    strongest_controls: dict[str, str] = field(default_factory=dict)

    @property
    def is_moot(self) -> bool:
        """No row was lost, so there is nothing to say of missingness."""
        return self.sizes.get("rows_lost") == 0


@dataclass(frozen=True)
class QuantityResult:
    """A coefficient, or any other number that a fit estimates."""

    estimate: float = NAN
    se: float = NAN
    statistic: float = NAN
    df: float = NAN
    p: float = NAN
    low: float = NAN
    high: float = NAN
    acceleration: float = NAN
    shift: float = NAN
    # The first fit in which this column measures the same thing. The shift is from that fit.
    comparable_with: str | None = None
    # Equal digests, in any two runs, mean the same scale and the same powers and interactions around the column.
    meaning: str = ""
    # A limit is infinite, which JSON cannot say.
    unbounded: bool | None = None
    # In SDs of the outcome for one SD of the column.
    standardised: float = NAN
    # In an imputed fit, the fraction of the information about it that the gaps cost.
    missing_information: float = NAN

    def __post_init__(self) -> None:
        for limit, endless in (("low", -math.inf), ("high", math.inf)):
            if self.unbounded and math.isnan(getattr(self, limit)):
                object.__setattr__(self, limit, endless)


@dataclass(frozen=True)
class EstimateResult:
    rows: dict[str, QuantityResult]
    # The statement, as it would be written after the name.
    definition: str = ""
    # What it is, in words.
    about: str = ""
    # What the predictions are of.
    units: str = ""
    # A level has no natural null, a difference has 0 and a ratio has 1. The p-values are always against 0.
    kind: Literal["level", "difference", "ratio"] = "difference"
    # Whether the spec asks for it, or it comes with a focus.
    declared: bool = True
    # The test that all its rows are zero, if it has several.
    joint: Test = Test()
    adjust: str = "none"
    smeared: bool = False
    # Whether it averages predictions and, for each row that does so over only some cases, their number.
    averaged: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    # The rows whose labels read otherwise in print.
    titles: dict[str, str] = field(default_factory=dict)
    # Its errors count the sampling of the rows that it averages over.
    sampled: bool = False
    # It is a probability, whose interval by the delta method is made on the logit scale.
    logit: bool = False

    @property
    def null(self) -> float:
        return {"level": NAN, "difference": 0, "ratio": 1}[self.kind]

    def like(self, one: QuantityResult) -> QuantityResult:
        """The row that sets the rounding of one. Its rows are rounded alike, unless they are unlike things."""
        rows = [row for row in self.rows.values() if row.high > row.low]
        narrowest = min(rows, key=lambda row: row.high - row.low, default=one)
        return narrowest if one.high - one.low < 10 * (narrowest.high - narrowest.low) else one

    def named(self, name: str) -> dict[str, QuantityResult]:
        return {row_name(name, label, len(self.rows)): row for label, row in self.rows.items()}


def row_name(estimate: str, label: str, rows: int) -> str:
    """How claims and tables name a row of an estimate."""
    return estimate if rows == 1 else f"{estimate}[{label}]"


@dataclass(frozen=True)
class FirstStageResult:
    """How the instruments predict one endogenous column, under the fit's own kind of error."""

    instruments: dict[str, QuantityResult]
    # A lock leaves out a number that does not exist.
    f_test: Test = Test()
    partial_r_squared: float = NAN


@dataclass(frozen=True)
class ScaleScore:
    """How well the items of a row_mean or a row_sum agree, in the `n` rows that have them all."""

    alpha: float
    n: int
    # Each item's correlation with the sum of the others.
    items: dict[str, float]

    @property
    def against_the_rest(self) -> list[str]:
        return [item for item, correlation in self.items.items() if correlation < 0]


@dataclass(frozen=True)
class Scaling:
    """What a fit's coefficients are changes in."""

    # What that rises with. Fits of one origin agree on what a sign means.
    origin: str
    # What the exponential of a coefficient is a ratio of, if the scale is a natural log.
    log_of: str | None = None
    link: str | None = None
    # NaN for a mean.
    quantile: float = NAN


@dataclass(frozen=True)
class Uncertainty:
    """Where a fit's intervals and p-values come from."""

    kind: Literal["model", "heteroscedastic", "clustered", "serial", "survey", "bootstrap", "permutation"]
    # The type of a sandwich, or of a bootstrap's interval.
    variant: str | None = None
    # The column that holds the clusters or the order.
    by: str | None = None
    resample: str | None = None
    replicates: int | None = None
    # A survey's.
    strata: str | None = None
    # The endogenous coefficient's interval is Anderson and Rubin's, under these errors.
    inverted: bool | None = None
    # The number of imputed copies over which they are pooled.
    imputations: int | None = None
    # The column that gives a survey's finite population.
    fpc: str | None = None

    @property
    def label(self) -> str:
        if self.imputations:
            return f"{replace(self, imputations=None).label}, pooled"
        if self.inverted:
            return f"Anderson-Rubin, {replace(self, inverted=None).label}"
        if self.kind == "survey":
            parts = {"strata": self.strata, "clusters": self.by, "fpc": self.fpc}
            return ", ".join(["survey", *(f"{what} {column}" for what, column in parts.items() if column)])
        by = f" by {self.by}" if self.by else ""
        if self.kind == "bootstrap":
            scheme = {"residuals": "residual ", "wild": "wild "}.get(str(self.resample), "")
            return f"{'BCa' if self.variant == 'bca' else self.variant} {scheme}bootstrap{by}"
        return {"model": "classical", "permutation": "permutation"}.get(self.kind, f"{self.variant}{by}")


@dataclass(frozen=True)
class Imputation:
    """What was filled in each of a fit's copies of the data."""

    copies: int
    # The number of values, by column.
    filled: dict[str, int]
    # Those that the fit would otherwise have lost.
    rows_regained: int
    using: list[str] = field(default_factory=list)
    # The groupings that it respects.
    within: list[str] = field(default_factory=list)
    # The outcome is a censored time.
    censored: bool = False


@dataclass(frozen=True)
class TermParts:
    variables: list[str]
    columns: list[str]
    # For each column, the level of each variable that is a factor, or the place in a curve's basis. Otherwise "".
    levels: list[list[str]] = field(default_factory=list)
    # It has so many levels that it is there to be adjusted for, and the spec does not ask about it.
    nuisance: bool = False
    # If its effect changes with the period or the threshold: for each column, where that holds, such as "up to 90".
    slices: list[str] = field(default_factory=list)

    @property
    def is_large(self) -> bool:
        """Such a factor is only said to be there, where its levels would fill a table or a figure."""
        return self.nuisance and len(self.columns) >= 12


@dataclass(frozen=True)
class OutcomeParts:
    """How a fit reads an ordered or a censored outcome."""

    # From the lowest.
    levels: list[str] = field(default_factory=list)
    # The condition under which a time is not censored.
    observed: str | None = None
    # The columns whose groups each have a baseline hazard.
    strata: list[str] = field(default_factory=list)
    # The time after which a row is at risk.
    entry: str | None = None
    # Over all rows, unweighted; and the median by the reverse Kaplan-Meier method.
    time_at_risk: float = NAN
    median_follow_up: float = NAN
    # Harrell's C, for a Cox fit.
    concordance: float = NAN


@dataclass(frozen=True)
class Coding:
    """How a factor, a 0/1 column or a curve enters a fit. With `cells`, every level has a column."""

    kind: Literal["indicator", "treatment", "sum", "helmert", "cells", "curve"]
    # The level that the others are compared with.
    reference: str | None = None


@dataclass(frozen=True)
class FitResult:
    method: str
    base: str | None = None
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    reason: str = ""
    formula: str = ""
    outcome: str = ""
    terms: list[str] = field(default_factory=list)
    estimator: str = ""
    scale: str = ""
    ratio: str | None = None
    errors: str = ""
    focus: list[str] = field(default_factory=list)
    n: int | None = None
    dropped: list[LedgerEntry] = field(default_factory=list)
    df_residual: float = NAN
    sigma: float = NAN
    r_squared: float = NAN
    adj_r_squared: float = NAN
    log_likelihood: float = NAN
    aic: float = NAN
    aic_original_scale: float = NAN
    aic_comparable_with: str | None = None
    f_test: Test = Test()
    against_base: NestedTest | None = None
    parameters: dict[str, float] = field(default_factory=dict)
    coefficients: dict[str, QuantityResult] = field(default_factory=dict)
    readings: dict[str, str] = field(default_factory=dict)
    joint_tests: dict[str, TermTest] = field(default_factory=dict)
    checks: dict[str, CheckResult] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    # For an answer that is unresolved although the fit seems to deal with it, the condition that fails.
    unmet: dict[str, str] = field(default_factory=dict)
    # It has an interval, and no answer is unresolved.
    clear: bool | None = None
    # For a coefficient in an interaction or a curve, the values of the other variables at which it holds.
    holds_at: dict[str, dict[str, str]] = field(default_factory=dict)
    # The facts behind the words in `estimator`, `scale`, `errors` and `terms`.
    estimated_by: str | None = None
    scaling: Scaling | None = None
    uncertainty: Uncertainty | None = None
    term_parts: dict[str, TermParts] = field(default_factory=dict)
    # A mixed model's variance components, by grouping.
    random_effects: dict[str, RandomEffects] = field(default_factory=dict)
    # The parameters that a summary shows.
    headline: list[str] = field(default_factory=list)
    estimates: dict[str, EstimateResult] = field(default_factory=dict)
    # For a model, the one that it names as its base.
    extends: str | None = None
    outcome_parts: OutcomeParts | None = None
    # By endogenous column.
    first_stages: dict[str, FirstStageResult] = field(default_factory=dict)
    # The number of groups in each absorbed grouping.
    absorbed: dict[str, int] = field(default_factory=dict)
    # What it is called in print, if not by its name.
    label: str = ""
    # The condition that its model's rows meet.
    where: str | None = None
    # The same in its columns' labels, where that can be done.
    where_labelled: str | None = None
    # For an outcome of two values, the one that counts as 1.
    event: str | None = None
    family: str | None = None
    weight_type: str | None = None
    outcome_mean: float = NAN
    # By kind, where it has no R² of sums of squares.
    pseudo_r_squared: dict[str, float] = field(default_factory=dict)
    # The number of clusters that its errors allow for, by their column.
    cluster_counts: dict[str, int] = field(default_factory=dict)
    # The number of a survey's strata that have any of its rows.
    strata_count: int | None = None
    # The last lag of Newey-West errors.
    last_lag: int | None = None
    # By variable, for all but plain numbers.
    codings: dict[str, Coding] = field(default_factory=dict)
    imputation: Imputation | None = None
    # The type of `joint_tests`, if the spec gives one. Otherwise it is II.
    anova: Literal["II", "III"] | None = None
    # The coefficients that have a value only because a dummy was left out in their place, as in R.
    arbitrary: list[str] = field(default_factory=list)

    def for_reading(self) -> "FitResult":
        """Without those values, nor their terms' tests and VIFs."""
        lost = [term for term, parts in self.term_parts.items() if not set(parts.columns).isdisjoint(self.arbitrary)]
        coefficients = self.coefficients | dict.fromkeys(self.arbitrary, QuantityResult(NAN))
        tests = {term: TermTest() if term in lost else test for term, test in self.joint_tests.items()}
        checks = dict(self.checks)
        if check := checks.get("collinearity"):
            vifs = {term: own for term, own in check.terms.items() if term not in lost}
            checks["collinearity"] = replace(check, terms=vifs)
        return replace(self, coefficients=coefficients, joint_tests=tests, checks=checks)

    @property
    def quantities(self) -> dict[str, QuantityResult]:
        """Everything that the fit estimates, by the name that claims and tables give it."""
        return self.coefficients | self.estimate_rows

    @property
    def estimate_rows(self) -> dict[str, QuantityResult]:
        return {label: row for name, one in self.estimates.items() for label, row in one.named(name).items()}

    @property
    def of_interest(self) -> list[str]:
        return [*self.estimate_rows, *self.focus]

    @property
    def nuisance_columns(self) -> set[str]:
        return {column for parts in self.term_parts.values() if parts.nuisance for column in parts.columns}

    @property
    def in_focus(self) -> list[str]:
        """The focus, less the dummies that are in it only because the spec names none."""
        aside = self.nuisance_columns
        return [column for column in self.focus if column not in aside]

    @property
    def has_intercept(self) -> bool:
        """Absorbed effects, thresholds or a baseline hazard count as one."""
        return INTERCEPT in self.coefficients or bool(self.absorbed) or self.estimated_by in ("ordinal", "cox")
