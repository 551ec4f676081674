"""Each unresolved problem gets a remedy, which runs as pasted in either syntax."""

import numpy as np
import pandas as pd
import pytest

from regspec import language
from regspec.language.layout import layout
from regspec.parallel.work import Work
from regspec.render.pasting import pasteable
from regspec.runner.job import Job
from tests import simulation
from tests.support import GAMBLING, job, results, table

FAULTY = {
    fault: (
        simulation.SERIAL if fault == "drift" else simulation.CHECKED,
        pd.DataFrame(simulation.draw(np.random.default_rng(1), 200, fault)),
    )
    for fault in simulation.FAULTS
}
ODD = table().rename(columns={"x": "dose: mg, #1"}).assign(who=lambda d: "case " + d.t.astype(str) + ', "b"')
ODD.loc[0, "y"] = 200
OTHERS = {
    "gambling": ("model gamble ~ income + verbal", table(GAMBLING)),
    "counts": ("model count ~ x { family = poisson }", table()),
    "binary": ("let rare = t < 12\nmodel rare ~ x", table()),
    "aliased": ("let s = x + z\nmodel y ~ x + z + s", table()),
    "serial skew": ("model gap2 ~ x { order = t }", table().assign(gap2=lambda d: np.exp(2 * d.gap) - 1)),
    "spline": ("let wavy = (z - 10)^3 + u\nmodel wavy ~ ns(z, 2)", table()),
    "named model": ("model y ~ log(x)\nmodel m = time ~ x", table()),
    "odd names": (
        (
            "model y ~ `dose: mg, #1`\nmodel m = z ~ `dose: mg, #1` { where = t > 0 }\n"
            "model k = I(y^3) ~ `dose: mg, #1` { where = y < 99 }"
        ),
        ODD,
    ),
}


@pytest.mark.parametrize("name", FAULTY | OTHERS)
@pytest.mark.parametrize("yaml", [False, True])
def test_advice_runs_as_pasted(name, yaml):
    text, data = (FAULTY | OTHERS)[name]
    first = job(text, data, "id = who" * ("who" in data))
    advice = first.analyse(Work(1)).results.advice
    assert advice
    lines = "".join(f"{'  ' * yaml}{pasteable(one, yaml)}\n" for one in advice)
    pasted = language.parse(layout(first.spec, yaml) + "remedies:\n" * yaml + lines, "a.yaml" if yaml else "a.regspec")
    fits = Job.of(pasted, first.content).analyse(Work(1)).results.fits
    assert [fits[one.name].error for one in advice] == [None] * len(advice)


@pytest.mark.parametrize(("fault", "check"), simulation.FAULTS.items())
def test_advice_answers_its_problem(fault, check):
    text, data = FAULTY[fault]
    (advice,) = (one for one in results(text, data).advice if one.check == check or f"bears on {check}" in one.why)
    assert results(f"{text}\n{pasteable(advice, False)}", data).fits[advice.name].answers[check] != "unresolved"


def test_an_outcome_with_zeros_is_never_logged():
    assert not [one for one in results("model gamble ~ income", GAMBLING).advice if "log" in one.options.values()]


def test_no_bootstrap_mends_a_curve():
    text, data = FAULTY["curve"]
    found = results(f"{text}\nremedy b = bootstrap {{ replicates = 50 }}", data)
    assert found.fits["b"].answers["linearity"] == "unresolved"
    assert found.advice[0].method == "respecify"


def test_an_answered_problem_gets_no_advice():
    assert "variance" not in [one.check for one in results("model gamble ~ income { se = HC3 }", GAMBLING).advice]
