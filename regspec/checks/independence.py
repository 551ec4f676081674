"""Are the rows independent, along an order or within clusters?"""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices
from regspec.basics.phrases import rounded
from regspec.checks.grading import cite, deciding, grade, not_assessed
from regspec.data.evaluate import grouping, order_column
from regspec.fits.fitted import Fitted
from regspec.numerics.added import added, chi_squared, f_test
from regspec.options.checks import Independence
from regspec.results import CheckResult, Test

_RANKS = {"ok": 0, "minor": 1, "problem": 2}


def independence(options: Independence, fit: Fitted) -> CheckResult:
    if not (options.order or options.cluster):
        return not_assessed("give an order or a cluster")
    groups = grouping(options.cluster, fit.frame).groups() if options.cluster else None
    found = [
        _serial(options, fit, groups) if options.order else None,
        None if groups is None else _clustered(options, fit, groups),
    ]
    parts = [part for part in found if part]
    if not parts:
        return not_assessed("none of its tests can be computed with this order or cluster")
    worst = max(parts, key=lambda part: _RANKS[part.verdict])
    tests = {name: test for part in parts for name, test in part.tests.items()}
    return CheckResult(
        worst.verdict, worst.reason, tests, sizes={k: v for part in parts for k, v in part.sizes.items()}
    )


def _serial(options: Independence, fit: Fitted, groups: Indices | None) -> CheckResult | None:
    """With a cluster too, a row's neighbour is the one before it in its own cluster."""
    assert options.order
    times, solution = order_column(options.order, fit.frame).values, fit.solution
    order = np.argsort(times, kind="stable") if groups is None else np.lexsort((times, groups))
    linked = np.ones(fit.n - 1, bool) if groups is None else np.diff(groups[order]) == 0
    earlier, later = order[:-1][linked], order[1:][linked]
    errors, lagged = solution.scores, np.zeros((fit.n, 1))
    lagged[later, 0] = errors[earlier] / solution.scale
    explained, df = added(solution.basis, errors, lambda rows: lagged[rows]).explained([0])
    tests = {"breusch_godfrey": chi_squared(fit.n * explained / (errors @ errors), df)}
    if "durbin_watson" in options.tests and df:
        tests["durbin_watson"] = _durbin_watson(solution.basis.q, errors, earlier, later)
    tests = {name: tests[name] for name in options.tests if name in tests}
    if (first := deciding(tests, options.tests)) is None:
        return None
    rho = float(errors[earlier] @ errors[later] / (errors @ errors) * (fit.n - 1) / len(later))
    verdict = grade(tests[first].p < options.alpha, abs(rho) > 0.1 + 1.8 / np.sqrt(len(later)))
    finding = (
        "no serial correlation found"
        if verdict == "ok"
        else f"neighbours in {options.order.label} correlate, {rounded(rho, 2)}"
    )
    ties = "; ties are in file order" if (times[earlier] == times[later]).any() else ""
    return CheckResult(verdict, f"{finding} {cite(first, tests[first])}{ties}", tests, sizes={"autocorrelation": rho})


def _durbin_watson(q: Floats, errors: Floats, earlier: Indices, later: Indices) -> Test:
    """Two-sided, as lmtest::dwtest: exact below 100 rows, and otherwise normal with the exact mean and variance."""
    (n, p), statistic = q.shape, float(np.sum((errors[later] - errors[earlier]) ** 2) / (errors @ errors))
    if n < 100:
        maker = np.eye(n) - q @ q.T
        differences = maker[later] - maker[earlier]
        below = _chance_negative(np.linalg.eigvalsh(differences.T @ differences)[p:] - statistic)
        return Test(statistic, p=2 * min(below, 1 - below))
    steps, pushed = q[later] - q[earlier], np.zeros(q.shape)
    pushed[later] += steps
    pushed[earlier] -= steps
    inner, degrees = steps.T @ steps, np.bincount(np.r_[earlier, later])
    trace = 2 * len(later) - np.trace(inner)
    squared = degrees @ degrees + 2 * len(later) - 2 * np.sum(pushed**2) + np.sum(inner**2)
    mean = trace / (n - p)
    variance = 2 * (squared - trace * mean) / ((n - p) * (n - p + 2))
    return Test(statistic, p=float(2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance))))


def _chance_negative(weights: Floats) -> float:
    """P(Σ weight · χ²₁ < 0), by Imhof's (1961) integral on a log scale, where the trapezium rule converges fast."""
    step = 0.05
    scaled = np.exp(np.arange(-35, 25, step))[:, None] * weights
    heights = np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    return float(np.clip(0.5 - step * heights.sum() / np.pi, 0, 1))


def _clustered(options: Independence, fit: Fitted, groups: Indices) -> CheckResult | None:
    assert options.cluster
    errors, sizes = fit.unscaled.solution.scores, np.bincount(groups)
    errors, count = errors - errors.mean(), len(sizes)
    between = float(np.sum(np.bincount(groups, errors) ** 2 / sizes))
    test = f_test(between, count - 1, float(errors @ errors) - between, fit.n - count)
    if "icc" not in options.tests or np.isnan(test.p):
        return None
    typical = (fit.n - sizes @ sizes / fit.n) / (count - 1)
    icc = float((test.statistic - 1) / (test.statistic + typical - 1))
    # F estimates the design effect. It must pass 1.2, which is 10% on a standard error, by more than its own noise.
    verdict = grade(test.p < options.alpha, test.statistic > 1.2 + 4 * np.sqrt(2 / (count - 1)))
    name = options.cluster.label
    finding = (
        f"no clustering by {name} found" if verdict == "ok" else f"rows of one {name} are alike, ICC {rounded(icc, 2)}"
    )
    return CheckResult(verdict, f"{finding} {cite('icc', test)}", {"icc": test}, sizes={"icc": icc})
