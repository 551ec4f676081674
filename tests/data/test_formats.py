"""Every format gives the result of the same table as CSV."""

import datetime
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyreadstat
import pytest
from openpyxl.chart import BarChart

import regspec
from regspec.basics import limits
from tests.support import ROOT, column, original, refusal, results, table

DATA = table()[["x", "gap", "g", "w", "y"]].head(60).assign(day=pd.date_range("2021-03-01", periods=60, freq="3D"))
MODEL = 'keep day > "2021-03-05"\nmodel y ~ x + gap + g + day + I(w^8)'
LABELS = {1: "zebra", 2: "ant", 3: "mole"}
CODED = DATA.assign(g=DATA.g.map({"a": 1, "b": 2, "c": 3}))


def stream(arrow_table):
    with pa.ipc.new_stream(buffer := io.BytesIO(), arrow_table.schema) as writer:
        writer.write_table(arrow_table, max_chunksize=25)
    return buffer.getvalue()


WRITERS = {
    "xlsx": lambda path: DATA.to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda path: DATA.to_excel(path, index=False, engine="odf"),
    "parquet": lambda path: DATA.set_index(DATA.index[::-1]).convert_dtypes().to_parquet(path),
    "feather": lambda path: DATA.astype({"g": "category", "w": "int8"}).to_feather(path),
    "arrows": lambda path: path.write_bytes(stream(pa.table(DATA))),
    "csv.bz2": lambda path: DATA.to_csv(path, index=False),
    "csv.xz": lambda path: DATA.to_csv(path, index=False),
    "zip": lambda path: DATA.to_csv(path, index=False),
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


@pytest.mark.parametrize("name", ["table.rds", "table.sas7bdat", "one.RData"])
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


def test_the_ods_file_is_one(tmp_path):
    WRITERS["ods"](tmp_path / "data.ods")
    assert b"opendocument.spreadsheet" in zipfile.ZipFile(tmp_path / "data.ods").read("mimetype")


@pytest.mark.filterwarnings("ignore")
def test_the_first_feather_format():
    pyarrow.feather.write_feather(DATA, buffer := io.BytesIO(), version=1)
    assert buffer.getvalue().startswith(b"FEA1")
    assert column(original(MODEL, buffer.getvalue(), name="data.feather")) == pytest.approx(
        column(original(MODEL, DATA))
    )


@pytest.mark.parametrize(
    ("own", "plain", "data"),
    [("x + g", "x + g", DATA), ("code", "g", DATA), ("text", "g", DATA.query("g != 'c'"))],
    ids=["grouped", "labels in another case", "missing codes in text"],
)
def test_a_grouped_tibble(own, plain, data):
    found = original(f"model y ~ {own}", (ROOT / "tests/fixtures/grouped.rds").read_bytes(), name="grouped.rds")
    assert column(found) == pytest.approx(column(original(f"model y ~ {plain}", data)))


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return {"data": buffer.getvalue(), "name": "data.zip"}


def test_a_file_of_several_tables_needs_one_named():
    saved = {"data": (ROOT / "tests/fixtures/two.RData").read_bytes(), "name": "two.RData"}
    assert "several data frames: one and few" in refusal("model y ~ x", **saved)
    assert original("model y ~ x", options="table = few", **saved).n == 20
    files = {"README.txt": "About", "__MACOSX/._a.csv": "\0", "in/a.csv": DATA.to_csv()}
    assert original("model y ~ x", **zipped(**files)).n == 60
    two = zipped(**files, **{"b.parquet": DATA.head(20).to_parquet()})
    assert 'Add table = "in/a.csv"' in refusal("model y ~ x", **two)
    assert original("model y ~ x", options='table = "b.parquet"', **two).n == 20
    assert "no tables to choose from" in refusal("model y ~ x", options="table = a")


def test_an_archive_may_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_SHARE_OF_MEMORY", 1e-7)
    assert "unpacks past the limit" in refusal("model y ~ x", **zipped(**{"a.csv": "y,x\n" + "1,2\n" * 500_000}))


def test_a_folder_of_parquet_parts(cli):
    Path("plain").mkdir()
    for part in range(12):
        DATA[5 * part : 5 * part + 5].to_parquet(f"plain/part-{part}.parquet")
    Path("plain/_SUCCESS").touch()
    DATA.to_parquet("split.parquet", partition_cols=["g", "w"])
    wanted = results(MODEL, DATA)
    plain, split = (
        regspec.run(
            {"data": name, "transformations": {"keep": 'day > "2021-03-05"'}, "model": MODEL.split("model")[1]}
        ).results
        for name in ("plain", "split.parquet")
    )
    assert plain.rows == wanted.rows
    assert column(split.fits["original"]) == pytest.approx(column(wanted.fits["original"]))
    assert "holds no Parquet files" in cli("init", ".").text


def test_a_git_lfs_pointer_is_called_one():
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
    for name in ("data.csv", "data.dta"):
        assert "is a Git LFS pointer" in refusal("model y ~ x", pointer, name=name)


def edited(change, **sheets):
    book = openpyxl.load_workbook(io.BytesIO(workbook(**sheets)["data"]))
    change(book)
    book.save(buffer := io.BytesIO())
    return {"data": buffer.getvalue(), "name": "data.xlsx"}


def test_a_chart_sheet_is_passed_over():
    assert (
        original(
            "model y ~ x", **edited(lambda book: book.create_chartsheet("plot", 0).add_chart(BarChart()), first=DATA)
        ).n
        == 60
    )


def test_a_hidden_sheet_is_read_only_when_named():
    def hide(book):
        book["old"].sheet_state = "hidden"

    assert original("model y ~ x", **edited(hide, new=DATA, old=DATA.head(20))).n == 60
    only = edited(hide, notes=DATA[["w"]], old=DATA.head(20))
    assert "old, is hidden" in refusal("model y ~ x", **only)
    assert original("model y ~ x", options="sheet = old", **only).n == 20


def test_a_formula_with_no_stored_value_is_no_gap():
    file = edited(lambda book: book["second"].cell(7, 1, "=D7*2"), first=DATA[["w"]], second=DATA)
    assert "x has a formula with no stored value in cell A7" in refusal("model y ~ x", **file)
    assert original("model y ~ w", **file).n == 60


def test_a_placeholder_for_a_formulas_value_is_no_value():
    """XlsxWriter stores 0, where openpyxl stores nothing."""
    book = zipfile.ZipFile(io.BytesIO(edited(lambda book: book.active.cell(7, 1, "=D7*2"), first=DATA)["data"]))

    def storing(value):
        parts = {
            name: re.sub(rb"</f><v ?/?>(</v>)?", b"</f><v>%d</v>" % value, book.read(name)) for name in book.namelist()
        }
        return zipped(**parts) | {"name": "data.xlsx"}

    assert "no stored value in cell A7" in refusal("model y ~ x", **storing(0))
    assert original("model y ~ x", **storing(4)).n == 60
