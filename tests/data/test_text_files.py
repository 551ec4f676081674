"""Delimited text as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import re
import unicodedata

import numpy as np
import pytest

from regspec.results import plain
from tests.support import analyse, column, original, refusal, results, table

DATA = table()[["x", "z", "g", "y"]].head(40).assign(g=lambda d: d.g.replace({"b": "café"}))
CLEAN = DATA.to_csv(index=False)
HEAD, *ROWS = CLEAN.splitlines()
MODEL = "model y ~ x + z + g\nremedy r = exclude { cases = 30, reason = r }"


def lines(*parts):
    return "\n".join(parts) + "\n"


def with_cell(name, row, value, data=DATA):
    changed = data.astype(object)
    changed.loc[row - 1, name] = value
    return changed.to_csv(index=False)


SAME = {
    "semicolons and decimal commas": DATA.to_csv(index=False, sep=";", decimal=","),
    "semicolons and decimal points": DATA.to_csv(index=False, sep=";"),
    "quoted decimal commas": DATA.to_csv(index=False, decimal=","),
    "tabs": DATA.to_csv(index=False, sep="\t"),
    "bars": DATA.to_csv(index=False, sep="|"),
    "aligned with spaces": DATA.to_string(index=False),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=;\r\n" + DATA.to_csv(index=False, sep=";"),
    "titles": lines("Survey of y,,,", '"A note', 'on two lines"', "", CLEAN),
    "blank rows": lines(HEAD, "", *ROWS[:9], "", " ", *ROWS[9:], "", ""),
    "bare separators": lines(HEAD, *ROWS[:9], ",,,", *ROWS[9:], ",,,"),
    "trailing separators": lines(HEAD, *(row + "," for row in ROWS)),
    "trailing separators everywhere": CLEAN.replace("\n", ",,\n"),
    "some trailing separators": lines(HEAD + ",", *ROWS[:9], ROWS[9] + ",,", *ROWS[10:]),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": DATA.to_csv(index=False, quoting=1),
    "spaces around quotes": DATA.to_csv(index=False, quoting=1).replace(",", " , "),
    "upper-case header": lines(HEAD.upper(), *ROWS),
    "decomposed accents": lines(HEAD, *ROWS[:20], *(unicodedata.normalize("NFD", row) for row in ROWS[20:])),
    "invisible spaces": lines(
        HEAD + "\u200b", *(row.replace(",a,", ",\u00a0a\u200b,") for row in ROWS[:20]), *ROWS[20:]
    ),
    "write.table's row names": lines(
        HEAD.replace(",", " "), *(f"r{i} {row.replace(',', ' ')}" for i, row in enumerate(ROWS))
    ),
    "row names": DATA.to_csv(),
    "trouble in unused columns": lines(HEAD + ",a,a,b", *(row + ',1,x,"two\nlines"' for row in ROWS))
    .encode()
    .replace(b",x,", b",\xe9,"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_result(name):
    assert plain(results(MODEL, SAME[name])) == plain(results(MODEL, CLEAN))


def test_gzip_and_declared_encodings():
    wanted = plain(results(MODEL, CLEAN))
    assert plain(results(MODEL, gzip.compress(CLEAN.encode()), name="data.csv.gz")) == wanted
    for encoding in ("cp1252", "utf-16"):
        assert plain(results(MODEL, CLEAN.encode(encoding), f"encoding = {encoding}")) == wanted
        assert 'encoding = "cp1252"' in refusal(MODEL, CLEAN.encode(encoding))


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "N/A", "NaN", ".", "#N/A", " NA "])
def test_a_missing_number_keeps_the_case_numbers(spelling):
    found = results(MODEL, with_cell("x", 3, spelling))
    assert [(entry.reason, entry.ids) for entry in found.rows.dropped] == [("x is missing", ["3"])]
    assert column(found.fits["r"]) == pytest.approx(column(original("model y ~ x + z + g", DATA.drop([2, 29]))))


def test_a_row_that_is_empty_only_in_the_used_columns_is_still_a_row():
    assert results("model y ~ x", lines(HEAD, *ROWS[:4], ",1,a,", *ROWS[4:])).rows.dropped[0].ids == ["5"]


def test_none_is_a_level_and_na_is_not():
    fit = original("model y ~ g", with_cell("g", 1, "NA", DATA.assign(g=DATA.g.replace({"c": "None"}))))
    assert (fit.n, list(fit.coefficients)) == (39, ["(Intercept)", "g[café]", "g[None]"])


def test_missing_codes_match_by_value_and_by_column():
    data = with_cell("x", 1, "-99.0", DATA.assign(z=DATA.z.mask(DATA.index == 1, -99)))
    assert original("model y ~ x + z", data, "missing = -99").n == 38
    assert original("model y ~ x + z", data, "missing = { x = [-99] }").n == 39


REGIONS = DATA.assign(g=DATA.g.replace({"a": "EU", "café": "NA", "c": "SA"})).to_csv(index=False)
THOUSANDS = DATA.assign(x=[f"{value:,}" for value in range(1001, 1041)]).to_csv(index=False)
TOTALS = lines(HEAD, *ROWS, f"{DATA.x.sum():.1f},{DATA.z.sum():.1f},,{DATA.y.sum():.1f}")
# The file, what the message must say, and the data options or the step that it suggests.
STOPPED = {
    "stray text": (
        with_cell("x", 12, "not sure"),
        'x holds numbers, but has "not sure" in row 12',
        'missing = { x = ["not sure"] }',
    ),
    "late stray text": (with_cell("x", 140, "?", table()), 'has "?" in row 140', 'missing = { x = ["?"] }'),
    "units": (
        DATA.assign(x=DATA.x.astype(str) + " kg").to_csv(index=False),
        "x has numbers with a unit",
        "let x = number(x)",
    ),
    "money": (
        DATA.assign(x=[f"${value:,.2f}" for value in DATA.x * 1000]).to_csv(index=False),
        "a unit",
        "let x = number(x)",
    ),
    "letter case": (
        with_cell("g", 7, "A"),
        '"a" and "A" (row 7)',
        'factor g { levels = ["a", "A", "c", "café"], labels = ["a", "a", "c", "café"] }',
    ),
    "Namibia": (REGIONS, "g has NA in rows", "not_missing = { g = [NA] }"),
    "thousands": (THOUSANDS, "x has 1,001 in rows 1, 2", 'decimal = "."'),
    "day or month": (
        DATA.assign(x=[f"0{1 + i % 9}/0{1 + i % 7}/2020" for i in range(40)]).to_csv(index=False),
        "day-first or month-first",
        'let x = date(x, "%d/%m/%Y")',
    ),
    "totals": (TOTALS, "row 41 of 41 looks like the totals", "totals = true"),
    "totals above a note": (TOTALS + ",,Source: survey,\n", "row 41 of 41", "totals = true"),
    "totals and means": (
        TOTALS + f"{DATA.x.mean():.2f},{DATA.z.mean():.2f},,{DATA.y.mean():.2f}\n",
        "row 41 of 42",
        "totals = true",
    ),
    "one total": (lines(HEAD, *ROWS, f"3.1,10.2,Total,{DATA.y.sum():.1f}"), "row 41 of 41", "totals = true"),
    "means": (
        lines(HEAD, *ROWS, f"{DATA.x.mean():.3f},{DATA.z.mean():.3f},a,{DATA.y.mean():.3f}"),
        "row 41 of 41",
        "totals = true",
    ),
    "totals at the top": (lines(HEAD, TOTALS.splitlines()[-1], *ROWS), "row 1 of 41", "totals = true"),
    "months": (
        DATA.assign(x=[f"{2000 + i}-03" for i in range(40)]).to_csv(index=False),
        "times or categories",
        'let x = date(x, "%Y-%m")',
    ),
    "a gap among levels": (with_cell("g", 7, "#N/A"), 'g has "#N/A" in row 7', 'missing = { g = ["#N/A"] }'),
    "infinity": (with_cell("z", 4, "inf"), "z is infinite in case 4", "missing = { z = [Inf, -Inf] }"),
}


@pytest.mark.parametrize("name", STOPPED)
def test_an_ambiguity_stops_the_run_and_its_fix_works(name):
    content, words, fix = STOPPED[name]
    message = refusal(MODEL, content)
    assert words in message
    assert fix in message
    step = re.match("let|factor", fix)
    fit = original(f"{fix}\n{MODEL}", content) if step else original(MODEL, content, fix)
    assert len(fit.coefficients) == 5


@pytest.mark.parametrize("name", [name for name in STOPPED if not re.search("total|means|infinity", name)])
def test_an_ambiguity_in_an_unused_column_stops_nothing(name):
    assert original("model y ~ z", STOPPED[name][0]).n >= 40


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lines(HEAD + ",x", *(row + ",1" for row in ROWS)), "columns 1 and 5 are both named x"),
        (lines(HEAD, *ROWS[:4], "1,5,2,a,3", *ROWS[4:]), "line 6 of the data has 5 cells, but the header has 4"),
        (lines(HEAD, *ROWS[:4], "1,a,3", *ROWS[4:]), "line 6 of the data has 3 cells"),
        (
            lines(
                HEAD + ",note", *(row + ',"open' * (index == 8) + "," * (index != 8) for index, row in enumerate(ROWS))
            ),
            "quote that opens on line 10",
        ),
        (lines(HEAD), "no rows"),
        ("", "is empty"),
        (lines(*ROWS), "has no column y"),
    ],
)
def test_a_broken_file_is_refused(content, words):
    assert words in refusal(MODEL, content)


def test_grouped_thousands_are_read_when_the_column_shows_the_mark():
    data = DATA.assign(x=(DATA.x * 1000 + 0.5))
    for text in (
        [f"{value:,.1f}" for value in data.x],
        [f"{value:,.1f}".translate(str.maketrans(",.", ".,")) for value in data.x],
    ):
        assert column(original(MODEL, data.assign(x=text))) == pytest.approx(column(original(MODEL, data)))


def test_a_dot_is_ambiguous_in_a_file_of_decimal_commas():
    content = DATA.assign(x=[f"1.{value:03}" for value in range(1, 41)]).to_csv(index=False, sep=";", decimal=",")
    assert "x has 1.001" in refusal(MODEL, content)


def test_ids():
    data = DATA.assign(who=["007", "7", *map(str, range(100, 138))])
    fit = results("model y ~ x\nremedy r = exclude { cases = [007], reason = r }", data, "id = who").fits["r"]
    assert (fit.n, fit.dropped[0].ids) == (39, ["007"])
    assert "not unique: 7 is in rows 2 and 9" in refusal(MODEL, with_cell("who", 9, "7", data), "id = who")
    assert "empty in row 9" in refusal(MODEL, with_cell("who", 9, "", data), "id = who")


def test_long_codes_stay_apart_as_clusters():
    data = table().assign(long=lambda d: 10**18 + d.unit)
    assert column(original("model y ~ x { cluster = long }", data), "se") == pytest.approx(
        column(original("model y ~ x { cluster = unit }"), "se")
    )


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_are_days(form):
    data = table()
    dates = np.datetime64("2020-01-01") + data.t.to_numpy().astype("timedelta64[D]")
    data["day"] = [date.strftime(form) for date in dates.astype("datetime64[s]").tolist()]
    spec = "keep {0} >= {1}\nmodel y ~ {0}\ncheck independence {{ order = {0} }}"
    dated, counted = original(spec.format("day", '"2020-01-11"'), data), original(spec.format("t", 10))
    assert column(dated, "se")[1] == pytest.approx(column(counted, "se")[1])
    assert dated.checks["independence"].tests["durbin_watson"].statistic == pytest.approx(
        counted.checks["independence"].tests["durbin_watson"].statistic
    )
    values = analyse("let v = 100 * year(day) + month(day)\nmodel y ~ v", data).sample.frame.columns["v"].values
    assert values.tolist() == [100 * date.year + date.month for date in dates.tolist()]


def test_text_that_does_not_sort_as_time_is_no_order():
    data = DATA.assign(month=["Jan", "Feb", "Mar", "Apr"] * 10)
    assert "alphabetical order" in refusal("model y ~ x\ncheck independence { order = month }", data)
