"""What a feature source does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...doc.tokens import Text, Tokens
from ..inputs import Words

_ROUNDING = 2e-3  # The relative error of a sketch that is put down to rounding, as to float16.
_MAX_CACHED = 1 << 16  # values


@dataclass(frozen=True)
class PipelineContext:
    """Where the component stands."""

    nlp: Language
    component: object
    upstream: str | None

    def earlier(self) -> dict[str, Any]:
        """The components before ours, by name. Frozen and disabled ones count."""
        components = self.nlp.components
        end = next((i for i, (_, pipe) in enumerate(components) if pipe is self.component), len(components))
        return dict(components[:end])


class Source:
    """Gives each word a row of floats or, if `categorical`, of hashes.

    Its `state` is plain data, found by `bind` before a fit and saved with the model: all that ties
    the stored vectors to the pipeline that made them.
    """

    name: str
    categorical = False
    state: dict[str, Any]

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        return {}

    def rebind(self, context: PipelineContext, earlier: dict[str, Any]) -> dict[str, Any]:
        """The same before a refit. earlier: the state that it had for the last fit."""
        return self.bind(context)

    def survey(self, labelled: Tokens) -> None:
        """After `bind`: add to the state what it needs of the user's own examples, without any raw text."""

    def annotator(
        self, context: PipelineContext, texts: Sequence[Text], held_out: bool
    ) -> Callable[[list[Doc]], object]:
        """A function that does to bare Docs of these texts, in order, what the pipeline does before us.

        held_out: the result trains a metric, so it must be no better than it would be on new text.
        """
        return lambda docs: None

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        """What has changed since `bind` so that stored vectors are stale, if anything has."""
        return None

    def __call__(self, tokens: Tokens) -> np.ndarray:
        raise NotImplementedError


class StaticSource(Source):
    """One whose row depends on the word alone."""

    is_fixed = False  # Whether nothing outside its state can change that row, so that it may be cached.

    def keys(self, tokens: Tokens, vocab: Vocab) -> np.ndarray:
        """(type,) uint64, equal only for words that have the same row."""
        return tokens.hashes

    def of_words(self, tokens: Tokens, vocab: Vocab, some: Words) -> np.ndarray:
        """(type, width), for some of the distinct words of the tokens."""
        raise NotImplementedError

    def __call__(self, tokens: Tokens) -> np.ndarray:
        return self.of_words(tokens, tokens.docs[0].vocab, slice(None))[tokens.types]


def to_numpy(array: Any) -> np.ndarray:
    """Under `spacy.prefer_gpu()` arrays are CuPy's, which refuse to convert unless asked with `get`."""
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)


def sketch(array: np.ndarray) -> list[float]:
    """A few numbers that differ for different arrays, and agree where only rounding differs."""
    flat = np.nan_to_num(array.astype(np.float64)).ravel()
    directions = _directions if len(flat) <= _MAX_CACHED else _directions.__wrapped__
    return [float(direction @ flat) for direction in directions(len(flat))]


@lru_cache(maxsize=4)
def _directions(size: int) -> list[np.ndarray]:
    """Five fixed ones that look random. The steps are arbitrary."""
    return [np.sin(np.arange(size) ** 2.0 * step + 1) for step in (0.31, 0.73, 1.19, 1.87, 2.39)]


def same_sketch(a: Sequence[float], b: Sequence[float]) -> bool:
    return bool(np.linalg.norm(np.subtract(a, b)) <= _ROUNDING * np.linalg.norm(a))
