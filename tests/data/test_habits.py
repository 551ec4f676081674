"""What R, Stata and spreadsheets put in files, and what their users type."""

import numpy as np
import pandas as pd
import pytest

from tests.support import column, original, refusal, table

DATA = table()[["y", "x", "g"]]
MODEL = "model y ~ x"


@pytest.mark.parametrize(
    "rows",
    [
        lambda sums, means: [DATA, sums],
        lambda sums, means: [sums, DATA],
        lambda sums, means: [DATA, means],
        lambda sums, means: [DATA, sums, means],
    ],
    ids=["total", "total on top", "mean", "both"],
)
def test_summary_rows(rows):
    data = pd.concat(rows(*(DATA[["y", "x"]].agg([how]).round(4) for how in ("sum", "mean"))))
    assert "totals = true" in refusal(MODEL, data)
    assert column(original(MODEL, data, "totals = true")) == pytest.approx(column(original(MODEL, DATA)))


def test_totals_that_are_not_there_cost_no_case():
    assert "totals" in refusal(MODEL, DATA, "totals = true")


def test_row_names_from_write_table():
    text = DATA.to_csv(sep=" ", index_label=False)
    assert column(original(MODEL, text)) == pytest.approx(column(original(MODEL, DATA)))


def test_single_precision_equals_the_number_as_typed():
    data = DATA.assign(dose=np.resize(np.float32([0.1, 0.2, 0.3]), len(DATA))).to_parquet()
    assert original(f"keep dose == 0.1\n{MODEL}", data, name="data.parquet").n == len(DATA) // 3


def test_a_time_is_read_on_its_own_clock():
    moments = pd.to_datetime(np.resize(["2020-12-31 23:00", "2021-01-01 12:00"], len(DATA)))
    data = DATA.assign(at=moments.tz_localize("America/Chicago")).to_parquet()
    assert original(f"keep year(at) == 2020\n{MODEL}", data, name="data.parquet").n == len(DATA) // 2


@pytest.mark.parametrize(
    ("cells", "text", "words"),
    [
        (["900", "1.2k"], "let z = number(z)\nmodel y ~ z", "mixes the units"),
        (["a", "b", "#N/A"], "model y ~ z", "missing"),
        (["a", "b"], "model y ~ x#z", "#"),
        (["a", "b"], "model y ~ i.z", "factor(z)"),
        (["2015-06-01", "2016-06-01"], "keep z > 2016-01-01\nmodel y ~ x", '"2016-01-01"'),
    ],
)
def test_what_would_be_misread_is_refused(cells, text, words):
    assert words in refusal(text, DATA.assign(z=np.resize(cells, len(DATA))))
