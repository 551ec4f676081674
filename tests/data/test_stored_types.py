"""What a file's own types and labels say of a column is what the column becomes."""

import datetime
import decimal
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow

from tests.support import analyse, column, original, refusal, table

DATA = table()[["y", "x"]].head(60)
HOURS = np.arange(60) * 1.25
WRITE = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}


def written(tmp_path, suffix, values, **settings):
    WRITE[suffix](DATA.assign(v=np.resize(values, 60)), tmp_path / "data", **settings)
    return {"data": (tmp_path / "data").read_bytes(), "name": f"data.{suffix}"}


def parquet(values):
    pyarrow.parquet.write_table(pa.table(DATA).append_column("v", values), buffer := io.BytesIO())
    return {"data": buffer.getvalue(), "name": "data.parquet"}


def workbook(values, form="General"):
    book = openpyxl.Workbook()
    book.active.append(["y", "v"])
    for row, pair in enumerate(zip(DATA.y, values, strict=True), 2):
        book.active.append(pair)
        book.active.cell(row, 2).number_format = form
    book.save(buffer := io.BytesIO())
    return {"data": buffer.getvalue(), "name": "data.xlsx"}


def read(file, options="", step=""):
    return analyse(f"{step}\nmodel y ~ v", options=options, **file).sample.frame.columns["v"]


@pytest.mark.parametrize(
    ("suffix", "form", "per_hour"),
    [("sav", "TIME8", 3600), ("sav", "DTIME11", 3600), ("xpt", "TIME8.", 3600), ("dta", "%tcHH:MM:SS", 3.6e6)],
)
def test_a_duration_is_days_and_does_not_wrap(suffix, form, per_hour, tmp_path):
    file = written(tmp_path, suffix, HOURS * per_hour, variable_format={"v": form})
    assert read(file).values == pytest.approx(HOURS / 24)
    assert original("model y ~ v", **file).notes == ["v is a duration, read in days."]


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm"])
@pytest.mark.parametrize("hours", [HOURS, HOURS / 4, HOURS + 25], ids=["any", "short", "long"])
def test_a_duration_in_a_workbook(form, hours):
    assert read(workbook(hours / 24, form)).values == pytest.approx(hours / 24)


@pytest.mark.parametrize("hours", [range(60), range(30, 90)])
def test_a_duration_in_an_ods_file(hours):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="first")
    header = [{"valuetype": "string", "stringvalue": name} for name in ("y", "v")]
    body = [
        [{"valuetype": "float", "value": y}, {"valuetype": "time", "timevalue": f"PT{hour:02}H30M00S"}]
        for y, hour in zip(DATA.y, hours, strict=True)
    ]
    for cells in [header, *body]:
        sheet.addElement(row := TableRow())
        for cell in cells:
            row.addElement(TableCell(**cell))
    book.spreadsheet.addElement(sheet)
    book.write(buffer := io.BytesIO())
    assert read({"data": buffer.getvalue(), "name": "data.ods"}).values == pytest.approx((np.array(hours) + 0.5) / 24)


def test_a_spreadsheets_serial_dates_are_not_taken_for_a_quantity():
    serials = 44256 + np.arange(60)
    data = DATA.assign(visit_date=serials, income=serials, day=serials - 44256)
    line = re.search("let .*?(?= if)", refusal("model y ~ visit_date", data))[0]
    dated = DATA.assign(visit_date=pd.date_range("2021-03-01", periods=60))
    assert column(original(f"{line}\nmodel y ~ visit_date", data)) == pytest.approx(
        column(original("model y ~ visit_date", dated))
    )
    assert original("model y ~ income", data).n == original("model y ~ day", data).n == 60


def test_a_time_of_day_in_parquet():
    assert read(parquet(pa.array([datetime.time(6), datetime.time(18)] * 30))).values[:2].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("suffix", "form", "stored", "day"),
    [
        ("dta", "%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("dta", "%-tdMon_dd,_CCYY", -1, "1959-12-31"),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21915.5 * 864e5, "2020-01-01 12:00"),
        ("dta", "%tm", 722, "2020-03-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%tw", 3122, "2020-01-15"),
        ("sav", "MOYR8", 13797216000, "2020-01-01"),
        ("xpt", "MONYY7.", 21915, "2020-01-01"),
    ],
)
def test_any_date_format_is_a_date(suffix, form, stored, day, tmp_path):
    found = read(written(tmp_path, suffix, [stored, np.nan, 0], variable_format={"v": form}))
    assert (found.kind, found.values[0]) == ("date", pd.Timestamp(day).timestamp() / 86_400)
    assert np.isnan(found.values[1])


