"""Several columns made into one, as append and longer need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regspec.basics.errors import RegspecError
from regspec.basics.tree import Name
from regspec.data.column import Ambiguity, Column
from regspec.data.factors import as_factor
from regspec.data.files.cells import case_ambiguity
from regspec.data.operators import shared_levels

_HOLDS = {"number": "numbers", "logical": "true or false", "date": "dates", "factor": "text"}


def stacked(name: Name, parts: Mapping[str, Column], merge: Callable[[Sequence[Any]], NDArray[Any]]) -> Column:
    """`parts` are keyed by where each is from. `merge` puts their arrays into the new rows."""
    filled = {where: part for where, part in parts.items() if not part.missing.all()} or dict(parts)
    model, alike = _alike(name, filled)
    columns = [alike.get(where, part) for where, part in parts.items()]
    faults = None
    if any(column.faults is not None for column in columns):
        faults = merge([np.full(len(one.values), None) if one.faults is None else one.faults for one in columns])
    whole = replace(
        model,
        values=merge([column.coded_as(model) for column in columns]),
        faults=faults,
        single=all(part.single for part in filled.values()),
        stored_numbers=frozenset().union(*(column.stored_numbers for column in columns)),
        non_answers=next((column.non_answers for column in columns if column.non_answers), None),
        declared_decimal=_declared_decimal(name, list(filled.values())),
    )
    ambiguity = next((part.ambiguity for part in parts.values() if part.ambiguity), model.ambiguity)
    if whole.kind == "factor" and not ambiguity and any(column.levels != whole.levels for column in alike.values()):
        ambiguity = case_ambiguity(name, whole)
    return replace(whole, ambiguity=ambiguity)


def _alike(name: Name, parts: dict[str, Column]) -> tuple[Column, dict[str, Column]]:
    """A column of the kind that suits them all, and each of them in that kind."""
    kinds = {part.kind: where for where, part in reversed(parts.items())}
    first = next(iter(parts.values()))
    holds = " but ".join(f"{_HOLDS[kind]} in {where}" for kind, where in list(kinds.items())[::-1][:2])
    if "date" in kinds and len(kinds) > 1 and "factor" not in kinds:
        raise RegspecError(f"{name} would hold {holds}", name.at, "Give them one kind first.")
    if "factor" not in kinds:
        in_full = {where: _in_full(part, parts) for where, part in parts.items()}
        return replace(first, kind="number" if len(kinds) > 1 else first.kind), in_full
    if "date" not in kinds and all(part.codes or part.kind != "factor" for part in parts.values()):
        if labelled := _by_labels(parts):
            return _factors(labelled), labelled
        numbers = {where: _codes(part) for where, part in parts.items()}
        return Column(first.values), numbers
    factors = {where: _as_text(part) for where, part in parts.items()}
    hint = f"After this step, add factor {name} for categories, or a let that reads it with number or date."
    mixed = Ambiguity("type", f"{name} holds {holds}", hint) if len(kinds) > 1 else None
    return replace(_factors(factors), ambiguity=mixed), factors


def _in_full(part: Column, parts: dict[str, Column]) -> Column:
    """Beside double precision, a single-precision 0.1 becomes the 0.1 that it stood for."""
    if not part.single or all(one.single for one in parts.values()):
        return part
    distinct, rows = np.unique(part.values, return_inverse=True)
    return replace(part, values=distinct.astype(np.float32).astype(str).astype(float)[rows])


def _by_labels(parts: dict[str, Column]) -> dict[str, Column] | None:
    """Plain numbers as levels of the labelled columns beside them, if every one has a label."""
    labels = {
        code: level
        for part in reversed(parts.values())
        for code, level in zip(part.codes or (), part.levels, strict=True)
    }
    labelled = {}
    for where, part in parts.items():
        factor = as_factor(part)
        if part.kind != "factor":
            if not labels.keys() >= set(factor.codes or ()):
                return None
            factor = replace(factor, levels=tuple(labels[code] for code in factor.codes or ()))
        labelled[where] = factor
    return dict(sorted(labelled.items(), key=lambda pair: parts[pair[0]].kind != "factor"))


def _codes(part: Column) -> Column:
    if not part.codes:
        return part
    numbers = Column(part.per_level(part.codes), non_answers=part.non_answers)
    return numbers.with_non_answers_as_faults() if part.non_answers else numbers


def _as_text(part: Column) -> Column:
    factor = as_factor(part)
    return replace(factor, stored_numbers=frozenset(factor.levels)) if part.kind == "number" else factor


def _factors(parts: dict[str, Column]) -> Column:
    """Levels are matched by their labels. They keep their codes if those agree throughout."""
    factors = list(parts.values())
    model = shared_levels(factors, factors)
    pairs = {pair for one in factors for pair in zip(one.levels, one.codes or (), strict=False)}
    codes = dict(pairs)
    agree = all(one.codes for one in factors) and len(pairs) == len(codes) == len(set(codes.values()))
    return replace(model, codes=tuple(codes[level] for level in model.levels) if agree else None)


def _declared_decimal(name: Name, parts: list[Column]) -> str | None:
    marks = {part.declared_decimal for part in parts if part.kind == "factor" and part.ambiguity} - {None}
    if len(marks) > 1:
        raise RegspecError(f"{name} is text with another decimal mark in each file", name.at, "Use one in both.")
    return next(iter(marks), None)
