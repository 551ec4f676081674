"""Two-stage least squares, equal to R's ivreg."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.records import dataclass
from regspec.numerics.basis import Basis, factorise
from regspec.numerics.least_squares import gaussian, least_squares
from regspec.numerics.solution import Solution
from regspec.results import NAN


@dataclass(frozen=True)
class FirstStage:
    # Of the exogenous columns, and then of the instruments, whose names these are.
    basis: Basis
    instruments: list[str]
    # Which of the model's columns are endogenous, their values, and each one's fit.
    columns: list[int]
    values: Floats
    fits: list[Solution]

    @staticmethod
    def of(basis: Basis, instruments: list[str], columns: list[int], values: Floats) -> "FirstStage":
        return FirstStage(basis, instruments, columns, values, [least_squares(basis, one) for one in values.T])

    @property
    def excluded(self) -> Floats:
        """Picks the coefficients of those instruments that add anything."""
        picks: Floats = np.eye(len(self.basis.back))[-len(self.instruments) :]
        return picks[self.basis.kept[-len(self.instruments) :]]

    @property
    def beyond_controls(self) -> Floats:
        """The columns of the basis that the instruments add."""
        return self.basis.q[:, self.basis.rank - len(self.excluded) :]


def two_stage(matrix: Floats, y: Floats, first: FirstStage, turned: Callable[[Basis], Basis]) -> Solution:
    """Overwrites `matrix`. Its predictor is from the predicted columns, and so is free of the error."""
    roots, unexplained = first.basis.root_weights, np.column_stack([fit.scores for fit in first.fits])
    matrix[:, first.columns] = np.column_stack([fit.fitted for fit in first.fits])
    basis = turned(factorise(matrix, None if roots is None else roots**2, first.basis.intercept, first.basis.effects))
    basis = replace(basis, leak=(unexplained, np.nan_to_num(basis.back[first.columns])))
    second = least_squares(basis, y)
    scores = second.scores - unexplained @ np.nan_to_num(second.estimates[first.columns])
    solution = gaussian(basis, y, second.estimates, scores, basis.size)
    within = {
        name: 1 - (1 - share) * solution.deviance / second.deviance
        for name, share in second.parameters.items()
        if second.deviance
    }
    return replace(solution, predictor=second.fitted, log_likelihood=NAN, aic=NAN, parameters=within, first_stage=first)
