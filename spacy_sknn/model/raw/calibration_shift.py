"""Keeping a student no surer than its teacher.

The teacher has learned the user's sentences and passes them on, so even held-out ones flatter the student.
The teacher's own confidence on raw text is a fair estimate of how often either is right.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...doc.tokens import Text, Tokens
from ...features.inputs import Inputs
from ..settings import Settings
from ..stage import DecoderInput, Stage

_SHIFTS = np.linspace(0, -8, 161)  # of the log odds: from none, to what makes 0.999 a quarter


InputsOf = Callable[[list[Text], Tokens], Inputs]
Confidences = tuple[np.ndarray, np.ndarray]  # Those of some words, and of the spans that are found in them.


def confidences(
    stages: Sequence[Stage], texts: list[Text], inputs_of: InputsOf, settings: Settings
) -> list[Confidences]:
    """Each stage's on these texts."""
    tokens = Tokens.of_texts(texts)
    if not len(tokens):
        return [(np.empty(0), np.empty(0))] * len(stages)
    given = DecoderInput(inputs_of(texts, tokens), tokens.starts, tokens.breaks)
    return [_confidences(stage, replace(given), settings) for stage in stages]


def _confidences(stage: Stage, given: DecoderInput, settings: Settings) -> Confidences:
    prediction = stage.prediction(stage.search(given, settings), given)
    labels = [stage.names[label] for label in prediction.labels.tolist()]
    spans = stage.scheme.units(labels) if stage.scheme.background else ()
    return prediction.confidence, np.array([prediction.span_confidence[a:b].min() for a, b, _ in spans])


def means(found: Confidences) -> list[float]:
    return [float(some.mean()) if len(some) else 1.0 for some in found]


def tempered(stage: Stage, own: Confidences, limits: list[float]) -> Stage:
    """own: its `confidences` on texts that it has not learned. limits: the `means` of its teacher's there."""
    calibration = stage.calibration.copy()
    for row, (values, limit) in enumerate(zip(own, limits, strict=True)):
        if len(values):
            scaled = values * np.exp(_SHIFTS)[:, None]
            shifted = (scaled / (scaled + 1 - values)).mean(axis=1)
            calibration[row, 0] += _SHIFTS[np.abs(shifted - limit).argmin()]
    return replace(stage, calibration=calibration)
