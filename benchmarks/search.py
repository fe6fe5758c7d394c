"""Exact Euclidean and cosine search: build plus query, on all cores, beside the fastest peers."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Table, data_folder, fashion_mnist
from onefit import NearestNeighbors
from onefit.search.euclidean.tiles import integer_tile


class Work(NamedTuple):
    X: np.ndarray
    Q: np.ndarray | None  # None is a self-join.
    k: int = 10
    metric: str = "euclidean"


def ours(work: Work) -> Any:
    return NearestNeighbors(n_neighbors=work.k, metric=work.metric).fit(work.X).kneighbors(work.Q)


def intelex(work: Work, algorithm: str = "auto") -> Any:
    from sklearnex.neighbors import NearestNeighbors as Peer

    peer = Peer(n_neighbors=work.k, metric=work.metric, algorithm=algorithm)
    return peer.fit(work.X).kneighbors(work.Q)


def scikit_learn(work: Work) -> Any:
    from sklearn.neighbors import NearestNeighbors as Peer

    return Peer(n_neighbors=work.k, metric=work.metric, n_jobs=-1).fit(work.X).kneighbors(work.Q)


def pykdtree(work: Work) -> Any:
    from pykdtree.kdtree import KDTree

    return KDTree(work.X).query(*_with_self(work))


def faiss(work: Work) -> Any:
    from faiss import knn

    queries, k = _with_self(work)
    return knn(queries, work.X, k)


def _with_self(work: Work) -> tuple[np.ndarray, int]:
    return (work.X, work.k + 1) if work.Q is None else (work.Q, work.k)


PEERS: dict[str, Callable[[Work], Any]] = {
    "intelex": intelex,
    "intelex brute": partial(intelex, algorithm="brute"),
    "scikit-learn": scikit_learn,
    "pykdtree": pykdtree,
    "faiss": faiss,
}


def check(work: Work, answer: Any, _: dict[str, Any]) -> None:
    """Compare some of our answers with direct float64 differences. Peers are no reference."""
    X, queries = work.X.astype(np.float64), work.X if work.Q is None else work.Q
    if work.metric == "cosine":
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    for i in np.linspace(0, len(queries) - 1, 8).astype(int):
        query = queries[i].astype(np.float64)
        if work.metric == "cosine":
            true = 1 - X @ query / np.linalg.norm(query)
        else:
            blocks = np.array_split(X, X.size // 50_000 + 1)
            true = np.concatenate([np.linalg.norm(block - query, axis=1) for block in blocks])
        if work.Q is None:
            true[i] = np.inf
        assert len(set(answer[1][i])) == work.k
        for found in (answer[0][i], true[answer[1][i]]):
            np.testing.assert_allclose(found, np.sort(true)[: work.k], rtol=1e-12, atol=1e-14)


def split(rows: np.ndarray, n_queries: int, k: int = 10, metric: str = "euclidean") -> Work:
    rows = rows.astype(np.float32)
    return Work(rows[n_queries:], rows[:n_queries], k, metric)


def fashion(k: int) -> Work:
    X, _, Q, _ = fashion_mnist()
    return Work(X.astype(np.float32), Q.astype(np.float32), k)


def gaussian(n_rows: int, width: int) -> np.ndarray:
    return np.random.default_rng(n_rows + width).standard_normal((n_rows, width), np.float32)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def uniform(n_rows: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).random((n_rows, width), np.float32)


def clustered(n_rows: int, width: int, clusters: int, spread: float) -> np.ndarray:
    return gaussian(clusters, width)[np.arange(n_rows) % clusters] + spread * gaussian(
        n_rows, width
    )


def real_table(name: str, k: int, standardised: bool) -> Work:
    frame = pd.read_csv(data_folder() / "tables" / name).select_dtypes("number").dropna()
    X = np.ascontiguousarray(frame, np.float64)
    return Work(X / (X.std(axis=0) + 1e-12) if standardised else X, None, k)


def headline() -> Iterator[tuple[str, Callable[[], Work], list[str], tuple[float, float]]]:
    """Each row's name, work, peers, and targets with and without AVX-512 VNNI."""
    brute, trees = ["intelex"], ["intelex", "pykdtree"]
    yield "Fashion-MNIST 60,000 x 784, 10,000 queries", lambda: fashion(10), brute, (6, 4)
    yield "Fashion-MNIST, k=100", lambda: fashion(100), brute, (3, 2.5)
    yield (
        "Fashion-MNIST self-join of 20,000, k=21",
        lambda: Work(fashion(21).X[:20_000], None, 21),
        brute,
        (6, 4),
    )
    for width in (128, 16):
        make = partial(lambda width: split(gaussian(110_000, width), 10_000), width)
        yield f"Gaussian 100,000 x {width}, 10,000 queries", make, brute, (3, 2)
    yield (
        "unit Gaussian 50,000 x 768, 5,000 queries",
        lambda: split(unit(gaussian(55_000, 768)), 5_000),
        brute,
        (3, 1.2),
    )
    yield (
        "uniform 1,000,000 x 3, 1,000,000 queries",
        lambda: split(uniform(2_000_000, 3), 1_000_000),
        trees,
        (2.5, 2.5),
    )
    yield (
        "uniform 200,000 x 8, 100,000 queries",
        lambda: split(uniform(300_000, 8), 100_000),
        trees,
        (2, 2),
    )


