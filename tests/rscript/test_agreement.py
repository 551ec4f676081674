"""The R script gives regspec's numbers. Running it needs R and the packages in tests/reference/reference.R."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from regspec.parallel.work import Work
from regspec.rscript import script
from regspec.runner.job import Job
from tests.support import EXAMPLES, SIMULATED, from_r, job, table

PACKAGES = "car clubSandwich jsonlite lme4 lmtest mgcv nortest quantreg sandwich"
HAS_R = (
    shutil.which("Rscript")
    and not subprocess.run(
        ["Rscript", "-e", f'for (p in strsplit("{PACKAGES}", " ")[[1]]) find.package(p)'],
        capture_output=True,
        check=False,
    ).returncode
)
needs_r = pytest.mark.skipif(not HAS_R, reason="needs R")
SAVE = (
    "\n"
    "jsonlite::write_json(list(coefficients = coefficients, "
    'checks = checks), commandArgs(TRUE), digits = NA, na = "null")'
)


def agree(one, path, tmp_path):
    (tmp_path / "a.R").write_text(script(one, path) + SAVE, encoding="utf-8")
    done = subprocess.run(
        ["Rscript", tmp_path / "a.R", tmp_path / "r.json"], cwd=path.parent, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-600:]
    found, results = json.loads((tmp_path / "r.json").read_text()), one.analyse(Work(1)).results
    assert set(results.fits) == set(found["coefficients"])
    for name, fit in results.fits.items():
        ours, theirs = pd.DataFrame(map(vars, fit.coefficients.values())), pd.DataFrame(found["coefficients"][name])
        random = "bootstrap" in fit.errors
        # A BCa limit from 5,000 draws of skewed data has a Monte Carlo SD of up to 0.2 standard errors, on each side.
        assert ours.se.tolist() == pytest.approx(
            theirs.se.astype(float).tolist(), rel=0.08 if random else 0.01, nan_ok=True
        )
        for field in ("estimate", "low", "high"):
            allowed = ours.se.fillna(1e-3) * (0.8 if random and field != "estimate" else 0.01)
            assert ((ours[field] - theirs[field].astype(float)).abs().fillna(0) <= allowed).all(), (name, field)
            assert ours[field].isna().tolist() == theirs[field].isna().tolist()
        for row in (found["checks"] or {}).get(name, []):
            check = fit.checks[row["check"]]
            if row["check"] != "collinearity":
                assert row["statistic"] == pytest.approx(check.tests[row["test"]].statistic, rel=1e-3), (name, row)
    assert [
        line.split()[-1] for line in done.stdout.splitlines()[len(done.stdout.splitlines()) - len(results.claims) :]
    ] == ["holds" if claim.holds else "fails" for claim in results.claims]


@needs_r
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples(path, tmp_path):
    agree(Job.load(path), path, tmp_path)


EXPRESSIONS = [text for text in from_r("expressions") if "mean(gap) +" not in text and "^0" not in text]
SPECS = {name: case["spec"] for name, case in from_r("cases").items()} | {
    "expressions": "".join(
        f"let v{index} = {text}\nmodel m{index} = y ~ v{index}\n" for index, text in enumerate(EXPRESSIONS)
    )
    + "model y ~ x\ncheck linearity { skip = true }",
    "factors": """factor w { labels = [a, b, b, c], reference = b }
        factor g { coding = helmert }
        factor unit
        let k = if_else(unit > 7, "Up", h)
        model y ~ w + g * center(x) + k + cut(z, [9, 11]) + I(u > 0.5) + factor(yes)""",
    "resampling": """model y ~ x + z
        remedy w = wls
        remedy a = bootstrap { base = w, interval = percentile, replicates = 1500, strata = g }
        remedy b = bootstrap { resample = wild, replicates = 1500 }
        remedy c = bootstrap { resample = residuals, interval = basic, replicates = 1500 }
        remedy p = permutation { replicates = 99 }""",
}


@needs_r
@pytest.mark.parametrize("name", SPECS)
def test_every_feature(name, tmp_path):
    (tmp_path / "data.csv").write_bytes(SIMULATED)
    agree(job(SPECS[name]), tmp_path / "a.regspec", tmp_path)


@needs_r
def test_an_untidy_file_with_hostile_text(tmp_path):
    attack = '"); file.create("made"); ("`\\'
    data = (
        table()
        .rename(columns={"x": "dose [mg]"})
        .assign(
            k=np.resize([attack, "é汉", "if"], 150), day=pd.date_range("2020-01-01", periods=150).strftime("%d.%m.%Y")
        )
    )
    content = ("Title\n\n" + data.to_csv(index=False, sep=";", decimal=",", na_rep="-9") + ";" * 14 + "\n").encode()
    (tmp_path / "data.csv").write_bytes(content)
    spec = (
        'title "a\\nfile.create(\'made\')"\nkeep day > "2020-01-20" { reason = "\\nfile.create(\'made\')" }\n'
        "model y ~ `dose [mg]` + k + gap + day"
    )
    agree(job(spec, content, "missing = -9"), tmp_path / "a.regspec", tmp_path)
    assert not (tmp_path / "made").exists()


def test_the_script_names_the_usual_calls(cli, spec):
    text = cli("convert", spec("model gamble ~ income\nremedy hc3 = robust_se"), "--to", "r").out
    assert "lm(gamble ~ income, data = d)" in text
    assert 'sandwich::vcovHC(m_original, "HC3")' in text
    assert "bootstrap" not in text


@needs_r
def test_the_script_stops_if_r_reads_other_rows(tmp_path):
    content = "y,x,size\n" + "".join(f'{row % 7},{row},5" pipe\n' for row in range(20))
    (tmp_path / "data.csv").write_text(content)
    with pytest.raises(AssertionError, match="regspec read 20"):
        agree(job("model y ~ x", content), tmp_path / "spec.regspec", tmp_path)


@needs_r
def test_constant_weights(tmp_path):
    (tmp_path / "data.csv").write_bytes(SIMULATED)
    agree(job("model y ~ x { weights = 10, weight_type = precision }"), tmp_path / "spec.regspec", tmp_path)
