"""Is each focus term's effect the same whatever the other predictors are?"""

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.tree import Expr
from regspec.checks.grading import as_term, cite, grade, missed_share, not_assessed
from regspec.checks.residual_fit import coded, for_tests, standardised
from regspec.data.evaluate import evaluate
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term, label
from regspec.numerics.added import added, f_test
from regspec.options.checks import Additivity
from regspec.results import CheckResult, Test

_MOST_COLUMNS = 600


def pairs(options: Additivity, fit: Fitted) -> list[tuple[Term, Expr]]:
    """Each focus term with each variable that it is not yet crossed with, and is not a power of."""
    terms, sources = fit.regression.terms.terms, fit.sample.term_sources
    others = options.by or [term[0] for term in terms if len(term) == 1]
    taken, found = set(map(frozenset, terms)), []
    for term in fit.focus:
        for other in others:
            if (crossed := frozenset([*term, other])) not in taken and not sources(term) & sources((other,)):
                taken.add(crossed)
                found.append((term, other))
    return found


def additivity(options: Additivity, fit: Fitted) -> CheckResult:
    regression, solution, crossed = fit.regression, for_tests(fit), pairs(options, fit)
    if not crossed:
        return not_assessed("there is no other predictor to cross with")
    too_many = not_assessed("there are too many interactions to test; name some with by")
    if len(crossed) > _MOST_COLUMNS:
        return too_many
    centre, own = regression.terms.intercept, regression.design.spans
    blocks = {term: standardised(regression.design.block(term), centre) for term in dict(crossed)}
    for other in dict.fromkeys(other for _, other in crossed):
        values = regression.design.block((other,)) if (other,) in own else coded(other, evaluate(other, fit.frame))
        blocks[(other,)] = standardised(values, centre)
    # A `by` column that the model lacks goes into both fits.
    absent = [key for key in blocks if key not in own]
    widths = [blocks[key].shape[1] for key in absent] + [
        blocks[term].shape[1] * blocks[(other,)].shape[1] for term, other in crossed
    ]
    if sum(widths) > _MOST_COLUMNS:
        return too_many

    def columns(rows: Indices | slice) -> Floats:
        products = (blocks[term][rows, :, None] * blocks[(other,)][rows, None, :] for term, other in crossed)
        return np.hstack(
            [*(blocks[key][rows] for key in absent), *(block.reshape(len(block), -1) for block in products)]
        )

    found, spans = (
        added(solution.basis, solution.scores, columns),
        np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]),
    )
    mains = dict(zip(absent, spans, strict=False))

    def test(new: list[int], given: list[int]) -> Test:
        (before, df_before), (after, df_after) = found.explained(given), found.explained(given + new)
        return f_test(after - before, df_after - df_before, found.squares - after, found.df - df_after)

    each = {
        label((*term, other)): test(list(span), list(mains.get((other,), [])))
        for (term, other), span in zip(crossed, spans[len(absent) :], strict=True)
    }
    given = sum(widths[: len(absent)])
    joint = test(list(range(given, sum(widths))), list(range(given)))
    if np.isnan(joint.p):
        return not_assessed("the interactions add nothing new, or leave no rows to test them")
    (share, large), worst = missed_share(joint), min(each, key=lambda name: np.nan_to_num(each[name].p, nan=1))
    verdict = grade(joint.p < options.alpha, large)
    finding = {"ok": "no interaction found", "minor": f"slight, most in {worst}"}.get(
        verdict, f"not additive, most in {worst}"
    )
    terms = {name: as_term(one) for name, one in each.items()}
    reason = f"{finding} {cite('interactions', joint)}"
    return CheckResult(verdict, reason, {"interactions": joint}, terms, {"missed_share": share})
