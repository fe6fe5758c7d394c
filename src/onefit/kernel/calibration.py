"""Class probabilities from least-squares scores, which aim at +1 for the class and -1 otherwise.

With p = (score + 1) / 2, a class's logit is a p + b asinh(p / 0.1), and a, b > 0. The first term
suits classes that separate. The second is nearly log p, and suits noisy classes, where p is
already close to a probability. Both rise with the score, so the best class stays the best.
"""

import numpy as np

from onefit.linear.base import best_codes, both_scores

_SOFTNESS = 0.1
_FLOOR = 1e-3


def fit_calibration(
    scores: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The (a, b) with the least log loss on held-out `scores`, for true classes `codes`.

    `scores` is (rows, classes) or, for two classes, the second one's (rows,). One row's worth of
    doubt is spread over the classes, as Platt did, so that perfect scores give finite logits.
    """
    features = _features(scores)
    share = np.ones(len(codes)) if weights is None else weights
    doubt = 1 / (max(share.sum(), len(codes)) + 2)
    share = share / share.sum()
    truth = features[:, codes, np.arange(len(codes))]
    wanted = ((1 - doubt) * truth + doubt * features.mean(axis=1)) @ share

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        # The best class has features 0 and the others less, so nothing overflows.
        odds = np.exp(point[0] * features[0] + point[1] * features[1])
        total = odds.sum(axis=0)
        weighted = features * (odds / total)
        means = weighted.sum(axis=1)
        second = (weighted * share).reshape(2, -1) @ features.reshape(2, -1).T
        loss = np.log(total) @ share - point @ wanted
        return loss, means @ share - wanted, second - (means * share) @ means.T

    point = np.array([2.0, 0.5])
    loss, gradient, hessian = evaluate(point)
    for _ in range(50):
        step = _bounded_newton_step(point, gradient, hessian)
        if -gradient @ step < 1e-12:
            break
        while (trial := evaluate(point + step))[0] > loss and abs(step).max() > 1e-9:
            step /= 2
        point = point + step
        loss, gradient, hessian = trial
    return point


def probabilities(scores: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """(rows, classes) probabilities, whose argmax is that of the scores."""
    features = _features(scores)
    odds = np.exp(calibration[0] * features[0] + calibration[1] * features[1])
    # A lead too small to survive rounding must still be a lead.
    odds[best_class(scores), np.arange(len(scores))] += 1e-14
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)


def class_scores(scores: np.ndarray) -> np.ndarray:
    """A column for each class, also where two classes share one score."""
    return both_scores(_as_columns(scores))


def best_class(scores: np.ndarray) -> np.ndarray:
    return best_codes(_as_columns(scores))


def _as_columns(scores: np.ndarray) -> np.ndarray:
    return scores[:, None] if scores.ndim == 1 else scores


def _features(scores: np.ndarray) -> np.ndarray:
    """Both terms of each logit, less those of the row's best class: (2, classes, rows)."""
    p = (np.ascontiguousarray(class_scores(scores).T) + 1) / 2
    features = np.stack([p, np.arcsinh(p / _SOFTNESS)])
    return features - features.max(axis=1, keepdims=True)


def _bounded_newton_step(
    point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray
) -> np.ndarray:
    """The step to the quadratic model's minimum, with both numbers kept at or above the floor."""
    (aa, ab), (_, bb) = (hessian + (1e-9 * hessian.trace() + 1e-15) * np.eye(2)).tolist()
    (ga, gb), (least_a, least_b) = gradient.tolist(), (_FLOOR - point).tolist()
    determinant = aa * bb - ab * ab
    a, b = (ab * gb - bb * ga) / determinant, (ab * ga - aa * gb) / determinant
    if a >= least_a and b >= least_b:
        return np.array([a, b])
    on_edges = [
        (least_a, max(least_b, -(gb + ab * least_a) / bb)),
        (max(least_a, -(ga + ab * least_b) / aa), least_b),
    ]
    return min(map(np.array, on_edges), key=lambda step: step @ (gradient + hessian @ step / 2))
