"""Each estimator, and the peers that do the same work."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import decomposition, kernel_ridge, linear_model, neighbors, svm
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearnex import decomposition as intel_decomposition
from sklearnex import linear_model as intel_linear
from sklearnex import neighbors as intel_neighbors
from sklearnex import svm as intel_svm

import onefit

NOT_CLASSES = ("classes",)
# Inputs on which a peer would run for minutes.
NOT_HEAVY = ("large", "classes", "sparse", "embeddings", "wide")


PREDICTIONS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "partial_fit",
)
TRANSFORMS = ("transform", "fit_transform", "inverse_transform", "score_samples", "score")
NEAREST = ("kneighbors", "kneighbors_graph")
WITHIN = ("radius_neighbors", "radius_neighbors_graph")


class Pair(NamedTuple):
    name: str
    ours: Any
    peers: list[Any]
    usual_rows: int
    without: tuple[str, ...] = ()  # Words in the names of inputs to leave out.
    on_classes: bool = False
    methods: tuple[str, ...] = PREDICTIONS  # One row is timed with the first.
    adapt: Callable[[Any, Any], Any] = lambda model, X: model  # Suits a setting to the rows.


def pairs() -> Iterator[Pair]:
    yield from local()
    yield from linear()
    yield from kernel()
    yield from contest()


def namesakes(name: str, homes: list[Any], rows: int, without: tuple, **settings: Any) -> Pair:
    ours, *peers = (getattr(home, name)(**settings) for home in (onefit, *homes))
    return Pair(f"{name} fixed", ours, peers, rows, without)


def reaching(share: float, model: Any, X: Any) -> Any:
    """`model`, with a radius or bandwidth within which lies this share of the pairs of rows."""
    reach = float(np.quantile(pairwise_distances(X[:100], X[100:200]), share))
    return model.set_params(
        **{name: reach for name in ("radius", "bandwidth") if hasattr(model, name)}
    )


def on_all_cores(model: Any) -> list[Any]:
    """A peer as it comes, and with a job for each core. Either can be the faster."""
    return [model, clone(model).set_params(n_jobs=-1)]


class KernelAverage(RegressorMixin, BaseEstimator):
    """The Nadaraya-Watson mean from scikit-learn's kernel matrix. It has no such estimator."""

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: Any, y: np.ndarray) -> "KernelAverage":
        self.X_, self.y_ = X, y
        return self

    def predict(self, X: Any) -> np.ndarray:
        say = rbf_kernel(X, self.X_, gamma=0.5 / self.bandwidth**2)
        return say @ self.y_.astype(say.dtype) / say.sum(axis=1)


def local() -> Iterator[Pair]:
    fixed = partial(namesakes, homes=[neighbors, intel_neighbors], rows=7000, n_neighbors=7)
    yield fixed("NearestNeighbors", without=NOT_CLASSES)._replace(methods=NEAREST)
    transformer = fixed("KNeighborsTransformer", homes=[neighbors], without=NOT_CLASSES)
    yield transformer._replace(methods=("transform",))
    yield transformer._replace(
        name="KNeighborsTransformer of its own rows", usual_rows=3000, methods=TRANSFORMS[:2]
    )
    for name, rows, without, settings in (
        ("cosine", 3000, NOT_CLASSES, {"metric": "cosine"}),
        ("p=1", 1500, NOT_CLASSES, {"p": 1}),
        ("p=2.5", 800, NOT_HEAVY, {"p": 2.5}),
    ):
        pair = fixed("NearestNeighbors", rows=rows, without=without, **settings)
        peers = [*on_all_cores(pair.peers[0]), *pair.peers[1:]]
        yield pair._replace(name=f"NearestNeighbors with {name}", peers=peers, methods=NEAREST[:1])
    yield fixed("KNeighborsClassifier", without=())
    yield fixed("KNeighborsRegressor", without=NOT_CLASSES)
    grid = {"n_neighbors": [1, 3, 7, 15, 31]}
    for name, without in (("KNeighborsClassifier", ()), ("KNeighborsRegressor", NOT_CLASSES)):
        peer = GridSearchCV(getattr(intel_neighbors, name)(), grid)
        yield Pair(f"{name} tuned", getattr(onefit, name)(), [peer], 3000, ("sparse", *without))
    yield from within_reach()


def within_reach() -> Iterator[Pair]:
    """The box window is a vote within a radius, and the Gaussian one a weighted vote of all."""
    search, peer = onefit.NearestNeighbors(), neighbors.NearestNeighbors()
    classifier = onefit.ParzenClassifier(5.0, window="box")
    voter = neighbors.RadiusNeighborsClassifier(5.0, outlier_label="most_frequent")
    regressor, averager = onefit.ParzenRegressor(window="box"), neighbors.RadiusNeighborsRegressor()
    yield Pair("ParzenClassifier fixed", classifier, on_all_cores(voter), 3000)
    for share, rows in ((0.01, 3000), (0.3, 1000)):
        pair = partial(Pair, usual_rows=rows, without=NOT_CLASSES, adapt=partial(reaching, share))
        yield pair(
            f"NearestNeighbors within {share:.0%}", search, on_all_cores(peer), methods=WITHIN
        )
        yield pair(
            f"ParzenRegressor box of {share:.0%}",
            regressor,
            on_all_cores(averager),
            methods=("predict",),
        )
    yield Pair(
        "ParzenRegressor Gaussian",
        onefit.ParzenRegressor(),
        [KernelAverage()],
        1000,
        NOT_CLASSES,
        adapt=partial(reaching, 0.01),
    )


