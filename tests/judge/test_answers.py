"""A fit is credited only with what its method really does about a problem."""

import numpy as np
import pytest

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
