"""A design codes other rows, and other values, with what it learnt."""

import numpy as np
import pytest

from regspec.basics.tree import Name
from regspec.data.column import Column
from regspec.data.scenario import scenario
from tests.support import analyse, table

DATA = table()


def predicted(text, rows=slice(0, 20), **values):
    fit = analyse(text).fits["original"].fitted
    some = fit.frame.take(np.arange(fit.n)[rows])
    settings = {
        Name(name): Column(np.zeros(len(some)), "factor", (value,))
        if isinstance(value, str)
        else Column(np.full(len(some), float(value)))
        for name, value in values.items()
    }
    return fit.regression.predict(scenario(fit.sample, fit.regression.frame, some, settings)), fit


@pytest.mark.parametrize(
    "term",
    [
        *("poly(x, 3)", "ns(x, 4)", "bs(x, 5)", "scale(x)", "center(x, by = g)", "rank(x)", "rank(x, by = h)"),
        *("winsorize(x)", "I(x / max(x))", "I(x > median(x, by = g))", "factor(unit)", "cut(x, [3, 6])", "x * g"),
    ],
)
def test_a_few_of_its_own_rows_get_their_fitted_values(term):
    values, fit = predicted(f"model y ~ z + {term}")
    assert values == pytest.approx(fit.solution.fitted[:20])


@pytest.mark.parametrize(
    "text",
    [
        "model y ~ z + poly(x, 2)",
        "model y ~ z + scale(x) + I(scale(x)^2)",
        "let c = x - mean(x)\nlet square = c^2\nmodel y ~ z + c + square",
        "let square = x^2\nlet square = square / sd(square)\nmodel y ~ z + x + square",
    ],
)
def test_any_spelling_of_a_parabola_gives_the_same_value_far_out(text):
    b = np.linalg.lstsq(np.column_stack([DATA.x**0, DATA.z, DATA.x, DATA.x**2]), DATA.y)[0]
    assert predicted(text, x=25)[0] == pytest.approx(b[0] + b[1] * DATA.z[:20] + b[2] * 25 + b[3] * 625)


def test_a_natural_spline_is_straight_beyond_its_data():
    a, b, c = (predicted("model y ~ ns(x, 3)", x=x)[0][0] for x in (20, 30, 40))
    assert c - b == pytest.approx(b - a)
    assert abs(b - a) > 1


def test_a_step_keeps_the_mean_of_the_rows_that_it_met():
    values, fit = predicted("let c = center(x)\nkeep x > 4\nmodel y ~ c", x=7)
    assert values == pytest.approx(fit.solution.estimates @ [1, 7 - DATA.x.mean()])


def test_a_setting_is_of_the_column_as_the_model_sees_it():
    values, fit = predicted("let x = x / 10\nlet square = x^2\nmodel y ~ x + square", x=2)
    assert values == pytest.approx(fit.solution.estimates @ [1, 2, 4])


def test_a_factor_made_from_a_set_column_keeps_its_labels_and_reference():
    text = "let big = x > 5\nfactor big { labels = [small, large], reference = large }\nmodel y ~ big"
    assert predicted(text, x=9)[0] == pytest.approx(DATA.y[DATA.x > 5].mean())


def test_a_set_level_takes_its_groups_summary():
    values, fit = predicted("model y ~ center(x, by = g)", g="b")
    assert values == pytest.approx(
        fit.solution.estimates[0] + fit.solution.estimates[1] * (DATA.x[:20] - DATA.x[DATA.g == "b"].mean())
    )


def test_a_level_that_the_fit_never_saw_has_no_prediction():
    assert np.isnan(predicted('keep g != "b"\nmodel y ~ g', g="b")[0]).all()
