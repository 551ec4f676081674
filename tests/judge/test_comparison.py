"""Shifts, claims and how few cases overturn one."""

import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm

from regspec.render.words import claim_details, claim_text
from tests.support import GAMBLING, refusal, results, table


@pytest.mark.parametrize(
    ("model", "remedy", "comparable"),
    [
        ("y ~ x + z", "respecify { formula = . ~ . + g }", True),
        ("y ~ x + z", "respecify { formula = . ~ . + I(z^2) }", True),
        ("y ~ x + z", "respecify { formula = . ~ . + I(x^2) }", False),
        ("y ~ x + z", "respecify { formula = . ~ . + square }", False),
        ("y ~ x + z", "respecify { formula = . ~ . + x:g }", False),
        ("y ~ x + z", "transform { outcome = log }", False),
        ("y ~ x + z", "glm { family = gamma }", False),
        ("y ~ x + z", "glm { family = gamma, link = identity }", True),
        ("y ~ x + z", "gam { smooth = z }", True),
        ("y ~ x * g", 'exclude { where = g == "c", reason = r }', True),
        ("y ~ x * g", 'exclude { where = g == "a", reason = r }', False),
    ],
)
def test_only_like_gets_a_shift(model, remedy, comparable):
    fits = results(f"let square = x * x\nmodel {model}\nremedy r = {remedy}").fits
    old, new = (fit.coefficients["x"] for fit in fits.values())
    wanted = (new.estimate - old.estimate) / old.se if comparable else math.nan
    assert new.shift == pytest.approx(wanted, nan_ok=True)


def test_aic_is_compared_only_on_the_same_rows():
    remedies = [
        "transform { outcome = log }",
        "glm { family = gamma }",
        "exclude { cases = 1, reason = r }",
        "mixed { group = unit }",
    ]
    fits = results("model y ~ x\n" + "\n".join(f"remedy r{index} = {one}" for index, one in enumerate(remedies))).fits
    assert [fit.aic_comparable_with for fit in fits.values()] == ["original", "original", "original", "r2", None]


@pytest.mark.parametrize(
    ("formula", "name", "words"),
    [
        ("log(y) ~ x", "x", lambda b: f"1 more x goes with {math.expm1(b):.2%} higher y"),
        ("y ~ log2(x)", "log2(x)", lambda b: f"doubling x goes with {b:.2f} higher y"),
        ("log10(y) ~ lx", "lx", lambda b: f"doubling x goes with {10 ** (b * math.log(2)) - 1:.1%} higher y"),
    ],
)
def test_logs_are_explained(formula, name, words):
    fit = results(f"let lx = log(x)\nmodel {formula}").fits["original"]
    assert fit.readings[name] == words(fit.coefficients[name].estimate)


def test_a_claims_scope():
    spec = """model gamble ~ income
    model other = gamble ~ income + sex
    remedy hc3 = robust_se
    remedy squared = respecify { formula = . ~ . + I(income^2) }
    remedy root = transform { outcome = sqrt }
    remedy shuffled = permutation { replicates = 20 }
    claim income > 0
    claim income > 3
    claim income < 100 { fits = other }"""
    zero, three, listed = results(spec, GAMBLING).claims
    assert (zero.holds, zero.tested_in, zero.skipped) == (
        True,
        ["original", "hc3", "root"],
        ["squared", "shuffled", "other"],
    )
    assert (three.holds, three.tested_in, three.fails_in) == (False, ["original", "hc3"], ["hc3"])
    assert listed.tested_in == ["other"]


def test_a_claim_about_a_ratio():
    spec = "model yes ~ x + g { family = binomial }\nclaim exp(x) > 1.1\nclaim exp(x) > 2\nclaim exp(g[b]) < 100"
    assert [claim.holds for claim in results(spec).claims] == [True, False, True]


@pytest.mark.parametrize(
    "name", ["(Intercept)", "log(x):g[b]", "poly(z, 2)[1]", "k[blue collar]", "`k[blue collar]`", 'k["blue collar"]']
)
def test_a_claim_can_name_any_column(name):
    spec = f'let k = if_else(h == "hi", "a", "blue collar")\nmodel y ~ log(x) * g + poly(z, 2) + k\nclaim {name} < 1000'
    assert results(spec).claims[0].holds


def test_a_claim_that_tests_nothing_is_an_error():
    assert "Name one of its columns, such as g[b]" in refusal("model y ~ g\nclaim g > 0")
    assert "tests no fit" in refusal(
        "model y ~ x\nremedy p = permutation { replicates = 20 }\nclaim x > 0 { fits = p }"
    )


