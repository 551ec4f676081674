"""Is the relation straight? RESET, and a square and a cube for each numeric term."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.phrases import listed
from regspec.basics.tree import Expr
from regspec.checks.grading import BIAS, Finding, as_term, cite, missed_share
from regspec.checks.ladder import powered, rung
from regspec.checks.residual_fit import Omission, coded, confirmed_p, for_tests, omission, standardised
from regspec.data.evaluate import Scope, evaluate
from regspec.fits.fitted import Fitted
from regspec.numerics.added import added
from regspec.numerics.solution import Solution
from regspec.options.checks import Linearity
from regspec.results import CheckResult, Test, Verdict

# Only the clearest few candidates get the dearer robust test.
_CONFIRMED, _WORTH_CONFIRMING = 3, 0.2
# The squares have alpha between them. RESET and the cubes are there for what those miss, and get smaller parts.
_RESET_PENALTY, _CUBE_PENALTY = 2, 4
# A curve that does no harm is mentioned only when it is this much clearer than alpha asks.
_STRICTER = 50


@dataclass(frozen=True)
class _Curve:
    """Columns that the model may lack. `variable` is None for RESET's."""

    variable: Expr | None
    classical: Test
    # The number of tests that share alpha with it.
    among: float
    columns: Callable[[], tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class _Confirmed:
    curve: _Curve
    omission: Omission
    p: float

    @property
    def matters(self) -> bool:
        return missed_share(self.curve.classical)[1] or self.omission.shift > BIAS


def linearity(options: Linearity, fit: Fitted) -> Finding:
    solution = for_tests(fit)
    powers = _Powers(fit, solution)
    squares, cubes = powers.tests() if "curvature" in options.tests else ({}, {})
    against = {name.label: _against(name, fit, solution) for name in options.against if name not in squares}
    terms = {name.label: as_term(t) for name, t in squares.items()} | {name: as_term(f) for name, f in against.items()}
    tests, curves = dict[str, Test](), list(powers.curves(squares, cubes))
    if "reset" in options.tests:
        reset = _reset(fit, solution)
        tests["reset"], curves = reset.classical, [reset, *curves]
    if squares:
        t = max(squares.values(), key=lambda test: abs(test.statistic))
        tests["curvature"] = Test(abs(t.statistic), t.df, p=min(1, t.p * len(squares)))
    curves = [curve for curve in curves if not math.isnan(curve.classical.p)]
    differing = [name for name, test in against.items() if test.p < options.alpha]
    remark = f"; the residuals differ by {listed(differing)}" if differing else ""
    if not curves:
        return Finding(CheckResult("not_assessed", f"no predictor can be curved{remark}", terms=terms), vacuous=True)
    finding = _verdict(options, fit, solution, _confirm(curves, fit, solution), CheckResult("ok", "", tests, terms))
    return finding.saying(finding.result.reason + remark)


def _confirm(curves: list[_Curve], fit: Fitted, solution: Solution) -> list[_Confirmed]:
    """The clearest first."""
    likely = sorted((one for one in curves if one.classical.p < _WORTH_CONFIRMING), key=_clearest)
    reset = [one for one in likely if one.variable is None]
    confirmed = []
    for curve in [*reset, *[one for one in likely if one.variable is not None][:_CONFIRMED]]:
        if fit.clusters or curve.classical.p * curve.among < _WORTH_CONFIRMING:
            missed = omission(fit, solution, *curve.columns())
            confirmed.append(_Confirmed(curve, missed, confirmed_p(fit, curve.classical, missed.test) * curve.among))
    return sorted(confirmed, key=lambda one: one.p)


def _clearest(curve: _Curve) -> tuple[float, float]:
    return curve.classical.p * curve.among, -curve.classical.statistic


def _verdict(
    options: Linearity, fit: Fitted, solution: Solution, confirmed: list[_Confirmed], result: CheckResult
) -> Finding:
    tests = dict(result.tests)
    for one in reversed(confirmed):
        robust = one.omission.test
        if not math.isnan(robust.p):
            tests[_name(one)] = (
                robust if one.curve.variable is None else replace(robust, p=min(1, robust.p * one.curve.among))
            )
    first: str = next(name for name in options.tests if name in tests and not math.isnan(tests[name].p))
    detected = [one for one in confirmed if one.p < options.alpha]
    harmful = [one for one in detected if one.matters]
    evident = [one for one in detected if one.p < options.alpha / _STRICTER or _name(one) == f"robust_{first}"]
    if not (harmful or evident):
        if tests[first].p < options.alpha and tests.get(f"robust_{first}", Test()).p >= options.alpha:
            first = f"robust_{first}"
        clear = "no curve found" if tests[first].p >= options.alpha else "no clear curve found"
        return Finding(replace(result, reason=f"{clear} {cite(first, tests[first])}", tests=tests, decided_by=first))
    worst = (harmful or evident)[0]
    decided_by = _name(worst) if _name(worst) in tests else first
    named = [one.curve for one in detected if one.curve.variable is not None]
    curved = list(dict.fromkeys(curve.variable for curve in sorted(named, key=_clearest) if curve.variable))
    if not curved and len(fit.regression.terms.terms) == 1:  # it can be no other
        curved = _numeric(fit)
    terms, cures = dict(result.terms), []
    for name in curved if harmful else ():
        power = rung(name, fit, solution if fit.traits.case_measures else fit.regression.least_squares())
        terms[name.label] = terms.get(name.label, {}) | {"power": power}
        cures += [] if math.isnan(power) else [f"{powered(name, power)} is straightest"]
    where = f" in {listed(name.label for name in curved)}" if curved else ""
    said = f"{'curved' if harmful else 'slightly curved'}{where} {cite(decided_by, tests[decided_by])}"
    biased = max(detected, key=lambda one: one.omission.shift).omission
    if biased.shift > BIAS:
        said += f", which moves {biased.moved} by {biased.shift:.1f} standard errors"
    sizes = {"missed_share": max(missed_share(one.curve.classical)[0] for one in detected), "shift": biased.shift}
    verdict: Verdict = "problem" if harmful else "minor"
    result = CheckResult(verdict, "; ".join([said, *cures]), tests, terms, sizes, decided_by=decided_by)
    return Finding(result, tuple((name,) for name in curved))


def _name(one: _Confirmed) -> str:
    return "robust_reset" if one.curve.variable is None else "robust_curvature"


def _reset(fit: Fitted, solution: Solution) -> _Curve:
    regression = fit.regression
    # A mixed model's fitted values hold each group's own effect, which is made from the residuals.
    predictor = (
        regression.pick(regression.predict(Scope(regression.frame)))
        if regression.estimator.grouping()
        else solution.predictor
    )
    z = standardised(predictor, centre=regression.terms.intercept)

    def columns(rows: Indices | slice) -> Floats:
        return np.column_stack([square := z[rows] ** 2, square * z[rows]])

    test = Test() if fit.standard_fit is None else added(solution.basis, solution.scores, columns).f_test([0, 1])
    return _Curve(None, test, _RESET_PENALTY, lambda: (columns(slice(None)), None))


def _numeric(fit: Fitted) -> list[Expr]:
    regression = fit.regression
    singles = (term[0] for term in regression.terms.terms if len(term) == 1)
    return [name for name in singles if regression.variables[name].kind in ("number", "date")]


class _Powers:
    """The square and the cube of each numeric term. Centring them leaves each slope an average one."""

    def __init__(self, fit: Fitted, solution: Solution) -> None:
        regression, self.solution, self.names = fit.regression, solution, _numeric(fit)
        self.columns, self.rows = [regression.variables[name].values for name in self.names], regression.subset
        self.centres = np.array(
            [regression.pick(one).mean() if regression.terms.intercept else 0 for one in self.columns]
        )
        some = regression.rows[:: fit.n // 1000 + 1]
        self.units = np.array(
            [np.abs(one[some] - centre).max() or 1 for one, centre in zip(self.columns, self.centres, strict=True)]
        )

    def _at(self, block: Indices | slice, which: slice = slice(None)) -> Floats:
        rows = block if self.rows is None else self.rows[block]
        values = (np.array([column[rows] for column in self.columns[which]]) - self.centres[which, None]) / self.units[
            which, None
        ]
        squares = np.square(values)
        return np.vstack([squares, squares * values]).T

    def tests(self) -> tuple[dict[Expr, Test], dict[Expr, Test]]:
        """The t test of adding each square, and the F test of then adding the cube, where those add anything."""
        if not self.names:
            return {}, {}
        found, count = added(self.solution.basis, self.solution.scores, self._at), len(self.names)
        squares = {name: found.t_test(index) for index, name in enumerate(self.names)}
        cubes = {name: found.f_test([count + index], given=[index]) for index, name in enumerate(self.names)}
        return _computed(squares), _computed(cubes)

    def curves(self, squares: dict[Expr, Test], cubes: dict[Expr, Test]) -> Iterator[_Curve]:
        for name, t in squares.items():
            yield _Curve(name, Test(t.statistic**2, 1, t.df, t.p), len(squares), partial(self._columns, name, False))
        for name, f in cubes.items():
            yield _Curve(name, f, _CUBE_PENALTY * len(cubes), partial(self._columns, name, True))

    def _columns(self, name: Expr, cube: bool) -> tuple[Floats, Floats | None]:
        index = self.names.index(name)
        both = self._at(slice(None), slice(index, index + 1))
        return (both[:, 1:], both[:, :1]) if cube else (both[:, :1], None)


def _computed(tests: dict[Expr, Test]) -> dict[Expr, Test]:
    return {name: test for name, test in tests.items() if not math.isnan(test.p)}


def _against(name: Expr, fit: Fitted, solution: Solution) -> Test:
    column = evaluate(name, fit.frame)
    values = standardised(coded(name, column))
    values = values if column.categorical else np.hstack([values, values**2])
    return added(solution.basis, solution.scores, lambda rows: values[rows]).f_test(range(values.shape[1]))
