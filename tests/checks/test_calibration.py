import pytest

from tests import simulation


@pytest.mark.parametrize(("n", "samples"), [(30, 600), (200, 400), (5000, 100)])
def test_clean_data_is_seldom_a_problem(n, samples):
    rates = simulation.problem_rates(n, samples)
    assert len(rates) == 7
    assert max(rates.values()) <= 0.05


def test_a_large_clean_sample_is_never_a_problem():
    assert max(simulation.problem_rates(100_000, 12).values()) == 0


@pytest.mark.parametrize(("fault", "check"), simulation.FAULTS.items())
def test_a_real_fault_is_caught(fault, check):
    assert simulation.problem_rates(200, 30, fault)[check] >= 0.9


@pytest.mark.parametrize("setting", simulation.SETTINGS)
def test_intervals_cover_where_the_classical_one_does_not(setting):
    covered = simulation.coverage(setting, 500)
    assert covered.pop("original") < 0.88
    assert all(0.90 <= share <= 0.98 for share in covered.values()), covered
