"""Is the relation straight? RESET, a square for each numeric term, and Tukey's ladder of powers."""

import numpy as np

from regspec.arrays import Floats
from regspec.checks.grading import as_term, cite, deciding, grade, missed_share, not_assessed
from regspec.checks.residual_fit import coded, for_tests, standardised
from regspec.data.evaluate import evaluate
from regspec.fit.added import added
from regspec.fit.solution import Solution
from regspec.model.fitted import Fitted
from regspec.options.checks import Linearity
from regspec.phrases import p_value
from regspec.results import CheckResult, Test
from regspec.tree import Call, Expr, Number, binary

_LADDER = (-2.0, -1.0, -0.5, 0.0, 0.5, 2.0, 3.0)
# RESET cannot see a curve in a predictor that has no slope. A term's own test counts too when it is this much clearer.
_STRICTER = 50


def linearity(options: Linearity, fit: Fitted) -> CheckResult:
    solution = for_tests(fit)
    squares = _curvature(fit, solution) if "curvature" in options.tests else {}
    terms = {name.label: as_term(t) for name, (t, _) in squares.items()}
    f_tests = {name.label: f for name, (_, f) in squares.items()}
    for name in options.against:
        if name.label not in terms and not np.isnan((test := _against(name, fit, solution)).p):
            terms[name.label], f_tests[name.label] = as_term(test), test
    tests = {"reset": _reset(fit, solution)} if "reset" in options.tests else {}
    if squares:
        t = min((t for t, _ in squares.values()), key=lambda test: (test.p, -abs(test.statistic)))
        tests["curvature"] = Test(abs(t.statistic), t.df, p=min(1, t.p * len(squares)))
    first = deciding(tests, options.tests)
    if first is None and not f_tests:
        return not_assessed("the model already fits a mean to each group")
    worst = min(f_tests, key=lambda name: (f_tests[name].p, -f_tests[name].statistic), default=None)
    worst_p = min(1, f_tests[worst].p * len(f_tests)) if worst else 1
    by_first = first is not None and tests[first].p < options.alpha
    by_term = worst_p < options.alpha / (_STRICTER if first else 1)
    shares = [missed_share(tests["reset"])] if by_first and first == "reset" else []
    shares += [missed_share(f_tests[worst])] if worst and (by_term or (by_first and worst_p < options.alpha)) else []
    verdict = grade(by_first or by_term, any(large for _, large in shares))
    evidence = cite(first, tests[first]) if first and (by_first or not by_term) else f"({p_value(worst_p)})"
    if verdict == "ok":
        return CheckResult(verdict, f"no curve found {evidence}", tests, terms)
    curved = [name for name in squares if f_tests[name.label].p * len(f_tests) < options.alpha]
    for name in curved:
        terms[name.label]["power"] = _rung(name, fit, solution)
    share = max((share for share, _ in shares), default=0.0)
    reason = "curved" if verdict == "problem" else "slightly curved"
    if worst and worst_p < options.alpha:
        reason = f"{reason} in {worst}" if worst in (name.label for name in squares) else f"residuals differ by {worst}"
    reason = f"{reason} {evidence}"
    named = next((name for name in curved if name.label == worst), None)
    if named and verdict == "problem":
        reason += f"; {straightened(named, terms[named.label]['power'])[1]}"
    return CheckResult(verdict, reason, tests, terms, {"missed_share": share})


def straightened(name: Expr, power: float) -> tuple[Expr, str]:
    """The term for a rung of the ladder, and the advice in words. With no rung, it is a square to add."""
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

    def squares(block: slice) -> Floats:
        values = np.array([column[block if rows is None else rows[block]] for column in columns]).T
        return ((values - centres) / units) ** 2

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
    """The power that fits best in the variable's place, or NaN if none applies or adding a square does clearly better."""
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
