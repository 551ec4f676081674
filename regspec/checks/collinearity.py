"""Can the predictors be told apart? Fox and Monette's generalised variance inflation factor for each term."""

from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.phrases import rounded
from regspec.checks.grading import not_assessed
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term, label
from regspec.options.checks import Collinearity
from regspec.results import CheckResult


def collinearity(options: Collinearity, fit: Fitted) -> CheckResult:
    basis, intercept = fit.solution.basis, int(fit.regression.terms.intercept)
    position = np.cumsum(basis.kept) - 1 - intercept
    columns = {
        term: found
        for term, span in fit.regression.design.spans.items()
        if (found := [int(position[column]) for column in span if basis.kept[column]])
    }
    r = basis.r[intercept:, intercept:] / np.linalg.norm(basis.r[intercept:, intercept:], axis=0)
    inverse = np.linalg.inv(r)
    vifs = {term: float(np.exp(_log_volume(r[:, own]) + _log_volume(inverse[own].T))) for term, own in columns.items()}
    terms = {label(term): {"vif": vif, "df": len(columns[term])} for term, vif in vifs.items()}
    if basis.aliased:
        name = fit.regression.names[min(basis.aliased)]
        return CheckResult("problem", f"{name} cannot be told apart from the other columns", terms=terms)
    if len(columns) < 2:
        return not_assessed("there are fewer than two terms")
    if not intercept:
        return replace(not_assessed("VIFs cannot be judged without an intercept"), terms=terms)
    sizes: dict[Term, float] = {term: vif ** (1 / len(columns[term])) for term, vif in vifs.items()}
    high = sorted((term for term in sizes if sizes[term] > options.threshold), key=lambda term: -sizes[term])
    if not high:
        worst = max(sizes, key=lambda term: round(sizes[term], 9))
        return CheckResult("ok", f"largest VIF {rounded(sizes[worst], 2)}, {label(worst)}", terms=terms)
    sources = {term: fit.sample.term_sources(term) for term in columns}

    def without_relatives(term: Term) -> float:
        """Its VIF if its own powers and products were not in the model."""
        others = [column for other in columns if not sources[other] & sources[term] for column in columns[other]]
        own = columns[term]
        if len(others) + len(own) == len(r):
            return sizes[term]
        rest = np.linalg.qr(r[:, others + own]).R[len(others) :, len(others) :]
        return float(np.exp((_log_volume(r[:, own]) - _log_volume(rest)) / len(own)))

    if worst_focus := next(
        (term for term in high if term in fit.focus and without_relatives(term) > options.threshold), None
    ):
        size = sizes[worst_focus]
        terms[label(worst_focus)]["widening"] = size**0.5
        reason = f"VIF {rounded(size, 2)} widens the interval of {label(worst_focus)} {size**0.5:.1f} times"
        return CheckResult("problem", reason, terms=terms)
    why = (
        "from its own powers or products"
        if without_relatives(high[0]) <= options.threshold
        else "which is not in focus"
    )
    return CheckResult("minor", f"VIF {rounded(sizes[high[0]], 2)} for {label(high[0])}, {why}", terms=terms)


def _log_volume(columns: Floats) -> float:
    """log det(columns' columns), without squaring their condition number."""
    return float(2 * np.log(np.linalg.svd(columns, compute_uv=False)).sum())
