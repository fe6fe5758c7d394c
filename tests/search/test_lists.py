import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from onefit import NearestNeighbors
from onefit.search import lists
from onefit.search.euclidean import EuclideanIndex
from tests.guard_zones import assert_guards_hold
from tests.search.euclidean.cases import ROUTES, force
from tests.search.euclidean.reference import plain_order

DISTANCES = {
    "even": lambda rng, n: rng.random(n),
    "crowded at the edge": lambda rng, n: rng.random(n) ** 0.01,
    "of every size": lambda rng, n: 10 ** rng.uniform(-300, 300, n),
    "tied": lambda rng, n: rng.integers(5, size=n) / 3,
    "equal": lambda rng, n: np.ones(n),
    "a last digit apart": lambda rng, n: 1 + 2.0**-52 * rng.integers(n + 1, size=n),
    "subnormal": lambda rng, n: 5e-324 * rng.integers(900, size=n),
    "infinite": lambda rng, n: np.where(rng.random(n) < 0.1, np.inf, rng.random(n)),
    "signed": lambda rng, n: rng.uniform(-1, 1, n) * rng.choice([0, 1, 1.7e308], n),
}


@pytest.mark.parametrize("kind", DISTANCES)
def test_sorting_equals_numpy(monkeypatch, rng, kind):
    def work(_):
        for longest in (0, 1, 31, 32, 33, 95, 96, 97, 192, 256, 257, 1000, 1025, 70_000):
            counts = [longest, 0, 3, longest // 2]
            distances = np.concatenate([DISTANCES[kind](rng, count) for count in counts])
            found = np.cumsum([0, *counts]), distances, rng.permutation(len(distances))
            order = np.lexsort((found[2], distances, lists.owners(found)))
            expected = distances[order], found[2][order]
            assert_array_equal(lists.sort_lists(found, 2)[1:], expected)

    assert_guards_hold(monkeypatch, work)


def test_parts_join_in_their_order():
    first = np.array([2, 0, 2]), (np.array([0, 1, 1, 3]), np.array([5.0, 6, 7]), np.arange(3))
    second = np.array([0]), (np.array([0, 1]), np.array([8.0, -1]), np.array([9, -1]))
    starts, distances, indices = lists.join_parts([first, second], 4)
    assert starts.tolist() == [0, 1, 1, 4, 4]
    assert distances.tolist() == [8, 5, 6, 7] and indices.tolist() == [9, 0, 1, 2]


@pytest.mark.parametrize("route", ROUTES)
def test_a_radius_that_holds_more_rows_than_was_foreseen(monkeypatch, rng, route):
    force(monkeypatch, route)
    X, Q = rng.normal(size=(6000, 5)), rng.normal(size=(9, 5))
    radius = np.array([0, 0.5, np.inf, 1, 3, np.inf, 0.1, 9, 2])
    distances, order = plain_order(X, Q)
    inside = distances <= radius[:, None]
    starts, near, rows = EuclideanIndex(X).within(Q, radius)
    assert_array_equal(np.diff(starts), inside.sum(axis=1))
    assert_array_equal(rows, order[inside])
    assert_array_equal(near, distances[inside])


@pytest.mark.parametrize("expected", [0, 4, 100])
def test_stacking_with_room_for_more_or_fewer(expected):
    block = np.array([0, 2, 3]), np.array([1.0, 2, 3]), np.array([7, 8, 9])
    starts, distances, indices = lists.stack_within([block, block], expected)
    assert starts.tolist() == [0, 2, 3, 5, 6]
    assert distances.tolist() == [1, 2, 3] * 2 and indices.tolist() == [7, 8, 9] * 2


def test_a_radius_that_holds_most_rows(rng):
    X = rng.normal(size=(1100, 4))
    distances, order = plain_order(X, X[:700])
    _, near, rows = EuclideanIndex(X).within(X[:700], 3.0)
    assert len(rows) > 2**18
    assert_array_equal(rows, order[distances <= 3])
    assert_array_equal(near, distances[distances <= 3])


def test_only_a_small_radius_builds_an_index(rng):
    X = rng.random((30_000, 3))
    for radius, built in ((0.6, False), (0.02, True)):
        index = EuclideanIndex(X)
        index.within(X[:200], radius)
        assert (index._dispatcher._known.plan is not None) == built


def test_a_scan_holds_memory_for_its_finds_and_not_for_its_pairs(rng):
    X = rng.normal(size=(12_000, 3))
    search = NearestNeighbors(radius=0.1, metric="hamming", n_jobs=1).fit(X)
    search.radius_neighbors_graph(X[:200])  # Compiles.
    tracemalloc.start()
    graph = search.radius_neighbors_graph(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(graph.indices, np.arange(len(X)))
    assert peak < 200 * len(X)
