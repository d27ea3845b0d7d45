"""Lowering the confidence of spans in text that is unlike the training set.

The metric maps every word near some label, so its distances do not show such text. Rare words do: they are
far more common outside the spans than they were in training.
"""

import numpy as np

from ..jit.compile import kernel
from ..tuning import AWAY_DISCOUNT, AWAY_LOG_ODDS, AWAY_RARITY, AWAY_SHARPNESS, AWAY_WINDOW


def usual_rarity(is_rare: np.ndarray, is_outside: np.ndarray) -> float:
    """Return `Encoder.rarity` for a training set, given (word,) masks."""
    return (np.count_nonzero(is_rare & is_outside) + 1) / (np.count_nonzero(is_outside) + 1)


@kernel
def discount_spans(
    documents: np.ndarray,
    labels: np.ndarray,
    background: int,
    is_rare: np.ndarray,
    usual: float,
    is_taught: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """Lower each span's confidence by the chance that the words around it are from another kind of text.

    usual: the share of rare words outside spans in training. is_taught: (word,), or empty if none is.
    """
    for_rare = np.log(1 + AWAY_RARITY * (1 - usual) / usual)  # The log likelihood ratios of one word.
    for_common = np.log(1 - AWAY_RARITY)
    for doc in range(len(documents) - 1 if usual < 1 else 0):
        for word in range(documents[doc], documents[doc + 1]):
            if labels[word] == background or confidence[word] == 1 or (len(is_taught) and is_taught[word]):
                continue
            n_outside = 0
            n_rare = 0
            first = max(word - AWAY_WINDOW, documents[doc])
            for other in range(first, min(word + AWAY_WINDOW + 1, documents[doc + 1])):
                n_outside += labels[other] == background
                n_rare += (labels[other] == background) & is_rare[other]
            evidence = n_rare * for_rare + (n_outside - n_rare) * for_common
            confidence[word] *= 1 - AWAY_DISCOUNT / (1 + np.exp(-AWAY_LOG_ODDS - AWAY_SHARPNESS * evidence))
