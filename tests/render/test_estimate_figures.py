"""The figures of predictions and effects draw the numbers that statsmodels gives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from regspec.render.figures.catalogue import chart
from regspec.render.figures.chart import Band, Line, Rule
from regspec.render.figures.forest import forest
from regspec.results import QuantityResult
from tests.support import analyse, table


def layers(panel, kind):
    return [layer for layer in panel.layers if isinstance(layer, kind)]


def test_a_numeric_moderator_gets_bands_at_its_mean_and_one_sd_either_side():
    panel, z = chart(analyse("model y ~ x * z"), "fit", "original").panels[0], table().z
    fit = smf.ols("y ~ x * z", table()).fit()
    for band, held in zip(layers(panel, Band), z.mean() + z.std() * np.array([-1, 0, 1]), strict=True):
        assert (
            pytest.approx(fit.get_prediction(pd.DataFrame({"x": band.x, "z": 0 * band.x + held})).conf_int())
            == band.y.T
        )


def test_declared_means_get_a_line_for_each_level():
    grid = f"x = [1, 2, 3, 4, 5, 6, 7], g = [{', '.join(sorted(set(table().g)))}]"
    analysis = analyse(f"model y ~ x * g\nestimate m = predicted() {{ at = {{ {grid} }} }}")
    fit, lines = smf.ols("y ~ x * g", table()).fit(), layers(chart(analysis, "estimates", "original").panels[0], Line)
    for line, level in zip(lines, sorted(set(table().g)), strict=True):
        assert line.y == pytest.approx(fit.predict(pd.DataFrame({"x": line.x, "g": [level] * 7})).to_numpy())


def test_at_a_johnson_neyman_limit_the_slopes_p_value_is_five_percent():
    data = table().assign(y=lambda rows: rows.y + 3 * rows.x * (rows.z - rows.z.mean()) / rows.z.std())
    panel = chart(analyse("model y ~ x * z { focus = x }", data), "johnson_neyman", "original").panels[0]
    limits, fit = [rule.value for rule in layers(panel, Rule) if rule.axis == "x"], smf.ols("y ~ x * z", data).fit()
    assert [float(fit.t_test([0, 1, 0, limit]).pvalue) for limit in limits] == pytest.approx([0.05, 0.05], abs=1e-3)


def test_a_ratio_is_on_a_log_axis_and_a_limit_below_zero_is_left_open():
    panel = forest({"a": QuantityResult(10, low=-1, high=100)}, 1, "", "")
    interval, point = layers(panel, Line)
    assert (panel.x_log, layers(panel, Rule)[0].value, point.x[0], interval.x[1], interval.dash) == (
        True,
        0,
        1,
        2,
        "--",
    )


def test_the_comparison_leads_with_estimates_and_gives_a_level_no_null():
    first = chart(analyse("model y ~ x\nestimate m = predicted(x = 2)"), "comparison", "original").panels[0]
    assert (first.title, [rule.dash for rule in layers(first, Rule)]) == ("m", [":"])
