"""From margins to the probability that a label is right."""

import numpy as np

CAP = 0.2  # Margins count up to this, in units of the metric's scale.
_FAR = 1.2  # Distances to centres count up to this.
_CERTAIN = 1e4  # A larger rough margin means that no other label was allowed.

# Weights of the terms of `signs` for words, and for spans: what a typical corpus gives.
PRIOR = np.array([[4.0, 1.0, 2.0, 4.0, 1.2, 0.7], [2.5, 1.0, 2.0, 3.0, 1.0, 0.5]])


def signs(margins: np.ndarray, distances: np.ndarray, runs: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """(word, term): 1, then what speaks for each label. All is infinite where no other was allowed.

    margins: (word, 2), exact and rough. distances: (word,), to the centre of the label's elements.
    """
    terms, distances = np.zeros((len(margins), PRIOR.shape[1]), np.float32), np.minimum(distances, _FAR)
    terms[:, 0], terms[:, 1] = 1, np.minimum(margins[:, 0], CAP)
    terms[:, 2], terms[:, 3], terms[:, 5] = np.minimum(margins[:, 1], _FAR), -distances, -1.0 * rare
    together = runs[1:] == runs[:-1]  # A doubtful word beside this one casts doubt on it too.
    terms[1:, 4] = terms[:-1, 3] * together
    terms[:-1, 4] = np.minimum(terms[:-1, 4], terms[1:, 3] * together)
    terms[margins[:, 1] > _CERTAIN, 0] = np.inf
    return terms


def probabilities(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(2, word), for each word as itself and as the weakest word of a span."""
    certain, logits = np.isinf(terms[:, 0]), weights[:, :1]
    for i in range(1, terms.shape[1]):  # A matrix product would round differently by batch size.
        logits = logits + weights[:, i, None] * terms[:, i]
    return np.maximum(certain, 1 / (1 + np.exp(-logits))).astype(np.float32)


def regress(terms: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression, held near the prior where the cases are few. No good sign counts against."""
    doubtful = np.isfinite(terms[:, 0])
    terms, right, weights = terms[doubtful].astype(float), right[doubtful], prior.copy()
    free = np.ones(len(prior), bool)
    for _ in range(25):
        p = 1 / (1 + np.exp(-(terms * weights).sum(axis=1)))
        gradient = np.einsum("ij,i->j", terms, p - right) + 0.5 * (weights - prior)
        hessian = np.einsum("ij,ik->jk", terms, terms * (p * (1 - p))[:, None]) + 0.5 * np.eye(len(prior))
        free[1:] = (weights[1:] > 0) | (gradient[1:] < 0)
        step = np.linalg.solve(hessian[free][:, free], gradient[free])
        weights[free] -= step / max(1, np.abs(step).max())
        weights[1:] = np.maximum(weights[1:], 0)
    return weights
