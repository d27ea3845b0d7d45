"""Labelling raw text with fitted stages, for another metric to learn from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...doc.tokens import Tokens
from ...features.inputs import Inputs
from ...targets.base import Labels, Scheme
from ..model import stage_inputs
from ..priors.document import predict
from ..settings import Settings
from ..stage import DecoderInput, Stage

MIN_CONFIDENCE = 0.8  # A less sure label is left unknown.


def label(stages: Sequence[Stage], inputs: Inputs, tokens: Tokens, settings: Settings) -> list[Labels]:
    """For each scheme, a label or None for each word. A tree's parts need each other, so all stay."""
    sequences: list[Labels] = []
    for index, stage in enumerate(stages):
        own = stage_inputs(inputs, stage.scheme, index, sequences[0] if sequences else ())
        given = DecoderInput(own, tokens.starts, tokens.breaks, matches=stage.match(tokens, own))
        prediction, _ = predict(stage, given, settings, tokens.starts)
        labels: Labels = [stage.names[label] for label in prediction.labels.tolist()]
        if len(stages) == 1:
            labels = _without(stage.scheme, labels, prediction.confidence < MIN_CONFIDENCE)
        sequences.append(labels)
    return sequences


def agreed(scheme: Scheme, opinions: Sequence[Labels]) -> Labels:
    """The labels that most of the opinions give."""
    labels = list(opinions[0])
    is_split = np.zeros(len(labels), bool)
    for word, votes in enumerate(zip(*opinions, strict=True)):
        if votes.count(votes[0]) < len(votes):
            [(labels[word], n_votes)] = Counter(votes).most_common(1)
            is_split[word] = 2 * n_votes <= len(votes)
    return _without(scheme, labels, is_split)


def _without(scheme: Scheme, labels: Labels, is_doubtful: np.ndarray) -> Labels:
    """A span goes whole, and so does whatever is only a part of one."""
    is_kept = ~is_doubtful
    if scheme.background:
        is_kept &= np.array([label == scheme.background for label in labels], bool)
        for start, end, kind in scheme.units(labels):
            alone, first, inner, last = scheme.spread(scheme.unit_label(kind))
            whole = [first, *[inner] * (end - start - 2), last] if end > start + 1 else [alone]
            if labels[start:end] == whole and not is_doubtful[start:end].any():
                is_kept[start:end] = True
    return [label if kept else None for label, kept in zip(labels, is_kept.tolist(), strict=True)]
