import shutil
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from tests.support import ROOT, table

UNTIDY = (
    table()
    .rename(columns={"x": "dose (mg)", "z": "in"})
    .assign(weight=lambda d: d.u.astype(str) + " kg", empty=None, who=lambda d: "p" + d.t.astype(str))
)


def starts(cli, *arguments):
    outcome = cli("init", *arguments)
    assert (outcome.status, outcome.err) == (0, "")
    Path("new.regspec").write_text(outcome.out, encoding="utf-8")
    assert cli("run", "new.regspec", "--no-figures").status == 0
    return outcome.out


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("specs/data/*.csv")), ROOT / "tests/fixtures/table.rds"], ids=lambda path: path.name
)
def test_the_starter_runs_as_it_is(path, cli):
    shutil.copy(path, ".")
    starts(cli, path.name)
    assert cli("fmt", "--check", "new.regspec").status == 0


def test_an_untidy_file(cli):
    Path("my data.csv").write_text("Export\n\n" + UNTIDY.to_csv(index=False, sep=";", decimal=","))
    text = starts(cli, "my data.csv")
    assert "id = who" in text
    assert "weight: needs attention" in text
    assert "model y ~ log(`dose (mg)`)\n" in starts(cli, "my data.csv", "--model", "y~log(`dose (mg)`)")


def test_a_totals_row_is_noticed(cli):
    data = table()[["x", "y"]]
    Path("t.csv").write_text(data.to_csv(index=False) + f"{data.x.sum()},{data.y.sum()}\n")
    assert "totals = true" in starts(cli, "t.csv")


def test_a_wrong_formula_is_an_error(cli):
    assert "Did you mean income?" in cli("init", "data.csv", "--model", "gamble ~ incme").text
    assert cli("init", "absent.csv").status == 2


DATA = table()[["g", "x", "y"]]
TEXT = DATA.to_csv(index=False)
AWKWARD = {
    "a wordy title": "A survey of the people of the north, 2020\n" + TEXT,
    "wordy cells": DATA.assign(g="one of many long answers " + DATA.g).to_csv(index=False),
    "a repeated name": DATA.assign(a=1, b=2).rename(columns={"b": "a"}).to_csv(index=False),
    "notes": TEXT + "\nSource: a survey\n",
    "no numbers": DATA.assign(x=DATA.g + "x")[["g", "x"]].to_csv(index=False),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_a_file_that_a_spec_can_read_gets_a_starter(name, cli):
    Path("t.csv").write_text(AWKWARD[name])
    text = starts(cli, "t.csv")
    assert "# 150 rows" in text
    assert "#   g: 3 levels" in text


def test_the_sheet_is_named(cli):
    with pd.ExcelWriter("t.xlsx") as writer:
        for name, rows in (("About this file", 2), ("wave 1", 150), ("wave 2", 100)):
            DATA.head(rows).to_excel(writer, sheet_name=name, index=False)
    for arguments in ([], ["--model", "y ~ x"]):
        assert 'data "t.xlsx" { sheet = "wave 1" }' in starts(cli, "t.xlsx", *arguments)
    assert "100 rows in the sheet wave 2" in starts(cli, "t.xlsx", "--sheet", "wave 2")


def test_value_labels_are_listed(cli):
    labels = {"w": {1: "Never", 4: "Always"}, "count": {99: "Refused"}}
    data = table()[["w", "count", "y"]].replace({"count": {0: 99}})
    pyreadstat.write_sav(data, "t.sav", variable_value_labels=labels)
    text = " ".join(starts(cli, "t.sav").replace("#", "").split())
    assert "w: numbers from 1 to 4; labels 1 = Never and 4 = Always" in text
    assert "missing = { count = [99] }" in text
