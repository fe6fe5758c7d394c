"""Exact search among dense rows by Euclidean or cosine distance."""

from onefit.search.euclidean.index import EuclideanIndex
from onefit.search.euclidean.table import distances

__all__ = ["EuclideanIndex", "distances"]
