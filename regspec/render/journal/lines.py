"""The rows of a table of fits: which quantities, in what order, and under which headings."""

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import field
from itertools import groupby

from regspec.basics.records import dataclass
from regspec.render.journal.sheet import Sheet
from regspec.results import INTERCEPT, FitResult, TermParts, row_name

_AGAINST = {"sum": " (vs. the mean of its levels)", "helmert": " (vs. the earlier levels)"}


@dataclass(frozen=True)
class Line:
    """With no fits at all it is a heading."""

    name: str
    indented: bool = False
    # By fit: the coefficient's name, which may order an interaction's parts otherwise in another.
    columns: dict[str, str] = field(default_factory=dict)
    # By fit: an estimate, and its row.
    estimates: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The fits in which it is the level that the others are compared with.
    reference_in: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Item:
    # Items of one group share a heading: they are the levels of a factor, or the rows of an estimate.
    group: Hashable
    # The first fit that has it, and its name there.
    fit: FitResult
    name: str
    level: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    estimates: dict[str, tuple[str, str]] = field(default_factory=dict)
    sliced: bool = False


def lines(sheet: Sheet) -> list[Line]:
    estimates, coefficients = _estimates(sheet), _coefficients(sheet)
    if sheet.chosen is None:
        terms = (parts for fit in sheet.fits.values() for parts in fit.term_parts.values())
        aside = {one for parts in terms if parts.is_large for one in parts.columns}
        aside |= _without_estimates(sheet)
        items = [item for item in coefficients if item.name not in aside]
        items.sort(key=lambda item: (item.name == INTERCEPT) != sheet.is_apa)  # APA style puts it first
        items = [*estimates, *items] if sheet.with_estimates else items
    else:
        place = {name: place for place, name in enumerate(sheet.chosen)}
        items = sorted(
            (item for item in (*estimates, *coefficients) if item.name in place), key=lambda one: place[one.name]
        )
    return [
        line for _, group in groupby(_gathered(items), lambda item: item.group) for line in _lines(list(group), sheet)
    ]


def _without_estimates(sheet: Sheet) -> set[str]:
    """The dummies of the factors that are adjusted for, and of which no fit can identify any level."""
    fits = sheet.fits.values()
    known = {column for fit in fits for column, one in fit.coefficients.items() if not math.isnan(one.estimate)}
    terms = (parts for fit in fits for parts in fit.term_parts.values() if parts.nuisance)
    return {column for parts in terms if known.isdisjoint(parts.columns) for column in parts.columns}


def _estimates(sheet: Sheet) -> list[_Item]:
    items: dict[str, _Item] = {}
    for name, fit in sheet.fits.items():
        for estimate, record in fit.estimates.items():
            for label in record.rows:
                row = row_name(estimate, label, len(record.rows))
                item = _Item(("estimate", estimate), fit, row, label if len(record.rows) > 1 else "")
                items.setdefault(row, item).estimates[name] = estimate, label
    return list(items.values())


def _coefficients(sheet: Sheet) -> list[_Item]:
    items: dict[Hashable, _Item] = {}
    for name, fit in sheet.fits.items():
        known = {
            column: (parts, levels)
            for parts in fit.term_parts.values()
            for column, levels in zip(parts.columns, parts.levels, strict=True)
        }
        for column in fit.coefficients:
            parts, levels = known.get(column, (TermParts([column], [column]), [""]))
            # A level's own mean and its difference from another level are different things.
            kinds = frozenset(
                fit.codings[one].kind for one, level in zip(parts.variables, levels, strict=True) if level
            )
            item = _Item((frozenset(parts.variables), kinds), fit, column, levels[0] if len(levels) == 1 else "")
            key: Hashable = frozenset(zip(parts.variables, levels, strict=True)), kinds
            if parts.slices:  # each period or threshold has a line that names it in full
                key, item = column, _Item((item.group, "changing"), fit, column, sliced=True)
            items.setdefault(key, item).columns[name] = column
    return list(items.values())


def _gathered(items: list[_Item]) -> list[_Item]:
    """Each group together, where it first comes."""
    first = {group: place for place, group in enumerate(dict.fromkeys(item.group for item in items))}
    return sorted(items, key=lambda item: first[item.group])


def _lines(items: list[_Item], sheet: Sheet) -> Iterator[Line]:
    if items[0].estimates:
        yield from _estimate_lines(items, sheet)
    elif items[0].level and (len(items) > 1 or len(_references(items[0], sheet)) > 1):
        yield from _level_lines(items, sheet)
    else:
        for item in items:
            against = bool(item.level) or item.sliced
            yield Line(sheet.names.coefficient(item.name, item.fit, against), columns=item.columns)


def _estimate_lines(items: list[_Item], sheet: Sheet) -> Iterator[Line]:
    estimate = next(iter(items[0].estimates.values()))[0]
    if items[0].level:
        yield Line(sheet.names.of(estimate))
    for item in items:
        name = sheet.names.row(estimate, item.level, item.fit) if item.level else sheet.names.of(estimate)
        yield Line(name, bool(item.level), estimates=item.estimates)


def _variable(item: _Item) -> str:
    return next(parts.variables[0] for parts in item.fit.term_parts.values() if item.name in parts.columns)


def _references(item: _Item, sheet: Sheet) -> dict[str, list[str]]:
    """The fits that have each reference level of an item's factor."""
    variable, found = _variable(item), dict[str, list[str]]()
    for name, fit in sheet.fits.items():
        coding = fit.codings.get(variable) if variable in fit.term_parts else None
        if coding and coding.reference and coding.kind == item.fit.codings[variable].kind:
            found.setdefault(coding.reference, []).append(name)
    return found


def _level_lines(items: list[_Item], sheet: Sheet) -> Iterator[Line]:
    variable, references = _variable(items[0]), _references(items[0], sheet)
    kind, by_level = items[0].fit.codings[variable].kind, {item.level: item for item in items}
    yield Line(sheet.names.of(variable) + _AGAINST.get(kind, ""))
    levels = list(dict.fromkeys([*references, *by_level]))
    if all(re.fullmatch(r"-?\d+", level) for level in levels) and [*by_level] == sorted(by_level, key=int):
        levels.sort(key=int)  # the reference of an event study goes in its place in time
    for level in levels:
        item = by_level.get(level)
        own = sheet.names.of(item.name) if item and item.name in sheet.results.labels else None
        name = own or (f"Part {level}" if kind == "curve" else level)
        yield Line(name, True, item.columns if item else {}, reference_in=tuple(references.get(level, ())))
