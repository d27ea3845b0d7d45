"""A frozen Hugging Face model that the component runs itself, with a cache of its output."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
from spacy.tokens import Doc

from ... import tuning
from ...doc.tokens import Tokens
from .base import PipelineContext, Source
from .frozen import FrozenModel, Passage, read_config

CACHE_BYTES = 128 << 20  # That is about 40,000 words for a base-size model.
_CHUNK = 500  # Passages whose sums are held in float32 at once.
_LOADING = Lock()


class Encodings:
    """The vectors of passages under one model. Those used last are kept, up to `capacity` bytes."""

    def __init__(self, name: str, layers: Sequence[int] | None) -> None:
        """Load the model, without the layers above those that are read. Raise ValueError if that fails."""
        depth = read_config(name).num_hidden_layers
        layers = layers or [int(share * depth + 0.5) for share in tuning.ENCODER_LAYERS]
        if not all(-depth - 1 <= layer <= depth for layer in layers):
            raise ValueError(f"the model {name!r} has layers 0 to {depth}, so it cannot give {list(layers)}.")
        self._layers = sorted({layer % (depth + 1) for layer in layers})
        self._model = FrozenModel(name, n_layers=self._layers[-1])
        self.checksum = self._model.checksum()
        self.width = len(self._layers) * self._model.network.config.hidden_size
        self.capacity = CACHE_BYTES
        self._kept: OrderedDict[Passage, np.ndarray] = OrderedDict()
        self._size = 0
        self._lock = Lock()  # It is not held while the model runs.

    def get(self, passages: Iterable[Passage]) -> list[np.ndarray]:
        """Return (word, width) float16 for each passage, and run the model on those that are not kept."""
        passages = list(passages)
        with self._lock:
            found = {passage: self._kept[passage] for passage in passages if passage in self._kept}
            for passage in found:
                self._kept.move_to_end(passage)
        missing = [passage for passage in dict.fromkeys(passages) if passage not in found]
        for start in range(0, len(missing), _CHUNK):
            some = missing[start : start + _CHUNK]
            new = dict(zip(some, self._model.encode(some, self._layers), strict=True))
            self._keep(new)
            found |= new
        return [found[passage] for passage in passages]

    def _keep(self, new: dict[Passage, np.ndarray]) -> None:
        with self._lock:
            for passage in new.keys() - self._kept.keys():
                self._kept[passage] = new[passage]
                self._size += new[passage].nbytes
            while self._size > self.capacity:
                self._size -= self._kept.popitem(last=False)[1].nbytes


@lru_cache(maxsize=2)
def load_encodings(name: str, layers: tuple[int, ...] | None) -> Encodings:
    """Load a model once for all the components and refits that use it."""
    return Encodings(name, layers)


class Encoder(Source):
    """The source `encoder`. The pipeline holds the model's name and a checksum, and none of its weights."""

    name = "encoder"

    def __init__(self, model: str = "FacebookAI/roberta-base", layers: Sequence[int] | None = None) -> None:
        """Create the source, without loading the model. layers: 0 is the embeddings and -1 the last."""
        if not isinstance(model, str) or not model:
            raise TypeError("model must be the name of a Hugging Face model, or a folder")
        valid = isinstance(layers, list | tuple) and layers and all(type(layer) is int for layer in layers)
        if not (valid or layers is None):
            raise TypeError("layers must be a list such as [8, -1]")
        self.model = model
        self.layers = None if layers is None else tuple(layers)

    @property
    def encodings(self) -> Encodings:
        with _LOADING:
            return load_encodings(self.model, self.layers)

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        return {"weights": self.encodings.checksum}

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        if self.encodings.checksum != self.state["weights"]:
            return f"the model {self.model!r} does not have the weights that it was fitted with"
        return None

    def __call__(self, tokens: Tokens) -> np.ndarray:
        return np.concatenate(self.encodings.get(passages_of(tokens)), dtype=np.float32)


def encoder_in(specs: Sequence[dict[str, Any]]) -> Encoder | None:
    """Return the first source `encoder` in a `features` setting, or None if it has none."""
    own = (
        {key: spec[key] for key in spec.keys() - {"name"}} for spec in specs if spec["name"] == Encoder.name
    )
    return next((Encoder(**arguments) for arguments in own), None)


def passages_of(tokens: Tokens) -> list[Passage]:
    """Return each Doc's words. The model reads across sentences, which gains about 2 F1 in documents."""
    words = tuple(np.array(tokens.spellings(), object)[tokens.types])
    return [words[start:end] for start, end in pairwise(tokens.starts.tolist())]
