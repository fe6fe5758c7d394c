import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from onefit.runtime.exponential import decay, logarithm
from onefit.search.metrics.minkowski import Minkowski


def test_they_agree_with_the_c_library(rng):
    values = np.r_[10 ** rng.uniform(-300, 300, 2000), rng.uniform(0.5, 2, 2000), 1, 1 - 1e-16]
    assert_allclose([logarithm(x) for x in values], np.log(values), rtol=1e-15)
    exponents = -np.r_[rng.uniform(0, 599, 2000), rng.random(2000), 0]
    assert_allclose([decay(x) for x in exponents], np.exp(exponents), rtol=1e-15)


@pytest.mark.parametrize("p", [1.01, 2.5, 7, 40.5])
@pytest.mark.parametrize("unit", [2.0**-900, 1, 2.0**900])
def test_powers_of_many_columns(rng, p, unit):
    A = rng.normal(size=(30, 21)) * (rng.random((30, 21)) < 0.6)
    expected = cdist(A, A, "minkowski", p=p)
    assert_allclose(Minkowski(p).block(A * unit, A * unit) / unit, expected, rtol=1e-14)
