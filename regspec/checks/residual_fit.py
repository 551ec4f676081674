"""The least-squares problem to which checks add columns."""

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import code
from regspec.fits.fitted import Fitted
from regspec.language.formula import Terms
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution


def for_tests(fit: Fitted) -> Solution:
    """The fit itself, except that classical tests do not hold under sampling weights, so those are left out."""
    regression = fit.regression
    if regression.weight_type == "sampling" and fit.traits.linear:
        return least_squares(regression.factorised(None), regression.y)
    return fit.solution


def standardised(values: Floats, centre: bool = True) -> Floats:
    """Powers and products of these stay well conditioned whatever the variable's units and offset."""
    values = values - values.mean(axis=0) if centre else values
    size = np.sqrt(np.mean(values**2, axis=0))
    return values / np.where(size > 0, size, 1)


def coded(name: Expr, column: Column) -> Floats:
    """A variable's columns, as they would enter a model that has an intercept."""
    return code(Terms(((name,),)), {name: column}, None, len(column.values)).block((name,))
