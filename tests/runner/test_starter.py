import shutil
from pathlib import Path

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
