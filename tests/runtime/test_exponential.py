import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from onefit.runtime.compile import compiled
from onefit.runtime.exponential import decay, logarithm
from onefit.search.metrics.minkowski import Minkowski


@compiled
def decays(x):
    return np.array([decay(one) for one in x])


def test_the_vector_exponential():
    x = -np.append(0, np.geomspace(1e-20, 599, 5000))
    assert_allclose(decays(x), np.exp(x), rtol=1e-15)
    assert_array_equal(decays(np.array([0, -1e4, -np.inf])), [1, 0, 0])


def test_the_vector_logarithm(rng):
    x = np.r_[10 ** rng.uniform(-300, 300, 2000), rng.uniform(0.5, 2, 2000), 1, 1 - 1e-16]
    assert_allclose([logarithm(one) for one in x], np.log(x), rtol=1e-15)


@pytest.mark.parametrize("p", [1.01, 2.5, 7, 40.5])
@pytest.mark.parametrize("unit", [2.0**-900, 1, 2.0**900])
def test_powers_of_many_columns(rng, p, unit):
    A = rng.normal(size=(30, 21)) * (rng.random((30, 21)) < 0.6)
    expected = cdist(A, A, "minkowski", p=p)
    assert_allclose(Minkowski(p).block(A * unit, A * unit) / unit, expected, rtol=1e-14)
