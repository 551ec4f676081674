"""Does a claim hold in every fit that can speak to it?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import suggestion
from regspec.interpreter import fragility
from regspec.interpreter.analysis import Done
from regspec.interpreter.compare import Meanings
from regspec.language.claims import Bound, readings
from regspec.model.plan import Setting
from regspec.options.spec import Claim, Spec
from regspec.results import ORIGINAL, ClaimResult, FitResult


def scope(claim: Claim, spec: Spec) -> list[str]:
    return list(dict.fromkeys(claim.fits)) or [
        name for name in (*spec.models, *spec.remedies) if spec.model_of(name) == ORIGINAL
    ]


def bound(claim: Claim, spec: Spec, columns: Mapping[str, Sequence[str]]) -> Bound:
    """The claim's reading that names a column of some fit in its scope. `columns` lacks the fits that failed."""
    known = [column for name in scope(claim, spec) for column in columns.get(name, ())]
    spelled = {frozenset(column.split(":")): column for column in known}  # b:a is a:b
    options = [
        replace(one, column=spelled.get(frozenset(one.column.split(":")), one.column)) for one in readings(claim.claim)
    ]
    if (found := next((option for option in options if option.column in known), None)) or not known:
        return found or options[0]
    wanted = options[-1].column
    levels = [column for column in known if column.startswith(f"{wanted}[")]
    hint = f"Name one of its columns, such as {levels[0]}." if levels else suggestion(wanted, known, "coefficients")
    raise RegspecError(f"there is no coefficient {wanted}", claim.claim.at, hint)


def judge(
    claim: Claim, spec: Spec, fits: dict[str, FitResult], meanings: Meanings, done: dict[str, Done], setting: Setting
) -> ClaimResult:
    names = scope(claim, spec)
    limit = bound(claim, spec, {name: list(found) for name, found in meanings.items()})
    ratio = limit.value != readings(claim.claim)[0].value
    having = [name for name in names if limit.column in meanings.get(name, {})]
    if ratio:  # a ratio is about the fits whose coefficients are logs of ratios
        having.sort(key=lambda name: not (fits[name].ratio or fits[name].scale.startswith("log(")))
    tested = []
    for name in (name for name in names if name in having):
        own, first = meanings[name][limit.column], meanings[having[0]][limit.column]
        alike = own == first or (limit.value == 0 and (own.origin, own.context) == (first.origin, first.context))
        if (alike or claim.fits) and not math.isnan(fits[name].coefficients[limit.column].low):
            tested.append(name)
    if not tested and not any(fits[name].error for name in names):
        raise RegspecError(f"the claim tests no fit, as none gives an interval for {limit.column}", claim.claim.at)
    intervals = {name: fits[name].coefficients[limit.column] for name in tested}
    fails = [
        name
        for name, one in intervals.items()
        if not (one.low > limit.value if limit.above else one.high < limit.value)
    ]
    holds, skipped = bool(tested) and not fails, [name for name in names if name not in tested]
    fragile = fragility.search(limit, {name: done[name] for name in tested}, setting) if holds else None
    return ClaimResult(str(claim.claim), holds, tested, fails, skipped, limit.column, fragile)
