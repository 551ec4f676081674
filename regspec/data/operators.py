"""Arithmetic, comparison and logic on columns, with R's rules for missing values."""

from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import RegspecError
from regspec.basics.phrases import suggestion
from regspec.basics.tree import Constant, Expr, Text
from regspec.data import spellings
from regspec.data.column import Column, derived, sorted_levels

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
NA = Constant("NA")
Operand = tuple[Column, Expr]


def arithmetic(operator: str, left: Operand, right: Operand, whole: Expr) -> Column:
    (a, a_text), (b, b_text) = left, right
    dated = operator in "+-" and (a.kind == "date") != (b.kind == "date")
    values = ARITHMETIC[operator](a.numbers(a_text), b.numbers(b_text))
    return derived(values, whole, [a, b], "date" if dated else "number")


def compare(operator: str, left: Operand, right: Operand) -> Column:
    if NA in (left[1], right[1]):
        raise RegspecError("a comparison with NA is always missing", left[1].at, "Use is_missing(x).")
    a, b = _common_scale(operator, left, right)
    values = np.where(np.isnan(a) | np.isnan(b), np.nan, COMPARISONS[operator](a, b))
    for column, text in (left, right) if operator not in ("==", "!=") else ():
        # trust <= 10 sets a code of 99 apart from the scale, but trust > 5 counts it as a high score.
        if column.non_answers and {0, 1} <= set(np.unique(values[~column.off_scale])):
            column.require_scores(text)
    return _settled(values, left[1], [left[0], right[0]])


def member(left: Operand, items: list[Operand]) -> Column:
    """As in R, a missing value is in no list that lacks NA."""
    found = left[0].missing & any(text == NA for _, text in items)
    for item in items:
        if item[1] != NA:
            found |= np.equal(*_common_scale("==", left, item))
    undefined = left[0].faulty & np.isnan(left[0].values)
    return _settled(np.where(undefined, np.nan, found), left[1], [left[0]])


def logic(operator: str, left: Operand, right: Operand) -> Column:
    a, b, decisive = left[0].truth(left[1]), right[0].truth(right[1]), float(operator == "or")
    values = np.where((a == decisive) | (b == decisive), decisive, np.where(np.isnan(a + b), np.nan, 1 - decisive))
    return _settled(values, left[1], [left[0], right[0]])


def _settled(values: Floats, of: Expr, inputs: list[Column]) -> Column:
    """A fault in an input stays only where the answer depends on it: -Inf < 0 is true, and false and x is false."""
    if all(one.faults is None for one in inputs):
        return Column(values, "logical")
    faults = derived(values, of, inputs).faults
    return Column(
        values, "logical", faults=None if faults is None else np.where(np.isnan(values), faults, np.array(None))
    )


def _common_scale(operator: str, left: Operand, right: Operand) -> tuple[Floats, Floats]:
    if isinstance(left[1], Text) and not isinstance(right[1], Text):
        return _common_scale(operator, right, left)[::-1]
    (a, a_text), (b, b_text) = left, right
    if a.kind == "date" and isinstance(b_text, Text):
        if np.isnan(day := spellings.dates([b_text.value]))[0]:
            raise RegspecError(f"{b_text} is not a date", b_text.at, 'Write it as "2024-01-31".')
        return a.values, day
    if (a.kind == "date") != (b.kind == "date"):
        hint = 'Compare a date with one in quotes, such as "2024-01-31", or use year().'
        raise RegspecError(f"only one of {a_text} and {b_text} is a date", b_text.at, hint)
    if a.kind != "factor" and isinstance(b_text, Text):
        dated = not np.isnan(spellings.dates([b_text.value])[0])
        hint = "It holds numbers, not dates." if dated else "Compare it with a number or true or false, without quotes."
        raise RegspecError(f"{a_text} cannot be compared with {b_text}", b_text.at, hint)
    ordered = operator not in ("==", "!=")
    if a.kind != "factor" or b.kind != "factor" or (ordered and a.codes and b.codes):
        a, b = replace(a, non_answers=None), replace(b, non_answers=None)
        return b.as_stored(a.numbers(a_text)), a.as_stored(b.numbers(b_text))
    if ordered:
        raise RegspecError(f"{a_text} is text, which has no {operator}", a_text.at, f"Write {a_text} in [...].")
    if isinstance(b_text, Text) and not isinstance(a_text, Text) and b_text.value not in a.levels:
        hint = suggestion(b_text.value, a.levels, "levels") + " To allow a level that is absent, list it with factor."
        raise RegspecError(f"{a_text} has no level {b_text}", b_text.at, hint)
    position = {level: index for index, level in enumerate(a.levels)}
    return a.values, b.per_level([position.get(level, -1) for level in b.levels])


def choose(which: Floats, options: list[Operand], conditions: list[Column]) -> Column:
    """Row by row, the option at position `which`. Where that is NaN, missing, or the fault of a condition."""
    given = [(column, text) for column, text in options if text != NA]
    texts = [column for column, _ in given if column.kind == "factor"]
    dated = any(column.kind == "date" for column, _ in given)
    if texts and len(texts) == len(given):
        model = shared_levels([column for column, text in given if not isinstance(text, Text)], texts)
        position = {level: index for index, level in enumerate(model.levels)}
        values = [column.per_level([position[level] for level in column.levels]) for column, _ in options]
    else:
        kinds = {column.kind for column, _ in given}
        model = Column(which, "date" if dated else "logical" if kinds == {"logical"} else "number")
        values = [_date_or_number(option, dated) for option in options]
    picks = [which == index for index in range(len(options))]
    faults = None
    for column, rows in [
        *zip((column for column, _ in options), picks, strict=True),
        *((c, np.isnan(which)) for c in conditions),
    ]:
        if column.faults is not None:
            faults = np.where(rows & column.faulty, column.faults, np.array(None) if faults is None else faults)
    return replace(model, values=np.select(picks, values, np.nan), faults=faults)


def _date_or_number(option: Operand, dated: bool) -> Floats:
    column, text = option
    if dated and isinstance(text, Text) and not np.isnan(day := spellings.dates([text.value]))[0]:
        return day
    return column.numbers(text)


def shared_levels(leading: list[Column], factors: list[Column]) -> Column:
    """The levels of all the factors. A leading one keeps its order and coding, so that adding to it changes no more."""
    levels = [level for column in factors for level in column.levels]
    first = next(iter(leading), None)
    if first is None or (list(first.levels) == sorted_levels(first.levels) and not first.codes):
        return Column(factors[0].values, "factor", tuple(sorted_levels(levels)), coding=(first or factors[0]).coding)
    merged = tuple(dict.fromkeys([*first.levels, *levels]))
    return replace(first, levels=merged, codes=first.codes if merged == first.levels else None)
