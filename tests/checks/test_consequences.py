"""A fault is graded by what it does to the estimates that the question is about."""

import numpy as np
import pytest
import statsmodels.api as sm

from regspec.checks.residual_fit import omission
from tests.studies import STUDIES
from tests.support import GAMBLING, analyse, original, results, table


def drawn(name, seed=1):
    return STUDIES[name].draw(np.random.default_rng(seed))


def test_a_noisy_group_that_the_fitted_values_hide():
    z, e = np.random.default_rng(1).normal(size=(2, 1000))
    x = (np.arange(1000) < 100) * 1.0
    fits = results(
        "model y ~ x + z\nremedy hc2 = robust_se { type = HC2 }", {"x": x, "z": z, "y": 3 * z + e * (1 + 2 * x)}
    ).fits
    found = fits["original"].checks["variance"]
    assert found.tests["koenker"].p > 0.05
    assert (found.verdict, found.decided_by) == ("problem", "variance_ratio")
    assert found.sizes["se_ratio"] == pytest.approx(
        fits["hc2"].coefficients["x"].se / fits["original"].coefficients["x"].se
    )


def test_dummies_do_not_hide_dependence():
    random = np.random.default_rng(1)
    g, t = np.divmod(np.arange(480), 12)
    data = {"g": g, "x": (g < 20) * (t > 5) * 1.0, "y": random.normal(size=(40, 12)).cumsum(axis=1).ravel()}
    fits = results("model y ~ x + factor(g) { focus = x }\nremedy cr2 = robust_se { cluster = g }", data).fits
    found = fits["original"].checks["independence"]
    assert (found.verdict, list(found.tests)) == ("problem", ["cluster_ratio"])
    assert found.tests["cluster_ratio"].df == pytest.approx(fits["cr2"].coefficients["x"].df)
    assert fits["original"].checks["collinearity"].verdict != "problem"


def test_a_missing_random_slope_is_found_and_added():
    found = results(
        STUDIES["slopes by cluster"].spec + "\nremedy s = mixed { group = g, slopes = x }", drawn("slopes by cluster")
    )
    assert [found.fits[name].answers["independence"] for name in ("mixed", "s")] == ["unresolved", "fixed"]


def test_counts_that_vary_too_little():
    random = np.random.default_rng(1)
    found = results(
        "model y ~ x { family = poisson }", {"x": random.normal(size=200), "y": random.binomial(10, 0.8, 200)}
    )
    assert found.fits["original"].checks["variance"].decided_by == "underdispersion"
    assert found.advice[0].options == {"family": "quasipoisson"}


def test_the_robust_test_of_a_square_is_hc3s():
    data = table()
    design = sm.add_constant(np.column_stack([data.x, data.x**2]))
    wanted = sm.OLS(data.y + data.x**2, design).fit(cov_type="HC3").tvalues.iloc[2] ** 2
    fit = analyse("model I(y + x^2) ~ x").fits["original"].fitted
    assert omission(fit, fit.solution, design[:, 2:]).test.statistic == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(
    "remedy",
    [
        "glm { family = gamma }",
        "mixed { group = g }",
        "robust_regression",
        "quantile",
        "gam { smooth = v }",
        "gls { order = t }",
    ],
)
def test_every_estimator_is_checked_for_a_curve(remedy):
    z, v, e = np.random.default_rng(1).normal(size=(3, 300))
    data = {"z": z, "v": v, "g": np.arange(300) % 20, "t": np.arange(300), "y": 20 + z**2 + e}
    fit = results(f"model y ~ z + v\nremedy r = {remedy}", data).fits["r"]
    assert fit.checks["linearity"].reason.startswith("curved in z")
    assert not fit.clear


@pytest.mark.parametrize(("off", "verdict"), [(3.0, "minor"), (20.0, "problem")])
def test_a_far_case_is_a_problem_only_if_it_is_discrepant(off, verdict):
    x, e = np.random.default_rng(1).normal(size=(2, 60))
    x[0], e[0] = 20, off
    found = original("model y ~ x", {"x": x, "y": e}).checks["influence"]
    assert found.sizes["largest_shift"] > 1
    assert found.verdict == verdict