def test_a_decimal_equals_the_number_as_typed():
    typed = [f"0.{hundredths:02}" for hundredths in range(30, 90)]
    assert read(parquet(pa.array(map(decimal.Decimal, typed)))).values.tolist() == list(map(float, typed))


def test_a_decimal_mark_leaves_a_workbooks_numbers_alone():
    real = [1.577, 2.125] * 29
    for options in ('decimal = ","', ""):
        assert read(workbook([*real, "3,5", "n/a"]), options).values[:59].tolist() == [*real, 3.5]
        found = read(workbook([*real, "3,5 kg", "4 kg"]), options, "let v = number(v)")
        assert found.values.tolist() == [*real, 3.5, 4]


def test_categories_of_integers_are_a_factor():
    file = {"data": DATA.assign(v=pd.Categorical([30, 4, 10] * 20)).to_parquet(), "name": "data.parquet"}
    assert list(original("model y ~ v", **file).coefficients)[1:] == ["v[10]", "v[30]"]
    assert original("keep v > 4\nmodel y ~ x", **file).n == 40


@pytest.mark.parametrize("suffix", WRITE)
def test_digits_stored_as_text_get_no_slope(suffix, tmp_path):
    file = written(tmp_path, suffix, ["02134", "10027", "94305"])
    assert "v is stored as text" in refusal("model y ~ v", **file)
    assert read(file, step="factor v").levels == ("02134", "10027", "94305")
    assert read(file, step="let v = number(v)").values[0] == 2134


ENDS = {1: "Not at all", 10: "Completely"}
SCALE = list(range(1, 11))


@pytest.mark.parametrize(
    ("values", "labels", "codes"),
    [
        ([*SCALE, 99], ENDS | {99: "Refused"}, "99"),
        ([*SCALE, 77, 88], ENDS | {77: "Verweigert", 88: "Weiß nicht"}, "77, 88"),
        ([*range(1, 10)], {1: "Never", 8: "Don't know", 9: "No answer"}, "8, 9"),
        ([-1, 0, *SCALE], {-1: "Proxy", 0: "None"}, "-1"),
        ([18, 40, 89, 98], {89: "89 or older", 98: "DK"}, "98"),
    ],
)
def test_a_labelled_code_beyond_the_scale_is_no_score(values, labels, codes, tmp_path):
    file = written(tmp_path, "dta", values, variable_value_labels={"v": labels})
    line = f"missing = {{ v = [{codes}] }}"
    for spec in (
        "model y ~ v",
        "model v ~ x",
        "let m = row_mean(v, x)\nmodel y ~ m",
        f"model y ~ I(v > {values[2] - 0.5})",
    ):
        assert line in refusal(spec, **file)
    scores = DATA.assign(v=np.resize(values, 60)).query(f"v not in [{codes}]")
    wanted = pytest.approx(column(original("model y ~ v", scores)))
    assert column(original("model y ~ v", options=line, **file)) == wanted
    assert column(original(f"keep not v in [{codes}]\nmodel y ~ v", **file)) == wanted
    assert column(original(f"let v = if_else(v in [{codes}], NA, v)\nmodel y ~ v", **file)) == wanted
    assert original("model y ~ v", options=f"not_{line}", **file).n == original("factor v\nmodel y ~ v", **file).n == 60


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (SCALE, ENDS),
        ([1, 5, 6, 10], ENDS),
        ([0, 30, 50, 70, 100], {0: "Cold", 100: "Warm"}),
        ([-3, -1, 0, 2, 3], {-3: "Against", 3: "For"}),
        ([20, 50, 80, 99], {99: "99 or older"}),
    ],
)
def test_a_label_on_the_end_of_a_scale_is_fine(values, labels, tmp_path):
    assert read(written(tmp_path, "sav", values, variable_value_labels={"v": labels})).kind == "number"


def test_a_refusal_may_be_a_level_but_not_a_number(tmp_path):
    file = written(tmp_path, "sav", [1, 2, 3, 9], variable_value_labels={"v": {1: "a", 2: "b", 3: "c", 9: "Refused"}})
    assert "v[Refused]" in original("model y ~ v", **file).coefficients
    assert '9 "Refused"' in refusal("model y ~ number(v)", **file)
    assert original("keep v < 9\nmodel y ~ number(v)", **file).n == 45
