"""The user's own source: a registered function that returns `Doc -> array of shape (token, width)`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry

from ...doc.tokens import Tokens
from .base import Source, to_numpy


class Function(Source):
    """A source that calls a function from spaCy's `misc` registry on each Doc."""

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
