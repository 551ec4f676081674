"""Can the predictors be told apart? Fox and Monette's generalised variance inflation factor for each term."""

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.phrases import listed, rounded
from regspec.checks.grading import Finding, not_assessed
from regspec.fits.fitted import Fitted
from regspec.language.formula import Term, label
from regspec.options.checks import Collinearity
from regspec.results import INTERCEPT, CheckResult


class _Overlaps:
    def __init__(self, fit: Fitted) -> None:
        basis, intercept = fit.solution.basis, int(fit.regression.terms.intercept)
        position = np.cumsum(basis.kept) - 1 - intercept
        self.columns = {
            term: kept
            for term, span in fit.regression.design.spans.items()
            if (kept := [int(position[column]) for column in span if basis.kept[column]])
        }
        r = basis.r[intercept:, intercept:]
        lengths = np.linalg.norm(r, axis=0)
        self.r = r / lengths
        self.inverse = lengths[:, None] * (basis.back[basis.kept][intercept:] if basis.levels else np.linalg.inv(r))
        self.vifs = {
            term: float(np.exp(max(self._alone(own) - self._given_the_rest(own), 0)))
            for term, own in self.columns.items()
        }

    def _alone(self, own: list[int]) -> float:
        """The log volume of some columns. That of many follows more quickly from the few others."""
        if 2 * len(own) <= len(self.r):
            return _log_volume(self.r[:, own])
        return self._whole - self._given_the_rest(self._others(own))

    def _given_the_rest(self, own: list[int]) -> float:
        """The same of what all the other columns leave of them."""
        if 2 * len(own) <= len(self.r):
            return -_log_volume(self.inverse[own].T)
        return self._whole - self._alone(self._others(own))

    @property
    def _whole(self) -> float:
        return float(2 * np.log(np.abs(np.diag(self.r))).sum())

    def _others(self, own: list[int]) -> list[int]:
        return sorted(set(range(len(self.r))).difference(own))

    def size(self, term: Term, among: list[Term] | None = None) -> float:
        """GVIF^(1/df), in the whole model or beside only these terms."""
        own, others = self.columns[term], [column for other in among or () for column in self.columns[other]]
        if among is None:
            return float(self.vifs[term] ** (1 / len(own)))
        return float(np.exp((self._alone(own) + self._alone(others) - self._alone(others + own)) / len(own)))


def collinearity(options: Collinearity, fit: Fitted) -> Finding:
    overlaps = _Overlaps(fit)
    terms = {label(term): {"vif": vif, "df": len(overlaps.columns[term])} for term, vif in overlaps.vifs.items()}
    dependent = _dependent(fit, terms) if fit.solution.basis.aliased else None
    if dependent and dependent.is_problem:
        return dependent
    if len(terms) < 2:
        return dependent or not_assessed("there are fewer than two terms", vacuous=True)
    if not fit.regression.terms.intercept:
        return dependent or Finding(
            CheckResult("not_assessed", "VIFs cannot be judged without an intercept", terms=terms)
        )
    meant = (term for term in overlaps.columns if fit.estimated[fit.regression.design.spans[term]].any())
    sizes = {term: overlaps.size(term) for term in meant}
    high = sorted((term for term in sizes if sizes[term] > options.threshold), key=lambda term: -sizes[term])
    if not high:
        worst = max(sizes, key=lambda term: round(sizes[term], 9))
        return dependent or Finding(
            CheckResult("ok", f"largest VIF {rounded(sizes[worst], 2)}, {label(worst)}", terms=terms)
        )
    unexcused = (term for term in high if term in fit.focus and not _excuse(term, fit, overlaps, options.threshold))
    if harmed := next(unexcused, None):
        terms[label(harmed)]["widening"] = widening = sizes[harmed] ** 0.5
        reason = f"VIF {rounded(sizes[harmed], 2)} widens the interval of {label(harmed)} {widening:.1f} times"
        return Finding(CheckResult("problem", reason, terms=terms))
    why = _excuse(high[0], fit, overlaps, options.threshold) or "which is not in focus"
    return dependent or Finding(
        CheckResult("minor", f"VIF {rounded(sizes[high[0]], 2)} for {label(high[0])}, {why}", terms=terms)
    )


def _excuse(term: Term, fit: Fitted, overlaps: _Overlaps, threshold: float) -> str | None:
    """Why a high VIF is no fault: the overlap is with terms that have to be there."""
    nuisance = fit.regression.design.nuisance
    unrelated = [other for other in overlaps.columns if not fit.sources(other) & fit.sources(term)]
    if overlaps.size(term, unrelated) <= threshold:
        return "from its own powers or products"
    if term in nuisance and not fit.question.declared:
        return "which is there only to be adjusted for"
    if nuisance and overlaps.size(term, [other for other in unrelated if other not in nuisance]) <= threshold:
        return f"from the dummies of {listed(label(other) for other in nuisance if other != term)}"
    return None


def _dependent(fit: Fitted, terms: dict[str, dict[str, float]]) -> Finding:
    """An exact dependency is a problem if the question is about a column in it."""
    design, aliased = fit.regression.design, fit.solution.basis.aliased
    if fit.confounded:
        name, others = next(iter(fit.confounded.items()))
        alone = "the absorbed effects" if design.terms.absorbed else "zero"
        reason = f"{name} cannot be told apart from {listed(fit.briefly(others), most=4) or alone}"
        return Finding(CheckResult("problem", reason, terms=terms))
    # A column that absorbed effects determine alone is adjusted for by them, and changes no other estimate.
    rivals = {lost: others for lost, others in aliased.items() if others or not design.terms.absorbed}
    # So is one that a factor's dummies do, as each has then cost one of them.
    dummies = {*design.nuisance_columns, INTERCEPT}
    displaced = [name for name in fit.displaced.columns if name not in dummies]
    if len(displaced) <= len(fit.displaced.lost) and set(fit.judged) - dummies:
        rivals = {lost: others for lost, others in rivals.items() if lost not in fit.displaced.lost}
    involved = {column for lost, others in (rivals or aliased).items() for column in (lost, *others)}
    if not rivals and fit.judged:
        reason = (
            f"{fit.regression.called(min(aliased))} does not vary beside the absorbed effects, which stand in for it"
        )
        if factors := listed(map(label, fit.displaced.factors)):
            reason = f"the dummies of {factors} " + (f"stand in for {listed(displaced)}" if displaced else "overlap")
        return Finding(CheckResult("minor", reason, terms=terms))
    in_doubt = [term for term in fit.focus if term not in design.nuisance and involved & set(design.spans[term])]
    if not in_doubt:
        reason = f"{fit.regression.called(min(aliased))} cannot be told apart from other columns, but is not in focus"
        return Finding(CheckResult("minor", reason, terms=terms))
    # The term that R dropped is the one to lose, unless that is a set of dummies.
    redundant = next((term for term in in_doubt if aliased.keys() & set(design.spans[term])), in_doubt[-1])
    lost = [column for column in design.spans[redundant] if column in aliased] or [design.spans[redundant].start]
    reason = f"{design.names[lost[0]]} cannot be told apart from the other columns"
    return Finding(CheckResult("problem", reason, terms=terms), (redundant,))


def _log_volume(columns: Floats) -> float:
    """log det(columns' columns), without squaring their condition number."""
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())
