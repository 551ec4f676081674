"""What a claim says."""

import math
from dataclasses import dataclass

from regspec.basics.errors import RegspecError
from regspec.basics.tree import Call, Chain, Expr, Text
from regspec.language.expressions import constant
from regspec.results import INTERCEPT


@dataclass(frozen=True)
class Bound:
    # The quantity, or the columns that it is the product of.
    parts: tuple[str, ...]
    above: bool
    value: float
    # The claim is about the quantity's exponential, and `value` is the log of its bound.
    ratio: bool = False

    @property
    def label(self) -> str:
        return ":".join(self.parts)

    def met_by(self, low: float, high: float) -> bool:
        return low > self.value if self.above else high < self.value


def readings(claim: Expr) -> list[Bound]:
    """`exp(x) > 2` is about a column named exp(x) if there is one, and otherwise about x as a ratio."""
    if not isinstance(claim, Chain) or claim.operators not in ((">",), ("<",)):
        raise RegspecError("a claim is a coefficient, > or <, and a number", claim.at, "For example income > 0.")
    column, above, value = claim.operands[0], claim.operators == (">",), constant(claim.operands[1])
    bounds = [Bound(_parts(column), above, value)]
    if isinstance(column, Call) and column.function == "exp" and len(column.arguments) == 1 and value > 0:
        bounds.append(Bound(_parts(column.arguments[0]), above, math.log(value), ratio=True))
    return bounds


def _parts(node: Expr) -> tuple[str, ...]:
    if isinstance(node, Chain) and node.operators[0] == ":":
        return tuple(operand.label for operand in node.operands)
    name = node.value if isinstance(node, Text) else node.label
    return (INTERCEPT if name == "Intercept" else name,)
