"""Weighted least squares, with known or estimated weights."""

from dataclasses import replace

import numpy as np

from regspec.basics.errors import FitError
from regspec.basics.tree import Expr, Name
from regspec.data.column import Column
from regspec.data.evaluate import evaluate
from regspec.data.ledger import Cause
from regspec.fits.build import read_weights
from regspec.inference.plan import Revision
from regspec.inference.sandwiches import method_of
from regspec.language.formula import Terms
from regspec.model.regression import Regression, Revise, Spread
from regspec.options.models import SeOptions
from regspec.options.remedies import Wls
from regspec.remedies.context import Context


def wls(options: Wls, context: Context) -> Revision:
    revise = _given(options.weights, context) if options.weights else _estimated(options, context)
    method = method_of(options.se, SeOptions(), context.base.frame) if options.se else None
    notes = ("These weights multiply those of its base.",) if context.base.weights is not None else ()
    return Revision(revise, method, selects=bool(options.weights) and options.needs_fit, notes=notes)


def _given(expression: Expr, context: Context) -> Revise:
    def revise(regression: Regression) -> Regression:
        column = context.on_rows(expression, regression)
        given = read_weights(column, expression, regression.frame.take(regression.rows))
        weights = np.full(len(regression.frame), np.nan)
        weights[regression.rows] = given * (1 if regression.w is None else regression.w)
        kept = regression.without(column.missing, Cause(context.step, "missing", expression.label))
        kept = kept.without(weights[kept.rows] == 0, Cause(context.step, "zero_weight"))
        return replace(kept, weights=weights, weight_type="precision")

    return revise


def _estimated(options: Wls, context: Context) -> Revise:
    base, words = context.base, [name.name for name in options.variance]
    if "fitted" in words and len(words) > 1:
        raise options.refuse("variance", "fitted cannot be listed with columns", "Use predictors, which include it.")
    named: dict[Expr, Column] = {
        name: evaluate(name, base.frame)
        for name in options.variance
        if name not in (Name("fitted"), Name("predictors"))
    }
    own = base.terms.terms if "predictors" in words else ()
    terms = None if words == ["fitted"] else Terms(tuple(dict.fromkeys([*own, *((name,) for name in named)])))
    spread = Spread(terms, {**base.variables, **named}, base.weights, base.estimator)

    def revise(regression: Regression) -> Regression:
        regression = regression.complete(named.items(), context.step)
        if context.fitting and regression.solution.exact:
            raise FitError("the fit is exact, so there is no variance to model")
        return regression.weighted_by(spread) if context.fitting else regression

    return revise