def linear() -> Iterator[Pair]:
    fixed = partial(namesakes, homes=[linear_model, intel_linear], rows=20_000, without=NOT_CLASSES)
    tuned = partial(Pair, usual_rows=5000, without=NOT_CLASSES)
    penalties = np.logspace(-3, 5, 17)
    yield fixed("LinearRegression")
    yield fixed("Ridge", alpha=1.0)
    yield fixed("RidgeClassifier", homes=[linear_model], without=(), alpha=1.0)
    yield fixed("Lasso", homes=[linear_model], alpha=0.002)
    yield fixed("LogisticRegression", rows=10_000, without=(), C=1.0, max_iter=1000)
    yield fixed("SGDRegressor", homes=[linear_model])
    yield fixed(
        "OrthogonalMatchingPursuit",
        homes=[linear_model],
        without=("classes", "sparse"),
        n_nonzero_coefs=8,
    )
    pca = fixed("PCA", homes=[decomposition, intel_decomposition], n_components=8)
    yield pca._replace(methods=TRANSFORMS)
    yield Pair(
        "PCA in pieces",
        onefit.PCA(8),
        [decomposition.IncrementalPCA(8)],
        5000,
        ("classes", "sparse"),
        methods=("transform", "partial_fit"),
    )
    yield Pair(
        "Lasso as a selector",
        onefit.Lasso(0.002),
        [SelectFromModel(linear_model.Lasso(0.002))],
        5000,
        NOT_CLASSES,
        methods=TRANSFORMS[:3],
    )
    yield tuned("Ridge tuned", onefit.Ridge(), [linear_model.RidgeCV(penalties)])
    yield tuned(
        "RidgeClassifier tuned",
        onefit.RidgeClassifier(),
        [linear_model.RidgeClassifierCV(penalties)],
        without=("sparse",),
    )
    yield tuned("Lasso tuned", onefit.Lasso(), [linear_model.LassoCV(n_jobs=-1)])
    yield tuned(
        "LogisticRegression tuned",
        onefit.LogisticRegression(),
        [linear_model.LogisticRegressionCV(scoring="neg_log_loss")],
        without=NOT_HEAVY,
    )
    yield tuned(
        "OrthogonalMatchingPursuit tuned",
        onefit.OrthogonalMatchingPursuit(),
        [linear_model.OrthogonalMatchingPursuitCV()],
        without=("classes", "sparse"),
    )
    regression = make_pipeline(decomposition.PCA(8), linear_model.LinearRegression())
    yield Pair("PCR fixed", onefit.PCR(8), [regression], 20_000, NOT_CLASSES)
    yield Pair(
        "BasisRegressor fixed",
        onefit.BasisRegressor(2, alpha=1.0),
        [make_pipeline(PolynomialFeatures(2), linear_model.Ridge())],
        3000,
        NOT_HEAVY[1:],
    )


def kernel() -> Iterator[Pair]:
    fixed = partial(namesakes, rows=800, gamma=0.01, kernel="rbf")
    yield fixed("KernelRidge", [kernel_ridge], without=NOT_CLASSES, alpha=0.1)
    yield fixed("SVC", [svm, intel_svm], without=(), C=10.0)
    grid = {"alpha": [0.01, 0.1, 1, 10], "gamma": [0.001, 0.01, 0.1]}
    peer = GridSearchCV(kernel_ridge.KernelRidge(kernel="rbf"), grid)
    yield Pair(
        "KernelRidge tuned", onefit.KernelRidge(), on_all_cores(peer), 800, ("classes", "large")
    )
    peer = GridSearchCV(intel_svm.SVC(), {"C": [0.1, 1, 10, 100], "gamma": grid["gamma"]})
    yield Pair("SVC tuned", onefit.SVC(), [peer], 800, NOT_HEAVY)
    yield Pair(
        "KernelRidgeClassifier tuned", onefit.KernelRidgeClassifier(), [peer], 800, NOT_HEAVY
    )
    peer = neighbors.NeighborhoodComponentsAnalysis()
    yield Pair(
        "LearnedDistance", onefit.LearnedDistance(), [peer], 800, NOT_HEAVY, True, TRANSFORMS
    )


def contest() -> Iterator[Pair]:
    """The peer tunes only a Gaussian kernel on standardised columns, which is less work."""
    without = (*NOT_HEAVY, "float32", "integers", "Fortran")
    for ours, peer in ((onefit.AutoClassifier(), svm.SVC()), (onefit.AutoRegressor(), svm.SVR())):
        search = GridSearchCV(peer, {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1]})
        peers = [make_pipeline(StandardScaler(), one) for one in on_all_cores(search)]
        yield Pair(type(ours).__name__, ours, peers, 1500, without)
