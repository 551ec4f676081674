"""The value labels of Stata, SPSS and R columns."""

import re
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.phrases import exact, listed
from regspec.basics.tree import Name, Text
from regspec.data.column import Column, NonAnswers

_NO_ANSWER = re.compile(
    r"(?i)refus|declin\w+ to|prefer not|(do ?n.?t|do not|not) know|can.?t choose|unknown|missing|inapplicable|"
    r"no (answer|response)|not (applic|asked|answer|ascertain|stated|available)|skipped|^\W*\d*\W*(dk|n/?a|iap)\b"
)


def with_labels(name: Name, column: Column, labels: dict[float | str, str], real: Floats) -> Column:
    """A column whose every value has a label is a factor in code order. `real` are codes declared to be scores."""
    known = {float(code): label for code, label in labels.items() if not isinstance(code, str) and np.isfinite(code)}
    if not known or column.kind != "number":
        return column
    present = np.unique(column.values[~column.missing])
    strays = [code for code in _off_scale(present, known) if code not in real]
    column = replace(column, non_answers=_non_answers(name, strays, known) if strays else None)
    if np.isin(present, list(known)).all():
        return _factor(column, dict(sorted(known.items())))
    return column.with_non_answers_as_faults() if strays else column


def _factor(column: Column, labels: dict[float, str]) -> Column:
    names = list(labels.values())
    levels = [name if names.count(name) == 1 else f"{name} ({exact(code)})" for code, name in labels.items()]
    values = np.where(column.missing, np.nan, np.searchsorted(list(labels), column.values))
    return Column(values, "factor", tuple(levels), tuple(labels), non_answers=column.non_answers)


def _off_scale(present: Floats, labels: dict[float, str]) -> list[float]:
    """The labelled values beyond the scale that are worded, placed or numbered as codes for no answer are."""
    worded = [code for code, label in labels.items() if _NO_ANSWER.search(label)]
    scale = present[~np.isin(present, list(labels))]
    if not len(scale):
        answers = present[~np.isin(present, worded)]
        scale = answers[(answers >= 0) & (answers < 77)]
    if not len(scale):
        return []
    low, high = scale.min(), scale.max()
    # A scale goes on through labelled values that adjoin it, as from 9 to 10.
    while high + 1 in labels and high + 1 not in worded:
        high += 1
    while low - 1 in labels and low - 1 not in worded and low != 0:
        low -= 1
    return [
        code
        for code in present[(present < low) | (present > high)].tolist()
        if code in worded or _placed_as_a_code(code, labels[code], low, high)
    ]


def _placed_as_a_code(code: float, label: str, low: float, high: float) -> bool:
    """A label that says its own number, such as "99 or older", marks the end of a scale."""
    if re.search(rf"(?<![\d.]){re.escape(exact(code))}(?![\d.:)])", label):
        return False
    distance = max(code - high, low - code)
    if code < 0 <= low:
        return True
    return bool(re.fullmatch(r"9+[6-9]|77+|88+", exact(code))) or (distance > 2 * max(high - low, 3) and code > 10)


def _non_answers(name: Name, codes: list[float], labels: dict[float, str]) -> NonAnswers:
    shown = listed(f"{exact(code)} {Text(labels[code])}" for code in codes)
    option = f"missing = {{ {name} = [{', '.join(map(exact, codes))}] }}"
    hint = f"Add {option} to the data options, or not_{option} for a real score."
    return NonAnswers(tuple(codes), f"{name} has the labelled {shown} beyond its scale", hint)
