"""What every estimator gives back."""

from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.numerics.basis import Basis
from regspec.results import NAN, RandomEffects

if TYPE_CHECKING:
    from regspec.numerics.mixed.random_part import RandomPart

if TYPE_CHECKING:
    from regspec.numerics.two_stage import FirstStage


@dataclass(frozen=True)
class Smooth:
    """One smooth's columns at any values, and the coefficients that go with them."""

    columns: Callable[[Floats], Floats]
    span: slice
    # Each coefficient is the curve's height at a later knot, less that at the first.
    knots: Floats


@dataclass(frozen=True, kw_only=True)
class Solution:
    basis: Basis
    estimates: Floats
    # On the outcome's scale.
    fitted: Floats
    residual: Floats
    # The fit on the scale where it is linear.
    predictor: Floats
    # To first order, row i moves the estimates by bread @ q[i] * scores[i], unless there are `own_parts`.
    scores: Floats
    bread: Floats
    # The model's own covariance is root @ root.T.
    root: Floats
    df_residual: float
    # For t intervals: one value, or one for each coefficient. Infinite gives z intervals.
    df: float | Floats
    # For each independent error in the estimated variances, the covariance is off by root @ wobble[j] @ root.T.
    wobble: Floats | None = None
    random: "RandomPart | None" = None
    components: dict[str, RandomEffects] = field(default_factory=dict)
    sigma: float = NAN
    # A GLM's deviance residuals, and the root of its dispersion where that is fixed.
    deviances: Floats | None = None
    known_scale: float | None = None
    # Bounds on the fitted probability of each outcome or less. They differ if it is discrete or censored.
    probabilities: Callable[[], tuple[Floats, Floats]] | None = None
    # The residuals are rounding noise.
    exact: bool = False
    r_squared: float = NAN
    adj_r_squared: float = NAN
    log_likelihood: float = NAN
    aic: float = NAN
    parameters: dict[str, float] = field(default_factory=dict)
    # The parameters that a summary shows.
    headline: tuple[str, ...] = ()
    smooths: dict[str, Smooth] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # The fit in whose basis further columns are tested, where its own would mislead.
    stand_in: "Callable[[], Solution] | None" = None
    # Where the scale is known: the variance of each squared score, if the family is right.
    noise: Callable[[], Floats] | None = None
    # In a fit that is not linear, such as Cox's, row i moves the estimates by root @ own_parts[i]. Its basis and scores
    # are then those of a linear fit that is close to it, which gives leverages and tests of further columns.
    own_parts: Floats | None = None
    # Scores that err on the large side, for a sandwich to use where the fit is exact and so has none.
    spare_scores: Floats | None = None
    first_stage: "FirstStage | None" = None
    # Whether its bread weighs each row by the size of its residual, as a robust or a quantile fit's does.
    reweighted: bool = False

    @property
    def informed_by(self) -> Floats:
        """The directions that each estimate rests on. Chance in the residuals has no say in that."""
        return self.basis.back if self.reweighted else self.bread

    @property
    def carry(self) -> Floats:
        """Takes `parts` to the coefficients."""
        return self.bread if self.own_parts is None else self.root

    def parts(self, rows: Indices | slice = slice(None)) -> Floats:
        """To first order, row i moves the estimates by carry @ parts[i]. Every sandwich follows from this."""
        return self.basis.at(rows) * self.scores[rows, None] if self.own_parts is None else self.own_parts[rows]

    @cached
    def deviance(self) -> float:
        """For least squares, the weighted sum of squared residuals."""
        errors = self.scores if self.deviances is None else self.deviances
        return float(errors @ errors)

    @cached
    def unfitted(self) -> Floats:
        """The scores' coordinates. They are zero but for rounding, except in such fits as a quantile's."""
        return self.basis.coordinates(self.scores)

    @cached
    def scale(self) -> float:
        """The standard deviation of the scores."""
        if self.known_scale:
            return self.known_scale
        return float(np.sqrt(self.scores @ self.scores / self.df_residual)) if self.df_residual > 0 else NAN
