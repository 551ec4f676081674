"""Functions that read numbers and dates from text."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from regspec.basics.arrays import Floats, Mask
from regspec.basics.phrases import listed
from regspec.basics.tree import Text
from regspec.data import spellings
from regspec.data.column import Column, derived
from regspec.data.factors import as_factor
from regspec.data.functions.arguments import Arguments


def _parsed(given: Arguments, factor: Column, values: Floats, what: str, hint: str) -> Floats:
    """Each row's value, given each level's. A level that could not be read is an error, never a gap."""
    unread = np.isnan(values) & np.array([level not in spellings.MISSING_NUMBERS for level in factor.levels], bool)
    if (rows := factor.per_level(unread.astype(float)) == 1).any():
        words = listed((Text(factor.levels[int(index)]) for index in np.unique(factor.values[rows])), most=4)
        raise given.refuse("x", f"{words} in {given.frame.cases(rows)} is not {what}", hint)
    return factor.per_level(values)


def _number(given: Arguments) -> Column:
    column = given.column(despite=("type",))
    if column.kind != "factor" or column.codes:
        return derived(column.numbers(given.given["x"]), given.call, [column])
    hint = "Mend the text with replace, or list a code for no value under missing in the data options."
    values = _parsed(given, column, level_numbers(given, column), "a number", hint)
    return derived(values, given.call, [Column(values, faults=column.faults)])


def level_numbers(given: Arguments, column: Column) -> Floats:
    """The number in each level's text, or NaN."""
    flags = sorted(filter(None, given.texts("ignore")), key=len, reverse=True)
    words = [_without_flags(level, flags) for level in column.levels]
    parts = [spellings.split_unit(word) or (word, "") for word in words]
    values = _with_one_mark(given, column, pa.array([digits for digits, _ in parts], pa.string()))
    units = {unit for (_, unit), value in zip(parts, values, strict=True) if not np.isnan(value)}
    percent = np.array([unit == "%" for _, unit in parts], bool)
    if units == {"", "%"} and _among_fractions(values, percent):
        # Moving the point in the text keeps 7% equal to 0.07.
        return np.array(
            [float(f"{value:.15f}e-2") if scaled else value for value, scaled in zip(values, percent, strict=True)]
        )
    if not spellings.one_unit(units):
        mixed, marks = (
            listed(sorted(unit or "none" for unit in units)),
            ", ".join(map(str, map(Text, sorted(units - {""})))),
        )
        hint = f"Use one unit in the file. If the marks leave each number as it is, add ignore = [{marks}]."
        raise given.refuse("x", f"{given.given['x']} mixes the units {mixed}", hint)
    return values


def _without_flags(word: str, flags: list[str]) -> str:
    """A cell may have several, before or after its number."""
    while flag := next((flag for flag in flags if word.endswith(flag) or word.startswith(flag)), None):
        word = word.removesuffix(flag).removeprefix(flag).strip()
    return word


def _with_one_mark(given: Arguments, column: Column, words: pa.Array) -> Floats:
    point, comma = (spellings.numbers(words, mark, column.stored_numbers) for mark in ".,")
    if declared := column.declared_decimal or given.frame.decimal:
        return point if declared == "." else comma
    if np.isnan(point).sum() == np.isnan(comma).sum() and (comma < point).any():
        hint = 'Add decimal = "." or decimal = "," to the data options.'
        example = column.levels[int((comma < point).argmax())]
        raise given.refuse("x", f"the comma in {example} could mean two things", hint)
    return comma if np.isnan(comma).sum() < np.isnan(point).sum() else point


def _among_fractions(values: Floats, percent: Mask) -> bool:
    """Beside 0.4 and 0.9, 79% is 0.79. Beside 40 it is not, and 0.7% beside 0.9 could be either."""
    sizes = np.abs(values)
    bare, marked = sizes[~percent & ~np.isnan(sizes)], np.nanmax(sizes[percent])
    return bool(np.median(bare) <= 1 and (marked > bare.max() or marked == 0))


def _date(given: Arguments) -> Column:
    column, form = given.column(despite=("type", "case")), given.given.get("format")
    if form and not isinstance(form, Text):
        raise given.refuse("format", "the format is text", 'For example "%d/%m/%Y".')
    if column.kind == "date":
        return column
    if column.duration:
        raise given.refuse("x", f"{given.given['x']} is a duration, and already a number of days", "Use it as it is.")
    factor = as_factor(column)
    days = spellings.dates(factor.levels, form.value if isinstance(form, Text) else None)
    hint = "In a format, %d is the day, %m the month, %b its name and %Y the year."
    return Column(
        _parsed(given, factor, days, f"a date like {form or '2024-01-31'}", hint), "date", faults=column.faults
    )


FUNCTIONS: dict[str, Callable[[Arguments], Column]] = {"number": _number, "date": _date}
