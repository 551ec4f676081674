"""The basis of a large fit. Where it can, it is not stored, and the levels of a factor that has many stay sparse."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.data.design import MANY_LEVELS, Coded, Design
from regspec.language.formula import Term
from regspec.model.regression import Regression
from regspec.numerics.basis import Basis, factorise
from regspec.numerics.dummies import turned_to, with_dummies, with_redundant
from regspec.numerics.from_gram import factorise_unstored
from regspec.numerics.levels import Levels
from regspec.numerics.unstored import Parts
from regspec.options.traits import LEAST_SQUARES

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

FEWEST_CELLS = 1 << 22
# Fewer dummies are quicker as plain numbers.
_FEWEST_DUMMIES = 12
# With a row left out more often than once in so many, it is quicker to copy the rest than to pick them each time.
_UNBROKEN_ROWS = 10_000
# Of the columns beside a factor of many levels, if they hold dummies that could have stayed sparse.
_MOST_STORED = 1 << 25


def lean_basis(regression: Regression, weights: Floats | None) -> Basis:
    """For an estimator that needs no particular order of the orthonormal columns."""
    term = _widest_factor(regression)
    if term and (basis := _by_absorbing(term, regression, weights)):
        return basis
    design = regression.design
    must_store = regression.cohorts or (term and not _are_dummies(design.coded[term][0]))
    unstored = None if must_store else _unstored(design, regression, weights, regression.effects(weights))
    return unstored or levels_apart(regression.factorised(weights), regression)


def levels_apart(basis: Basis, regression: Regression) -> Basis:
    """A stored basis of its design, with the levels of any factor that has many kept apart."""
    term = _widest_factor(regression)
    return turned_to(basis, Levels.of(_codes(term, regression), basis.root_weights)) if term else basis


def dense_width(regression: Regression) -> int:
    """Its columns, less the dummies that least squares would keep sparse."""
    design, lean = regression.design, regression.traits == LEAST_SQUARES and not regression.cohorts
    sparse = _factors(design) if lean and _is_large_and_plain(design, bool(design.terms.absorbed)) else []
    return len(regression.names) - sum(len(design.spans[term]) for term in sparse)


def _widest_factor(regression: Regression) -> Term | None:
    design = regression.design
    if regression.terms.absorbed or regression.cohorts:
        return None
    factors = (term for term, coded in design.coded.items() if len(coded) == 1 and coded[0].present is not None)
    wide = (term for term in factors if len(design.spans[term]) >= MANY_LEVELS)
    return max(wide, key=lambda term: len(design.spans[term]), default=None)


def _codes(term: Term, regression: Regression) -> Indices:
    return regression.groups(regression.design.coded[term][0].column)


def _by_absorbing(term: Term, regression: Regression, weights: Floats | None) -> Basis | None:
    """None if the factor's dummies are not the usual ones, or if it all but determines another column."""
    from regspec.numerics.effects import Effects

    design = regression.design
    rest = replace(design, coded={other: coded for other, coded in design.coded.items() if other != term})
    usual = design.terms.intercept and not design.omitted and _are_dummies(design.coded[term][0])
    if not usual or (_factors(rest) and rest.size * len(rest.names) > _MOST_STORED):
        return None
    effects = Effects.of([_codes(term, regression)], None if weights is None else np.sqrt(weights))
    absorbed = _unstored(rest, regression, weights, effects) or factorise(rest.matrix(), weights, True, effects)
    own, lost = design.spans[term], list(absorbed.aliased)
    if not lost:
        return with_dummies(absorbed, own)
    matrix, places = rest.matrix(), np.delete(np.arange(len(design.names)), own)[lost]
    start, shares = own.start - int(np.sum(places < own.start)), effects.totals[0][1:] / effects.totals[0].sum()
    means = np.insert(np.r_[0, np.average(matrix[:, 1:], 0, weights)], own.start, shares)
    return with_redundant(with_dummies(absorbed, range(start, start + len(own))), matrix[:, lost], places, means)


def _unstored(
    design: Design, regression: Regression, weights: Floats | None, effects: "Effects | None"
) -> Basis | None:
    """None where the usual one is needed, or is small."""
    if not _is_large_and_plain(design, bool(effects)):
        return None
    return factorise_unstored(_parts(design, len(regression.frame)), weights, effects)


def _is_large_and_plain(design: Design, absorbs: bool) -> bool:
    plain = design.terms.intercept and bool(design.coded) and not (design.omitted or (absorbs and _factors(design)))
    return plain and design.size * len(design.names) >= FEWEST_CELLS


def _factors(design: Design) -> list[Term]:
    alone = {term: coded[0] for term, coded in design.coded.items() if len(coded) == 1}
    return [term for term, coded in alone.items() if _are_dummies(coded) and len(coded.names) >= _FEWEST_DUMMIES]


def _parts(design: Design, size: int) -> Parts:
    """`size` counts the rows of the frame."""
    rows = design.rows
    in_place = rows is not None and (size - len(rows)) * _UNBROKEN_ROWS <= size and (np.diff(rows) > 0).all()
    source = replace(design, rows=None, size=size) if in_place else design
    factors = _factors(design)
    others = [term for term in design.coded if term not in factors]
    numbers: list[Floats] = [np.ascontiguousarray(column) for term in others for column in source.block(term).T]
    places = np.array([0, *(column for term in (*others, *factors) for column in design.spans[term])])
    dummies = _dummies([design.coded[term][0] for term in factors], rows) if factors else None
    return Parts(design.size, numbers, rows if in_place else None, dummies, places)


def _are_dummies(coded: Coded) -> bool:
    return coded.contrasts and coded.column.coding == "treatment"


def _dummies(factors: list[Coded], rows: Indices | None) -> Any:
    from scipy import sparse

    each = []
    for coded in factors:
        assert coded.present is not None
        levels = coded.column.values if rows is None else coded.column.values[rows]
        by_level = sparse.eye_array(len(coded.column.levels), format="csr")[:, coded.present[1:]]
        each.append(by_level[levels.astype(np.intp)])
    return sparse.hstack(each, format="csr")
