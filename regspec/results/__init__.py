"""Plain records of a run, to and from results.json. A number that does not exist is NaN here and null there."""

import json
import math
import types
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, Union, get_args, get_origin

FORMAT = 1
ORIGINAL = "original"
INTERCEPT = "(Intercept)"
NAN = math.nan

Verdict = Literal["ok", "minor", "problem", "not_assessed"]
# A keep or a where is false or missing; a column is missing; a weight is zero; the row is not among another model's.
LedgerKind = Literal["totals", "false", "unknown", "missing", "zero_weight", "other_rows", "excluded", "changed"]
Answer = Literal["fixed", "accommodated", "unresolved"]


@dataclass(frozen=True)
class LedgerEntry:
    step: str
    reason: str
    count: int
    ids: list[str]
    # None in a file from 0.1.0, as is every fact that it did not record.
    kind: LedgerKind | None = None
    # The condition, the rule, or the column with a gap.
    subject: str | None = None
    # The reason that the spec gives, if it gives one. Otherwise `reason` is regspec's.
    stated: str | None = None

    @property
    def is_gap(self) -> bool:
        """The rows lack something that a fit needs, and no rule of the spec chose them."""
        return self.kind in ("missing", "zero_weight", "other_rows")


@dataclass(frozen=True)
class Reshaping:
    """What a join, an append, a longer or a collapse did to the rows."""

    step: str
    kind: Literal["join", "append", "longer", "collapse"]
    before: int
    after: int
    # How many entries of `dropped`, and of `changed`, came before it.
    dropped_before: int = 0
    changed_before: int = 0
    # The other file's name, and its rows.
    file: str | None = None
    file_rows: int | None = None
    # The key, the columns made into one, or the columns that make the groups.
    columns: list[str] = field(default_factory=list)
    # The column that a longer made.
    subject: str | None = None
    stated: str | None = None
    # For a join: the rows that found a match, the cases that did not, and the other file's rows that none matched.
    matched: int | None = None
    ids: list[str] = field(default_factory=list)
    unused: int | None = None

    @property
    def unmatched(self) -> int:
        return 0 if self.matched is None else self.before - self.matched


@dataclass(frozen=True)
class Rows:
    # From the main file and those appended to it.
    read: int
    used: int
    dropped: list[LedgerEntry]
    # The cases whose value a `let` overwrote.
    changed: list[LedgerEntry]
    reshaped: list[Reshaping] = field(default_factory=list)

    @property
    def first_read(self) -> int:
        """From the main file alone."""
        return self.read - sum(one.file_rows or 0 for one in self.reshaped if one.kind == "append")

    @property
    def available(self) -> int:
        """The rows, of the kind that the model has, that `used` is a part of."""
        count = self.first_read
        for one in self.reshaped:
            if one.kind == "append":
                count += one.file_rows or 0
            elif one.kind != "join" and one.after != one.before:
                count = one.after
        return count

    def in_order(self, with_changes: bool = False) -> list[LedgerEntry | Reshaping]:
        """What happened to the rows, from the first step to the original model."""
        changed = self.changed if with_changes else []
        events: list[LedgerEntry | Reshaping] = []
        changes = drops = 0
        for one in self.reshaped:
            events += [*changed[changes : one.changed_before], *self.dropped[drops : one.dropped_before], one]
            changes, drops = one.changed_before, one.dropped_before
        return [*events, *changed[changes:], *self.dropped[drops:]]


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

    @property
    def null(self) -> float:
        return {"level": NAN, "difference": 0, "ratio": 1}[self.kind]

    def named(self, name: str) -> dict[str, QuantityResult]:
        return {row_name(name, label, len(self.rows)): row for label, row in self.rows.items()}


def row_name(estimate: str, label: str, rows: int) -> str:
    """How claims and tables name a row of an estimate."""
    return estimate if rows == 1 else f"{estimate}[{label}]"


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

    kind: Literal["model", "heteroscedastic", "clustered", "serial", "bootstrap", "permutation"]
    # The type of a sandwich, or of a bootstrap's interval.
    variant: str | None = None
    # The column that holds the clusters or the order.
    by: str | None = None
    resample: str | None = None
    replicates: int | None = None

    @property
    def label(self) -> str:
        by = f" by {self.by}" if self.by else ""
        if self.kind == "bootstrap":
            scheme = {"residuals": "residual ", "wild": "wild "}.get(str(self.resample), "")
            return f"{'BCa' if self.variant == 'bca' else self.variant} {scheme}bootstrap{by}"
        return {"model": "classical", "permutation": "permutation"}.get(self.kind, f"{self.variant}{by}")


