"""What users would write with pandas and scikit-learn in onefit's place.

As a script it takes `fit DATA MODEL`, `ridge DATA MODEL` or `predict MODEL DATA`, for a target "y".
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def preparation() -> Any:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )


def grid_search(width: int, classify: bool) -> Any:
    """Five folds over k-NN, a linear model and a Gaussian kernel, on all cores."""
    from sklearn import kernel_ridge, linear_model, neighbors, svm
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline

    gammas = list(np.array([0.25, 1, 4]) / width)
    penalties = list(np.logspace(-3, 3, 7))
    near = {"n_neighbors": [1, 3, 5, 9, 15, 25, 45], "weights": ["uniform", "distance"]}
    if classify:
        grids = {
            neighbors.KNeighborsClassifier(): near,
            linear_model.LogisticRegression(max_iter=300): {"C": penalties},
            svm.SVC(): {"C": [1, 10, 100], "gamma": gammas},
        }
    else:
        grids = {
            neighbors.KNeighborsRegressor(): near,
            linear_model.Ridge(): {"alpha": penalties},
            kernel_ridge.KernelRidge(kernel="rbf"): {"alpha": [0.01, 0.1, 1], "gamma": gammas},
        }
    candidates = [
        {"model": [model], **{f"model__{name}": values for name, values in grid.items()}}
        for model, grid in grids.items()
    ]
    scoring = "accuracy" if classify else "neg_mean_squared_error"
    return GridSearchCV(Pipeline([("model", None)]), candidates, scoring=scoring, n_jobs=-1)


def read(path: str) -> pd.DataFrame:
    frame = pd.read_csv(path, engine="pyarrow", parse_dates=["day"])
    return frame.assign(day=frame.day.astype("datetime64[s]").astype("int64"))


def fit(data: str, path: str, ridge: bool) -> None:
    """Measure the error on unseen rows, by five folds or on a fifth of a long table, and save."""
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.model_selection import ShuffleSplit, cross_val_score
    from sklearn.pipeline import make_pipeline

    X = read(data)
    y = X.pop("y").to_numpy()
    learner = RidgeClassifierCV(np.logspace(-3, 3, 7)) if ridge else grid_search(X.shape[1], True)
    model = make_pipeline(preparation(), learner)
    print(cross_val_score(model, X, y, cv=ShuffleSplit(1, test_size=0.2) if ridge else 5).mean())
    Path(path).write_bytes(pickle.dumps(model.fit(X, y)))


def predict(path: str, data: str) -> None:
    model = pickle.loads(Path(path).read_bytes())
    pd.DataFrame({"prediction": model.predict(read(data))}).to_csv("out.csv", index=False)


if __name__ == "__main__":
    command, first, second = sys.argv[1:]
    if command == "predict":
        predict(first, second)
    else:
        fit(first, second, ridge=command == "ridge")
