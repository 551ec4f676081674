"""Remedies that replace least squares with another estimator."""

from dataclasses import replace

import numpy as np

from regspec.data.evaluate import evaluate, grouping
from regspec.language.formula import Term, Terms
from regspec.model import estimators
from regspec.model.families import with_family
from regspec.model.plan import Errors, Revision
from regspec.model.regression import Estimator, Regression
from regspec.options import remedies as options_of
from regspec.options.functions import columns_in
from regspec.remedies.context import Context
from regspec.remedies.form import new_outcome


def _using(estimator: Estimator) -> Revision:
    return Revision(lambda regression: replace(regression, estimator=estimator))


def robust_regression(options: options_of.RobustRegression, context: Context) -> Revision:
    return _using(estimators.RobustRegression(options.loss))


def quantile(options: options_of.Quantile, context: Context) -> Revision:
    return _using(estimators.Quantile(options.tau))


def glm(options: options_of.Glm, context: Context) -> Revision:
    return Revision(with_family(options, context.base, context.step))


def mixed(options: options_of.Mixed, context: Context) -> Revision:
    estimator = estimators.Mixed(
        options.group, grouping(options.group, context.base.frame), context.numbers(options.slopes)
    )
    needed = [(options.group, estimator.groups), *estimator.slopes.items()]
    inherited = context.plan.errors
    notes = () if inherited == Errors() else (f"It uses the mixed model's own errors, in place of {inherited.label}.",)
    return Revision(
        lambda base: replace(base.complete(needed, context.step), estimator=estimator), Errors(), notes=notes
    )


def gam(options: options_of.Gam, context: Context) -> Revision:
    base = context.base
    smooths = {**getattr(base.estimator, "smooths", {}), **context.numbers(options.smooth)}

    def replaced(term: Term) -> bool:
        """x, log(x) and I(x^2) all give way to a smooth of x."""
        return any(set(columns_in(term[0])) == set(columns_in(name)) for name in smooths) and len(term) == 1

    terms = replace(base.terms, terms=tuple(term for term in base.terms.terms if not replaced(term)))
    if not terms.terms and not terms.intercept:
        raise options.refuse("smooth", "a smooth is centred, so the model needs an intercept")
    return Revision(
        lambda base: replace(
            base.complete(smooths.items(), context.step), terms=terms, estimator=estimators.Gam(smooths)
        )
    )


def nonlinear(options: options_of.Nonlinear, context: Context) -> Revision:
    base, (left, mean) = context.base, options.formula.operands
    if clash := [name for name in options.start if name in base.frame.names]:
        raise options.refuse("start", f"{clash[0]} is both a parameter and a column", "Rename the parameter.")
    outcome, estimator = new_outcome(left, options, base), estimators.Nonlinear(mean, options.start)
    columns = {name: evaluate(name, base.frame) for name in columns_in(mean) if name.name not in options.start}
    estimator.predict(base, np.array(list(options.start.values())))  # raises now if the arithmetic makes no sense

    def revise(regression: Regression) -> Regression:
        regression = regression.complete([(outcome.expression, outcome.column), *columns.items()], context.step)
        return replace(regression, outcome=outcome, terms=Terms((), False), estimator=estimator)

    return Revision(revise)
