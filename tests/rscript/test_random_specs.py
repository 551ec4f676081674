"""The script's promise, on random valid specs. For a long run, set REGSPEC_R_SEEDS to a range such as 1000:1800."""

import os
import re

import pytest

from tests.generator import with_estimates
from tests.rscript.comparing import differences, in_one_session, left_out, needs_r, prepared
from tests.support import job

SEEDS = range(*map(int, os.environ.get("REGSPEC_R_SEEDS", "100:112").split(":")))


def job_of(seed):
    one = with_estimates(seed)
    return job(one.text, one.data)


@pytest.mark.parametrize("seed", range(6))
def test_each_fit_has_a_table_or_a_comment_that_says_why_not(seed, tmp_path):
    case = prepared(job_of(seed), tmp_path)
    fits = case.script.partition("# ---- Fits")[2].partition("# ---- Results")[0]
    sections = dict(re.findall(r"\n\n# (\w+): (.*?)(?=\n\n|$)", fits, re.S))
    assert set(sections) == set(case.analysis.results.fits)
    for name, code in sections.items():
        assert (f'coefficients[["{name}"]] <- ' in code) != ("# Left out: " in code)


@needs_r
def test_r_prints_no_number_that_is_not_regspecs(tmp_path):
    cases = in_one_session({seed: job_of(seed) for seed in SEEDS}, tmp_path)
    assert {seed: faults for seed, case in cases.items() if (faults := differences(case))} == {}
    # Leaving fits out must not be how the promise is kept.
    absent = [(seed, name) for seed, case in cases.items() for name in left_out(case)]
    fits = [fit for case in cases.values() for fit in case.analysis.results.fits.values()]
    assert len(absent) < 0.05 * sum(1 + len(fit.estimates) for fit in fits), absent
