"""The focus coefficients, grouped so that only like is set beside like."""

import math
from dataclasses import dataclass

from regspec.basics.phrases import listed
from regspec.results import ORIGINAL, FitResult, QuantityResult, Results


@dataclass(frozen=True)
class Block:
    column: str
    # By fit. Shifts are from the first.
    rows: dict[str, QuantityResult]
    # Why it stands apart from the original's, if it does.
    units: str
    rescaled: bool
    # What the exponential of an estimate is called, if users expect to see that.
    ratio: str | None
    reading: str
    # The values of other variables at which it holds.
    at: str

    @property
    def qualifier(self) -> str:
        """What must be said with its name."""
        return ", ".join(filter(None, [self.at, "" if self.ratio else self.units]))

    @property
    def title(self) -> str:
        return f"{self.column}, {self.qualifier}" if self.qualifier else self.column


def at_text(fit: FitResult, label: str) -> str:
    """Where a coefficient in an interaction or a curve holds."""
    values = fit.holds_at.get(label, {})
    return f"at {listed(f'{name} = {value}' for name, value in values.items())}" if values else ""


def blocks(results: Results) -> list[Block]:
    """Those that a claim names come first."""
    claimed = [claim.column for claim in results.claims]
    columns = dict.fromkeys([*claimed, *(column for fit in results.fits.values() for column in fit.focus)])
    grouped: dict[tuple[str, str], dict[str, QuantityResult]] = {}
    for column in columns:
        for name, fit in results.fits.items():
            if (one := fit.quantities.get(column)) and not math.isnan(one.estimate):
                grouped.setdefault((column, one.comparable_with or name), {})[name] = one
    found, original = [], results.fits[ORIGINAL]
    for (column, name), rows in grouped.items():
        first = results.fits[name]
        rescaled = first.scale != original.scale and bool(first.terms or first.has_intercept)
        units = f"on the scale of {first.scale}" if rescaled else ""
        if not units and name != ORIGINAL and column in original.quantities:
            units = "" if column in first.holds_at else "with another meaning, as the terms around it differ"
        found.append(
            Block(column, rows, units, rescaled, first.ratio, first.readings.get(column, ""), at_text(first, column))
        )
    return found
