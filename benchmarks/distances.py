"""Search under the other distances: build plus query, k=10, beside the fastest peers."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances

from benchmarks.harness import Table
from onefit import NearestNeighbors
from onefit.runtime.simd import processor_features

K = 10
CHECKED = 20


def main(table: Table) -> None:
    rng = np.random.default_rng(0)

    def row(
        work: str,
        metric: str,
        make: Callable[[int], Any],
        sizes: tuple[int, int],
        peers: dict[str, Callable[..., Any]],
        target: float | None = None,
    ) -> None:
        if not table.wants(work):
            return
        X, Q = make(sizes[0]), make(sizes[1])
        search(NearestNeighbors)(X, Q[:CHECKED], metric)  # Compile first.
        table.compare(
            work,
            lambda: search(NearestNeighbors)(X, Q, metric),
            {name: lambda peer=peer: peer(X, Q, metric) for name, peer in peers.items()},
            lambda ours, _: check(ours, X, Q, metric),
            target,
        )

    def bits(width: int, density: float) -> Callable[[int], np.ndarray]:
        return lambda n: rng.random((n, width), np.float32) < density

    def gaussian(width: int) -> Callable[[int], np.ndarray]:
        return lambda n: rng.standard_normal((n, width), np.float32)

    def texts(n: int) -> Any:
        return short_texts(rng, n)

    def gappy(n: int) -> np.ndarray:
        return np.where(rng.random((n, 30)) < 0.1, np.nan, rng.random((n, 30)))

    plain = {"scikit-learn": search(neighbors.NearestNeighbors)}
    flat, trees = {**plain, "faiss": faiss_flat}, {**plain, "SciPy": scipy_tree}
    row(
        "Hamming, 200,000 x 256 bits, 10,000 queries",
        "hamming",
        bits(256, 0.5),
        (200_000, 10_000),
        {"faiss": faiss_bits},
        3 if "avx512vpopcntdq" in processor_features() else 1.5,
    )
    row(
        "Hamming, 100,000 x 64 bits, 10,000 queries",
        "hamming",
        bits(64, 0.5),
        (100_000, 10_000),
        {"faiss": faiss_bits},
    )
    row(
        "Hamming, 20,000 x 60 codes of 4, 1,000 queries",
        "hamming",
        lambda n: rng.integers(0, 4, (n, 60)),
        (20_000, 1_000),
        plain,
    )
    row(
        "Jaccard, 20,000 x 1,024 bits (5% set), 100 queries",
        "jaccard",
        bits(1024, 0.05),
        (20_000, 100),
        plain,
    )
    row(
        "Manhattan, 50,000 x 64, 2,000 queries", "manhattan", gaussian(64), (50_000, 2_000), flat, 5
    )
    row(
        "Manhattan, 500,000 x 3, 100,000 queries",
        "manhattan",
        gaussian(3),
        (500_000, 100_000),
        trees,
    )
    row("Chebyshev, 20,000 x 32, 2,000 queries", "chebyshev", gaussian(32), (20_000, 2_000), flat)
    row(
        "Sparse cosine, 50,000 short texts, 2,000 queries",
        "cosine",
        texts,
        (50_000, 2_000),
        plain,
        2,
    )
    row("Sparse Euclidean, the same", "euclidean", texts, (50_000, 2_000), plain)
    row("nan_euclidean, 20,000 x 30, 1,000 queries", "nan_euclidean", gappy, (20_000, 1_000), plain)


def short_texts(rng: np.random.Generator, n: int) -> Any:
    """Made-up texts of about 12 words, from 30,000 whose frequencies follow Zipf's law."""
    frequencies = 1 / np.arange(1, 30_001)
    starts = np.r_[0, (1 + rng.poisson(11, n)).cumsum()]
    words = rng.choice(len(frequencies), starts[-1], p=frequencies / frequencies.sum())
    counts = sp.csr_matrix((np.ones(len(words)), words, starts), (n, len(frequencies)))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)


def search(estimator: Any) -> Callable[..., Any]:
    return lambda X, Q, metric: estimator(metric=metric, n_jobs=-1).fit(X).kneighbors(Q, K)


def faiss_bits(X: np.ndarray, Q: np.ndarray, metric: str) -> Any:
    return faiss.knn_hamming(np.packbits(Q, axis=1), np.packbits(X, axis=1), K)


def faiss_flat(X: np.ndarray, Q: np.ndarray, metric: str) -> Any:
    return faiss.knn(Q, X, K, faiss.METRIC_L1 if metric == "manhattan" else faiss.METRIC_Linf)


def scipy_tree(X: np.ndarray, Q: np.ndarray, metric: str) -> Any:
    tree = KDTree(X, balanced_tree=False)
    return tree.query(Q, K, p=1 if metric == "manhattan" else np.inf, workers=-1)


def check(ours: Any, X: Any, Q: Any, metric: str) -> None:
    """The first queries' neighbours are at the distances given, and none is nearer."""
    distances, indices = (part[:CHECKED] for part in ours)
    if sp.issparse(X) or metric == "nan_euclidean":
        matrix = pairwise_distances(Q[:CHECKED], X, metric)
    else:
        matrix = cdist(Q[:CHECKED], X, "cityblock" if metric == "manhattan" else metric)
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, indices, 1), atol=1e-7)
    np.testing.assert_allclose(distances, np.sort(matrix, axis=1)[:, :K], atol=1e-7)
