"""An R script that does a spec's analysis with the usual packages, so that anyone can check the numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

from regspec.basics.phrases import exact
from regspec.fits.analysis import Analysis
from regspec.judge import claims
from regspec.language.chains import in_order
from regspec.parallel.work import Work
from regspec.render.words import what_fit_does
from regspec.results import ORIGINAL
from regspec.rscript import checks, reading, steps
from regspec.rscript.expressions import text, vector
from regspec.rscript.fits import Fits
from regspec.rscript.reading import comment
from regspec.runner.job import Job, analyse


def script(job: Job, path: Path) -> str:
    """It runs the analysis first, to learn how the file is laid out and which fits and tests exist."""
    spec, frame = job.spec, job.frame()
    analysis = analyse(spec, frame, Work())
    body = "\n".join(
        [
            "# ---- Data",
            *reading.read_all(spec, frame),
            *steps.lines(spec, frame),
            "\n# ---- Fits",
            "coefficients <- checks <- list()",
            *_fits(analysis),
            "\n# ---- Results",
            "options(width = 150)",
            "print(do.call(rbind, coefficients), digits = 7, row.names = FALSE)",
            "if (length(checks)) print(do.call(rbind, checks), digits = 7, row.names = FALSE)",
            *_claims(analysis),
        ]
    )
    helpers = _helpers(body)
    packages = sorted(set(re.findall(r"\b([A-Za-z]\w*)::", re.sub(r'"(\\.|[^"\\])*"|`[^`]*`|#.*', "", helpers + body))))
    start = [
        comment(spec.settings.title or path.stem),
        comment(f"Written by regspec from {path.name}. Run it in that file's folder."),
        comment(f"Packages: {', '.join(packages) or 'none'}."),
        f"\nset.seed({spec.settings.seed % 2**31})\nconfidence <- {exact(spec.settings.confidence)}",
    ]
    return "\n".join([*start, "\n# ---- Helpers", helpers, "", body, ""])


def _fits(analysis: Analysis) -> Iterator[str]:
    spec, fits = analysis.spec, Fits(analysis)
    for name in in_order(spec.parents()):
        does = what_fit_does(name, analysis.results) if name != ORIGINAL else analysis.results.fits[name].formula
        yield f"\n{comment(f'{name}: {does}')}"
        yield from [comment(reason)] if (reason := analysis.results.fits[name].reason) else []
        if name in analysis.fits:
            yield from fits.lines(name)
            yield from checks.lines(analysis, name)


def _claims(analysis: Analysis) -> Iterator[str]:
    fits = analysis.results.fits
    for claim, found in zip(analysis.spec.claims, analysis.results.claims, strict=True):
        limit = claims.bound(claim, analysis.spec, {name: fit.plan.regression for name, fit in analysis.fits.items()})
        places = vector(list(fits[name].coefficients).index(limit.label) + 1.0 for name in found.tested_in)
        test = f"table$low[row] > {exact(limit.value)}" if limit.above else f"table$high[row] < {exact(limit.value)}"
        yield f"holds <- mapply(function(table, row) {test}, coefficients[{vector(found.tested_in)}], {places})"
        yield f'cat({text(found.claim)}, if (length(holds) && all(holds)) "holds" else "fails", "\\n")'


def _helpers(body: str) -> str:
    """Those that the script calls, directly or through one another."""
    sources = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.R"))]
    blocks = [block for source in sources for block in source.strip().split("\n\n")]
    named = {re.findall(r"^(\w+) <- function", block, re.M)[0]: block for block in blocks}
    used: dict[str, str] = {}
    while new := {
        name: block
        for name, block in named.items()
        if name not in used and re.search(rf"\b{name}\(", body + "".join(used.values()))
    }:
        used |= new
    return "\n\n".join(block for name, block in named.items() if name in used)
