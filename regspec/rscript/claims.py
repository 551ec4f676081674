"""R code that judges each claim on R's own intervals, in the fits where regspec tests it."""

from collections.abc import Iterator

from regspec.basics.phrases import exact
from regspec.judge import claims
from regspec.language.claims import Bound
from regspec.rscript.exported import Exported
from regspec.rscript.expressions import text, vector


def lines(done: Exported) -> Iterator[str]:
    analysis = done.analysis
    regressions = {name: fit.plan.regression for name, fit in analysis.fits.items()}
    asked = {name: fit.fitted.question.asked for name, fit in analysis.fits.items()}
    for claim, result in zip(analysis.spec.claims, analysis.results.claims, strict=True):
        limit = claims.bound(claim, analysis.spec, regressions, asked)
        rows = ", ".join(f"{text(name)} = {_rows(limit.label, name, done)}" for name in result.tested_in)
        random = ", random = TRUE" if set(result.tested_in) & set(done.random) else ""
        yield f"judge({text(result.claim)}, list({rows}), function(row) {_test(limit)}{random})"


def _test(limit: Bound) -> str:
    value, mirrored = exact(limit.value), exact(-limit.value)
    if not limit.absolute:
        return f"row$low > {value}" if limit.above else f"row$high < {value}"
    if limit.above:
        return f"ifelse(row$estimate < 0, row$high < {mirrored}, row$low > {value})"
    return f"row$low > {mirrored} & row$high < {value}"


def _rows(label: str, fit: str, done: Exported) -> str:
    """Code for the rows of a table that a claim is about. It gives NULL if they were left out."""
    result = done.analysis.results.fits[fit]
    if fit not in done.tabled:
        return "NULL"
    if label in result.coefficients and label not in result.estimates:
        labels = done.writers[fit].labels
        return f"coefficients[[{text(fit)}]][{labels.index(label) + 1 if label in labels else 'NA_integer_'}, ]"
    wanted = result.estimates[label].named(label) if label in result.estimates else [label]
    places = [place for place, one in enumerate(done.estimated[fit], 1) if one in wanted]
    return f"estimates[[{text(fit)}]][{vector(map(float, places))}, ]" if places else "NULL"
