"""The remedy that the textbooks would try first for each kind of problem, fitted to the data in hand."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from regspec.basics.tree import Expr, Text
from regspec.checks.additivity import pairs
from regspec.checks.linearity import straightened
from regspec.fits.analysis import Fit
from regspec.fits.fitted import Fitted
from regspec.inference.sandwiches import Serial
from regspec.language.formula import Term, label
from regspec.options.checks import Additivity, Check, Independence
from regspec.options.functions import columns_in
from regspec.results import CheckResult


@dataclass(frozen=True)
class Case:
    done: Fit
    checks: dict[str, CheckResult]
    options: dict[str, Check]

    @property
    def fit(self) -> Fitted:
        return self.done.fitted

    @property
    def rescaling(self) -> str | None:
        """The transformation that pulls in a long right tail, if the outcome allows one and has had none."""
        regression = self.fit.regression
        if (
            not self.fit.traits.linear
            or regression.outcome.label != self.fit.origin[0]
            or regression.spread
            or np.ptp(regression.y) == 1
        ):
            return None
        return "log" if regression.y.min() > 0 else "sqrt" if regression.y.min() == 0 else None


@dataclass(frozen=True)
class Idea:
    why: str
    name: str
    method: str
    options: dict[str, str] = field(default_factory=dict)


def _respecify(why: str, name: str, change: str) -> Idea:
    return Idea(why, name, "respecify", {"formula": f". ~ . {change}"})


def _linearity(case: Case) -> Idea:
    fit, terms = case.fit, case.checks["linearity"].terms
    spread = case.checks.get("variance")
    if spread and spread.verdict == "problem" and spread.sizes.get("trend", 0) > 0 and case.rescaling:
        why = "The spread grows with the fit too, and one change of the outcome's scale may mend both."
        return Idea(why, "rescaled", "transform", {"outcome": case.rescaling})
    known = {name.label: name for name in fit.main_effects}
    curved = [name for name, test in terms.items() if "power" in test]
    if worst := max(curved, key=lambda name: abs(terms[name]["statistic"]), default=None):
        name, power = known[worst], terms[worst]["power"]
        term = straightened(name, power)[0]
        if term == name or (term,) in fit.regression.terms.terms:
            return _smooth(name)
        if np.isnan(power):
            why = f"No single power straightens {worst}, and a square lets its slope change."
            return _respecify(why, "curved", f"+ {term}")
        why = f"Of the rungs of Tukey's ladder of powers, {term} is the straightest."
        return _respecify(why, "straightened", f"- {name} + {term}")
    if case.rescaling == "log":
        return Idea(
            "No one predictor is curved, so the outcome's scale may be at fault.",
            "rescaled",
            "transform",
            {"outcome": "boxcox"},
        )
    if crossed := pairs(Additivity(), fit):
        why = "No one predictor is curved, so the bend may come from an interaction."
        return _respecify(why, "crossed", f"+ {_spelled(crossed[0][0])} * {crossed[0][1]}")
    variables = fit.regression.variables
    return _smooth(
        next((name for name in variables if not variables[name].categorical), fit.regression.terms.variables[0])
    )


def _smooth(variable: Expr) -> Idea:
    why = "The bend is more than a power can follow, and a smooth finds its shape."
    return Idea(why, "smooth", "gam", {"smooth": str(next(columns_in(variable), variable))})


def _additivity(case: Case) -> Idea:
    options, tests = case.options["additivity"], case.checks["additivity"].terms
    assert isinstance(options, Additivity)
    term, other = min(
        pairs(options, case.fit), key=lambda pair: np.nan_to_num(tests[label((*pair[0], pair[1]))]["p"], nan=1)
    )
    why = f"The effect of {label(term)} depends on {other.label}, so one slope describes no group well."
    return _respecify(why, "crossed", f"+ {_spelled(term)} * {other}")


def _spelled(term: Term) -> str:
    return ":".join(map(str, term))


def _variance(case: Case) -> Idea:
    link = str(case.fit.regression.scale.link)
    if case.fit.family == "poisson":
        return Idea(
            "The counts vary more than a Poisson allows, so its intervals are too narrow.",
            "overdispersed",
            "glm",
            {"family": "negative_binomial"} | ({} if link == "log" else {"link": link}),
        )
    return Idea("HC3 errors keep the estimates and stay valid when the spread is unequal.", "hc3", "robust_se")


def _independence(case: Case) -> Idea:
    options = case.options["independence"]
    assert isinstance(options, Independence)
    if options.cluster:
        why = f"Rows of one {options.cluster.label} carry less information than their number suggests."
        return Idea(why, "clustered", "robust_se", {"cluster": str(options.cluster)})
    why = "Newey-West errors allow neighbouring rows to be correlated."
    return Idea(why, "hac", "robust_se", {"type": "HAC", "order": str(options.order)})


def _normality(case: Case) -> Idea:
    fit, y = case.fit, case.fit.regression.y
    if fit.traits.linear and np.isin(y, (0, 1)).all() and fit.regression.outcome.label == fit.origin[0]:
        return Idea(
            "The outcome is binary, which a logistic model describes better.", "logistic", "glm", {"family": "binomial"}
        )
    if case.rescaling == "log" and case.checks["normality"].sizes["skewness"] > 1:
        why = "The outcome is positive with a long right tail, and on the log scale effects read as percentages."
        return Idea(why, "logged", "transform", {"outcome": "log"})
    if isinstance(case.done.plan.method, Serial):
        return Idea("A median is not pulled by a long tail.", "median", "quantile")
    small = f", though with only {fit.n} rows it is itself rough" * (fit.n < 50)
    return Idea(f"A BCa bootstrap does not assume normal errors{small}.", "bca", "bootstrap")


def _collinearity(case: Case) -> Idea:
    fit, vifs = case.fit, case.checks["collinearity"].terms
    spans, aliased = fit.regression.design.spans, fit.solution.basis.aliased
    if term := next((term for term, span in spans.items() if any(column in aliased for column in span)), None):
        why = f"Other terms already determine some or all of {label(term)}."
    else:
        # A term's own powers and products inflate its VIF without being the fault.
        alone = [term for term in spans if not any(set(term) < set(other) for other in spans)]
        worst = next(term for term in spans if "widening" in vifs[label(term)])
        ranked = sorted(alone, key=lambda term: -(vifs[label(term)]["vif"] ** (1 / vifs[label(term)]["df"])))
        term = next((term for term in ranked[:2] if term not in fit.focus), worst)
        why = f"See how much the overlap matters, but keep {label(term)} if it is a confounder, or the rest is biased."
    return _respecify(why, "reduced", " ".join(f"- {_spelled(other)}" for other in spans if set(term) <= set(other)))


def _influence(case: Case) -> Idea:
    (worst,) = case.checks["influence"].flagged["shift"]
    why = (
        f"Look at the raw values of case {worst} in the report first: correct an error, and otherwise report both fits."
    )
    options = {
        "cases": f"[{worst if worst.isascii() and worst.isdecimal() else Text(worst)}]",
        "reason": '"Sensitivity check"',
    }
    return Idea(why, "sensitivity", "exclude", options)


IDEAS: dict[str, Callable[[Case], Idea]] = {
    "linearity": _linearity,
    "additivity": _additivity,
    "variance": _variance,
    "independence": _independence,
    "normality": _normality,
    "collinearity": _collinearity,
    "influence": _influence,
}
