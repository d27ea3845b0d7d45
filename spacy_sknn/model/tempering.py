"""Keeping a student no surer than its teacher.

The teacher has learned the user's sentences and passes them on, so even held-out ones flatter the student.
The teacher's own confidence on raw text is a fair estimate of how often either is right.
"""

from dataclasses import replace

import numpy as np

from ..encoding.features import Features
from ..encoding.sources.base import PipelineContext
from ..encoding.tokens import Text, Tokens
from .settings import Settings
from .stage import DecoderInput, Stage

_SHIFTS = np.linspace(0, -8, 161)  # of the log odds: from none, to what makes 0.999 a quarter


def confidences(
    stage: Stage, features: Features, texts: list[Text], context: PipelineContext, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the words of these texts, and those of the spans that it finds there."""
    tokens = Tokens.of_texts(texts)
    if not len(tokens):
        return np.empty(0), np.empty(0)
    inputs = features.of_texts(texts, tokens, context, held_out=False)
    given = DecoderInput(inputs, tokens.starts, tokens.breaks)
    prediction = stage.prediction(stage.search(given, settings), given)
    labels = [stage.names[label] for label in prediction.labels.tolist()]
    spans = stage.scheme.units(labels) if stage.scheme.background else ()
    return prediction.confidence, np.array([prediction.span_confidence[a:b].min() for a, b, _ in spans])


def means(found: tuple[np.ndarray, np.ndarray]) -> list[float]:
    return [float(some.mean()) if len(some) else 1.0 for some in found]


def tempered(stage: Stage, own: tuple[np.ndarray, np.ndarray], limits: list[float]) -> Stage:
    """own: its `confidences` on texts that it has not learned. limits: the `means` of its teacher's there."""
    calibration = stage.calibration.copy()
    for row, (values, limit) in enumerate(zip(own, limits, strict=True)):
        if len(values):
            scaled = values * np.exp(_SHIFTS)[:, None]
            shifted = (scaled / (scaled + 1 - values)).mean(axis=1)
            calibration[row, 0] += _SHIFTS[np.abs(shifted - limit).argmin()]
    return replace(stage, calibration=calibration)
