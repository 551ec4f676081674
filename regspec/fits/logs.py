"""Logged variables: what is inside them, and their coefficients in plain words."""

import math

import numpy as np

from regspec.basics.arrays import is_binary
from regspec.basics.phrases import rounded
from regspec.basics.records import dataclass
from regspec.basics.tree import Call, Expr, Name
from regspec.data.sample import Sample
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term
from regspec.options.functions import LOG_BASES
from regspec.results import Scaling


@dataclass(frozen=True)
class Unlogged:
    name: str
    # None if the variable is not a log.
    base: float | None = None


def unlogged(node: Expr, sample: Sample) -> Unlogged:
    """Looks through `let` and I(), so that it does not matter where the log was written."""
    inner, followed = node, set[str]()
    while True:
        if isinstance(inner, Call) and inner.function == "I":
            inner = inner.children[0]
        elif isinstance(inner, Name) and inner.name in sample.definitions.keys() - followed:
            followed.add(inner.name)
            inner = sample.definitions[inner.name]
        else:
            break
    if not (isinstance(inner, Call) and inner.function in LOG_BASES and len(inner.children) == 1):
        return Unlogged(node.label)
    # After `let y = log(y)`, what is inside log(y) is no longer the file's y.
    (inside,) = inner.children
    logged_twice = not followed and unlogged(inside, sample).base
    name = str(sample.definitions.get(inside.label, inside)) if logged_twice else inside.label
    return Unlogged(name, LOG_BASES[inner.function])


def _outcome(fit: Fitted) -> Unlogged:
    """A log counts only where the design's coefficients are changes in it."""
    regression = fit.regression
    if regression.outcome.power is not None or regression.scale.link or not regression.design.names:
        return Unlogged(regression.outcome.label)
    return unlogged(regression.outcome.expression, fit.sample)


def scaling(fit: Fitted) -> Scaling:
    scale, outcome = fit.regression.scale, _outcome(fit)
    log_of = scale.label if scale.ratio else None
    if outcome.base == math.e:
        log_of = fit.regression.estimator.scale(outcome.name).label
    return Scaling(fit.origin[0] if scale.keeps_signs else scale.label, log_of, scale.link, scale.quantile)


def readings(fit: Fitted) -> dict[str, str]:
    """Plain words for the focus coefficients whose variable or outcome is logged."""
    regression = fit.regression
    if regression.outcome.power is not None or regression.scale.link:
        return {}
    sources = {term: fit.sources(term) for term in regression.terms.terms}
    alone = [term for term in fit.focus if sum(sources[term] <= other for other in sources.values()) == 1]
    return {name: words for term in alone if len(term) == 1 for name, words in _read(term, fit).items()}


def _read(term: Term, fit: Fitted) -> dict[str, str]:
    design, outcome, predictor = fit.regression.design, _outcome(fit), unlogged(term[0], fit.sample)
    (coded,) = design.coded[term]
    against_reference = coded.contrasts and coded.column.coding == "treatment"
    if not (outcome.base or predictor.base) or not (against_reference or coded.column.kind in ("number", "date")):
        return {}
    words, called = {}, fit.sample.labels.given
    x, y = (called.get(one.name, one.name) for one in (predictor, outcome))
    for column in (column for column in design.spans[term] if fit.estimated[column]):
        name, change, step = (
            design.names[column],
            fit.solution.estimates[column],
            f"a rise of 1 in {x}" if predictor.name in called else f"1 more {x}",
        )
        if is_binary(fit.variable(term[0]).values):
            step = f"{x} being 1 rather than 0"
        if predictor.base:
            change, step = change * math.log(2, predictor.base), f"doubling {x}"
        size = rounded(abs(change))
        if outcome.base:
            size = f"{rounded(abs(np.expm1(change * math.log(outcome.base))) * 100)}%"
        direction = "higher" if change > 0 else "lower"
        if against_reference:
            level = coded.levels[column - design.spans[term].start]
            step = f"{x} = {level}" if predictor.name in called else name
        words[name] = f"{step} goes with {size} {direction} {y}"
    return words
