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
# A call is timed in two rounds, so that none counts cold, unless it takes more seconds than this.
LONG = 1.0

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
    ours, *peers = (calls_of(model, pair, data, y, truth) for model in models)
    ours = {method: call for method, call in ours.items() if any(method in peer for peer in peers)}
    for call in ours.values():
        call()  # Compiles.
    times = [dict.fromkeys(set(calls) & set(ours), np.inf) for calls in (ours, *peers)]
    for _ in range(2):
        for calls, seconds in zip((ours, *peers), times, strict=True):
            time_again(calls, seconds)
    own, *theirs = times
    best = {method: min(peer.get(method, np.inf) for peer in theirs) for method in ours}
    ratios = {method: best[method] / own[method] for method in ours}
    cells = [f"{method} {ratios[method]:.1f}x ({duration(own[method])})" for method in ours]
    print(f"| {name} | {', '.join(cells)} | {remark(models, data, truth)} |", flush=True)
    return ratios


def calls_of(model: Any, pair: Pair, data: Input, y: np.ndarray, truth: np.ndarray) -> Calls:
    """What to time of a fitted model: a fit, those of the methods that it has, and one row."""
    X, queries, spare = data.X, data.queries, clone(model)
    # An index is built in `fit` by some and at the first query by others.
    methods, lazy = pair.methods, hasattr(pair.ours, "kneighbors_graph")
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
        if lazy:
            return {"fit": lambda: getattr(fit(), first)(queries)} | calls
    return {"fit": fit} | calls


def time_again(calls: Calls, least: dict[str, float]) -> None:
    """Lower each method's `least` seconds to what it takes now."""
    time.sleep(0.1)  # Let the idle threads of the last contender stop spinning.
    for method in filter(least.__contains__, calls):
        if not LONG < least[method] < np.inf:
            seconds = timed(calls[method], repeats=20, seconds=0.025, rest=0)[0]
            least[method] = min(least[method], seconds)


def remark(models: list[Any], data: Input, truth: np.ndarray) -> str:
    if not (is_classifier(models[-1]) or is_regressor(models[-1])):
        return ""
    ours = models[0].score(data.queries, truth)
    try:
        theirs = [float(model.score(data.queries, truth)) for model in models[1:]]
    except ValueError:
        return "the peer predicts NaN"
    if ours < min(theirs) - SLACK:
        return f"scores {ours:.3f}, the peer {min(theirs):.3f}"
    return "the peer diverges" * (max(theirs) < -1e3)