def test_outliers_that_mask_each_other():
    data = drawn("a fifth masked")
    found = original("model y ~ x", data).checks["influence"]
    assert found.sizes["largest_shift"] < 1
    assert (found.verdict, found.flagged["group"]) == ("problem", [str(case) for case in range(1, 21)])


def test_the_end_of_a_curve_is_no_group_of_outliers():
    x, e = np.random.default_rng(1).uniform(-2, 2, size=(2, 300))
    assert "group" not in original("model y ~ x", {"x": x, "y": np.exp(x) + e / 5}).checks["influence"].flagged


def test_one_cluster_that_moves_the_answer():
    random = np.random.default_rng(1)
    g, x = np.arange(400) // 20, random.normal(size=400)
    data = {"g": g, "x": x, "y": random.normal(size=400) + 3 * x * (g == 7)}
    analysis = analyse("model y ~ x { cluster = g }\nremedy r = exclude { where = g == 7, reason = r }", data)
    fits = analysis.results.fits
    assert fits["original"].checks["influence"].flagged["cluster"] == ["7"]
    change = fits["original"].coefficients["x"].estimate - fits["r"].coefficients["x"].estimate
    assert analysis.fits["original"].fitted.clusters.change_without(7) == pytest.approx([change])
    assert fits["r"].clear


def test_a_sentence_names_the_estimates_that_it_covers():
    x, z, e = np.random.default_rng(1).normal(size=(3, 100))
    x[0], z[0], e[0] = 0, 9, 9
    assert (
        "no case moves x by over"
        in original("model y ~ x + z { focus = x }", {"x": x, "z": z, "y": e}).checks["influence"].reason
    )


def test_a_files_own_square_is_no_overlap_and_is_not_crossed():
    data = table().assign(square=lambda d: (d.z**2 / 100).astype("float32"))
    fit = original("model y ~ z + square { focus = z }", data)
    assert fit.checks["collinearity"].reason.endswith("from its own powers or products")
    assert fit.checks["additivity"].verdict == "not_assessed"
    assert fit.holds_at["z"] == {"z": "0"}


@pytest.mark.parametrize("named", ["{ focus = [typical, x] }", "\nclaim typical > 0"])
@pytest.mark.parametrize("terms", ["typical + x + factor(unit)", "factor(unit) + x + typical"])
def test_a_named_column_in_a_dependency_has_no_estimate_in_any_order(terms, named):
    found = results(f"let typical = mean(z, by = unit)\nmodel y ~ {terms} {named}")
    fit = found.fits["original"]
    assert np.isnan(fit.coefficients["typical"].estimate)
    assert fit.coefficients["x"].estimate == pytest.approx(
        original("model y ~ x + factor(unit)").coefficients["x"].estimate
    )
    assert not (fit.clear or any(claim.holds for claim in found.claims))


def test_a_cases_shift_under_clusters_is_in_the_errors_without_it():
    data = table().assign(y=lambda frame: frame.y + 25 * (frame.x == frame.x.max()))
    spec = "model y ~ x { cluster = unit }"
    whole, rest = (original(spec, one).coefficients["x"] for one in (data, data[data.x < data.x.max()]))
    found = original(spec, data).checks["influence"].sizes["largest_shift"]
    assert found == pytest.approx(abs(whole.estimate - rest.estimate) / rest.se, rel=0.5)


@pytest.mark.parametrize("remedy", ["respecify { formula = . ~ . + I(income^2) }", "gam { smooth = income }"])
def test_a_term_that_explains_nothing_fixes_nothing(remedy):
    spec = f"model gamble ~ sex + status + income + verbal {{ focus = income }}\nremedy r = {remedy}"
    answers = analyse(spec, GAMBLING).results.fits["r"].answers
    assert answers["linearity"] == answers["additivity"] == "unresolved"


def test_a_nonlinear_fit_is_tested_for_the_curve_that_it_misses():
    remedy = "nonlinear { formula = . ~ a + b * x + c * z, start = { a = 1, b = 1, c = 1 } }"
    fits = analyse(f"model y ~ x + z\nremedy r = {remedy}", table().assign(y=lambda d: d.x + (d.z - 10) ** 2 / 4 + d.u))
    assert "curved in z" in fits.results.fits["r"].checks["linearity"].reason
