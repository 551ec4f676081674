"""How an estimator says what its fit is in R."""

from dataclasses import dataclass
from typing import Protocol

from regspec.basics.tree import Expr


class RWriter(Protocol):
    """The pieces of one fit, as R code in which nothing from the spec or the data can become code."""

    @property
    def outcome(self) -> str: ...

    @property
    def terms(self) -> str:
        """The right side of the formula."""

    @property
    def arguments(self) -> str:
        """`data`, and any `weights` and `contrasts`."""

    def name(self, word: str) -> str: ...

    def value(self, node: Expr) -> str: ...

    def number(self, node: Expr, parameters: tuple[str, ...] = ()) -> str: ...

    def term(self, node: Expr) -> str:
        """A variable as a formula spells it."""


@dataclass(frozen=True)
class RCall:
    call: str
    # Its own covariance, with {} for the fitted object.
    covariance: str
