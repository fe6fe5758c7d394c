"""Kernel least squares, the support vector classifier and the learned distance."""

from functools import partial

import numpy as np
from sklearn import kernel_ridge, svm
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import onefit
from benchmarks.harness import Table, data_folder, fashion_mnist, peak_megabytes

ALPHAS = np.logspace(-3, 2, 20)
# One over the mean squared distance between two images, with pixels from 0 to 1.
GAMMA = 0.0073


def main(table: Table) -> None:
    rows = {
        "KernelRidge, 3,000 images, 20 penalties": penalties,
        "KernelRidge, 3,000 images, 20 penalties x 5 bandwidths": bandwidths,
        "SVC, 3,000 images, 5 folds of 3 x 3": support_vectors,
        "SVC, 20,000 images, fixed settings": working_sets,
        "KernelRidgeClassifier, 60,000 images, Nystrom": nystrom,
        "LearnedDistance, full form, 3,000 rows of spambase": spambase,
    }
    compile_kernels()
    for name, run in rows.items():
        if table.wants(f"{name} {run.__name__}_row"):
            run(table, name)
    for n_rows, width in ((300, 10), (3000, 50)):
        if table.wants("fixed settings"):
            fixed(table, n_rows, width)
    if table.wants("noise columns"):
        noise_columns()


def compile_kernels() -> None:
    X = np.random.default_rng(0).normal(size=(40, 3))
    onefit.KernelRidge().fit(onefit.LearnedDistance().fit_transform(X, X[:, 0]), X[:, 0])
    onefit.SVC().fit(X, X[:, 0] > 0)


def images(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    X, y, X_test, y_test = fashion_mnist()
    return X[:n_rows] / 255, y[:n_rows], X_test[:2000] / 255, y_test[:2000]


def compare_errors(X_test: np.ndarray, y_test: np.ndarray):
    """A check that our model classifies the test images within half a point of the peer's."""

    def error(model) -> float:
        predicted = np.asarray(model.predict(X_test))
        return np.mean((predicted.argmax(axis=1) if predicted.ndim == 2 else predicted) != y_test)

    def check(ours, peers) -> str:
        mine, theirs = error(ours), min(map(error, peers.values()))
        assert mine <= theirs + 0.005, (mine, theirs)
        return f"test error {mine:.1%} against {theirs:.1%}"

    return check


def penalties(table: Table, name: str) -> None:
    from himalaya.kernel_ridge import KernelRidgeCV

    X, y, *test = images(3000)
    Y, settings = np.eye(10)[y], {"kernel": "rbf", "kernel_params": {"gamma": 2 * GAMMA}}
    table.compare(
        name,
        lambda: onefit.KernelRidge(ALPHAS, gamma=2 * GAMMA).fit(X, Y),
        {"himalaya": lambda: KernelRidgeCV(ALPHAS, cv=5, warn=False, **settings).fit(X, Y)},
        compare_errors(*test),
        target=7,
    )


def bandwidths(table: Table, name: str) -> None:
    X, y, *test = images(3000)
    Y, grid = np.eye(10)[y], {"alpha": ALPHAS, "gamma": GAMMA * 2.0 ** np.arange(-1, 4)}
    search = GridSearchCV(
        kernel_ridge.KernelRidge(kernel="rbf"),
        grid,
        cv=KFold(5),
        scoring="neg_mean_squared_error",
        n_jobs=-1,
    )
    table.compare(
        name,
        lambda: onefit.KernelRidge(**grid).fit(X, Y),
        {"GridSearchCV": lambda: search.fit(X, Y)},
        compare_errors(*test),
        target=12,
    )


def support_vectors(table: Table, name: str) -> None:
    X, y, *_ = images(3000)
    grid, folds = {"C": [1, 10, 100], "gamma": [GAMMA / 3, GAMMA, 3 * GAMMA]}, StratifiedKFold(5)
    search = GridSearchCV(svm.SVC(break_ties=True), grid, cv=folds, n_jobs=-1)

    def check(ours, peers) -> str:
        gap = abs(1 - peers["GridSearchCV"].cv_results_["mean_test_score"] - ours.curve_.mean).max()
        assert gap < 0.002, gap
        return f"all 9 losses within {gap:.4f}"

    table.compare(
        name,
        lambda: onefit.SVC(**grid, cv=folds).fit(X, y),
        {"GridSearchCV": lambda: search.fit(X, y)},
        check,
        target=10,
    )


def working_sets(table: Table, name: str) -> None:
    from sklearnex.svm import SVC

    X, y, *test = images(20_000)
    table.compare(
        name,
        lambda: onefit.SVC(10, gamma=2 * GAMMA).fit(X, y),
        {"intelex": lambda: SVC(C=10, gamma=2 * GAMMA).fit(X, y)},
        compare_errors(*test),
    )


def nystrom(table: Table, name: str) -> None:
    """The peer is handed a good bandwidth, single precision and as many centres."""
    X, y, X_test, y_test = fashion_mnist()
    single, single_test = X / np.float32(255), X_test / np.float32(255)
    peer = make_pipeline(
        Nystroem(gamma=2 * GAMMA, n_components=5000, random_state=0),
        RidgeClassifierCV([0.01, 0.1, 1]),
    )
    model = onefit.KernelRidgeClassifier()

    def check(megabytes, _) -> str:
        ours, theirs = 1 - model.score(X_test, y_test), 1 - peer.score(single_test, y_test)
        assert ours < 0.11 and ours <= theirs and megabytes < 3000, (ours, theirs, megabytes)
        return f"test error {ours:.2%} against {theirs:.2%}; {megabytes / 1000:.1f} GB"

    table.compare(
        name,
        lambda: peak_megabytes(lambda: model.fit(X, y)),
        {"Nystroem + RidgeClassifierCV": lambda: peer.fit(single, y)},
        check,
        target=2,
    )


def spambase(table: Table, name: str) -> None:
    """NCA learns a full matrix, so the full form is its counterpart."""
    import pandas as pd

    frame = pd.read_csv(data_folder() / "tables" / "spambase.csv")
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))]
    y, X = frame.pop("class").to_numpy(), frame.to_numpy(float)
    X = StandardScaler().fit(X[:3000]).transform(X)

    def error(distance) -> float:
        rows = distance.transform(X)
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 9, 15, 25]})
        return 1 - search.fit(rows[:3000], y[:3000]).score(rows[3000:], y[3000:])

    def check(ours, peers) -> str:
        mine, theirs = error(ours), error(peers["NCA"])
        assert mine <= theirs, (mine, theirs)
        diagonal = error(onefit.LearnedDistance().fit(X[:3000], y[:3000]))
        return f"k-NN error {mine:.1%} against {theirs:.1%}; the diagonal form has {diagonal:.1%}"

    table.compare(
        name,
        lambda: onefit.LearnedDistance("full").fit(X[:3000], y[:3000]),
        {"NCA": lambda: NeighborhoodComponentsAnalysis(random_state=0).fit(X[:3000], y[:3000])},
        check,
        target=5,
    )


