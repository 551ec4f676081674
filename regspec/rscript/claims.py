"""R code that judges each claim on R's own intervals, in the fits where regspec tests it."""

from collections.abc import Iterator

from regspec.basics.phrases import exact
from regspec.judge import claims
from regspec.rscript.exported import Exported
from regspec.rscript.expressions import text


def lines(done: Exported) -> Iterator[str]:
    analysis = done.analysis
    regressions = {name: fit.plan.regression for name, fit in analysis.fits.items()}
    asked = {name: fit.fitted.question.asked for name, fit in analysis.fits.items()}
    for claim, result in zip(analysis.spec.claims, analysis.results.claims, strict=True):
        limit = claims.bound(claim, analysis.spec, regressions, asked)
        rows = ", ".join(f"{text(name)} = {_row(limit.label, name, done)}" for name in result.tested_in)
        test = f"row$low > {exact(limit.value)}" if limit.above else f"row$high < {exact(limit.value)}"
        random = ", random = TRUE" if set(result.tested_in) & set(done.random) else ""
        yield f"judge({text(result.claim)}, c({rows}), function(row) {test}{random})"


def _row(label: str, fit: str, done: Exported) -> str:
    labels = done.writers[fit].labels if fit in done.tabled else []
    return str(labels.index(label) + 1) if label in labels else "NA_integer_"
