"""The parser's draft trees: as hints to its search, and as evidence of how sure each arc is."""

import os
from collections.abc import Sequence

import numpy as np

from ..drafting.drafter import Drafter, DraftTrainer
from ..drafting.labels import encode
from ..encoding.inputs import Inputs
from ..search.records import Records
from ..targets import hexatags
from .calibration import regress

SHARES = eval(
    os.environ.get("SH", "(0.33, 0.27)")
)  # of the hint, for the draft from the left and that from the right
# Weights of the columns of `attachment_features`: what a typical treebank gives.
PRIOR = np.array([-1.0, 1.0, 1.0, 1.0, 1.0, 0.3])


def offsets_of(labels: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(word,) int32: the offset of its head. A word without a label is its own."""
    heads = hexatags.decode(np.array([*names, None], object)[labels].tolist())
    return (np.array(heads) - np.arange(len(heads))).astype(np.int32)


def train_round(
    trainer: DraftTrainer, inputs: Inputs, records: Records, names: Sequence[str], chosen: np.ndarray
) -> Drafter | None:
    """On the trees all of whose words are chosen and alive, if there are any."""
    is_last = np.array([name.endswith(".") for name in names] + [True])[records.labels]
    trees = np.cumsum(is_last) - is_last
    kept = ~np.isin(trees, trees[~(chosen & records.alive)])
    if not kept.any():
        return None
    starts = np.append(0, np.flatnonzero(is_last[kept]) + 1)
    return trainer.round(inputs[kept], offsets_of(records.labels[kept], names), starts)


def hints_of(drafts: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and shares, as in `Hints`. numbers: the stage's for each of `hexatags.LABELS`."""
    labels = np.stack([numbers[encode(draft)] for draft in drafts], axis=1)
    agree = labels[:, :1] == labels[:, 1:]
    shares = np.where(agree, [sum(SHARES), 0], SHARES).astype(np.float32)
    labels[agree.ravel(), 1] = -1
    return labels, shares


def attachment_features(offsets: np.ndarray, drafts: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    """(word, 6): 1, and what speaks for its head. sureness: (word,) the chance that its label is right.

    An arc follows from the labels of all the words that it spans.
    """
    words = np.arange(len(offsets))
    heads = words + offsets
    logs = np.log(np.maximum(sureness, 1e-3, dtype=np.float64))
    sums = np.append(0, np.cumsum(np.rint(1000 * logs)))  # Whole numbers, which the batch cannot change.
    spanned = (sums[np.maximum(words, heads) + 1] - sums[np.minimum(words, heads)]) / 1000
    own = np.log(np.clip(sureness, 0.01, 0.995) / np.clip(1 - sureness, 0.005, 0.99))
    agree = drafts == offsets
    columns = [np.ones(len(words)), own / 2, *agree, np.exp(spanned), own[heads] / 2]
    return np.stack(columns, axis=1).astype(np.float32)


def calibrate(
    labels: np.ndarray, gold: Records, names: Sequence[str], drafts: np.ndarray, sureness: np.ndarray
) -> np.ndarray:
    """Weights for `attachment_features`, from the labels that were found for held-out trees."""
    offsets = offsets_of(labels, names)
    right = offsets == offsets_of(gold.labels, names)
    return regress(attachment_features(offsets, drafts, sureness)[gold.alive], right[gold.alive], PRIOR)
