"""Each statistic against the answers that reference.R recorded."""

import numpy as np
import pytest

from regspec.data import sample
from regspec.data.evaluate import evaluate
from regspec.interpreter import validate
from regspec.numerics import intervals
from regspec.render import cases_table
from regspec.results import plain
from tests.support import analyse, from_r, job

CASES, FORMULAS, EXPRESSIONS = from_r("cases"), from_r("formulas"), from_r("expressions")


def pick(node, keys):
    if not keys:
        return [node]
    return [
        value for child in (node.values() if keys[0] == "*" else [node[keys[0]]]) for value in pick(child, keys[1:])
    ]


@pytest.mark.parametrize("name", CASES)
def test_results(name):
    analysis = analyse(CASES[name]["spec"])
    fits, wrong = plain(analysis.results.fits), {}
    assert not [fit["error"] for fit in fits.values() if fit["error"]]
    for path, wanted in CASES[name]["values"].items():
        keys = path.split("/")
        if keys[0] == "cases":
            got = cases_table.table(analysis.fits[keys[1]].fitted, np.arange(12))[keys[2]].to_pylist()
        else:
            got = pick(fits, keys)
        if (
            len(got) != len(wanted["value"])
            or not (np.abs(np.array(got, float) - wanted["value"]) <= wanted["within"]).all()
        ):
            wrong[path] = got, wanted["value"]
    assert not wrong


def test_there_are_200_formulas():
    assert len(FORMULAS) == 200


@pytest.mark.parametrize("side", FORMULAS)
def test_model_matrix(side):
    wanted = FORMULAS[side]
    one = job(f"factor g {{ coding = {wanted['coding']} }}\nmodel y ~ {side}")
    regression = validate(one.spec, one.frame()).usable("original").regression
    assert [":".join(map(str, term)) for term in regression.terms.terms] == wanted["terms"]
    assert regression.y @ regression.design.matrix() == pytest.approx(wanted["product"], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expression(text):
    one = job(f"let value = {text}\nmodel y ~ value")
    frame = sample.prepare(one.spec, one.frame()).frame
    got = evaluate(one.spec.steps[0].value, frame).values[:40]
    np.testing.assert_allclose(got, np.array(EXPRESSIONS[text], float), rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("kind", ["bca", "percentile", "basic", "normal"])
def test_bootstrap_interval(kind):
    known = from_r("intervals")
    acceleration = intervals.acceleration(np.array(known["influence"]))
    found = intervals.interval(kind, known["estimate"], np.array(known["draws"]), 0.9, acceleration)
    assert [found.low, found.high] == pytest.approx(known["limits"][kind], rel=1e-9)
