"""Rows of the data as they would be if some columns had other values."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regspec.basics.tree import Expr, Name
from regspec.data.column import Column
from regspec.data.evaluate import Scope
from regspec.data.factors import as_factor
from regspec.data.frame import Frame
from regspec.data.sample import Sample
from regspec.options.data import Factor, Let
from regspec.options.functions import columns_in


def scenario(sample: Sample, fitted: Frame, rows: Frame, settings: Mapping[Expr, Column]) -> Scope:
    """`rows` with these columns set, and each `let` that is made from them run again.

    Means, knots and other summaries keep the values that they had: a step's in the rows that the step met, and a
    formula's in `fitted`, the model's rows.
    """
    changed: dict[Expr, Column] = {}
    last_made: dict[Expr, int] = {
        Name(step.name): place for place, (step, _) in enumerate(sample.history) if isinstance(step, Let)
    }
    after = [*(frame for _, frame in sample.history[1:]), sample.frame]
    for place, (step, before) in enumerate(sample.history):
        # A setting is of a column as the model sees it, so it holds from the last step that makes that column.
        bound = changed | {name: column for name, column in settings.items() if last_made.get(name, -1) < place}
        if isinstance(step, Factor):
            if step.column in changed:
                changed[step.column] = _relevelled(changed[step.column], step.column.name, before, after[place])
        elif any(name in bound for name in columns_in(step.value)):
            changed[Name(step.name)] = Scope(before.at(rows.rows), bound=bound, learnt=before).evaluate(step.value)
        else:
            changed.pop(Name(step.name), None)
    return Scope(rows, bound={**changed, **settings}, learnt=fitted)


def _relevelled(column: Column, name: str, before: Frame, after: Frame) -> Column:
    """Other values of a column, given the levels that a `factor` step gave to the old ones."""
    old, new = as_factor(before.columns[name].take(before.rows)), after.columns[name].take(before.rows)
    known, levels = ~old.missing, np.full(len(old.levels), np.nan)
    levels[old.values[known].astype(np.intp)] = new.values[known]
    return replace(new, values=Column(as_factor(column).coded_as(old)).per_level(levels), faults=None)
