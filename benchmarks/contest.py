"""The contest beside CatBoost, histogram boosting and tuned scikit-learn, and how it scales.

Rows are named "table abalone", "table adult", ... and "scaling 100,000 rows", ...
"""

import multiprocessing
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.by_hand import grid_search, preparation
from benchmarks.harness import Table, data_folder
from onefit import AutoClassifier, AutoRegressor

TRAINING_ROWS = 6000
# The most that our loss may be over each peer's, and our total time over its total time.
TARGETS = {"CatBoost": (0.88, 1 / 2), "boosting": (0.83, None), "tuned scikit-learn": (0.77, 1 / 6)}

# Given training rows, their targets, test rows and whether to classify: the predictions.
Contender = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame, bool], np.ndarray]


def main(table: Table) -> None:
    compare_tables(table)
    for task in ("classification", "regression"):
        for n_rows in (100_000, 300_000, 1_000_000):
            if table.wants(name := f"scaling {n_rows:,} rows, {task}"):
                # A process of its own, so that the peak of memory is this row's.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    print(f"{name}: {pool.submit(scaling, n_rows, task).result()}", flush=True)


def compare_tables(table: Table) -> None:
    folder = data_folder() / "tables"
    listed = pd.read_csv(folder / "tables.tsv", sep="\t").itertuples()
    if not (wanted := [one for one in listed if table.wants(f"table {one.file}")]):
        return
    contenders = {"onefit": ours, **dict(zip(TARGETS, (catboost, boosting, tuned), strict=True))}
    compile_kernels()
    print("| Table | " + " | ".join(contenders) + " |\n" + "|---" * (len(contenders) + 1) + "|")
    results = []
    for one in wanted:
        data, classify = pd.read_csv(folder / one.file), one.task == "classification"
        X, y = data.drop(columns=one.target), data[one.target].to_numpy()
        results.append(
            [
                assess(contender, X if contender is ours else with_categories(X), y, classify)
                for contender in contenders.values()
            ]
        )
        cells = [f"{loss:.5g} ({seconds:.1f} s)" for loss, seconds in results[-1]]
        print(f"| {one.file.split('.')[0]} | " + " | ".join(cells) + " |", flush=True)

    losses, seconds = np.transpose(results)
    print(
        "\n| Peer | Loss over the peer's | Target | Time over the peer's | Target |\n"
        + "|---" * 5
        + "|"
    )
    for at, (peer, (most_loss, most_time)) in enumerate(TARGETS.items(), 1):
        loss, spent = (
            np.exp(np.log(losses[0] / losses[at]).mean()),
            seconds[0].sum() / seconds[at].sum(),
        )
        goal = "" if most_time is None else f"{most_time:.2f}"
        print(f"| {peer} | {loss:.3f} | {most_loss} | {spent:.2f} | {goal} |")


def assess(contender: Contender, X: Any, y: np.ndarray, classify: bool) -> tuple[float, float]:
    """The test mistakes plus one, or the RMSE, and the seconds to fit and predict."""
    order = np.random.default_rng(0).permutation(len(y))
    test, train = order[: len(y) // 4], order[len(y) // 4 :][:TRAINING_ROWS]
    time.sleep(0.2)  # Let the idle threads of the last contender stop spinning.
    start = time.perf_counter()
    predicted = np.ravel(contender(X.iloc[train], y[train], X.iloc[test], classify))
    return loss_of(predicted, y[test], classify) + classify, time.perf_counter() - start


def loss_of(predicted: np.ndarray, truth: np.ndarray, classify: bool) -> float:
    return np.sum(predicted != truth) if classify else np.sqrt(np.mean((predicted - truth) ** 2))


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, and a DNA sequence as one a position, which the peers need done."""
    if "sequence" in X:
        X = pd.DataFrame(map(list, X["sequence"])).rename(columns=str)
    X = X.dropna(axis=1, how="all")  # Histogram boosting fails on an empty column.
    text = X.select_dtypes(exclude="number")
    return X.assign(**{name: text[name].fillna("missing").astype("category") for name in text})


def ours(X: Any, y: np.ndarray, test: Any, classify: bool) -> np.ndarray:
    return (AutoClassifier if classify else AutoRegressor)().fit(X, y).predict(test)


def catboost(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, classify: bool) -> np.ndarray:
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostClassifier if classify else CatBoostRegressor)(
        verbose=False, allow_writing_files=False, cat_features=list(X.select_dtypes("category"))
    )
    return model.fit(X, y).predict(test)


def boosting(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, classify: bool) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    # Without the penalty it breaks down on rare classes.
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    return kind(l2_regularization=1, random_state=0).fit(X, y).predict(test)


def tuned(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, classify: bool) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        prepare = preparation()
        rows, queries = prepare.fit_transform(X), prepare.transform(test)
        search = grid_search(rows.shape[1], classify)
        if classify:
            return search.fit(rows, y).predict(queries)
        return search.fit(rows, y - y.mean()).predict(queries) + y.mean()


def compile_kernels() -> None:
    X, y = generated(600, "regression")
    for targets, classify in ((y, False), (y > 0, True), (np.digitize(y, [-1, 1]), True)):
        for width in (4, 50):
            ours(pd.DataFrame(X[:, :width]), targets, pd.DataFrame(X[:, :width]), classify)


def generated(n_rows: int, task: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """50 Gaussian columns, of which 8 matter, and noise with a standard deviation of 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 50))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + (X[:, 3] > 0.5) + X[:, 4:8].sum(axis=1) / 3
    y += 0.5 * rng.normal(size=n_rows)
    return X, y > 0.3 if task == "classification" else y


def scaling(n_rows: int, task: str) -> str:
    import resource

    compile_kernels()
    classify = task == "classification"
    (X, y), (test, truth) = generated(n_rows, task), generated(20_000, task, seed=1)
    cells, losses = [], []
    for name, contender in (("onefit", ours), ("boosting", boosting)):
        start = time.perf_counter()
        losses.append(loss_of(contender(X, y, test, classify), truth, classify))
        loss = losses[-1] / len(truth) if classify else losses[-1]
        cells.append(f"{name} {time.perf_counter() - start:.1f} s, loss {loss:.4f}")
        if contender is ours:
            cells[-1] += f", peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    assert losses[0] < 1.2 * losses[1]
    return "; ".join(cells)
