"""Functions of text. Each works on a column's distinct values, and none takes a pattern."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regspec.basics import limits
from regspec.basics.arrays import combined_codes
from regspec.basics.tree import Text
from regspec.data import spellings
from regspec.data.column import Column, derived, sorted_levels
from regspec.data.factors import as_factor
from regspec.data.functions.arguments import Arguments

_AS_WRITTEN = ("type", "case")


def _one_text(given: Arguments, name: str) -> str:
    if not isinstance(node := given.given[name], Text):
        raise given.refuse(name, f"{name} is text in quotes")
    return node.value


def _require_short(given: Arguments, longest: int, before: int) -> None:
    """A few steps that each double a text would otherwise fill the memory."""
    if longest > max(limits.TEXT_CHARACTERS, before):
        raise given.refuse("", f"the text grows past the limit of {limits.TEXT_CHARACTERS:,} characters")


def _rewritten(source: Column, change: Callable[[str], str]) -> Column:
    """Text that comes out empty is missing, as an empty cell is. Slips that remain are still an ambiguity."""
    factor = as_factor(source)
    names = [change(level).strip() or None for level in factor.levels]
    levels = sorted_levels(name for name in names if name)
    column = replace(factor, codes=None, coding="treatment", non_answers=None)
    slips = (
        source.ambiguity
        and source.ambiguity.about == "case"
        and len(spellings.likenesses(levels).unique()) < len(levels)
    )
    return replace(column.relevel(names, levels), ambiguity=source.ambiguity if slips else None)


def _contains(given: Arguments) -> Column:
    factor, text = as_factor(given.column(despite=_AS_WRITTEN)), _one_text(given, "text")
    values = factor.per_level([text in level for level in factor.levels])
    return Column(values, "logical", faults=factor.faults)


def _replace(given: Arguments) -> Column:
    old, new = _one_text(given, "old"), _one_text(given, "new")
    if not old:
        raise given.refuse("old", "the text to replace is empty")

    def change(level: str) -> str:
        _require_short(given, len(level) + level.count(old) * (len(new) - len(old)), len(level))
        return level.replace(old, new)

    return _rewritten(given.column(despite=_AS_WRITTEN), change)


def _substring(given: Arguments) -> Column:
    first = int(given.number("first", 1, 1, 1e6, whole=True))
    last = int(given.number("last", 1e6, first, 1e6, whole=True))
    return _rewritten(given.column(despite=_AS_WRITTEN), lambda level: level[first - 1 : last])


def _paste(given: Arguments) -> Column:
    separator = _one_text(given, "sep") if "sep" in given.given else " "
    factors = [as_factor(given.evaluate(node, ("type",))) for node in given.call.arguments]
    longest = [max(map(len, factor.levels), default=0) for factor in factors]
    _require_short(given, sum(longest) + len(separator) * (len(factors) - 1), max(longest))
    rows = np.flatnonzero(~np.isnan(sum(factor.values for factor in factors)))
    codes = [factor.values[rows].astype(np.intp) for factor in factors]
    combination = combined_codes(codes, len(rows))
    example = np.zeros(combination.max(initial=-1) + 1, np.intp)
    example[combination] = np.arange(len(rows))
    words = [np.array(factor.levels, object)[own[example]] for factor, own in zip(factors, codes, strict=True)]
    names = [separator.join(parts) for parts in zip(*words, strict=True)]
    column = Column(combination.astype(float), "factor").scatter(rows, len(given.frame))
    faults = derived(np.zeros(len(given.frame)), given.call, factors).faults
    return replace(column.relevel(names, sorted_levels(names)), faults=faults)


FUNCTIONS: dict[str, Callable[[Arguments], Column]] = {
    "contains": _contains,
    "replace": _replace,
    "substring": _substring,
    "lower": lambda given: _rewritten(given.column(despite=_AS_WRITTEN), str.lower),
    "paste": _paste,
}
