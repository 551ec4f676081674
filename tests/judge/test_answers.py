"""A fit is credited only with what its method really does about a problem."""

import numpy as np
import pytest

from tests.studies import STUDIES
from tests.support import results

RANDOM = np.random.default_rng(3)
X, NOISE, GROUP = RANDOM.normal(size=300), RANDOM.normal(size=300), np.arange(300) // 10


@pytest.mark.parametrize(
    ("cluster", "answer"), [("unit", "accommodated"), ("wider", "accommodated"), ("crossed", "unresolved")]
)
def test_dependence_needs_the_same_clusters_or_wider(cluster, answer):
    data = {"y": X + NOISE + 2 * RANDOM.normal(size=30)[GROUP], "x": X}
    data |= {"unit": GROUP, "wider": GROUP // 2, "crossed": np.arange(300) % 30}
    text = f"model y ~ x\ncheck independence {{ cluster = unit }}\nremedy r = robust_se {{ cluster = {cluster} }}"
    assert results(text, data).fits["r"].answers["independence"] == answer


def test_a_robust_fit_does_not_resist_leverage():
    data = {"y": [*(X + NOISE)[:60], -30], "x": [*X[:60], 30]}
    assert results("model y ~ x\nremedy r = robust_regression", data).fits["r"].answers["influence"] == "unresolved"


def test_a_tail_is_not_compared_with_the_mean():
    fits = results("model y ~ x\nremedy median = quantile\nremedy tail = quantile { tau = 0.9 }").fits
    assert [fits[name].coefficients["x"].comparable_with for name in ("median", "tail")] == ["original", "tail"]


def test_the_units_of_sampling_weights_do_not_matter():
    plain, large = (
        results(f"model yes ~ x {{ family = binomial, weights = {weights}, weight_type = sampling }}").fits["original"]
        for weights in ("w", "w * 1e6")
    )
    assert large.coefficients["x"].se == pytest.approx(plain.coefficients["x"].se)
    assert large.coefficients["x"].estimate == pytest.approx(plain.coefficients["x"].estimate)


def answered(name, seed=1, more=""):
    return results(STUDIES[name].spec + more, STUDIES[name].draw(np.random.default_rng(seed))).fits


@pytest.mark.parametrize(
    ("study", "fit", "check", "words"),
    [
        ("trend in a drift", "hac", "independence", "would miss about"),
        ("seasons", "hac", "independence", "its lags do not match"),
        ("two treated clusters", "stata", "independence", "rests on about"),
        ("two treated clusters", "percentile", "independence", "rests on about"),
        ("many controls", "hc0", "variance", "would miss about"),
        ("median of a rating", "median", "normality", "residuals tie"),
        ("skewed and unequal", "mm", "variance", "neither a mean nor a median"),
        ("clean data, trimmed", "hc3", "variance", "ordinary cases went"),
        ("overlap dropped", "reduced", "collinearity", "may have mattered"),
    ],
)
def test_a_method_whose_conditions_fail_answers_nothing_and_says_why(study, fit, check, words):
    found = answered(study)[fit]
    assert (found.answers[check], found.clear) == ("unresolved", False)
    assert words in found.unmet[check]


def test_hac_errors_cannot_follow_a_random_walk():
    data = {"t": np.arange(100), "x": X[:100], "y": NOISE[:100].cumsum()}
    assert "random walk" in results("model y ~ x { order = t }", data).fits["original"].unmet["independence"]


def test_trimming_by_residuals_answers_influence_and_nothing_else():
    data = {"y": [*(X + NOISE)[:60], 30], "x": [*X[:60], 3]}
    fits = results("model y ~ x\nremedy r = exclude { where = cook() > 1, reason = r }", data).fits
    assert fits["r"].checks["normality"].verdict == "ok"
    assert (fits["r"].answers["influence"], fits["r"].answers["normality"]) == ("fixed", "unresolved")


def test_an_mm_fit_resists_what_a_huber_fit_does_not():
    fits = answered(
        "masked among controls", more="\nremedy huber = robust_regression\nremedy mm = robust_regression { loss = mm }"
    )
    assert [fits[name].answers["influence"] for name in ("hc3", "huber", "mm")] == ["unresolved", "unresolved", "fixed"]
