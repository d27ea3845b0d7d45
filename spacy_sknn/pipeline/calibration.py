"""From margins to the probability that a label is right."""

import numpy as np

CAP = 0.4  # Margins count up to this, in units of the metric's scale.
_ROUGH_CAP = 1.2
_CERTAIN = 1e4  # A larger rough margin means that no other label was allowed.

# Weights of (1, margin, rough margin) for words, and for spans: what a typical corpus gives.
PRIOR = np.array([[0.0, 4.0, 4.0], [-0.7, 4.0, 3.0]])


def _terms(margins: np.ndarray) -> np.ndarray:
    terms = np.ones((len(margins), 3))
    terms[:, 1], terms[:, 2] = np.minimum(margins[:, 0], CAP), margins[:, 1].clip(-CAP, _ROUGH_CAP)
    return terms


def probabilities(weights: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """(2, word), for each word as itself and as the weakest word of a span."""
    logits = (weights[:, None, :] * _terms(margins)).sum(axis=2)  # A matrix product rounds by batch size.
    return np.where(margins[:, 1] > _CERTAIN, 1, 1 / (1 + np.exp(-logits))).astype(np.float32)


def regress(margins: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression, held near the prior where the cases are few. A wider margin never counts less."""
    doubtful = margins[:, 1] <= _CERTAIN
    terms, right, weights = _terms(margins[doubtful]), right[doubtful], prior.copy()
    stiffness = np.array([2.0, 0.3, 0.3])
    for _ in range(40):
        p = 1 / (1 + np.exp(-(terms * weights).sum(axis=1)))
        gradient = np.einsum("ij,i->j", terms, p - right) + stiffness * (weights - prior)
        hessian = np.einsum("ij,ik,i->jk", terms, terms, p * (1 - p)) + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1, np.abs(step).max())
        weights[1:] = np.maximum(weights[1:], 0)
    return weights
