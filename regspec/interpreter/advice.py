"""For each problem that no remedy answers, one remedy to try. Nothing is ever applied for the user."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from regspec.checks.additivity import pairs
from regspec.checks.linearity import straightened
from regspec.interpreter.analysis import Done
from regspec.language.formula import Term, label
from regspec.model.fitted import Fitted
from regspec.model.sandwiches import Serial
from regspec.options.checks import Additivity, Check, Independence
from regspec.options.spec import Spec
from regspec.results import ORIGINAL, Advice, CheckResult, FitResult
from regspec.tree import Name, Text


@dataclass(frozen=True)
class _Case:
    done: Done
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
            self.fit.kind != "linear"
            or regression.outcome.label != self.done.origin
            or regression.spread
            or np.ptp(regression.y) == 1
        ):
            return None
        return "log" if regression.y.min() > 0 else "sqrt" if regression.y.min() == 0 else None


@dataclass(frozen=True)
class _Idea:
    why: str
    name: str
    method: str
    options: dict[str, str] = field(default_factory=dict)


def advise(spec: Spec, fits: dict[str, FitResult], done: dict[str, Done]) -> list[Advice]:
    found: list[Advice] = []
    for model in (name for name in spec.models if name in done):
        family = [name for name in done if spec.model_of(name) == model]
        # The form comes first: if a remedy has mended it, the rest is built on that remedy.
        mended = [
            name
            for name in family
            if fits[name].answers.get("linearity") == "fixed" and fits[name].method in ("respecify", "transform")
        ]
        base = next(
            (name for name in mended if done[name].fitted.kind == "linear" and not done[name].plan.errors.accommodates),
            model,
        )
        for check, result in fits[model].checks.items():
            if result.verdict != "problem" or any(
                fits[name].answers.get(check) in ("fixed", "accommodated") for name in family
            ):
                continue
            on = base if fits[base].checks[check].verdict == "problem" else model
            idea = _IDEAS[check](_Case(done[on], fits[on].checks, spec.checks_for(on)))
            form = next((one for one in found if one.check == "linearity" and one.fit == model), None)
            if form and form.method == idea.method == "transform":
                idea = replace(idea, options=form.options)
            elif form and idea.method in ("robust_se", "bootstrap", "quantile"):
                idea = replace(idea, why=f"{idea.why} Mend the curve first, which this does not do.")
            options = idea.options | ({} if on == ORIGINAL else {"base": str(Name(on))})
            taken = {name.lower() for name in [*fits, *(one.name for one in found)]}
            name = next(name for count in range(1, 999) if (name := idea.name + f"_{count}" * (count > 1)) not in taken)
            if same := next((one for one in found if (one.method, one.options) == (idea.method, options)), None):
                found[found.index(same)] = replace(same, why=f"{same.why} It bears on {check} too.")
            else:
                found.append(Advice(model, check, idea.why, name, idea.method, options))
    return found


def _respecify(why: str, name: str, change: str) -> _Idea:
    return _Idea(why, name, "respecify", {"formula": f". ~ . {change}"})


def _linearity(case: _Case) -> _Idea:
    fit, terms = case.fit, case.checks["linearity"].terms
    spread = case.checks.get("variance")
    if spread and spread.verdict == "problem" and spread.sizes.get("trend", 0) > 0 and case.rescaling:
        why = "The spread grows with the fit too, and one change of the outcome's scale may mend both."
        return _Idea(why, "rescaled", "transform", {"outcome": case.rescaling})
    known = {name.label: name for name in fit.main_effects}
    curved = [name for name, test in terms.items() if "power" in test]
    if worst := max(curved, key=lambda name: abs(terms[name]["statistic"]), default=None):
        term, power = straightened(known[worst], terms[worst]["power"])[0], terms[worst]["power"]
        if np.isnan(power):
            return _respecify(
                f"No single power straightens {worst}, and a square lets its slope change.", "curved", f"+ {term}"
            )
        why = f"Of the rungs of Tukey's ladder of powers, {term} is the straightest."
        return _respecify(why, "straightened", f"- {known[worst]} + {term}")
    if case.rescaling == "log":
        return _Idea(
            "No one predictor is curved, so the outcome's scale may be at fault.",
            "rescaled",
            "transform",
            {"outcome": "boxcox"},
        )
    if len(fit.main_effects) > 1:
        first, second = fit.main_effects[:2]
        return _respecify(
            "No one predictor is curved, so the bend may come from an interaction.", "crossed", f"+ {first} * {second}"
        )
    name = fit.regression.terms.variables[0]
    inner = name.children[0] if fit.regression.variables[name].kind == "basis" else name
    return _Idea(
        "The bend is more than a square can follow, and a smooth finds its shape.",
        "smooth",
        "gam",
        {"smooth": str(inner)},
    )


def _additivity(case: _Case) -> _Idea:
    options, tests = case.options["additivity"], case.checks["additivity"].terms
    assert isinstance(options, Additivity)
    term, other = min(
        pairs(options, case.fit), key=lambda pair: np.nan_to_num(tests[label((*pair[0], pair[1]))]["p"], nan=1)
    )
    why = f"The effect of {label(term)} depends on {other.label}, so one slope describes no group well."
    return _respecify(why, "crossed", f"+ {_spelled(term)} * {other}")


def _spelled(term: Term) -> str:
    return ":".join(map(str, term))


def _variance(case: _Case) -> _Idea:
    if getattr(case.fit.regression.estimator, "family", "") == "poisson":
        return _Idea(
            "The counts vary more than a Poisson allows, so its intervals are too narrow.",
            "overdispersed",
            "glm",
            {"family": "negative_binomial"},
        )
    return _Idea("HC3 errors keep the estimates and stay valid when the spread is unequal.", "hc3", "robust_se")


def _independence(case: _Case) -> _Idea:
    options = case.options["independence"]
    assert isinstance(options, Independence)
    if options.cluster:
        why = f"Rows of one {options.cluster.label} carry less information than their number suggests."
        return _Idea(why, "clustered", "robust_se", {"cluster": str(options.cluster)})
    why = "Newey-West errors allow neighbouring rows to be correlated."
    return _Idea(why, "hac", "robust_se", {"type": "HAC", "order": str(options.order)})


def _normality(case: _Case) -> _Idea:
    fit, y = case.fit, case.fit.regression.y
    if fit.kind == "linear" and np.isin(y, (0, 1)).all() and fit.regression.outcome.label == case.done.origin:
        return _Idea(
            "The outcome is binary, which a logistic model describes better.", "logistic", "glm", {"family": "binomial"}
        )
    if case.rescaling == "log" and case.checks["normality"].sizes["skewness"] > 1:
        why = "The outcome is positive with a long right tail, and on the log scale effects read as percentages."
        return _Idea(why, "logged", "transform", {"outcome": "log"})
    if isinstance(case.done.plan.errors, Serial):
        return _Idea("A median is not pulled by a long tail.", "median", "quantile")
    small = f", though with only {fit.n} rows it is itself rough" * (fit.n < 50)
    return _Idea(f"A BCa bootstrap does not assume normal errors{small}.", "bca", "bootstrap")


def _collinearity(case: _Case) -> _Idea:
    fit, vifs = case.fit, case.checks["collinearity"].terms
    spans, aliased = fit.regression.design.spans, fit.solution.basis.aliased
    if term := next((term for term, span in spans.items() if any(column in aliased for column in span)), None):
        return _respecify(
            f"Other terms already determine some or all of {label(term)}.", "reduced", f"- {_spelled(term)}"
        )
    ranked = sorted(spans, key=lambda term: -(vifs[label(term)]["vif"] ** (1 / vifs[label(term)]["df"])))
    term = next((term for term in ranked[:2] if term not in fit.focus), ranked[0])
    why = f"See how much the overlap matters, but keep {label(term)} if it is a confounder, or the rest is biased."
    return _respecify(why, "reduced", f"- {_spelled(term)}")


def _influence(case: _Case) -> _Idea:
    (worst,) = case.checks["influence"].flagged["shift"]
    why = (
        f"Look at the raw values of case {worst} in the report first: correct an error, and otherwise report both fits."
    )
    options = {
        "cases": f"[{worst if worst.isascii() and worst.isdecimal() else Text(worst)}]",
        "reason": '"Sensitivity check"',
    }
    return _Idea(why, "sensitivity", "exclude", options)


_IDEAS: dict[str, Callable[[_Case], _Idea]] = {
    "linearity": _linearity,
    "additivity": _additivity,
    "variance": _variance,
    "independence": _independence,
    "normality": _normality,
    "collinearity": _collinearity,
    "influence": _influence,
}
