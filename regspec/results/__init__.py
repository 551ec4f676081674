"""Plain records of a run, to and from results.json. A number that does not exist is NaN here and null there."""

import json
import math
import types
from dataclasses import field, fields, is_dataclass, replace
from typing import Any, Literal, Union, get_args, get_origin

from regspec.basics.records import dataclass
from regspec.results.fits import (
    INTERCEPT,
    NAN,
    Answer,
    CheckResult,
    Coding,
    EstimateResult,
    FirstStageResult,
    FitResult,
    Imputation,
    NestedTest,
    OutcomeParts,
    QuantityResult,
    ScaleScore,
    Scaling,
    TermParts,
    TermTest,
    Test,
    Uncertainty,
    Verdict,
    row_name,
)
from regspec.results.forks import ForksResult
from regspec.results.judgements import Advice, ClaimResult, Fragility, Outlook
from regspec.results.random_effects import Correlation, RandomEffects
from regspec.results.rows import Derivation, LedgerEntry, LedgerKind, Reshaping, Rows

__all__ = [
    "FORMAT",
    "INTERCEPT",
    "NAN",
    "ORIGINAL",
    "Advice",
    "Answer",
    "CheckResult",
    "ClaimResult",
    "Coding",
    "Correlation",
    "Derivation",
    "EstimateResult",
    "FirstStageResult",
    "FitResult",
    "ForksResult",
    "Fragility",
    "Imputation",
    "LedgerEntry",
    "LedgerKind",
    "NestedTest",
    "OutcomeParts",
    "Outlook",
    "QuantityResult",
    "RandomEffects",
    "Reshaping",
    "Results",
    "Rows",
    "ScaleScore",
    "Scaling",
    "TermParts",
    "TermTest",
    "Test",
    "Uncertainty",
    "Verdict",
    "plain",
    "row_name",
    "typed",
]

FORMAT = 1
ORIGINAL = "original"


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
    forks: ForksResult | None = None
    derived: list[Derivation] = field(default_factory=list)
    # What columns, variables, outcomes, terms, coefficients and estimates are called in print, if not by their names.
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def succeeded(self) -> bool:
        return all(claim.holds for claim in self.claims) and not any(fit.error for fit in self.fits.values())

    @property
    def with_random_effects(self) -> dict[str, FitResult]:
        """The mixed fits, less those that only put other intervals on their base."""
        sds = {name: [one.sd for one in fit.random_effects.values()] for name, fit in self.fits.items()}
        return {name: fit for name, fit in self.fits.items() if sds[name] and sds[name] != sds.get(fit.base or "")}

    def for_reading(self) -> "Results":
        """For sentences, figures and a paper's tables, which must not pass an arbitrary number off as a finding."""
        return replace(
            self, fits={name: fit.for_reading() if fit.arbitrary else fit for name, fit in self.fits.items()}
        )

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
    _require_shape(origin or kind, value)
    if origin is dict:
        return {key: typed(arguments[1], item) for key, item in value.items()}
    if origin is list and not (arguments[0] is str and set(map(type, value)) <= {str}):
        return [typed(arguments[0], item) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{one.name: typed(one.type, value[one.name]) for one in fields(kind) if one.name in value})
    return value


def _require_shape(kind: Any, value: Any) -> None:
    """An edited file must fail here, and not wherever the value is first used."""
    shapes: dict[Any, Any] = {float: int | float, int: int | float, bool: bool, str: str, Literal: str, list: list}
    if not isinstance(value, dict if kind is dict or is_dataclass(kind) else shapes.get(kind, object)):
        raise TypeError(f"{value!r} is not a {kind}")
