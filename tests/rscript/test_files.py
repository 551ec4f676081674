"""The R script reads the same files and makes the same table."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from regspec.runner.job import Job
from tests.data.test_stored_types import workbook
from tests.rscript.test_agreement import agree, needs_r
from tests.support import ROOT, table

pytestmark = needs_r
DATA = table()[["t", "unit", "g", "x", "z", "y"]]
SPECS = {
    "reshapes": r"""data "first.csv.bz2"
        data later = "later.zip"
        data units = "units.dta"
        keep t > 5
        factor g { reference = b }
        append later { source = wave }
        join units { by = { unit = code }, suffix = "_u", matched = known }
        keep known
        longer v { columns = [x, z], names = which, case = who }
        keep t != 30
        longer w { columns = [y, t], names = which }
        let kind = replace(lower(paste(substring(g, 1, 1), unit > 7, sep = "X")), "x", "\\1")
        let v = mean(v + year(month_u) + month(month_u), by = [unit, which, wave, kind])
        let w = max(w, by = [unit, which, wave, kind])
        collapse [unit, which, wave, kind]
        model v ~ w + which + wave + kind + size_u + I(contains(kind, "a") * size_u)
        remedy r = exclude { where = w > 140, reason = r }""",
    "ids": """data "one.RData"
        data later = "later.zip"
        keep x > 1
        append later
        longer v { columns = [x, y] }
        model v ~ name + g
        remedy r = exclude { cases = ["later:2:y", "1:x"], reason = r }""",
    "spss": 'data "times.sav"\nmodel y ~ hours + month',
    "durations": 'data "durations.xlsx"\nmodel y ~ v',
    "commas": 'data "commas.xlsx" { decimal = "," }\nmodel y ~ v',
    "percentages": 'data "shares.xlsx"\nlet v = number(v)\nmodel y ~ v',
}


@pytest.mark.parametrize("name", SPECS)
def test_agreement(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA[:100].to_csv("first.csv.bz2", index=False)
    with zipfile.ZipFile("later.zip", "w") as archive:
        archive.writestr("in/later.csv", DATA[100:].iloc[:, ::-1].to_csv(index=False) + "\nSource: a survey\n")
    units = DATA.groupby("unit").z.mean().reset_index(drop=True)[1:]
    months = pd.date_range("2019-11-01", periods=len(units), freq="MS")
    units = pd.DataFrame({"code": [f"{code + 1:03}" for code in units.index], "size": units, "month": months})
    units.to_stata("units.dta", write_index=False, convert_dates={"month": "tm"})
    shutil.copy(ROOT / "tests/fixtures/one.RData", ".")
    times = DATA.assign(hours=DATA.t * 3600.0, month=13797216000 + DATA.unit * 86400.0 * 31)
    pyreadstat.write_sav(times, "times.sav", variable_format={"hours": "TIME8", "month": "MOYR8"})
    (tmp_path / "durations.xlsx").write_bytes(workbook(np.arange(60) * 1.3, "[h]:mm:ss")["data"])
    (tmp_path / "commas.xlsx").write_bytes(workbook([1.577, "2,5", 3.125, 4, 0.125] * 12)["data"])
    (tmp_path / "shares.xlsx").write_bytes(workbook([0.57, "79%", 0.2, "5%", 0.9] * 12)["data"])
    (path := tmp_path / "a.regspec").write_text(SPECS[name])
    agree(Job.load(path), path, tmp_path)
