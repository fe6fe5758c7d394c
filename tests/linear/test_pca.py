import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from onefit.algebra import components
from onefit.linear import PCA

SHAPES = [(50, 6), (12, 70)]


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_reconstruction_error_of_every_rank(shape, center, rng):
    X = rng.normal(size=shape) + 1
    errors = PCA(center=center).fit(X).reconstruction_error_
    for rank, error in enumerate(errors):
        model = PCA(rank, center=center).fit(X)
        rebuilt = model.inverse_transform(model.transform(X))
        assert error == pytest.approx(((X - rebuilt) ** 2).sum(axis=1).mean(), abs=1e-12)
        assert_allclose(model.reconstruction_error_, errors[: rank + 1], atol=1e-12)


@pytest.mark.parametrize("shape", [*SHAPES, (50, 2), (5, 9)])
@pytest.mark.parametrize("repeated", [False, True])
def test_axes_are_orthonormal_and_ignore_row_order(shape, repeated, rng):
    X = rng.normal(size=shape)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if repeated:
        X[0], X[:, 1] = X[1], 4
    axes = PCA().fit(X).components_
    assert_allclose(axes @ axes.T, np.eye(min(shape)), atol=1e-12)
    for _ in range(3):
        assert_allclose(PCA().fit(rng.permutation(X)).components_, axes, atol=1e-9)


@pytest.mark.parametrize("center", [True, False])
def test_partial_fit_equals_fit(center, rng):
    X = rng.normal(size=(60, 5)) + 100
    model, whole = PCA(3, center=center), PCA(3, center=center).fit(X)
    for batch in np.split(X, [1, 3, 40]):
        model.partial_fit(batch)
    assert_allclose(model.components_, whole.components_, atol=1e-8)
    assert_allclose(model.explained_variance_, whole.explained_variance_)
    assert model.n_samples_ == 60


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("shape", [(300, 80), (80, 300)])
def test_sparse_equals_dense(shape, large, rng, monkeypatch):
    if large:
        monkeypatch.setattr(components, "_LARGE_SPARSE", 10)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.015)
    X[:, 0] = 1e6 + rng.normal(size=len(X))
    sparse, dense = PCA(4).fit(sp.csc_array(X)), PCA(4).fit(X)
    assert_allclose(sparse.transform(sp.csr_array(X)), dense.transform(X), atol=1e-8)
    assert_allclose(sparse.explained_variance_ratio_, dense.explained_variance_ratio_)


@pytest.mark.parametrize("shape", [(9, 3), (3, 70), (1, 4)])
def test_constant_rows(shape):
    X = np.full(shape, 0.1)
    model = PCA(whiten=True).fit(X)
    assert not model.explained_variance_.any()
    assert not model.transform(X).any()


@pytest.mark.parametrize("count", [-1, 4, 1.5, "all"])
def test_a_bad_count_is_refused(count, rng):
    with pytest.raises(ValueError, match="n_components"):
        PCA(count).fit(rng.normal(size=(9, 3)))


@pytest.mark.parametrize("center", [True, False])
def test_partial_fit_on_rows_that_start_wide(rng, center):
    X = rng.normal(size=(120, 300)) * np.geomspace(9, 1, 300) + 50
    model = PCA(4, center=center)
    for start, stop in ((0, 2), (2, 30), (30, 70), (70, 100), (100, 120)):
        batch = X[start:stop].copy()
        model.partial_fit(batch)
        batch[:] = 0
        if start:
            whole = PCA(4, center=center).fit(X[:stop])
            assert_allclose(model.components_, whole.components_, atol=1e-8)
            assert_allclose(model.reconstruction_error_, whole.reconstruction_error_)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_many_rows_are_rebuilt_as_few_are(rng, dtype):
    model = PCA(3, whiten=True).fit(rng.normal(size=(50, 40)) + 9)
    coordinates = rng.normal(0, 3, (2000, 3)).astype(dtype)
    many, few = model.inverse_transform(coordinates), model.inverse_transform(coordinates[:5])
    assert many.dtype == few.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert_allclose(many[:5], few, rtol=1e-6)
