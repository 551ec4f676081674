"""A stored run's `meaning` must equal today's, or a diff would say that every coefficient measures something else."""

import json

import pytest

from tests.support import ROOT, results

# Written by 0.1.0, for the last fit of each spec. Never write it again.
RELEASED = json.loads((ROOT / "tests/fixtures/meanings.json").read_text())


@pytest.mark.parametrize("spec", RELEASED)
def test_meanings_are_those_of_the_first_release(spec):
    *_, fit = results(spec).fits.values()
    assert {name: one.meaning for name, one in fit.coefficients.items()} == RELEASED[spec]
