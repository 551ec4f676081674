"""An interval that cannot be trusted at all is withheld, and no claim holds on it."""

import math

import numpy as np
import pytest

from regspec.results import Results
from tests.support import results

RANDOM = np.random.default_rng(1)
GROUP = np.arange(120) // 10
DATA = {"g": [f"s{one}" for one in GROUP], "x": (GROUP == 3) * 1, "z": RANDOM.normal(size=120)}
DATA["y"] = 5 * DATA["x"] + RANDOM.normal(size=120)


@pytest.mark.parametrize(
    "remedy",
    [
        *(f"robust_se {{ cluster = g, type = {kind} }}" for kind in ("CR0", "CR1S", "CR2", "CR3")),
        *(f"bootstrap {{ cluster = g, resample = {kind}, replicates = 99 }}" for kind in ("cases", "wild")),
    ],
)
def test_one_treated_cluster(remedy):
    found = results(f"model y ~ x + z\nremedy r = {remedy}\nclaim x > 0", DATA)
    fit, (claim,) = found.fits["r"], found.claims
    assert [math.isnan(one.p) for one in fit.coefficients.values()] == [False, True, False]
    assert "x rests on one g (s3)" in fit.notes[0]
    assert (claim.holds, claim.fails_in, claim.no_limit_in) == (False, ["r"], ["r"])


@pytest.mark.parametrize("remedy", ["robust_se", "bootstrap { replicates = 99 }", "robust_se { order = t }"])
def test_a_variance_of_zero(remedy):
    data = {"k": list("abc") * 20, "t": np.arange(60), "y": RANDOM.normal(size=60) * (np.arange(60) % 3 == 2)}
    fit = results(f"model y ~ k\nremedy r = {remedy}", data).fits["r"]
    assert [math.isnan(one.p) for one in fit.coefficients.values()] == [True, True, False]
    assert "do not vary" in fit.notes[0]


@pytest.mark.parametrize(("clusters", "withheld"), [(5, True), (7, False)])
def test_too_few_sign_patterns(clusters, withheld):
    data = DATA | {"g": np.arange(120) % clusters}
    fit = results("model y ~ z\nremedy r = bootstrap { cluster = g, resample = wild }", data).fits["r"]
    assert math.isnan(fit.coefficients["z"].low) == withheld
    assert any("too few distinct values" in note for note in fit.notes) == withheld


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize(
    "base", ["robust_se", "exclude { where = hat() > 2, reason = r }"], ids=["blocks", "one by one"]
)
def test_a_separated_resample_is_infinite(link, base):
    data = {"x": [0] * 30 + [1] * 30, "y": [1] + [0] * 29 + [1] * 15 + [0] * 15}
    spec = f"model y ~ x {{ family = binomial, link = {link} }}\nremedy a = {base}\n"
    spec += "remedy r = bootstrap { base = a, interval = percentile, replicates = 100 }\n"
    found = results(spec + "claim x < 1000 { fits = r }\nclaim x > 0 { fits = r }", data)
    for one in (found, Results.from_json(found.to_json())):
        assert 0 < one.fits["r"].coefficients["x"].low < one.fits["r"].coefficients["x"].high == math.inf
    assert [claim.holds for claim in found.claims] == [False, True]