def other_shapes() -> dict[str, Callable[[], Work]]:
    random = np.random.default_rng(0)
    return {
        "clustered 50,000 x 64": lambda: split(clustered(53_000, 64, 100, 0.2), 3_000),
        "tiny clusters 50,000 x 32": lambda: split(clustered(53_000, 32, 20, 0.003), 3_000),
        "heavy-tailed 50,000 x 32": lambda: split(random.standard_t(1.5, (53_000, 32)), 3_000),
        "rank 10 in 40,000 x 256": lambda: split(gaussian(43_000, 10) @ gaussian(10, 256), 3_000),
        "one large column, 50,000 x 24": lambda: split(
            gaussian(53_000, 24) * np.r_[1000, np.ones(23)], 3_000
        ),
        "integers 0 to 2, 50,000 x 12": lambda: split(random.integers(0, 3, (53_000, 12)), 3_000),
        "binary 50,000 x 6": lambda: split(random.integers(0, 2, (53_000, 6)), 3_000),
        "cosine, clustered 30,000 x 384": lambda: split(
            clustered(32_000, 384, 300, 1.0), 2_000, metric="cosine"
        ),
        "letter self-join, k=30": lambda: real_table("letter.csv", 30, False),
        "California housing self-join, k=100": lambda: real_table(
            "california_housing.csv.gz", 100, True
        ),
        "raw spambase self-join, k=30": lambda: real_table("spambase.csv", 30, False),
        "optdigits self-join, k=200": lambda: real_table("optdigits.csv", 200, False),
        "unit Gaussian 50,000 x 384, 30 queries": lambda: split(unit(gaussian(50_030, 384)), 30),
        "Gaussian 3,000 x 20, 1,000 queries": lambda: split(gaussian(4_000, 20), 1_000),
        "uniform 3,000 x 2, 1,000 queries": lambda: split(uniform(4_000, 2), 1_000),
    }


def compare(table: Table, name: str, work: Work, peers: list[str], target: float) -> float:
    ours(work)
    calls = {peer: partial(PEERS[peer], work) for peer in peers}
    return table.compare(name, partial(ours, work), calls, partial(check, work), target)


def main(table: Table) -> None:
    tile = integer_tile()
    column = 0 if tile and tile.lanes == 16 else 1
    for name, make, peers, targets in headline():
        if table.wants(name):
            compare(table, name, make(), peers, targets[column])
    ratios = []
    for name, make in other_shapes().items():
        if table.wants(f"other shapes: {name}"):
            work = make()
            width = work.X.shape[1]
            peers = ["intelex", "scikit-learn"]
            peers += ["faiss"] * (work.metric == "euclidean")
            peers += ["intelex brute"] * (width <= 15) + ["pykdtree"] * (width <= 24)
            ratios.append(compare(table, name, work, peers, 1))
    if len(ratios) > 1:
        print(
            f"\nOther shapes, geometric mean: {statistics.geometric_mean(ratios):.1f}x (target 2x)"
        )
