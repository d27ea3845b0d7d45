"""How few a corpus's spans are, and the simpler metric that very few of them get."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ... import tuning
from ...features.inputs import Inputs
from ...metric.heads import Supervision
from ...metric.hyperparameters import Hyperparameters
from ...targets.base import Scheme

_SAMPLE_SIZE = 2000  # The words that are checked for contextual features.


def few_shot_weight(scheme: Scheme, names: Sequence[str], sizes: np.ndarray) -> float:
    """Return 1 with few spans a type, falling to 0 with enough. It is 0 if the labels mark no spans.

    sizes: (label,) the number of words with each label.
    """
    counts = {name: n for name, n in zip(names, sizes.tolist(), strict=True) if n and scheme.opens(name)}
    if not counts:
        return 0.0
    per_type = sum(counts.values()) / len(scheme.public(counts))
    return float(np.interp(np.log(per_type), np.log([tuning.FEW_SPANS, tuning.ENOUGH_SPANS]), [1, 0]))


def simplify_for_few_shot(
    scheme: Scheme,
    names: Sequence[str],
    inputs: Inputs,
    hyperparameters: Hyperparameters,
    supervision: Supervision,
) -> tuple[Hyperparameters, Supervision]:
    """Switch to a shallow network that learns span types alone, if spans are few and features contextual.

    The features have read the context already, and the search finds each word's place in its span.
    """
    sizes = np.bincount(supervision.labels[supervision.labels >= 0], minlength=len(names))
    is_few = few_shot_weight(scheme, names, sizes) > tuning.FEW_SHOT_THRESHOLD
    if not is_few or not _is_contextual(inputs[:_SAMPLE_SIZE]):
        return hyperparameters, supervision
    types = [scheme.public([name]) or name for name in names]
    merged = np.array([*map(types.index, types), -1], supervision.labels.dtype)
    hyperparameters = replace(hyperparameters, **tuning.FEW_SHOT_HYPERPARAMETERS)
    return hyperparameters, supervision._replace(labels=merged[supervision.labels])


def _is_contextual(inputs: Inputs) -> bool:
    """Return whether most dense values differ between two occurrences of a word."""
    order = np.argsort(inputs.words, kind="stable")
    repeats = np.flatnonzero(np.diff(inputs.words[order]) == 0)
    same = np.isclose(inputs.dense[order[repeats]], inputs.dense[order[repeats + 1]])
    return bool(same.sum() < same.size / 2)
