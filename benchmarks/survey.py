"""Every estimator's methods beside the fastest peer, over the sizes and forms that users bring.

Rows are named "Ridge tuned, usual float32" and so on. Each cell is the peer's time over ours.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier, is_regressor

from benchmarks.harness import Table, duration, timed
from benchmarks.survey_inputs import Input, inputs
from benchmarks.survey_pairs import Pair, pairs

# Our answer may be this much worse than the peers' before the comparison is void.
SLACK = 0.03
# A ratio under this could be on either side of 1, so all contenders are timed a second time.
CLOSE = 1.2

Calls = dict[str, Callable[[], Any]]


def main(table: Table) -> None:
    print("| Work | Ratios, with onefit's times | Remark |\n|---|---|---|")
    ratios: dict[str, float] = {}
    for pair in pairs():
        for form, make in inputs(pair.usual_rows).items():
            if table.wants(name := f"{pair.name}, {form}") and not any(
                word in form for word in pair.without
            ):
                with warnings.catch_warnings(action="ignore"):
                    found = compare(name, pair, make())
                ratios |= {f"{name}, {method}": ratio for method, ratio in found.items()}
    under = sorted((name for name in ratios if ratios[name] < 1), key=ratios.get)
    mean = geometric_mean(ratios.values())
    print(f"\n{len(ratios)} timings, geometric mean {mean:.1f}x, {len(under)} under 1x.\n")
    for name in under:
        print(f"- {name}: {ratios[name]:.2f}x")


def compare(name: str, pair: Pair, data: Input) -> dict[str, float]:
    y, truth = data.targets(is_classifier(pair.ours) or pair.on_classes)
    models = [pair.adapt(clone(model), data.X).fit(data.X, y) for model in (pair.ours, *pair.peers)]
    ours, *peers = (calls_of(model, pair.methods, data, y, truth) for model in models)
    ours = {method: call for method, call in ours.items() if any(method in peer for peer in peers)}
    for call in ours.values():
        call()  # Compiles.
    own, best = seconds_of([ours], list(ours)), seconds_of(peers, list(ours))
    if close := [method for method in ours if best[method] < CLOSE * own[method]]:
        for times, contenders in ((own, [ours]), (best, peers)):
            again = seconds_of(contenders, close)
            times |= {method: min(times[method], again[method]) for method in close}
    ratios = {method: best[method] / own[method] for method in ours}
    cells = [f"{method} {ratios[method]:.1f}x ({duration(own[method])})" for method in ours]
    print(f"| {name} | {', '.join(cells)} | {remark(models, data, truth)} |", flush=True)
    return ratios


def calls_of(
    model: Any, methods: tuple[str, ...], data: Input, y: np.ndarray, truth: np.ndarray
) -> Calls:
    """What to time of a fitted model: a fit, those of `methods` that it has, and one row."""
    X, queries, spare = data.X, data.queries, clone(model)
    calls: Calls = {}
    for method in filter(partial(hasattr, model), methods):
        if issparse(X) and hasattr(model, "score_samples") and method.startswith("score"):
            continue  # No peer scores sparse rows.
        if method == "partial_fit":
            calls[method] = partial(clone(model).partial_fit, X, y)
        elif method == "fit_transform":
            calls[method] = partial(spare.fit_transform, X, y)
        elif method == "inverse_transform":
            calls[method] = partial(model.inverse_transform, model.transform(queries))
        else:
            extra = [truth] * (method == "score")
            calls[method] = partial(getattr(model, method), queries, *extra)
    fit: Callable[[], Any] = partial(spare.fit, X, y)
    if first := next((method for method in methods if method in calls), None):
        calls["one row"] = partial(getattr(model, first), queries[:1])
        if hasattr(model, "kneighbors_graph") or hasattr(model, "radius_neighbors"):
            # An index is built in `fit` by some and at the first query by others.
            return {"fit": lambda: getattr(fit(), first)(queries)} | calls
    return {"fit": fit} | calls


def seconds_of(contenders: list[Calls], methods: list[str]) -> dict[str, float]:
    """The least time that any contender takes for each method."""
    least = dict.fromkeys(methods, np.inf)
    for calls in contenders:
        time.sleep(0.1)  # Let the idle threads of the last contender stop spinning.
        for method in filter(calls.__contains__, methods):
            seconds = timed(calls[method], repeats=20, seconds=0.04, rest=0)[0]
            least[method] = min(least[method], seconds)
    return least


def remark(models: list[Any], data: Input, truth: np.ndarray) -> str:
    if not (is_classifier(models[-1]) or is_regressor(models[-1])):
        return ""
    try:
        ours, *theirs = (float(model.score(data.queries, truth)) for model in models)
    except ValueError:
        return "the peer predicts NaN"
    if ours < min(theirs) - SLACK:
        return f"scores {ours:.3f}, the peer {min(theirs):.3f}"
    return "the peer diverges" * (max(theirs) < -1e3)
