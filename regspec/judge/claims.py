"""Does a claim hold in every fit that can speak to it?"""

import math
from collections.abc import Mapping
from dataclasses import replace

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import suggestion
from regspec.fits.analysis import Fit
from regspec.inference.permutation import Permuted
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
    speaking = _speaking(claim, limit, names, results, meanings)
    rows = {
        name: results[name].quantities[limit.label]
        for name in speaking
        if not isinstance(fits[name].plan.method, Permuted)
    }
    failed = [name for name in names if results[name].error]
    if not rows and not failed:
        raise RegspecError(f"the claim tests no fit, as none gives an interval for {limit.label}", claim.claim.at)
    fails = [name for name, row in rows.items() if not limit.met_by(row.low, row.high)]
    holds, tested = bool(rows) and not fails, {name: (fits[name], row) for name, row in rows.items()}
    other_models = [] if claim.fits else [name for name in spec.models if name != ORIGINAL]
    unresolved = [[check for check, answer in results[name].answers.items() if answer == "unresolved"] for name in rows]
    return ClaimResult(
        str(claim.claim),
        holds,
        list(rows),
        fails,
        skipped=[*(name for name in names if name not in rows), *other_models],
        column=limit.label,
        fragility=fragility.of_cases(limit, tested, setting) if holds else None,
        cluster_fragility=fragility.of_clusters(limit, tested, setting) if holds else None,
        clear_in=[name for name in rows if results[name].clear],
        no_limit_in=[name for name, row in rows.items() if not math.isfinite(row.low if limit.above else row.high)],
        unanswered=[check for check in unresolved[0] if all(check in own for own in unresolved)] if rows else [],
        failed=failed,
        other_models=other_models,
    )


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
