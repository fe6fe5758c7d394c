"""The angle between two places on a sphere, from rows of (latitude, longitude) in radians."""

from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.search.euclidean import EuclideanIndex, distances
from onefit.search.lists import Within, within_radius
from onefit.search.metrics.base import Metric
from onefit.search.ranking import Nearest
from onefit.search.scan import Searcher


class Haversine(Metric):
    name = "haversine"

    def learn(self, rows: Rows) -> None:
        if rows.n_columns != 2:
            raise InputError(
                "Haversine distance only valid in 2 dimensions: latitude and longitude, in "
                f"radians. X has {rows.n_columns} columns."
            )

    def prepare(self, X: np.ndarray) -> np.ndarray:
        latitude, longitude = np.array(X.T, np.float64, order="C")
        ring = np.cos(latitude)
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], 1)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return _angle(distances(A, B))

    def searcher(self, points: np.ndarray, n_jobs: int | None) -> Searcher:
        return _ChordSearch(points, n_jobs)


class _ChordSearch:
    """The angle grows with the straight line through the sphere, which is quick to search by."""

    def __init__(self, points: np.ndarray, n_jobs: int | None) -> None:
        self._chords = EuclideanIndex(points, n_jobs=n_jobs)

    def nearest(self, queries: Any, k: int) -> Nearest:
        chords, indices = self._chords.nearest(queries, k)
        return _angle(chords), indices

    def within(self, queries: Any, radius: Any) -> Within:
        generous = 2 * np.sin(np.minimum(radius, np.pi) / 2) * (1 + 1e-12)
        starts, chords, indices = self._chords.within(queries, generous)
        return within_radius((starts, _angle(chords), indices), radius)


def _angle(chords: np.ndarray) -> np.ndarray:
    return 2 * np.arcsin(np.minimum(chords / 2, 1))
