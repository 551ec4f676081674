"""Columns that have an estimate only because a dummy of a large factor was left out in their place.

Beside a dummy for each person, R finds a coefficient for schooling by dropping the last person's dummy. It is then the
difference between two people, and would be another if they had other names.
"""

from regspec.basics.records import dataclass
from regspec.data.design import absorbable
from regspec.language.formula import Term
from regspec.model.regression import Regression
from regspec.results import INTERCEPT


@dataclass(frozen=True)
class Displaced:
    # The dummies that were left out, by position, and the columns of other terms that they were left out for.
    lost: list[int]
    columns: list[str]
    # Those with a dummy in any of these dependencies.
    factors: list[Term]


def displaced(regression: Regression) -> Displaced:
    design, names, aliased = regression.design, regression.names, regression.solution.basis.aliased
    factors = [term for term in design.nuisance if aliased and absorbable(term, design)]
    lost, involved, columns = list[int](), set[str](), set[str]()
    for factor in factors:
        # Its own parts overlap it only where a cell is empty. A larger factor is there to be adjusted for too.
        larger = [term for term in design.nuisance if len(design.spans[term]) >= len(design.spans[factor])]
        terms = [term for term in design.spans if term not in larger and set(term).isdisjoint(factor)]
        exposed, own = {name for term in terms for name in design.names_of(term)}, set(design.names_of(factor))
        for column in (column for column in aliased if names[column] in own):
            if (others := {names[other] for other in aliased[column]}) & exposed:
                lost.append(column)
                involved |= others | {names[column]}
                columns |= others & (exposed | {INTERCEPT})
    factors = [factor for factor in factors if involved.intersection(design.names_of(factor))]
    return Displaced(sorted(lost), [name for name in regression.reported if name in columns], factors)
