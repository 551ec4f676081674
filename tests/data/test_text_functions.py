"""Text, the numbers in it, and the slips in it."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regspec.data.column import sorted_levels
from tests.support import analyse, original, refusal, table

DATA = table()[["y", "x"]].head(24)


def with_text(cells):
    return DATA.assign(t=np.resize(np.array(cells, object), 24), k=np.resize([1, 2, 2.5], 24))


def made(expression, cells):
    column = analyse(f"let v = {expression}\nmodel y ~ x", with_text(cells)).sample.frame.columns["v"]
    values = [None if np.isnan(value) else value for value in column.values[: len(cells)]]
    return [column.levels[int(value)] if column.levels and value is not None else value for value in values]


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ('contains(t, ".")', [1, 0, None, 0]),
        ('replace(t, ".", "*")', ["A*b*c", "Éa b", None, "x"]),
        ('replace(t, "x", "")', ["A.b.c", "Éa b", None, None]),
        ("substring(t, 2, 3)", [".b", "a", None, None]),
        ("substring(t, 4)", [".c", "b", None, None]),
        ("lower(t)", ["a.b.c", "éa b", None, "x"]),
        ("paste(t, k)", ["A.b.c 1", "Éa b 2", None, "x 1"]),
        ('paste("w", k, sep = "")', ["w1", "w2", "w2.5", "w1"]),
    ],
)
def test_text(expression, wanted):
    assert made(expression, ["A.b.c", "Éa b", None, "x"]) == wanted


def test_text_cannot_grow_without_limit():
    for step in ("let t = paste(t, t)\n", 'let t = replace(t, "a", "aa")\n'):
        assert "past the limit of 1,000 characters" in refusal(step * 40 + "model y ~ x", with_text(["a", "b"]))


@pytest.mark.parametrize("slip", ["bc.", "bc ;", "ｂｃ", "BC"])
def test_a_slip_is_no_level(slip):
    data = with_text(["bc", "bc", slip, "wc"])
    line = re.search("factor t {.*}", refusal("model y ~ t", data))[0]
    assert list(original(f"{line}\nmodel y ~ t", data).coefficients)[1:] == ["t[wc]"]


def test_signs_and_powers_are_no_slips():
    assert len(original("model y ~ t", with_text(["a", "a+", "a-", "m2", "m²", "1.0a", "10a"])).coefficients) == 7


def test_lower_settles_only_the_slips_that_it_mends():
    assert original("let t = lower(t)\nmodel y ~ t", with_text(["bc", "BC", "wc"])).n == 24
    assert "differ only in" in refusal("let t = lower(t)\nmodel y ~ t", with_text(["bc", "BC.", "wc"]))


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["63.7 p", "12", "5.5 bu", "7", "8 e", "9"], [63.7, 12, 5.5, 7, 8, 9]),
        (["63.7 b", "12", "13"], [63.7, 12, 13]),
        (["79%", "0.57", "0.2", "7%"], [0.79, 0.57, 0.2, 0.07]),
    ],
)
def test_the_hint_for_flags_and_percentages_keeps_every_value(cells, wanted):
    message = refusal("model y ~ t", with_text(cells))
    assert "missing" not in message
    assert made(re.search(r"let t = (number\(.*?\))", message)[1], cells) == wanted


def test_only_cells_without_a_number_are_offered_as_missing():
    message = refusal("model y ~ t", with_text(["1", "2", "3", "<0.5", ":"]))
    assert 'missing = { t = [":"] }' in message
    assert made('number(replace(t, "<", ""))', ["1", "<0.5"]) == [1, 0.5]
    dates = [*pd.date_range("2020-01-20", periods=5).strftime("%Y-%m-%d"), "25 Jan 2020"]
    assert "missing" not in refusal("model y ~ t", with_text(dates))


def test_percentages_that_may_be_on_either_scale():
    assert made("number(t)", ["79%", "5%"]) == [79, 5]
    for cells in (["79%", "45", "60"], ["0.7%", "0.4", "0.9"]):
        assert 'ignore = ["%"]' in refusal("let t = number(t)\nmodel y ~ t", with_text(cells))
    assert made('number(t, ignore = "%")', ["79%", "45"]) == [79, 45]


def test_full_width_digits_are_numbers():
    assert made("t", ["２１．７９４", "3.125"]) == [21.794, 3.125]


@given(st.lists(st.text("aAbBßéÉ Z_1", max_size=3)))
def test_levels_sort_ignoring_case(levels):
    assert sorted_levels(levels) == sorted(set(levels), key=lambda level: (level.casefold(), level.swapcase()))
