"""The prior of a dictionary, which gives each spelling an entry: the labels that fit, and the likely ones."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..features.inputs import Inputs
from ..search.priors import N_SLOTS
from .base import Allowed, LabelPriors, Slots

MAX_CACHED = 100_000  # words
MAX_CACHED_LENGTH = 64  # characters


class Entry(NamedTuple):
    """What a dictionary says of one spelling."""

    fitting: tuple[int, ...]  # labels
    likely: tuple[int, ...] = (-1,) * N_SLOTS
    weights: tuple[float, ...] = (0.0,) * N_SLOTS
    listed: str = ""  # the rare edit that the pooled label stands for

    def with_priors(self, priors: list[tuple[int, float]]) -> "Entry":
        """Return the entry with these pairs of a label and its weight, which come best first."""
        likely, weights = zip(*[*priors, *[(-1, 0.0)] * N_SLOTS][:N_SLOTS], strict=True)
        return self._replace(likely=likely, weights=weights)


class DictionaryPrior:
    """Caches a dictionary's entries. Threads need no lock: a word's entry is always the same."""

    def __init__(self, entries: Callable[[Sequence[str]], list[Entry]], n_labels: int) -> None:
        self._entries = entries
        self._n_labels = n_labels
        self._cached: dict[str, Entry] = {}

    def __call__(self, inputs: Inputs, breaks: np.ndarray, written: Mapping[int, str]) -> LabelPriors:
        fitting, likely, weights, listed = zip(*self._look_up(inputs.spellings()), strict=True)
        rows = {labels: row for row, labels in enumerate(dict.fromkeys(fitting))}
        fits = np.zeros((len(rows), self._n_labels), bool)
        fits[np.repeat(np.arange(len(rows)), list(map(len, rows))), list(chain.from_iterable(rows))] = True
        words = inputs.words
        [pooled] = np.array(list(map(bool, listed)))[words].nonzero()
        return LabelPriors(
            Slots.of_words(
                np.fromiter(chain.from_iterable(likely), np.int32).reshape(-1, N_SLOTS)[words],
                np.fromiter(chain.from_iterable(weights), np.float32).reshape(-1, N_SLOTS)[words],
            ),
            Allowed(np.fromiter(map(rows.__getitem__, fitting), np.int32)[words], fits),
            {word: listed[words[word]] for word in pooled.tolist()},
        )

    def _look_up(self, words: list[str]) -> list[Entry]:
        if len(self._cached) > MAX_CACHED:
            self._cached = {}
        cached = self._cached
        new = [word for word in words if word not in cached]
        found = dict(zip(new, self._entries(new), strict=True)) if new else {}
        cached.update((word, entry) for word, entry in found.items() if len(word) <= MAX_CACHED_LENGTH)
        return [found[word] if word in found else cached[word] for word in words]