@dataclass(frozen=True)
class TermParts:
    variables: list[str]
    columns: list[str]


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
    # The parameters that a summary shows.
    headline: list[str] = field(default_factory=list)
    estimates: dict[str, EstimateResult] = field(default_factory=dict)
    # For a model, the one that it names as its base.
    extends: str | None = None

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
    def has_intercept(self) -> bool:
        return INTERCEPT in self.coefficients


@dataclass(frozen=True)
class Fragility:
    """The fewest cases found whose removal overturns a claim; none if the search reached its cap."""

    cap: int
    fit: str | None = None
    n: int | None = None
    ids: list[str] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    # For a search of whole clusters, their column. `n` and `ids` are then of clusters.
    by: str | None = None


@dataclass(frozen=True)
class Outlook:
    """Where the advice for a model with no clear fit ends."""

    model: str
    # The last fit that is suggested, or else the best that there is, and what it leaves unresolved.
    fit: str
    unresolved: list[str]
    # On large data the suggestions are not fitted, and `unresolved` is what they are meant to answer.
    tried: bool
    # Other models with the same problems, for which it is not repeated.
    alike: list[str]


@dataclass(frozen=True)
class Advice:
    """A remedy to paste. The options are spelled as in a .regspec file."""

    fit: str
    check: str
    why: str
    name: str
    method: str
    options: dict[str, str]


@dataclass(frozen=True)
class ClaimResult:
    claim: str
    holds: bool
    tested_in: list[str]
    fails_in: list[str]
    skipped: list[str]
    column: str = ""
    fragility: Fragility | None = None
    cluster_fragility: Fragility | None = None
    # Of the fits tested: those that are clear, and those in which the limit is withheld or unbounded.
    clear_in: list[str] | None = None
    no_limit_in: list[str] = field(default_factory=list)
    # The problems that none of them answers.
    unanswered: list[str] = field(default_factory=list)
    # Of the fits skipped: those that failed, and the named models that it was not asked to cover.
    failed: list[str] = field(default_factory=list)
    other_models: list[str] = field(default_factory=list)
    # For an estimate of several rows: in each fit where it fails, the row that fails most.
    fails_for: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    format: int
    title: str
    confidence: float
    rows: Rows
    fits: dict[str, FitResult]
    claims: list[ClaimResult]
    advice: list[Advice] = field(default_factory=list)
    outlook: list[Outlook] = field(default_factory=list)
    scales: dict[str, ScaleScore] = field(default_factory=dict)

    @property
    def succeeded(self) -> bool:
        return all(claim.holds for claim in self.claims) and not any(fit.error for fit in self.fits.values())

    def model_of(self, name: str) -> str:
        """The model that a fit is built on, through any chain of remedies."""
        base = self.fits[name].base
        return self.model_of(base) if base else name

    def ledger(self) -> list[LedgerEntry]:
        """Every row left out, by the steps and the original model and then by each other fit."""
        return [
            *self.rows.dropped,
            *(entry for name, fit in self.fits.items() if name != ORIGINAL for entry in fit.dropped),
        ]

    def to_json(self) -> str:
        return json.dumps(plain(self), indent=2, allow_nan=False) + "\n"

    @staticmethod
    def from_json(text: str | bytes) -> "Results":
        results: Results = typed(Results, json.loads(text))
        return results


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return value if value and isinstance(value[0], str) else [plain(item) for item in value]
    return plain(vars(value)) if is_dataclass(value) else value


def typed(kind: Any, value: Any) -> Any:
    if value is None:
        return NAN if kind is float else None
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (types.UnionType, Union):
        return typed(arguments[0], value)
    if origin is dict:
        return {key: typed(arguments[1], item) for key, item in value.items()}
    if origin is list and arguments[0] is not str:
        return [typed(arguments[0], item) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{one.name: typed(one.type, value[one.name]) for one in fields(kind) if one.name in value})
    return value
