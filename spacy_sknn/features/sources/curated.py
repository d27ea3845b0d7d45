"""Reading a transformer from spacy-curated-transformers, which spaCy's own `*_trf` pipelines have."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words

from .base import to_numpy
from .pieces import mean_of_pieces

_BATCH = 1024  # tokens


def is_curated(pipe: object) -> bool:
    return hasattr(pipe, "all_layer_outputs")


def encode(pipe: Any, docs: Sequence[Doc]) -> list[list[Any]]:
    """For each Doc, the layers that the component gives: all of them, or the last alone."""
    by_length = sorted(docs, key=len)  # So there is little padding.
    outputs: dict[Doc, list[Any]] = {}
    for batch in minibatch_by_words(by_length, _BATCH, discard_oversize=False):
        outputs.update(zip(batch, pipe.predict(batch).all_outputs, strict=True))
    return [outputs[doc] for doc in docs]


def pool(layers: Sequence[Any]) -> np.ndarray:
    """(token, layer * width), from a Ragged of word pieces for each layer."""
    pieces = np.hstack([to_numpy(layer.dataXd) for layer in layers], dtype=np.float32)
    return mean_of_pieces(pieces, np.arange(len(pieces)), to_numpy(layers[0].lengths))
