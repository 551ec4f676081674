"""Is the relation straight? RESET, a square for each numeric term, and Tukey's ladder of powers."""

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.phrases import listed
from regspec.basics.tree import Call, Expr, Name, Number, binary
from regspec.checks.grading import as_term, cite, deciding, grade, missed_share
from regspec.checks.residual_fit import coded, for_tests, standardised
from regspec.data.evaluate import evaluate
from regspec.fits.fitted import Fitted
from regspec.numerics.added import added
from regspec.numerics.solution import Solution
from regspec.options.checks import Linearity
from regspec.results import CheckResult, Test

_LADDER = (-2.0, -1.0, -0.5, 0.0, 0.5, 2.0, 3.0)
# RESET cannot see a curve in a predictor that has no slope. A term's own test counts too when it is this much clearer.
_STRICTER = 50


def linearity(options: Linearity, fit: Fitted) -> CheckResult:
    solution = for_tests(fit)
    squares = _curvature(fit, solution) if "curvature" in options.tests else {}
    groups = {name.label: _against(name, fit, solution) for name in options.against if name not in squares}
    terms = {name.label: as_term(t) for name, (t, _) in squares.items()} | {
        name: as_term(f) for name, f in groups.items()
    }
    tests = {"reset": _reset(fit, solution)} if "reset" in options.tests else {}
    curved = sorted(
        (name for name, (t, _) in squares.items() if t.p * len(squares) < options.alpha),
        key=lambda name: -abs(squares[name][0].statistic),
    )
    if squares:
        t = max((t for t, _ in squares.values()), key=lambda test: abs(test.statistic))
        tests["curvature"] = Test(abs(t.statistic), t.df, p=min(1, t.p * len(squares)))
    differing = [name for name, test in groups.items() if test.p < options.alpha]
    remark = f"; the residuals differ by {listed(differing)}" * bool(differing)
    if (first := deciding(tests, options.tests)) is None:
        return CheckResult("not_assessed", f"no predictor can be curved{remark}", terms=terms)
    if tests[first].p >= options.alpha and curved and tests["curvature"].p < options.alpha / _STRICTER:
        first = "curvature"
    if tests[first].p >= options.alpha:
        return CheckResult("ok", f"no curve found {cite(first, tests[first])}{remark}", tests, terms)
    evidence = [squares[name][1] for name in curved[:1]] + ([tests[first]] if first == "reset" else [])
    share, large = max(map(missed_share, evidence), key=lambda pair: pair[::-1])
    curved = curved or (list(squares) if len(fit.regression.terms.terms) == 1 else [])  # it can be no other
    for name in curved if large else ():
        terms[name.label]["power"] = _rung(name, fit, solution)
    where = f" in {listed(name.label for name in curved)}" * bool(curved)
    cures = [straightened(name, terms[name.label]["power"])[1] for name in curved[:3] if large]
    reason = "; ".join([f"{'curved' if large else 'slightly curved'}{where} {cite(first, tests[first])}", *cures])
    return CheckResult(grade(True, large), reason + remark, tests, terms, {"missed_share": share})


def straightened(name: Expr, power: float) -> tuple[Expr, str]:
    """The term for a rung of the ladder, and the advice in words. With no rung, it is a square to add."""
    if np.isnan(power) and not isinstance(name, Name) and "^" in str(name):
        return name, "a power does not straighten it"
    if np.isnan(power):
        square = Call("I", (binary(name, "^", Number(2)),))
        return square, f"try adding {square}"
    powered = binary(Number(1), "/", name) if power == -1 else binary(name, "^", Number(power))
    term = Call("log" if power == 0 else "sqrt", (name,)) if power in (0, 0.5) else Call("I", (powered,))
    return term, f"{term} is straightest"


def _reset(fit: Fitted, solution: Solution) -> Test:
    if fit.standard_fit is None:
        return Test()
    z = standardised(solution.predictor, centre=fit.regression.terms.intercept)
    return added(
        solution.basis, solution.scores, lambda rows: np.column_stack([square := z[rows] ** 2, square * z[rows]])
    ).f_test([0, 1])


def _curvature(fit: Fitted, solution: Solution) -> dict[Expr, tuple[Test, Test]]:
    """The t and F tests of adding each numeric term's square, where that adds anything."""
    regression = fit.regression
    names = [
        term[0]
        for term in regression.terms.terms
        if len(term) == 1 and regression.variables[term[0]].kind in ("number", "date")
    ]
    if not names:
        return {}
    columns, rows = [regression.variables[name].values for name in names], regression.subset
    # Any value near the middle serves to centre a square, and a sample finds one without copying the column.
    centres = np.array(
        [column[regression.rows[:: fit.n // 1000 + 1]].mean() * regression.terms.intercept for column in columns]
    )

    def squares(block: Indices | slice) -> Floats:
        values = np.array([column[block if rows is None else rows[block]] for column in columns]).T
        squared: Floats = np.square((values - centres) / units)
        return squared

    units = np.array(
        [
            np.abs(column[regression.rows[:: fit.n // 1000 + 1]] - centre).max() or 1
            for column, centre in zip(columns, centres, strict=True)
        ]
    )
    found = added(solution.basis, solution.scores, squares)
    tests = {name: (found.t_test(index), found.f_test([index])) for index, name in enumerate(names)}
    return {name: pair for name, pair in tests.items() if not np.isnan(pair[0].p)}


def _against(name: Expr, fit: Fitted, solution: Solution) -> Test:
    column = evaluate(name, fit.frame)
    values = standardised(coded(name, column))
    values = values if column.categorical else np.hstack([values, values**2])
    return added(solution.basis, solution.scores, lambda rows: values[rows]).f_test(range(values.shape[1]))


def _rung(name: Expr, fit: Fitted, solution: Solution) -> float:
    """The power that fits best in the variable's place. NaN if none applies, or a square does clearly better."""
    x, column = fit.variable(name).values, fit.regression.design.spans[(name,)].start
    related = sum(fit.sample.sources_of(name) <= fit.sample.term_sources(term) for term in fit.regression.terms.terms)
    powers = [power for power in _LADDER if x.min() > 0 or (x.min() == 0 and power > 0)]
    if not powers or related > 1 or not solution.basis.kept[column]:
        return np.nan
    x = x / x.mean()
    candidates = standardised(
        np.column_stack([x**power if power else np.log(x) for power in powers]), fit.regression.terms.intercept
    )
    found = added(solution.basis, solution.scores, lambda rows: candidates[rows])
    # Taking x out frees its own direction in the basis, and the outcome's part along it.
    length = np.linalg.norm(solution.basis.back[column])
    along, effect = solution.basis.back[column] / length @ found.coordinates, solution.estimates[column] / length
    gains = (found.with_residual + along * effect) ** 2 / (np.diag(found.gram) + along**2) - effect**2
    best, square = int(np.nanargmax(gains)), found.explained([powers.index(2)])[0]
    return powers[best] if gains[best] > max(0.8 * square - 4 * found.squares / found.df, 0) else np.nan
