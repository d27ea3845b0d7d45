"""From margins to the probability that a label is right."""

import numpy as np

from ..jit.compile import kernel

CAP = 0.2  # Margins count up to this, in units of the metric's scale.
_FAR = 1.2  # Distances to centres count up to this.
_CERTAIN = 1e4  # A larger coarse margin means that no other label was allowed.

COARSE_MARGIN = 2  # A column of `find_features`.

# Weights of the columns of `find_features` for words, and for spans: what a typical corpus gives.
PRIOR = np.array([[4.0, 1.0, 2.0, 4.0, 1.2, 0.7], [2.5, 1.0, 2.0, 3.0, 1.0, 0.5]])


@kernel
def find_features(
    margins: np.ndarray,
    scale: float,
    runs: np.ndarray,
    rare: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[word]` with 1, or infinity where no other label was allowed, and what speaks for the label.

    margins: see `Decoded`. A word's coarse cost is the distance to its label's centre.
    """
    for t in range(len(out)):
        out[t, 0] = np.inf if margins[t, 1] > _CERTAIN else 1.0
        out[t, 1] = min(margins[t, 0] / scale, CAP)
        out[t, 2] = min(margins[t, 1], _FAR)
        out[t, 3] = -min(margins[t, 2], _FAR)
        out[t, 4] = 0.0
        out[t, 5] = -1.0 * rare[t]
        if t and runs[t] == runs[t - 1]:  # An uncertain word makes those beside it less certain.
            out[t, 4] = out[t - 1, 3]
            out[t - 1, 4] = min(out[t - 1, 4], out[t, 3])


@kernel
def _weigh(weights: np.ndarray, features: np.ndarray, out: np.ndarray) -> None:
    for kind in range(len(weights)):
        for t in range(len(features)):
            logit = weights[kind, 0]
            for i in range(1, features.shape[1]):
                logit += weights[kind, i] * features[t, i]
            out[kind, t] = 1.0 if features[t, 0] == np.inf else 1 / (1 + np.exp(-logit))


def probabilities(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return (2, word): each word's confidence as itself, and as the weakest word of a span."""
    out = np.empty((len(weights), len(features)), np.float32)
    _weigh(weights, features, out)
    return out


def regress(features: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Fit a logistic regression, held near the prior where cases are few. No weight may be negative."""
    is_open = np.isfinite(features[:, 0])
    features = features[is_open].astype(float)
    right = right[is_open]
    weights = prior.copy()
    free = np.ones(len(prior), bool)
    for _ in range(25):
        p = 1 / (1 + np.exp(-(features * weights).sum(axis=1)))
        gradient = np.einsum("ij,i->j", features, p - right) + 0.5 * (weights - prior)
        hessian = np.einsum("ij,ik->jk", features, features * (p * (1 - p))[:, None]) + 0.5 * np.eye(
            len(prior)
        )
        free[1:] = (weights[1:] > 0) | (gradient[1:] < 0)
        step = np.linalg.solve(hessian[free][:, free], gradient[free])
        weights[free] -= step / max(1, np.abs(step).max())
        weights[1:] = np.maximum(weights[1:], 0)
    return weights
