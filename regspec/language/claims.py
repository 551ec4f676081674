"""What a claim says."""

import math
from dataclasses import dataclass

from regspec.basics.errors import RegspecError
from regspec.basics.tree import Call, Chain, Expr, Text
from regspec.language.expressions import constant


@dataclass(frozen=True)
class Bound:
    column: str
    above: bool
    value: float


def readings(claim: Expr) -> list[Bound]:
    """`exp(x) > 2` is about a column named exp(x) if there is one, and otherwise about x as a ratio."""
    if not isinstance(claim, Chain) or claim.operators not in ((">",), ("<",)):
        raise RegspecError("a claim is a coefficient, > or <, and a number", claim.at, "For example income > 0.")
    column, above, value = claim.operands[0], claim.operators == (">",), constant(claim.operands[1])
    found = [Bound(_column(column), above, value)]
    if isinstance(column, Call) and column.function == "exp" and len(column.arguments) == 1 and value > 0:
        found.append(Bound(_column(column.arguments[0]), above, math.log(value)))
    return found


def _column(node: Expr) -> str:
    name = node.value if isinstance(node, Text) else node.label
    return "(Intercept)" if name == "Intercept" else name
