"""The least-squares problem to which checks add columns."""

import math
from collections.abc import Collection

import numpy as np

from regspec.basics.arrays import Floats, blocks, combined
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import code
from regspec.fits.fitted import Fitted
from regspec.language.formula import Terms
from regspec.model.large import lean_basis
from regspec.numerics import wald
from regspec.numerics.added import partialled
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution
from regspec.results import Test


def for_tests(fit: Fitted) -> Solution:
    """The fit itself, except that classical tests do not hold under sampling weights, so those are left out."""
    regression = fit.regression
    if regression.weight_type == "sampling" and fit.traits.linear:
        return least_squares(lean_basis(regression, None), regression.y)
    return fit.solution.stand_in() if fit.solution.stand_in else fit.solution


@dataclass(frozen=True)
class Omission:
    """What leaving some columns out of the model does."""

    # Under errors that allow for unequal variance and for related rows.
    test: Test
    # The judged estimate that adding them would move most, and by how many standard errors.
    moved: str = ""
    shift: float = 0.0


def omission(
    fit: Fitted, solution: Solution, columns: Floats, given: Floats | None = None, redefined: Collection[str] = ()
) -> Omission:
    """`redefined` are the estimates whose meaning those columns would change."""
    # With a mean of zero they leave the average prediction alone, so any shift in that is a bias too.
    if fit.regression.design.has_constant and (fit.estimands or not solution.basis.intercept):
        columns = columns - fit.regression.shares @ columns
    # The new columns would enter a prediction at set values directly, which the coefficients' shift leaves out.
    redefined = {*redefined, *(label for one in fit.estimands if one.at_values for label in one.labels)}
    if not (parts := partialled(solution, columns, given)):
        return Omission(Test())
    alone, change = parts
    test = wald.joint(alone.estimates, np.eye(len(alone.estimates)), fit.sandwich(alone))
    if not fit.judged:
        return Omission(test)
    shifts = np.nan_to_num(np.abs(combined(fit.reliance.contrasts, solution.bread) @ change) / fit.robust_se)
    shifts[[label in redefined for label in fit.judged]] = 0
    return Omission(test, fit.judged[int(shifts.argmax())], float(shifts.max()))


def confirmed_p(fit: Fitted, classical: Test, robust: Test) -> float:
    """The classical test is fooled by unequal variance, and the robust one by few rows. So both must agree.

    Related rows can blunt the classical test, so there the robust one decides alone.
    """
    if math.isnan(robust.p):  # too few rows or clusters inform it
        return 1
    return robust.p if fit.clusters else max(classical.p, robust.p)


def standardised(values: Floats, centre: bool = True) -> Floats:
    """Powers and products of these stay well conditioned whatever the variable's units and offset."""
    middle, size = units_of(values, centre)
    standard: Floats = np.subtract(values, middle, dtype=float)
    standard /= size
    return standard


def units_of(values: Floats, centre: bool) -> tuple[Floats, Floats]:
    """What `standardised` takes away and divides by."""
    middle = values.mean(axis=0) * centre
    parts = (values[rows] - middle for rows in blocks(len(values), values[0].size))
    size = np.sqrt(sum(np.einsum("i...,i...->...", part, part) for part in parts) / len(values))
    return middle, np.where(size > 0, size, 1)


def coded(name: Expr, column: Column) -> Floats:
    """A variable's columns, as they would enter a model that has an intercept."""
    return code(Terms(((name,),)), {name: column}, None, len(column.values)).block((name,))
