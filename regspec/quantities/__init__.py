"""What a fit can be asked for. Inference, claims and fragility work on any quantity alike."""

from typing import Protocol

from regspec.basics.arrays import Floats
from regspec.model.regression import Regression


class Quantity(Protocol):
    """One or more numbers that follow from a regression's coefficients."""

    @property
    def labels(self) -> list[str]: ...

    def values(self, regression: Regression, beta: Floats) -> Floats:
        """One for each label, or NaN where there is none. Given many rows of coefficients, a row for each."""

    def jacobian(self, regression: Regression, beta: Floats) -> Floats:
        """A row for each label, and a column for each coefficient."""

    def only(self, label: str) -> "Quantity":
        """One of its numbers."""


def linearised(quantity: Quantity, regression: Regression) -> tuple[Floats, Floats]:
    """Its values and its Jacobian at the estimates."""
    beta = regression.solution.estimates
    return quantity.values(regression, beta), quantity.jacobian(regression, beta)
