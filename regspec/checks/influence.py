"""Does one case move the answer?"""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, largest
from regspec.basics.phrases import rounded
from regspec.checks.grading import cite, grade, not_assessed
from regspec.fits.fitted import Fitted
from regspec.options.checks import Influence
from regspec.results import CheckResult, Test

_MOST_LISTED = 20


def cutoffs(options: Influence, fit: Fitted) -> dict[str, float]:
    p, df = fit.solution.basis.rank, max(fit.solution.df_residual, 1)
    return {
        "hat": options.hat or 2 * p / fit.n,
        "rstudent": options.rstudent,
        "cook": options.cook,
        "dffits": options.dffits or 3 * float(np.sqrt(p / df)),
        "dfbetas": options.dfbetas,
        "covratio": options.covratio or 3 * p / df,
    }


def _measures(fit: Fitted) -> dict[str, Floats]:
    """What each cut-off is compared with, and each case's largest shift of a focus coefficient."""
    kept = np.flatnonzero(fit.solution.basis.kept[: len(fit.regression.reported)])
    focus = np.searchsorted(kept, fit.focus_columns)
    found = {name: np.empty(fit.n) for name in ("rstudent", "cook", "dffits", "dfbetas", "covratio", "shift")}
    for cases in fit.cases.in_blocks():
        shifts, judged = (
            np.abs(cases.dfbetas(kept)),
            fit.unscaled.at(cases.rows) if fit.regression.weight_type == "sampling" else cases,
        )
        sizes = (
            judged.rstudent,
            cases.cook,
            cases.dffits,
            shifts.max(axis=0),
            cases.covratio - 1,
            shifts[focus].max(axis=0),
        )
        for values, size in zip(found.values(), sizes, strict=True):
            values[cases.rows] = np.abs(size)
    return found | {"hat": fit.cases.hat}


def influence(options: Influence, fit: Fitted) -> CheckResult:
    if not len(fit.focus_columns):
        return not_assessed("no focus term has an estimate")
    values, df = _measures(fit), fit.solution.df_residual
    outlier, worst = float(np.nanmax(values["rstudent"])), largest(values["shift"], 1)
    tail = special.ndtr(-outlier) if fit.solution.known_scale else special.stdtr(df - 1, -outlier)
    test = Test(outlier, np.nan if fit.solution.known_scale else df - 1, p=min(1.0, float(2 * fit.n * tail)))
    shifts = np.abs(fit.cases.at(worst).dfbetas(fit.focus_columns)[:, 0])
    shift, column = float(shifts.max()), fit.regression.names[fit.focus_columns[shifts.argmax()]]
    # Clean normal data passes this in 2% to 4% of samples, from 12 to 70 rows and 1 to 10 predictors. The form
    # follows the largest of n·k products of two normals; the constants were set by simulation.
    by_chance = np.log(3 * fit.n * len(fit.focus_columns)) / np.sqrt(df) * (1 + 11 / df)
    verdict = grade(shift >= 1 or test.p < options.alpha, shift >= max(1, by_chance))
    repeat = "one repeat of " * (fit.regression.weight_type == "frequency")
    reason = f"{repeat}case {fit.frame.ids(worst)[0]} moves {column} by {rounded(shift, 2)} standard errors"
    (extreme,) = fit.frame.ids(largest(values["rstudent"], 1))
    calm = f"no {'single repeat' if repeat else 'case'} moves an estimate over {rounded(shift, 2)} standard errors"
    if verdict == "ok":
        reason = calm
    elif verdict == "minor" and shift >= 1:
        reason += ", which is usual in so few rows"
    elif verdict == "minor":
        reason = f"case {extreme} is an outlier {cite('bonferroni', test)}, but {calm}"
    counts = {name: int((values[name] > cutoff).sum()) for name, cutoff in cutoffs(options, fit).items()}
    flagged = {
        name: fit.frame.ids(largest(values[name], min(count, _MOST_LISTED))) if count else []
        for name, count in counts.items()
    }
    sizes = {
        "largest_shift": shift,
        "relative_leverage": float(values["hat"][worst[0]] * fit.n / fit.solution.basis.rank),
    } | {f"flagged_by_{name}": float(count) for name, count in counts.items()}
    return CheckResult(
        verdict,
        reason,
        {"bonferroni": test},
        sizes=sizes,
        flagged={"shift": fit.frame.ids(worst), "outlier": [extreme]} | flagged,
    )
