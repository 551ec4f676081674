"""A mean that is taken back from a transformed outcome is right only if the residuals are alike in every row."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, group_sums
from regspec.checks.grading import BIAS
from regspec.fits.fitted import Fitted
from regspec.judge.assessed import Assessed
from regspec.model.units import Units
from regspec.numerics.reliance import Reliance

_LEVEL = 0.02


def unequal_spread(one: Assessed) -> Iterator[str]:
    """No errors can allow for it, as it is the estimate that is off."""
    fit = one.fitted
    for estimand in (estimand for estimand in fit.estimands if estimand.units.smeared):
        linear, units = estimand.linear(fit.regression), estimand.units
        if not (known := linear.jacobian.any(axis=1)).any() or not units.curved:
            continue
        needs = f"{estimand.name} is taken back to {units.label} by smearing, which needs an equal spread"
        shift = _shift(fit, units, Reliance(fit.solution, linear.jacobian[known]))
        if shift > BIAS:
            yield f"{needs}, and is off by about {shift:.1f} standard errors"
        elif "variance" in one.problems or fit.regression.weight_type == "precision":
            yield needs


def _shift(fit: Fitted, units: Units, reliance: Reliance) -> float:
    """How far a step towards fitting the outcome's own mean moves an estimate, if that is more than chance.

    It is Hausman's idea: that step needs no equal spread, so the two agree only if smearing is right.
    """
    assert units.smear
    at_points = list(units.at_points(units.predictor))
    mean, slope = (sum(point[0] * point[part] for point in at_points) for part in (1, 2))
    outcome = units.undo(units.predictor + units.smear.residuals)[0]
    extra: Floats = np.nan_to_num((outcome - mean) / slope - units.smear.residuals, posinf=0, neginf=0)
    # Of a robust or a mixed fit, only the design is used.
    basis = (
        fit.solution.basis if fit.traits.linear or not fit.regression.only_design else fit.regression.factorised(None)
    )
    extra = basis.weigh(extra - fit.regression.shares @ extra)
    parts: Floats = (basis.q @ (reliance.contrasts @ np.nan_to_num(basis.back)).T) * extra[:, None]
    parts = group_sums(parts, fit.clusters.groups) if fit.clusters else parts
    bias = np.abs(parts.sum(axis=0))
    chances = 2 * special.ndtr(-bias / np.linalg.norm(parts, axis=0)) * len(bias)
    return float(np.where(chances < _LEVEL, bias / reliance.model_se, 0).max())
