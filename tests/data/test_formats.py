"""Every format gives the result of the same table as CSV."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from tests.support import ROOT, column, original, refusal, results, table

DATA = table()[["x", "gap", "g", "w", "y"]].head(60).assign(day=pd.date_range("2021-03-01", periods=60, freq="3D"))
MODEL = 'keep day > "2021-03-05"\nmodel y ~ x + gap + g + day + I(w^8)'
LABELS = {1: "zebra", 2: "ant", 3: "mole"}
CODED = DATA.assign(g=DATA.g.map({"a": 1, "b": 2, "c": 3}))

WRITERS = {
    "xlsx": lambda path: DATA.to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda path: DATA.to_excel(path, index=False),
    "parquet": lambda path: DATA.set_index(DATA.index[::-1]).convert_dtypes().to_parquet(path),
    "feather": lambda path: DATA.astype({"g": "category", "w": "int8"}).to_feather(path),
    "dta": lambda path: DATA.astype({"w": "int8"}).to_stata(path, write_index=False, convert_dates={"day": "td"}),
    "sav": lambda path: pyreadstat.write_sav(DATA, path),
    "xpt": lambda path: pyreadstat.write_xport(DATA, path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_format(suffix, tmp_path):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    found, wanted = results(MODEL, path.read_bytes(), name=path.name), results(MODEL, DATA)
    assert found.rows == wanted.rows
    assert column(found.fits["original"]) == pytest.approx(column(wanted.fits["original"]), rel=1e-9)


@pytest.mark.parametrize("name", ["table.rds", "table.sas7bdat"])
def test_files_written_by_r(name):
    """tests/fixtures/tables.R wrote them."""
    found = results(MODEL, (ROOT / "tests/fixtures" / name).read_bytes(), name=name).fits["original"]
    assert column(found) == pytest.approx(column(original(MODEL, DATA)), rel=1e-9)


def test_r_factors_keep_their_order_and_labels_make_factors():
    fit = original(
        "model y ~ reversed + labelled + flag + count",
        (ROOT / "tests/fixtures/table.rds").read_bytes(),
        name="table.rds",
    )
    assert list(fit.coefficients)[1:] == ["reversed[b]", "reversed[a]", "labelled[many]", "flag[true]", "count"]
    assert fit.n == 60 - len({0, 1, *np.flatnonzero(DATA.w == 4)})


@pytest.mark.parametrize(
    ("own", "plain", "rows"),
    [
        ("model y ~ scaled", "model y ~ scale(x)", slice(None)),
        ("model y ~ whole", "model y ~ w", slice(1, None)),
        ("model y ~ big", "model y ~ w", slice(1, None)),
        ("keep year(at) == 2020\nmodel y ~ x", "model y ~ x", slice(None, None, 2)),
        ('keep with_na in ["a", "b", "c"]\nmodel y ~ with_na', "model y ~ g", slice(1, None)),
    ],
)
def test_r_columns_of_other_classes(own, plain, rows):
    found = original(own, (ROOT / "tests/fixtures/odd.rds").read_bytes(), name="odd.rds")
    assert column(found) == pytest.approx(column(original(plain, DATA[rows])))


def labelled(tmp_path, suffix, labels, **settings):
    write = pyreadstat.write_sav if suffix == "sav" else pyreadstat.write_dta
    write(CODED, tmp_path / "data", variable_value_labels={"g": labels}, **settings)
    return {"data": (tmp_path / "data").read_bytes(), "name": f"data.{suffix}"}


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels(suffix, tmp_path):
    full, partial = labelled(tmp_path, suffix, LABELS), labelled(tmp_path, suffix, {3: "mole"})
    assert list(original("model y ~ g", **full).coefficients)[1:] == ["g[ant]", "g[mole]"]
    wanted = column(original("model y ~ g", CODED))
    for spec, file in (("model y ~ number(g)", full), ("model y ~ I(g + 0)", full), ("model y ~ g", partial)):
        assert column(original(spec, **file)) == pytest.approx(wanted)
    assert (
        original('keep g == "ant"\nmodel y ~ x', **full).n
        == original("keep g == 2\nmodel y ~ x", **full).n
        == (CODED.g == 2).sum()
    )


def test_declared_missing_codes_are_missing(tmp_path):
    file = labelled(tmp_path, "sav", LABELS, missing_ranges={"g": [3], "w": [{"lo": 4, "hi": 9}]})
    assert original("model y ~ g + w", **file).n == len(CODED.query("g != 3 and w < 4"))


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, data in sheets.items():
            data.to_excel(writer, sheet_name=name, index=False)
    return {"data": buffer.getvalue(), "name": "data.xlsx"}


def test_sheets():
    notes = pd.DataFrame({"About": ["This file"]})
    assert original("model y ~ x", **workbook(notes=notes, first=DATA)).n == 60
    two = workbook(first=DATA, second=DATA.head(20))
    assert "the sheets first and second all have" in refusal("model y ~ x", **two)
    assert original("model y ~ x", options="sheet = second", **two).n == 20
    assert "Did you mean second?" in refusal("model y ~ x", options="sheet = secnd", **two)


def test_a_date_among_numbers_is_stray():
    data = DATA.astype({"x": object})
    data.loc[4, "x"] = datetime.date(2020, 3, 1)
    assert "in row 5" in refusal("model y ~ x", **workbook(first=data))


@pytest.mark.parametrize("suffix", [*WRITERS, "rds", "sas7bdat", "csv.gz"])
def test_a_damaged_file_gets_a_plain_error(suffix):
    assert f"cannot read data.{suffix}" in refusal("model y ~ x", b"y,x\n1,2\n" * 50, name=f"data.{suffix}")


def test_merged_cells_and_formula_errors():
    book = openpyxl.load_workbook(io.BytesIO(workbook(first=DATA.sort_values("g"))["data"]))
    book.active.merge_cells("C2:C6")
    book.active["A9"] = "#N/A"
    book.active["D9"] = "#DIV/0!"
    book.save(buffer := io.BytesIO())
    assert original("model y ~ x + g", buffer.getvalue(), name="data.xlsx").n == 59
    assert '"#DIV/0!" in row 8' in refusal("model y ~ w", buffer.getvalue(), name="data.xlsx")
