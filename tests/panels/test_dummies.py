"""A dummy for each unit, beside terms that the dummies determine."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from regspec.render.figures.catalogue import chart
from regspec.render.figures.chart import Line
from regspec.sharing import Veil
from tests.support import analyse, original, results

SLIP = "model log(wage) ~ school + exper + x + factor(year) + factor(unit)"


def people(names=range(40)):
    random = np.random.default_rng(1)
    unit, year = np.repeat(np.arange(40), 7), np.tile(np.arange(7), 40)
    school, x = random.integers(8, 17, 40)[unit], random.normal(size=280)
    wage = np.exp(school / 10 + x / 5 + random.normal(size=40)[unit] + random.normal(size=280) / 3)
    exper, tenure = (random.integers(low, low + 9, 40)[unit] + year for low in (10, 0))
    columns = {"unit": np.array(names)[unit], "year": 2001 + year, "school": school, "exper": exper, "tenure": tenure}
    return pd.DataFrame(columns | {"x": x, "wage": wage})


@cache
def slip():
    return analyse(SLIP, people(), "id = [unit, year]")


def estimated(fit):
    rows = fit.for_reading().coefficients.items()
    return {name: one.estimate for name, one in rows if not (np.isnan(one.estimate) or "(unit)" in name)}


@pytest.mark.parametrize(
    ("terms", "left"),
    [
        ("school + exper + x + factor(year) + factor(unit)", {"x"}),
        ("school + x + factor(unit)", {"x"}),
        ("school * x + factor(unit)", {"x", "school:x"}),
        ("exper + tenure + x + factor(unit)", {"x"}),
    ],
)
def test_no_estimate_depends_on_what_the_units_are_called(terms, left):
    one, other = (original(f"model log(wage) ~ {terms}", people(names)) for names in (range(40), range(40, 0, -1)))
    assert estimated(one).keys() == left
    assert estimated(one) == pytest.approx(estimated(other))


def test_what_the_dummies_determine_has_no_words_and_no_tests():
    fit = slip().results.fits["original"].for_reading()
    assert "x" in fit.readings and "school" not in fit.readings
    assert np.isnan([fit.joint_tests[term].p for term in ("school", "exper", "factor(year)")]).all()
    assert [note for note in fit.notes if "no estimate" in note] == [
        "Beside the dummies of factor(unit), the data cannot identify school, exper, the dummies of factor(year) or "
        "the intercept, so they are shown with no estimates. The values in coefficients.csv are R's, and depend on "
        "its choice to leave out factor(unit)[38] and factor(unit)[39]."
    ]


def test_its_number_is_still_r_s():
    data, fit = people(), original("model log(wage) ~ school + x + factor(unit)", people())
    dummies = np.delete(np.eye(40), [0, data.unit[data.school != data.school[0]].max()], axis=1)[data.unit]
    wanted = np.linalg.lstsq(np.column_stack([data.school, data.x, np.ones(280), dummies]), np.log(data.wage))[0]
    assert fit.coefficients["school"].estimate == pytest.approx(wanted[0])
    assert fit.arbitrary == ["(Intercept)", "school"]


def test_a_trend_beside_the_dummies_of_years_is_arbitrary_too():
    assert "exper" in original("model log(wage) ~ exper + x + factor(year) | unit", people()).arbitrary


@pytest.mark.parametrize(
    ("model", "verdict", "reason"),
    [
        ("school * x + factor(unit)", "minor", "the dummies of factor(unit) stand in for school"),
        ("school + factor(unit)", "problem", "school cannot be told apart from the other columns"),
        ("exper + tenure + x + factor(unit)", "problem", "tenure cannot be told apart from the other columns"),
        ("school + x + factor(unit) { focus = school }", "problem", "school cannot be told apart from (Intercept) and"),
    ],
)
def test_dummies_stand_in_for_a_control_as_absorbed_effects_do(model, verdict, reason):
    found = results(f"model log(wage) ~ {model}", people())
    check = found.fits["original"].checks["collinearity"]
    assert (check.verdict, check.reason[: len(reason)]) == (verdict, reason)
    assert verdict == "problem" or not [one for one in found.advice if one.check == "collinearity"]


def test_an_empty_cell_costs_a_factorial_design_only_one_coefficient():
    data = people().assign(a=lambda one: one.unit % 4, b=lambda one: one.year % 3).query("a < 3 or b > 0")
    fit = original("model log(wage) ~ factor(a) * factor(b)", data)
    assert len(fit.coefficients) - len(estimated(fit)) == 1


@pytest.mark.parametrize("figure", ["fit", "added_variable", "component_residual", "dfbetas"])
def test_panels_go_to_what_was_estimated_and_not_to_single_units(figure):
    (panel,) = chart(slip(), figure, "original").panels
    assert (panel.title or panel.x).startswith("x")


def test_the_means_of_many_groups_do_not_cover_the_residuals():
    panels = chart(slip(), "residuals_predictors", "original").panels
    means = [layer for panel in panels for layer in panel.layers if isinstance(layer, Line) and layer.marker]
    assert [(len(layer.x), layer.marker) for layer in means] == [(7, "D"), (40, ".")]


def test_a_table_only_says_that_years_without_estimates_are_there(cli, spec, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    assert "The levels of factor(unit) are in" in cli("run", spec(SLIP), "--no-figures").text
    table = next(tmp_path.glob("results/*/*/tables/comparison.md")).read_text(encoding="utf-8")
    assert "school was" not in next(tmp_path.glob("results/*/*/writeup.md")).read_text(encoding="utf-8").lower()
    assert "| school | not estimable |" in table and "| Year effects | Yes |" in table


def test_the_years_of_an_id_are_shared_and_its_units_are_not():
    shared = Veil(slip()).results.fits["original"].coefficients
    assert {"factor(year)[2002]", "factor(unit)[#8]"} <= shared.keys()
    # People may be numbered like years.
    numbered = analyse("model wage ~ x + factor(unit)", people(range(2001, 2041)), "id = [unit, year]")
    assert "factor(unit)[#8]" in Veil(numbered).results.fits["original"].coefficients


def test_a_mean_over_all_the_units_is_not_said_to_rest_on_one():
    fit = original("model log(wage) ~ x + factor(unit) { cluster = unit }\nestimate mean = predicted(x = 0)", people())
    why = "mean depends on the effects of many unit clusters, so its error cannot be measured"
    assert fit.checks["independence"].reason == why
    assert [note for note in fit.notes if "mean" in note] == [
        "There is no interval for mean, as it depends on the effects of many unit clusters, none of which can show its "
        "own variance."
    ]


@pytest.mark.parametrize("name", ["x", "high"])
def test_a_resample_of_clusters_has_an_effect_although_it_lacks_some_dummies(name):
    spec = f"let high = if_else(x > 0, 1, 0)\nmodel log(wage) ~ {name} + factor(unit) {{ cluster = unit }}\n"
    spec += f"remedy boot = bootstrap {{ replicates = 99 }}\nestimate e = effect({name})\nestimate m = predicted()"
    fit = results(spec, people()).fits["boot"]
    effect, slope = fit.quantities["e"], fit.coefficients[name]
    assert (effect.low, effect.high) == pytest.approx((slope.low, slope.high))
    assert any("99 of 99 resamples could not estimate m," in note for note in fit.notes)


def test_a_diff_lists_single_units_only_if_they_are_asked_about(cli, spec, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    model = "model log(wage) ~ x + factor(unit)"
    first = spec(model, "b.regspec")
    text = cli("diff", first, spec(f"keep year > 2001\n{model}")).text
    assert "Estimates" in text and "factor(unit)[" not in text
    assert "factor(unit)[" in cli("diff", first, spec(f"keep year > 2001\n{model} {{ focus = unit }}")).text


def test_the_same_model_after_the_bar_has_the_same_aic(cli, spec, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    both = spec("model log(wage) ~ x + factor(unit)\nmodel absorbed = log(wage) ~ x | unit")
    assert "the same AIC as original" in cli("run", both, "--no-figures").text


def test_a_table_has_one_row_for_effects_however_each_fit_has_them(cli, spec, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    models = "model wage ~ x + factor(year) + factor(unit)\nmodel a = wage ~ x | unit + year\nmodel b = wage ~ x + year"
    cli("run", spec(models), "--no-figures")
    table = next(tmp_path.glob("results/*/*/tables/comparison.md")).read_text(encoding="utf-8").lower()
    rows = [line for line in table.splitlines() if " effects |" in line]
    assert rows == ["| unit effects | yes | yes | no |", "| year effects | yes | yes | no |"]


def test_the_many_dummies_that_another_factor_determines_share_one_note():
    fit = original("model wage ~ x + factor(unit) + factor(town)", people().assign(town=lambda one: one.unit % 10))
    assert [note for note in fit.notes if "no estimate" in note] == [
        "The 9 columns of factor(town) add nothing to the rest of the model, so they have no estimates. The first "
        "are factor(town)[1] and factor(town)[2]."
    ]


def test_times_in_words_are_shared_too():
    data = people().assign(visit=lambda one: "visit " + one.year.astype(str))
    shared = Veil(analyse("model wage ~ x + visit", data, "id = [unit, visit]")).results
    assert "visit[visit 2002]" in shared.fits["original"].coefficients


def test_a_figure_promises_only_what_it_draws():
    analysis = analyse("model log(wage) ~ x + factor(unit)", people()[6:])  # the first unit has one row
    assert not [
        layer for layer in chart(analysis, "residuals_leverage", "original").panels[0].layers if isinstance(layer, Line)
    ]
    analysis = analyse(
        "model wage ~ high + factor(unit) { cluster = unit }", people().assign(high=lambda one: one.x > 0)
    )
    assert "with no intervals" in chart(analysis, "fit", "original").caption
    assert "with pointwise 95% intervals" in chart(slip(), "fit", "original").caption


@pytest.mark.parametrize(
    "model", ["wage ~ school + x + factor(unit) { family = cox }", "wage ~ school + factor(unit) | year"]
)
def test_a_fit_without_an_intercept_is_not_said_to_lose_it(model):
    assert any("cannot identify school, so it is" in note for note in original(f"model {model}", people()).notes)


def test_what_has_no_estimate_has_no_vif_and_no_second_note(cli, spec, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    text = cli("run", spec(SLIP + " { cluster = unit }"), "--no-figures").text
    assert "There is no interval for factor(unit)[1], " in text and "school and exper rest" not in text
    writeup = next(tmp_path.glob("results/*/*/writeup.md")).read_text(encoding="utf-8")
    assert re.search(r"largest variance inflation factor was \S+ \((x|.*unit.*)\)", writeup)


@pytest.mark.parametrize("effects", ["| unit", "+ factor(unit)"])
def test_the_mean_of_one_year_has_no_interval_but_its_change_has(effects):
    estimates = (
        "estimate mean = predicted() { at = year }\nestimate change = predicted() { at = year, compare = first }"
    )
    fit = original(f"model log(wage) ~ x + factor(year) {effects} {{ cluster = unit }}\n{estimates}", people())
    assert all(np.isnan(row.se) for row in fit.estimates["mean"].rows.values())
    assert all(row.se > 0 for row in fit.estimates["change"].rows.values())


@pytest.mark.parametrize("method", ["robust_regression", "quantile"])
def test_a_reweighted_fit_has_clustered_intervals_that_cover(method, monkeypatch):
    monkeypatch.setattr("regspec.judge.advice.advise", lambda *given: ([], []))
    random, unit, misses = np.random.default_rng(4), np.repeat(np.arange(20), 8), 0
    spec = f"model y ~ x + one + factor(unit) {{ cluster = unit, focus = x }}\nremedy r = {method}"
    for _ in range(15):
        x, errors = random.standard_t(5, (2, 20, 8)).cumsum(axis=2).reshape(2, -1)
        data = pd.DataFrame({"y": x + errors, "x": x, "unit": unit, "one": 1 * (np.arange(160) < 4)})
        rows = results(spec, data).fits["r"].coefficients
        misses += not rows["x"].low < 1 < rows["x"].high
        assert np.isnan(rows["one"].se)
    assert misses <= 3


def test_an_f_test_that_the_effects_have_emptied_is_not_cited():
    data = people().assign(town=lambda one: (one.unit + (one.index < 3)) % 20)
    check = original("model log(wage) ~ x | unit { cluster = town }", data).checks["independence"]
    assert check.tests["icc"].p > 0.99 and check.reason.startswith("clustering by town widens no interval clearly")
