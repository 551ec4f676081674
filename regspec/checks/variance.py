"""Is the spread of the residuals constant? For counts, is it what the family says?"""

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats
from regspec.basics.phrases import listed
from regspec.checks.grading import cite, deciding, grade, not_assessed
from regspec.checks.residual_fit import coded, standardised
from regspec.data.evaluate import evaluate
from regspec.fits.fitted import Fitted
from regspec.numerics.added import added, chi_squared
from regspec.numerics.basis import factorise
from regspec.numerics.covariance import heteroscedastic
from regspec.options.checks import Variance
from regspec.results import CheckResult, Test

_MOST_WHITE_COLUMNS = 600


def variance(options: Variance, fit: Fitted) -> CheckResult:
    if fit.solution.known_scale:
        return _overdispersion(options, fit)
    errors = fit.unscaled.solution.scores
    u = errors**2 / np.mean(errors**2) - 1
    basis = factorise(np.column_stack([np.ones(fit.n), *_against(options, fit)]))
    coordinates, df = u @ basis.q, basis.rank - 1
    explained, total = float(coordinates @ coordinates), float(u @ u)
    if total < 1e-20:
        return not_assessed("every residual has the same size")
    available = {
        "koenker": lambda: chi_squared(fit.n * explained / total, df),
        "breusch_pagan": lambda: chi_squared(explained / 2, df),
        "white": lambda: _white(u, fit),
        "correlation": lambda: _correlation(u, fit),
    }
    tests: dict[str, Test] = {name: available[name]() for name in options.tests}
    if (first := deciding(tests, options.tests)) is None:
        return not_assessed("nothing varies for the spread to depend on, or there are too few rows")
    if tests[first].p >= options.alpha:
        return CheckResult("ok", f"no change in spread found {cite(first, tests[first])}", tests)
    sizes = {"se_ratio": _se_ratio(fit), "spread_ratio": _spread_ratio(u + 1, basis.q @ coordinates)}
    if fit.standard_fit is not None:
        sizes["trend"] = float(u @ fit.standard_fit / np.sqrt(total * fit.n))
    # Each bar is the size that matters, plus what chance alone adds in a small sample.
    root = np.sqrt(fit.n)
    large = (
        abs(np.log(sizes["se_ratio"])) > np.log(1.1) + 1.2 / root
        or np.log(sizes["spread_ratio"]) > np.log(1.5) + 2.5 / root
    )
    names = [
        "the fit" if name.name == "fitted" else "the predictors" if name.name == "predictors" else name.label
        for name in options.against
    ]
    change = "changes"
    if names == ["the fit"] and first != "white" and fit.standard_fit is not None:
        change = "grows" if sizes["trend"] > 0 else "shrinks"
    finding = (
        f"spread {change}{'' if large else ' a little'} with {'the predictors' if first == 'white' else listed(names)}"
    )
    return CheckResult(grade(True, bool(large)), f"{finding} {cite(first, tests[first])}", tests, sizes=sizes)


def _against(options: Variance, fit: Fitted) -> list[Floats]:
    columns = []
    for name in options.against:
        if name.name == "fitted":
            columns += [] if fit.standard_fit is None else [fit.standard_fit]
        else:
            columns.append(_predictors(fit) if name.name == "predictors" else coded(name, evaluate(name, fit.frame)))
    return columns


def _predictors(fit: Fitted) -> Floats:
    return fit.regression.design.matrix()[:, fit.regression.terms.intercept :]


def _white(u: Floats, fit: Fitted) -> Test:
    """The predictors, their squares and their products."""
    z = standardised(_predictors(fit))
    first, second = np.triu_indices(z.shape[1])
    width = z.shape[1] + len(first)
    if not 0 < width <= _MOST_WHITE_COLUMNS:
        return Test()
    found = added(
        factorise(np.ones((fit.n, 1))), u, lambda rows: np.hstack([z[rows], z[rows][:, first] * z[rows][:, second]])
    )
    explained, df = found.explained(range(width))
    return chi_squared(fit.n * explained / found.squares, df) if df < fit.n - 1 else Test()


def _correlation(u: Floats, fit: Fitted) -> Test:
    if fit.standard_fit is None:
        return Test()
    r, df = np.corrcoef(u, fit.standard_fit)[0, 1], fit.n - 2
    t = float(r * np.sqrt(df / (1 - r**2)))
    return Test(t, df, p=float(2 * special.stdtr(df, -abs(t))))


def _se_ratio(fit: Fitted) -> float:
    """HC3 over classical standard errors, for the focus coefficient where they differ most."""
    if not fit.regression.traits.case_measures or fit.regression.weight_type == "sampling":
        return np.nan
    ratios = (
        heteroscedastic(fit.solution, "HC3").se(np.eye(len(fit.solution.root)))
        / np.linalg.norm(fit.solution.root, axis=1)
    )[fit.focus_columns]
    return float(max(ratios[ratios > 0], key=lambda ratio: abs(np.log(ratio)), default=np.nan))


def _spread_ratio(squares: Floats, predicted: Floats) -> float:
    """The residual SD in the third of rows with the most predicted variance, over that in the third with least."""
    low, high = np.sort(predicted)[[(len(predicted) - 1) // 3, -1 - (len(predicted) - 1) // 3]]
    slack = 1e-9 * np.ptp(predicted)
    top, bottom = predicted >= high - slack, predicted <= low + slack
    if high - low <= slack:  # most rows are in one group, so compare it with the rest
        top, bottom = predicted > predicted.mean(), predicted <= predicted.mean()
    return (
        float(np.sqrt(squares @ top / top.sum() / (squares @ bottom / bottom.sum())))
        if top.any() and bottom.any()
        else np.nan
    )


def _overdispersion(options: Variance, fit: Fitted) -> CheckResult:
    family, solution = fit.family, fit.unscaled.solution
    if family == "exponential" or (family == "binomial" and np.isin(fit.regression.y, (0, 1)).all()):
        return not_assessed("this outcome cannot show overdispersion")
    test = chi_squared(solution.scores @ solution.scores, solution.df_residual)
    ratio = test.statistic / test.df
    # Small expected counts make Pearson's statistic noisier than a chi-squared.
    noise = np.sqrt(np.mean(2 + (0 if family == "binomial" else 1 / solution.fitted)) / test.df)
    verdict = grade(test.p < options.alpha, bool(ratio > 1.2 + 1.5 * noise))
    finding = "no overdispersion found" if verdict == "ok" else f"variance is {ratio:.1f} times the {family} model's"
    return CheckResult(
        verdict, f"{finding} {cite('overdispersion', test)}", {"overdispersion": test}, sizes={"dispersion": ratio}
    )
