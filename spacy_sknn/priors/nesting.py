"""The phrase prior for nested spans.

The phrase memory knows a span's type, and not what lies inside or around it. Left at that, its prior would
count against every nested label. So lessons also record the label of each word of a span, under a key that is
derived from the span's.
"""

from collections.abc import Sequence

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..hashing import ODD
from ..phrases.keys import HASH_SHIFT, MAX_WORDS, Spellings, phrase_keys, spell
from ..phrases.memory import make_mentions
from ..phrases.table import LABEL_MASK, Mentions, Table
from ..targets.base import Labels, Scheme
from .base import Slots


def _word_keys(keys: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the words of some phrases, end to end, and a key for each. keys: the phrases' own."""
    sizes = np.repeat(ends - starts, ends - starts)
    places = np.arange(len(sizes)) - np.repeat(np.cumsum(ends - starts) - (ends - starts), ends - starts)
    salts = (sizes * MAX_WORDS + places).astype(np.uint64)
    hashes = (np.repeat(keys >> HASH_SHIFT, ends - starts) + salts * ODD) * ODD
    return np.repeat(starts, ends - starts) + places, hashes >> HASH_SHIFT << HASH_SHIFT


def nesting_mentions(
    scheme: Scheme,
    spellings: Spellings,
    words: np.ndarray,
    labels: Labels,
    wrong: np.ndarray,
    gaps: np.ndarray | None,
) -> list[Mentions]:
    """Return mentions for the words of each outermost span of several, and for inner spans of one word.

    The arguments are those of `find_mentions`.
    """
    outer = scheme.units([label and scheme.layers(label)[0] for label in labels])
    bounds = [(a, b) for a, b, _ in outer if 1 < b - a <= MAX_WORDS and all(labels[a:b])]
    starts, ends = np.array(bounds, np.int64).reshape(-1, 2).T.copy()
    inside, keys = _word_keys(phrase_keys(spellings, words, starts, ends, gaps)[0], starts, ends)
    corrects = np.array([wrong[a:b].any() for a, b in bounds], bool)
    names = [labels[word] or "" for word in inside.tolist()]
    by_word = Mentions(keys, names, inside, np.repeat(corrects, ends - starts), 0)

    innermost = {w: scheme.layers(name)[-1] for w, name in zip(inside.tolist(), names, strict=True)}
    lone = {word: label for word, label in innermost.items() if scheme.spread(label)[0] == label}
    alone = make_mentions(spellings, words, list(lone), [w + 1 for w in lone], list(lone.values()), gaps)
    return [by_word, alone._replace(corrects=wrong[list(lone)])]


class NestingPrior:
    """What gives the phrase prior's spans the spans inside and around them."""

    def __init__(self, lessons: Table, scheme: Scheme, names: Sequence[str]) -> None:
        self._scheme = scheme
        self._names = names
        opens_inner = np.array([len(scheme.layers(name)) > 1 and scheme.opens(name) for name in names])
        self.penalties = tuning.NESTING_BIAS * ~opens_inner  # (label,) for the search to add to its cost
        numbers = {name: label for label, name in enumerate(names)}
        self._outermost = np.array([*(numbers[scheme.layers(name)[0]] for name in names), -1])
        # A key's last row is its latest correction, or else its commonest label.
        order = np.lexsort((lessons.counts, lessons.latest, lessons.keys >> HASH_SHIFT))
        self._keys = np.append(np.uint64(0), lessons.keys[order] >> HASH_SHIFT << HASH_SHIFT)
        taught = np.array([numbers.get(name, -1) for name in lessons.names], np.int32)
        self._labels = np.append(-1, taught[lessons.keys[order] & LABEL_MASK])

    def __call__(self, slots: Slots, inputs: Inputs, found: np.ndarray) -> None:
        """Change the phrase prior's slots in place. found: (word,) its label in a search without priors."""
        starts = np.flatnonzero((slots.bounds[:, 0] == 0) & (slots.bounds[:, 1] > 0))
        ends = starts + slots.bounds[starts, 1]
        self._follow_search(slots, starts, ends, found)
        self._follow_lessons(slots, starts, ends, inputs)

    def _follow_search(self, slots: Slots, starts: np.ndarray, ends: np.ndarray, found: np.ndarray) -> None:
        """Favour the labels that were found for each phrase, if they have it as a span of its type.

        Where that is an inner span, the phrase may also stand alone, and the words around it decide.
        """
        spans = set(self._scheme.units([self._names[label] for label in found.tolist()]))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            first = slots.labels[start, 0]
            if not any((start, end, kind) in spans for kind in self._scheme.public([self._names[first]])):
                continue
            if np.array_equal(self._outermost[found[start:end]], slots.labels[start:end, 0]):
                slots.labels[start:end, 0] = found[start:end]
            else:
                slots.labels[start:end, 1] = found[start:end]
                slots.weights[start:end, 1] = slots.weights[start:end, 0]

    def _follow_lessons(self, slots: Slots, starts: np.ndarray, ends: np.ndarray, inputs: Inputs) -> None:
        """Favour the inner spans that lessons give each phrase, if they give it the same type."""
        keys, _ = phrase_keys(spell(inputs.spellings()), inputs.words, starts, ends, inputs.gaps)
        words, wanted = _word_keys(keys, starts, ends)
        rows = self._keys.searchsorted(wanted, "right") - 1
        taught = np.where(self._keys[rows] == wanted, self._labels[rows], -1)
        fits = self._outermost[taught] == self._outermost[slots.labels[words, 0]]
        slots.labels[words[fits], 0] = taught[fits]
