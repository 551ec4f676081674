"""Further header rows and notes under a table are not cases, in a text file or a workbook."""

import csv
import io

import openpyxl
import pytest

from tests.support import column, original, refusal, results, table

DATA = table()[["g", "y", "x", "z"]].head(40)
MODEL = "model y ~ x + g"
WORDING = ["Your group", "How well did you sleep?", "How calm are you, today?", "Age"]
IMPORT_IDS = [f'{{"ImportId":"QID{number}"}}' for number in range(4)]


@pytest.fixture(params=["csv", "xlsx"])
def file(request):
    def write(above=(), below=()):
        rows = [list(DATA), *above, *DATA.to_numpy().tolist(), *below]
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(buffer := io.BytesIO())
        else:
            csv.writer(buffer := io.StringIO()).writerows(rows)
        return {"data": buffer.getvalue(), "name": f"data.{request.param}"}

    return write


@pytest.mark.parametrize(
    ("above", "below", "words"),
    [
        ([WORDING, IMPORT_IDS], [], '2 rows from "Your group" on counted as more of the header'),
        ([WORDING], [], "1 row from"),
        (
            [],
            [["", "", "", ""], ["Provisional", "", "", ""], ["Updated: 01/02/2024", "", "", ""]],
            '2 rows from "Provisional"',
        ),
        ([], [["Source: survey", "2020", "table 4"]], "counted as notes under the table"),
        ([], [["* Weighted"]], "notes"),
        ([], [[], ["Special value"], [":", "not available"]], "2 rows"),
    ],
)
def test_they_are_passed_over_and_said_to_be(above, below, words, file):
    found = results(MODEL, **file(above, below))
    assert found.rows == results(MODEL, DATA).rows
    assert column(found.fits["original"]) == pytest.approx(column(original(MODEL, DATA)))
    assert words in found.fits["original"].notes[0]
    assert original('model I(g == "a") ~ 1', **file(above, below)).n == 40


@pytest.mark.parametrize("last", [[["New Zealand", "", "", ""]], [[], ["a", 1.5, "", ""]]])
def test_a_last_case_with_gaps_is_still_a_case(last, file):
    assert results(MODEL, **file(below=last)).rows.read == 41


def test_a_row_that_may_be_units_or_a_case_stops_the_run(file):
    units = file([["-", "kg", "cm", "years"]])
    assert "header_rows = 2" in refusal('model I(g == "a") ~ 1', **units)
    assert column(original(MODEL, options="header_rows = 2", **units)) == pytest.approx(column(original(MODEL, DATA)))
    assert original('model I(g == "a") ~ 1', options="header_rows = 1", **units).n == 41
    assert results(MODEL, options="missing = refused", **file([["a", *["refused"] * 3]])).rows.read == 41
