"""The value of some arithmetic, with its derivative by the chain rule."""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.tree import Call, Chain, Expr, Number, Unary
from regspec.options.functions import LOG_BASES

# A value and its derivative.
Dual = tuple[Floats, Floats]
ZERO, ONE = np.zeros(()), np.ones(())


def worked_out(node: Expr, known: Mapping[Expr, Dual]) -> Dual:
    if node in known:
        return known[node]
    match node:
        case Number(value):
            return value * ONE, ZERO
        case Unary(sign, operand):
            return _operate(sign, (ZERO, ZERO), worked_out(operand, known))
        case Chain():
            first = worked_out(node.operands[0], known)
            return reduce(lambda left, step: _operate(step[0], left, worked_out(step[1], known)), node.steps, first)
    assert isinstance(node, Call)
    return _apply(node.function, *worked_out(node.arguments[0], known))


def _operate(operator: str, left: Dual, right: Dual) -> Dual:
    (a, da), (b, db) = left, right
    match operator:
        case "+":
            return a + b, _sum(da, db)
        case "-":
            return a - b, _sum(da, -db)
        case "*":
            return a * b, da * b + a * db
        case "/":
            return a / b, (da - a / b * db) / b
    power = a**b
    through_base = np.where(da == 0, 0, b * a ** (b - 1) * da)
    return power, through_base + power * np.log(a) * db if db.any() else through_base


def _sum(da: Floats, db: Floats) -> Floats:
    """What cancels but for rounding is exactly zero, so that it is plain which coefficients play no part."""
    return np.where(np.abs(da + db) > 1e-9 * np.abs(db), da + db, 0 * da) if db.any() else da + db


def _apply(function: str, a: Floats, da: Floats) -> Dual:
    match function:
        case "exp":
            return (value := np.exp(a)), value * da
        case "sqrt":
            return (value := np.sqrt(a)), da / (2 * value)
        case "abs":
            return np.abs(a), np.sign(a) * da
        case "positive":
            return np.maximum(a, 0), (a > 0) * da
    unit = math.log(LOG_BASES[function])
    return np.log(a) / unit, da / (a * unit)
