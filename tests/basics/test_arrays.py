import numpy as np
import pytest

from regspec.basics.arrays import dense_codes


@pytest.mark.parametrize(
    "pool", [[-3, 0, 7, 900], [-3.0, 0, 7], [0.5, 1.5, 2], [1, 2, np.nan], [1, np.inf], [0, 2**62]]
)
def test_dense_codes_are_positions_among_the_sorted_values(pool):
    values = np.random.default_rng(1).choice(pool, 2000)
    assert dense_codes(values).tolist() == np.unique(values, return_inverse=True)[1].tolist()
