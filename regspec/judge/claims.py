"""Does a claim hold in every fit that can speak to it?"""

import math
from collections.abc import Mapping
from dataclasses import replace

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import suggestion
from regspec.fits.analysis import Fit
from regspec.inference.plan import Setting
from regspec.judge import fragility
from regspec.judge.compare import Meanings
from regspec.language.claims import Bound, readings
from regspec.language.formula import label
from regspec.model.regression import Regression
from regspec.options.spec import Claim, Spec
from regspec.results import ORIGINAL, ClaimResult, FitResult


def scope(claim: Claim, spec: Spec) -> list[str]:
    return list(dict.fromkeys(claim.fits)) or [
        name for name in (*spec.models, *spec.remedies) if spec.model_of(name) == ORIGINAL
    ]


def bound(claim: Claim, spec: Spec, regressions: Mapping[str, Regression]) -> Bound:
    """The claim's reading that names a quantity of some fit in its scope. `regressions` lacks the fits that failed."""
    within = [regressions[name] for name in scope(claim, spec) if name in regressions]
    known = [name for regression in within for name in regression.reported]
    in_order = {frozenset(parts): parts for regression in within for parts in regression.design.parts}  # b:a is a:b
    bounds = [replace(one, parts=in_order.get(frozenset(one.parts), one.parts)) for one in readings(claim.claim)]
    if named := [one for one in bounds if one.label in known or not known]:
        return named[0]
    wanted = bounds[-1].label
    columns = [
        regression.names[span.start]
        for regression in within
        for term, span in regression.design.spans.items()
        if label(term) == wanted
    ]
    hint = f"Name one of its columns, such as {columns[0]}." if columns else suggestion(wanted, known, "coefficients")
    raise RegspecError(f"there is no coefficient {wanted}", claim.claim.at, hint)


def judge(
    claim: Claim, spec: Spec, results: dict[str, FitResult], meanings: Meanings, fits: dict[str, Fit], setting: Setting
) -> ClaimResult:
    names = scope(claim, spec)
    limit = bound(claim, spec, {name: fit.plan.regression for name, fit in fits.items()})
    rows = {name: results[name].quantities[limit.label] for name in _speaking(claim, limit, names, results, meanings)}
    tested = [name for name, row in rows.items() if not math.isnan(row.low)]
    if not tested and not any(results[name].error for name in names):
        raise RegspecError(f"the claim tests no fit, as none gives an interval for {limit.label}", claim.claim.at)
    fails = [name for name in tested if not limit.met_by(rows[name].low, rows[name].high)]
    holds, skipped = bool(tested) and not fails, [name for name in names if name not in tested]
    fragile = fragility.search(limit, {name: (fits[name], rows[name]) for name in tested}, setting) if holds else None
    return ClaimResult(str(claim.claim), holds, tested, fails, skipped, limit.label, fragile)


def _speaking(
    claim: Claim, limit: Bound, names: list[str], results: dict[str, FitResult], meanings: Meanings
) -> list[str]:
    """The fits in which the claim means what it does in the first."""
    scalings = {name: scaling for name in names if (scaling := results[name].scaling) and limit.label in meanings[name]}
    logged = [name for name, scaling in scalings.items() if scaling.log_of]
    if limit.value == 0:  # a sign is the same on any scale that rises with the outcome
        scales = {name: scalings[name].origin for name in scalings}
    elif limit.ratio:
        scales = {name: str(scalings[name].log_of) for name in logged}
        if scalings and not logged and not any(results[name].error for name in names):
            hint = f"Take the log of the outcome or give the model a family; or claim {limit.label} itself."
            raise RegspecError(f"exp({limit.label}) is not a ratio in any fit of the claim", claim.claim.at, hint)
    else:
        scales = {name: meanings[name][limit.label].scale for name in scalings}
    senses = {name: (scale, meanings[name][limit.label].surroundings) for name, scale in scales.items()}
    return [name for name, sense in senses.items() if claim.fits or sense == next(iter(senses.values()))]
