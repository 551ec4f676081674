"""Refit without some cases."""

import numpy as np

from regspec.basics.arrays import Indices
from regspec.basics.phrases import named, suggestion
from regspec.data.ledger import Cause
from regspec.inference.plan import Revision
from regspec.model.regression import Regression
from regspec.options.remedies import Exclude
from regspec.remedies.context import Context


def exclude(options: Exclude, context: Context) -> Revision:
    if not options.where:
        return _by_id(options, context)
    condition = options.where

    def revise(regression: Regression) -> Regression:
        column = context.on_rows(condition, regression)
        regression.frame.take(regression.rows).require_finite(column)
        chosen = column.truth(condition) == 1
        return (
            regression.without(chosen, _cause(options, context))
            if context.fitting or not options.needs_fit
            else regression
        )

    if options.needs_fit:
        return Revision(revise, selects=True)
    # The rule needs no fit, so it names the same rows in every resample.
    return _without(np.setdiff1d(context.base.rows, revise(context.base).rows), options, context)


def _cause(options: Exclude, context: Context) -> Cause:
    return Cause(context.step, "excluded", str(options.where) if options.where else None, options.reason)


def _by_id(options: Exclude, context: Context) -> Revision:
    frame = context.base.frame
    found = dict(zip(options.cases, frame.find(options.cases), strict=True))
    if unknown := [case for case, row in found.items() if row is None]:
        hint = f"With no id column, cases are the data rows 1 to {frame.size:,}."
        if frame.id_text is not None:
            hint = suggestion(unknown[0], frame.id_text[:20_000].to_pylist(), "ids")
        raise options.refuse("cases", f"the data has no {named('case', unknown)}", hint)
    wanted = np.array(list(found.values()))
    absent = [
        case for case, used in zip(found, np.isin(wanted, frame.rows[context.base.rows]), strict=True) if not used
    ]
    notes = (f"Its base had already left out {named('case', absent)}.",) if absent else ()
    return _without(np.flatnonzero(np.isin(frame.rows, wanted)), options, context, notes)


def _without(rows: Indices, options: Exclude, context: Context, notes: tuple[str, ...] = ()) -> Revision:
    if not np.isin(context.base.rows, rows).any():
        return Revision(notes=notes)
    return Revision(lambda base: base.without(np.isin(base.rows, rows), _cause(options, context)), notes=notes)