@pytest.mark.parametrize("options", ["", "se = HC3", "cluster = sex2", "family = quasipoisson"])
def test_the_cases_named_do_overturn_the_claim(options):
    data = table(GAMBLING).assign(sex2=np.arange(47) % 16)
    model = f"model gamble ~ income + verbal {{ {options} }}\nclaim income > {0.09 if 'family' in options else 2}"
    found = results(model, data).claims[0].fragility
    again = results(f"{model}\nremedy r = exclude {{ cases = [{', '.join(found.ids)}], reason = r }}", data)
    assert again.claims[0].fails_in == ["r"]


def test_the_search_finds_the_smallest_set_where_all_can_be_tried():
    data = table(GAMBLING)
    x, y = sm.add_constant(data.income.to_numpy()), data.gamble.to_numpy()

    def falls(rows):
        return sm.OLS(np.delete(y, rows), np.delete(x, rows, axis=0)).fit().conf_int()[1, 0] <= 2.6

    assert not any(falls([row]) for row in range(47))
    assert any(falls(list(pair)) for pair in itertools.combinations(range(47), 2))
    assert len(results("model gamble ~ income\nclaim income > 2.6", GAMBLING).claims[0].fragility.ids) == 2


@pytest.mark.parametrize(("n", "far"), [(60, 40), (50_000, 3000)])
def test_two_outliers_that_mask_each_other_are_found(n, far):
    x, y = np.random.default_rng(3).normal(size=(2, n))
    y -= 0.02 * x
    x[[5, 9]], y[[5, 9]] = [far, far + 0.1], [far / 4, far / 4]
    assert sorted(results("model y ~ x\nclaim x > 0", {"x": x, "y": y}).claims[0].fragility.ids) == ["10", "6"]


def test_a_sturdy_claim_reports_the_cap():
    found = results("model y ~ x\nclaim x > -5").claims[0].fragility
    assert (found.ids, found.cap) == ([], 15)


@pytest.mark.parametrize("outcome", ["log(y)", "ly", "I(log(y))", "again"])
def test_a_ratio_is_tested_only_where_the_outcome_is_logged(outcome):
    spec = f"let ly = log(y)\nlet again = ly\nmodel y ~ x\nremedy r = respecify {{ formula = {outcome} ~ . }}"
    fits, (claim,) = (found := results(f"{spec}\nclaim exp(x) > 1.3")).fits, found.claims
    assert math.exp(fits["r"].coefficients["x"].high) < 1.3 < math.exp(fits["original"].coefficients["x"].low)
    assert (claim.tested_in, claim.fails_in, claim.skipped) == (["r"], ["r"], ["original"])


@pytest.mark.parametrize("outcome", ["y", "log10(y)"])
def test_a_slope_is_never_passed_off_as_a_ratio(outcome):
    assert "exp(x) is not a ratio in any fit" in refusal(f"model {outcome} ~ x\nclaim exp(x) > 1.01")


def test_a_claim_says_what_it_rests_on():
    spec = "model gamble ~ income * sex\nmodel other = gamble ~ income\nremedy bad = transform { outcome = log }"
    found = results(f"{spec}\nclaim income > 0", GAMBLING)
    (claim,) = found.claims
    assert (claim.failed, claim.other_models, claim.clear_in) == (["bad"], ["other"], [])
    assert claim_text(claim, found).startswith("income > 0, at sex = 0, holds in original, but variance")
    assert claim_details(claim)[-2:] == [
        "Not tested in bad, which failed.",
        "Not tested in the model other: to cover other models, list fits.",
    ]


@pytest.mark.parametrize("bound", [0.05, 0.1, 0.15])
def test_a_glm_is_searched_as_well_as_by_plain_greed(bound):
    data, removed = table(), 0

    def low(rows):
        return sm.Logit(rows.yes, sm.add_constant(rows.x)).fit(disp=0).conf_int().loc["x", 0]

    rows = data
    while low(rows) > bound:
        fit = sm.Logit(rows.yes, sm.add_constant(rows.x)).fit(disp=0)
        likely = (fit.resid_response * (rows.x - rows.x.mean())).nlargest(8).index
        rows, removed = min((rows.drop(row) for row in likely), key=low), removed + 1
    found = results(f"model yes ~ x {{ family = binomial }}\nclaim x > {bound}").claims[0].fragility
    assert 0 < len(found.ids) <= removed
    assert low(data.drop([int(case) - 1 for case in found.ids])) <= bound


def test_whole_clusters_are_tried_too():
    model = "model y ~ z { cluster = unit }"
    lows = {
        unit: results(f"keep unit != {unit}\n{model}").fits["original"].coefficients["z"].low
        for unit in table().unit.unique()
    }
    first, second = sorted(lows, key=lows.get)[:2]
    found = results(f"{model}\nclaim z > {(lows[first] + lows[second]) / 2}").claims[0].cluster_fragility
    assert (found.by, found.ids, found.searched) == ("unit", [str(first)], ["original"])
