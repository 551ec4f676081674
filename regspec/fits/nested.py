"""The test of a model against another that it contains, or that contains it."""

from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.estimators.outcomes.family import OutcomeFamily
from regspec.fits.nested_random import against_random
from regspec.inference.plan import Method, Plan, Setting
from regspec.inference.sandwiches import method_of
from regspec.inference.wald import ModelBased
from regspec.model.large import lean_basis
from regspec.model.regression import Regression
from regspec.numerics.added import chi_squared, f_test
from regspec.options.models import Model
from regspec.quantities.coefficients import Contrasts
from regspec.results import NestedTest, Test


def against_model(own: Regression, base: Regression, options: Model, setting: Setting) -> NestedTest | None:
    """On the rows that both have, under the model's own errors."""
    cases = [one.frame.rows[one.rows] for one in (own, base)]
    common = np.intersect1d(cases[0], cases[1])
    if len(common) <= max(len(own.names), len(base.names)):
        return None
    shared = (np.isin(one, common) for one in cases)
    own, base = (one if rows.all() else one.take(rows) for one, rows in zip((own, base), shared, strict=True))
    larger = max(own, base, key=lambda one: one.solution.basis.rank)
    return against(own, base, method_of(str(options.se), options, larger.frame), setting)


def against(own: Regression, base: Regression, method: Method, setting: Setting) -> NestedTest | None:
    if set(own.terms.random) != set(base.terms.random):
        fixed = (replace(one, estimator=one.estimator.without_random_effects()) for one in (own, base))
        return against_random(own, base) if _alike(*fixed) else None
    small, large = sorted((own, base), key=lambda one: one.solution.basis.size)
    df = large.solution.basis.size - small.solution.basis.size
    classical = isinstance(method, ModelBased)
    # REML's likelihoods do not compare across fixed effects, so Wald's test takes their place.
    by_wald = not classical or (bool(own.terms.random) and own.traits.likelihood == "restricted")
    has_test = (own.traits.likelihood == "full" or bool(own.terms.random)) and own.only_terms
    has_test &= not (classical and own.weight_type == "sampling")
    if not (has_test and df and _alike(own, base)) or (contrasts := _added(small, large, by_wald)) is None:
        return None
    less, more = large.solution, small.solution
    test: Test
    if by_wald:
        test = method.infer(Plan(large, method), setting).joint(Contrasts(contrasts))
    elif less.known_scale:
        test = chi_squared(2 * (less.log_likelihood - more.log_likelihood), df)
    else:
        test = f_test(more.deviance - less.deviance, df, float(less.scores @ less.scores), less.df_residual)
    change = own.solution.r_squared - base.solution.r_squared if own.terms.intercept == base.terms.intercept else np.nan
    return replace(NestedTest(**vars(test)), r_squared_change=change, n=len(own.rows))


def against_proportional(own: Regression, base: Regression) -> NestedTest | None:
    """The likelihood ratio test of letting more effects change with the threshold or the period."""
    mine, theirs = own.estimator, base.estimator
    if not (isinstance(mine, OutcomeFamily) and isinstance(theirs, OutcomeFamily)) or own.w is not None:
        return None
    same = (own.scale, mine.likelihood_of(own), len(own.rows)) == (
        base.scale,
        theirs.likelihood_of(base),
        len(base.rows),
    )
    if not same or (theirs.nonproportional and mine.slice_names(own) != theirs.slice_names(base)):
        return None
    gain, df = base.solution.deviance - own.solution.deviance, base.solution.df_residual - own.solution.df_residual
    return replace(NestedTest(**vars(chi_squared(gain, df))), n=len(own.rows))


def _alike(own: Regression, base: Regression) -> bool:
    """In all but their terms."""
    return (
        len(own.rows) == len(base.rows)
        and own.outcome.same_as(base.outcome)
        and (own.scale, own.estimator.title(own)) == (base.scale, base.estimator.title(base))
        and np.array_equal(np.ones(1) if own.w is None else own.w, np.ones(1) if base.w is None else base.w)
    )


def _added(small: Regression, large: Regression, by_wald: bool) -> Floats | None:
    """The contrasts of the larger's coefficients that are zero in the smaller. None if it does not contain that."""
    if (fewer := set(small.terms.absorbed)) != (more := set(large.terms.absorbed)):
        # Absorbed effects have no covariance, so only their sum of squares can be tested.
        contains = fewer < more and set(small.terms.terms) <= set(large.terms.terms)
        return np.zeros(0) if contains and not by_wald else None
    inner, outer = (one.solution.basis if one.traits.linear else lean_basis(one, None) for one in (small, large))
    if len(small.names) - len(inner.back) != len(large.names) - len(outer.back):
        return None
    # Random directions stand for all, and spare the product of two whole bases.
    random = np.random.default_rng(0)
    probe = inner.along(random.normal(size=inner.rank))
    if np.sum((probe - outer.along(outer.coordinates(probe))) ** 2) > 1e-10:
        return None
    beyond = random.normal(size=(outer.rank - inner.rank, outer.rank))
    for _ in range(2):  # the second pass recovers digits lost in the first
        beyond -= outer.coordinates(inner.along(inner.coordinates(outer.along(beyond))))
        beyond = np.linalg.qr(beyond.T).Q.T
    contrasts, back = np.zeros((len(beyond), len(large.names))), outer.back[outer.kept]
    sizes = np.linalg.norm(back, axis=1)
    contrasts[:, np.flatnonzero(outer.kept)] = np.linalg.solve(back.T / sizes, beyond.T).T / sizes
    return contrasts