def fixed(table: Table, n_rows: int, width: int) -> None:
    X = np.random.default_rng(0).normal(size=(n_rows, width))
    y = np.sin(X[:, 0]) + X[:, 1]

    def same(ours, peers) -> None:
        assert np.mean(np.isclose(ours, peers["scikit-learn"], atol=1e-8)) > 0.99

    for kernel in ("rbf", "laplacian", "SVC"):
        settings = {"alpha": 0.1, "kernel": kernel, "gamma": 1 / width}
        ours = onefit.KernelRidge(fit_intercept=False, **settings)
        theirs, target = kernel_ridge.KernelRidge(**settings), y
        if kernel == "SVC":
            ours, theirs, target = onefit.SVC(1, gamma="scale"), svm.SVC(), y > 0
        for work, call in (
            ("fit and predict", lambda model, y=target: model.fit(X, y).predict(X)),
            ("predict one row", lambda model: model.predict(X[:1])),
        ):
            table.compare(
                f"Fixed settings, {kernel}, {n_rows:,} x {width}: {work}",
                partial(call, ours),
                {"scikit-learn": partial(call, theirs)},
                same,
            )


def noise_columns() -> None:
    """Friedman's first function: 5 useful columns among 50."""
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(4000, 50, noise=1, random_state=0)

    def error(rows: np.ndarray) -> float:
        predicted = onefit.KNeighborsRegressor().fit(rows[:2000], y[:2000]).predict(rows[2000:])
        return float(np.sqrt(np.mean((predicted - y[2000:]) ** 2)))

    clean, noisy = error(X[:, :5]), error(X)
    learned = error(onefit.LearnedDistance().fit(X[:2000], y[:2000]).transform(X))
    assert learned - clean <= (noisy - clean) / 4
    print(
        f"\nk-NN RMSE: {clean:.2f} on the 5 useful columns, {noisy:.2f} on all 50, and "
        f"{learned:.2f} behind LearnedDistance."
    )
