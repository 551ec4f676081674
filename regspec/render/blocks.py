"""The focus coefficients, grouped so that only like is set beside like."""

import math
from dataclasses import dataclass

from regspec.results import ORIGINAL, Coefficient, Results


@dataclass(frozen=True)
class Block:
    column: str
    # By fit. Shifts are from the first.
    rows: dict[str, Coefficient]
    # Why it stands apart from the original's, if it does.
    units: str
    # What the exponential of an estimate is called, if users expect to see that.
    ratio: str | None
    reading: str


def blocks(results: Results) -> list[Block]:
    """Those that a claim names come first."""
    claimed = [claim.column for claim in results.claims]
    columns = dict.fromkeys([*claimed, *(column for fit in results.fits.values() for column in fit.focus)])
    grouped: dict[tuple[str, str], dict[str, Coefficient]] = {}
    for column in columns:
        for name, fit in results.fits.items():
            if (one := fit.coefficients.get(column)) and not math.isnan(one.estimate):
                grouped.setdefault((column, one.comparable_with or name), {})[name] = one
    found, original = [], results.fits[ORIGINAL]
    for (column, name), rows in grouped.items():
        first = results.fits[name]
        units = (
            f"on the scale of {first.scale}" if first.scale != original.scale and first.method != "nonlinear" else ""
        )
        if not units and name != ORIGINAL and column in original.coefficients:
            units = "with another meaning, as the terms around it differ"
        found.append(Block(column, rows, units, first.ratio, first.readings.get(column, "")))
    return found
