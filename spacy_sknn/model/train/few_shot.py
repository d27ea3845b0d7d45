"""What changes when spans are few: the metric learns less, and the search trusts the graph less."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...features.inputs import Inputs
from ...metric.heads import Supervision
from ...metric.hyperparameters import Hyperparameters
from ...targets.base import Scheme

FEW = 20  # Spans a type.
ENOUGH = 200
# A few sentences show little of what lies outside spans, so opening one costs this times the few-shot weight.
OPENING_PENALTY = 0.3
BY_TYPE = 0.75  # Above this few-shot weight, about 35 spans a type, the metric may learn types alone.
_PLAIN: dict[str, Any] = {
    "hidden": 256,
    "dilations": (),
    "neighbour_weight": 0,
    "swapping": 0,
    "dense_dropout": 0.5,
    "hidden_dropout": 0.3,
    "feature_dropout": 0.6,
}
_SAMPLE = 2000  # words


def few_shot_weight(scheme: Scheme, names: Sequence[str], sizes: np.ndarray) -> float:
    """1 with few spans a type, falling to 0 with enough. sizes: (label,) counted in words."""
    counts = {name: n for name, n in zip(names, sizes.tolist(), strict=True) if n and scheme.opens(name)}
    if not counts:
        return 0.0
    per_type = sum(counts.values()) / len(scheme.public(counts))
    return float(np.interp(np.log(per_type), np.log([FEW, ENOUGH]), [1, 0]))


def simplified(
    scheme: Scheme,
    names: Sequence[str],
    inputs: Inputs,
    hyperparameters: Hyperparameters,
    supervision: Supervision,
) -> tuple[Hyperparameters, Supervision]:
    """Where an encoder has read the context already, a few spans teach only each word's type.

    Its place in a span is then left to the search.
    """
    sizes = np.bincount(supervision.labels[supervision.labels >= 0], minlength=len(names))
    if few_shot_weight(scheme, names, sizes) <= BY_TYPE or not _is_contextual(inputs[:_SAMPLE]):
        return hyperparameters, supervision
    types = [scheme.public([name]) or name for name in names]
    merged = np.array([*map(types.index, types), -1], supervision.labels.dtype)
    return (
        replace(hyperparameters, **_PLAIN),
        supervision._replace(labels=merged[supervision.labels]),
    )


def _is_contextual(inputs: Inputs) -> bool:
    """Whether most dense values differ between two occurrences of a word."""
    order = np.argsort(inputs.words, kind="stable")
    repeats = np.flatnonzero(np.diff(inputs.words[order]) == 0)
    same = np.isclose(inputs.dense[order[repeats]], inputs.dense[order[repeats + 1]])
    return bool(same.sum() < same.size / 2)
