"""What a coefficient measures, which decides what it can be compared with and how it reads in words."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import rounded, suggestion
from regspec.basics.tree import Call, Expr, Name
from regspec.data.sample import Sample
from regspec.language.formula import Term, expand, label
from regspec.model.fitted import Fitted
from regspec.model.regression import Regression
from regspec.options.functions import columns_in, uses_other_rows

_LOG_BASES = {"log": math.e, "log2": 2, "log10": 10}


@dataclass(frozen=True)
class Meaning:
    scale: str
    # The outcome that the scale is an increasing function of.
    origin: str
    # The powers, interactions and codings that surround the column.
    context: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.scale}\n{self.context}".encode()).hexdigest()[:8]


def meanings(fit: Fitted, origin: str) -> dict[str, Meaning]:
    regression, design = fit.regression, fit.regression.design
    scale = regression.estimator.scale(regression.outcome.label)
    if fit.kind == "nonlinear":
        return dict.fromkeys(regression.names, Meaning(scale, scale, ""))
    # Neither the one link that decreases nor a tail's quantile shares the outcome's signs.
    if getattr(regression.estimator, "link", "") == "inverse" or getattr(regression.estimator, "tau", 0.5) != 0.5:
        origin = scale
    sources = {term: fit.sample.term_sources(term) for term in design.spans}
    smooths = {(name,): fit.sample.term_sources((name,)) for name in getattr(regression.estimator, "smooths", ())}
    # A column that is left out as a combination of others is absorbed by them.
    absorbed = [(design.names[column], others) for column, others in fit.solution.basis.aliased.items()]
    found = {}
    for term, span in ({(): range(1)} if regression.terms.intercept else {}).items() | design.spans.items():
        own = sources.get(term, frozenset())
        related = [other for other in sources if own <= sources[other] or set(other) < set(term)]
        # On other rows poly(x, 2) and scale(x) mean something else, and so does center(x) in a power or a product.
        learned = [variable for other in related for variable in other if uses_other_rows(variable)]
        harmless = len(related) == 1 and all(getattr(variable, "function", "") == "center" for variable in learned)
        rows = hashlib.sha256(regression.frame.rows.tobytes()).hexdigest() if learned and not harmless else ""
        around = (
            sorted(sorted(map(str, other)) for other in related),
            sorted(label(name) for name in smooths if own <= smooths[name]),
        )
        for column in span:
            name, taken = design.names[column], [lost for lost, others in absorbed if column in others]
            found[name] = Meaning(scale, origin, repr((around, rows, design.codings[name], taken)))
    return found


def declared_focus(focus: tuple[Expr, ...], regression: Regression) -> list[Term]:
    """`focus = x` means the term x or, if there is none, the terms made from x alone, such as log(x)."""
    terms, found = regression.terms.terms, []
    for node in focus:
        for wanted in expand(node).terms:
            matches = [term for term in terms if set(term) == set(wanted)] or [
                term for term in terms if {name for variable in term for name in columns_in(variable)} == set(wanted)
            ]
            if not matches:
                hint = suggestion(label(wanted), map(label, terms), "terms")
                raise RegspecError(f"the focus {label(wanted)} is not a term of the model", node.at, hint)
            found += matches
    return found


def focus_in(regression: Regression, focus: list[Term], of: Regression, sample: Sample) -> tuple[Term, ...]:
    """The focus terms of the model `of` as they appear in a fit built on it, with any new powers and products."""
    sources = sample.term_sources
    wanted, old = set(map(frozenset, focus)), set(map(frozenset, of.terms.terms))
    found = [
        term
        for term in regression.terms.terms
        if frozenset(term) in wanted
        or (frozenset(term) not in old and any(sources(one) <= sources(term) for one in focus))
    ]
    return tuple(found) or regression.terms.terms


def readings(fit: Fitted) -> dict[str, str]:
    """Plain words for the focus coefficients whose variable or outcome is logged."""
    regression, found = fit.regression, {}
    outcome, base = _unlogged(regression.outcome.expression, fit.sample)
    if regression.outcome.power is not None or fit.kind in ("glm", "nonlinear"):
        return {}
    sources = {term: fit.sample.term_sources(term) for term in regression.terms.terms}
    for term in fit.focus:
        (predictor, own_base), (part, *others) = _unlogged(term[0], fit.sample), regression.design.coded[term]
        against_reference = part.contrasts and part.column.coding == "treatment"
        if others or not (base or own_base) or not (against_reference or part.column.kind in ("number", "date")):
            continue
        if sum(sources[term] <= other for other in sources.values()) > 1:
            continue
        for column in (column for column in regression.design.spans[term] if fit.solution.basis.kept[column]):
            name, change = (
                regression.names[column],
                fit.solution.estimates[column] * (math.log(2, own_base) if own_base else 1),
            )
            step = name if against_reference else f"doubling {predictor}" if own_base else f"1 more {predictor}"
            size = f"{rounded(abs(np.expm1(change * math.log(base))) * 100)}%" if base else rounded(abs(change))
            found[name] = f"{step} goes with {size} {'higher' if change > 0 else 'lower'} {outcome}"
    return found


def _unlogged(node: Expr, sample: Sample) -> tuple[str, float | None]:
    """What is inside a log and the log's base, looking through one `let`."""
    inner = sample.definitions.get(node.name, node) if isinstance(node, Name) else node
    if not (isinstance(inner, Call) and inner.function in _LOG_BASES and len(inner.children) == 1):
        return node.label, None
    # After `let y = log(y)`, what is inside log(y) is no longer the file's y.
    (inside,) = inner.children
    logged_twice = inner is node and _unlogged(inside, sample)[1]
    name = str(sample.definitions.get(inside.label, inside)) if logged_twice else inside.label
    return name, _LOG_BASES[inner.function]
