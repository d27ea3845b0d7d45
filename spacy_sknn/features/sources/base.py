"""The base classes of a feature source, and the source that wraps a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab

from ...doc.tokens import Text, Tokens
from ..inputs import Words

_ROUNDING = 2e-3  # The relative error of a sketch that is put down to rounding, as to float16.
_MAX_CACHED = 1 << 16  # values

Annotator = Callable[[list[Doc]], object]  # Annotates a batch of Docs in place.


@dataclass(frozen=True)
class PipelineContext:
    """A component's place in its pipeline, and the name of the encoder that it was told to read."""

    nlp: Language
    component: object
    upstream: str | None

    def earlier(self) -> dict[str, Any]:
        """Return the components before ours, by name. Frozen and disabled ones count."""
        components = self.nlp.components
        end = next((i for i, (_, pipe) in enumerate(components) if pipe is self.component), len(components))
        return dict(components[:end])


class Source:
    """A source of features: a row of floats for each word or, if `categorical`, of hashes.

    Its `state` is plain data, which `bind` makes before a fit and which is saved with the model. It holds
    all that ties the stored vectors to the pipeline that made them.
    """

    name: str
    categorical = False
    state: dict[str, Any]

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        """Return the state for a fit. Raise ValueError if the pipeline cannot feed this source."""
        return {}

    def rebind(self, context: PipelineContext, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the state for a refit. earlier: the state of the last fit."""
        return self.bind(context)

    def survey(self, labelled: Tokens) -> None:
        """Add to the state, after `bind`, any counts from the labelled examples. Raw text is not included."""

    def annotator(self, context: PipelineContext, texts: Sequence[Text], held_out: bool) -> Annotator:
        """Return a function that annotates bare Docs of these texts as the earlier components would.

        It is called on batches of the Docs, in order.
        held_out: the result trains a metric, so it must be no more accurate than it would be on new text.
        """
        return lambda docs: None

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        """Describe any change since `bind` that makes the stored vectors stale, or return None."""
        return None

    def __call__(self, tokens: Tokens) -> np.ndarray:
        """Return the features, of shape (word, width)."""
        raise NotImplementedError


class StaticSource(Source):
    """A source whose row depends on the word alone, and not on its context."""

    is_fixed = False  # Whether nothing outside its state can change that row, so that it may be cached.

    def keys(self, tokens: Tokens, vocab: Vocab) -> np.ndarray:
        """Return (type,) uint64 keys, which are equal only for words that have the same row."""
        return tokens.hashes

    def of_words(self, tokens: Tokens, vocab: Vocab, some: Words) -> np.ndarray:
        """Return the rows of some of the tokens' distinct words, of shape (type, width)."""
        raise NotImplementedError

    def __call__(self, tokens: Tokens) -> np.ndarray:
        return self.of_words(tokens, tokens.docs[0].vocab, slice(None))[tokens.types]


class Function(Source):
    """A source that calls a function from spaCy's `misc` registry on each Doc, for a row a token."""

    def __init__(self, name: str, arguments: dict[str, Any]) -> None:
        self.name = name
        self.arguments = arguments
        if not callable(self.function):
            raise ValueError(
                f"the feature source {name!r} must return a function of a Doc, not {self.function!r}."
            )

    @cached_property
    def function(self) -> Callable[[Doc], Any]:
        return registry.get("misc", self.name)(**self.arguments)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the function out, as a closure cannot be pickled. It is created again when needed."""
        return {key: value for key, value in vars(self).items() if key != "function"}

    def __call__(self, tokens: Tokens) -> np.ndarray:
        arrays: list[np.ndarray] = []
        for doc in filter(len, tokens.docs):
            array = to_numpy(self.function(doc))
            if array.ndim != 2 or len(array) != len(doc) or (arrays and array.shape[1] != arrays[0].shape[1]):
                raise ValueError(
                    f"the feature source {self.name!r} gave shape {array.shape} for {len(doc)} tokens. "
                    "It must give one row a token, of the same width for every Doc."
                )
            arrays.append(array.astype(np.float32, copy=False))
        return np.concatenate(arrays)[tokens.kept]


def to_numpy(array: Any) -> np.ndarray:
    """Convert an array to NumPy. Under `spacy.prefer_gpu()` it is CuPy's, which needs an explicit `get`."""
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)


def sketch(array: np.ndarray) -> list[float]:
    """Return a few projections of an array, which tell it from another but not from its rounded copy."""
    flat = np.nan_to_num(array.astype(np.float64)).ravel()
    directions = _directions if len(flat) <= _MAX_CACHED else _directions.__wrapped__
    return [float(direction @ flat) for direction in directions(len(flat))]


@lru_cache(maxsize=4)
def _directions(size: int) -> list[np.ndarray]:
    """Return five fixed vectors that look random. The steps are arbitrary."""
    return [np.sin(np.arange(size) ** 2.0 * step + 1) for step in (0.31, 0.73, 1.19, 1.87, 2.39)]


def same_sketch(a: Sequence[float], b: Sequence[float]) -> bool:
    """Return whether two sketches differ by no more than rounding."""
    return bool(np.linalg.norm(np.subtract(a, b)) <= _ROUNDING * np.linalg.norm(a))
