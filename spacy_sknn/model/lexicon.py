"""The phrase memory as the lemmatizer's dictionary: each known word's edits, and the known lemmas.

A known word is likely to have an edit that it has had before. A new word is likely to have one that
leads to a known lemma.
"""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..phrases.keys import HASH_SHIFT, LABEL_BITS, phrase_keys, spell
from ..phrases.memory import PhraseMemory, make_mentions
from ..phrases.table import LABEL_MASK, Mentions, Table, join
from ..search.hints import N_SLOTS
from ..targets import edits
from ..targets.base import Labels
from ..targets.lemmas import LISTED, UNCHANGED

LEMMA_MARK = "\0"  # It sets a lemma's phrase apart from that of the word with the same letters.
# The weight, in mentions, that a known word sets aside for edits that it has not shown.
WORD_DOUBT = float(os.environ.get("WD", 0.3))
OTHER_CASE = float(os.environ.get("OC", 0.2))  # What a mention in another letter case weighs.
LEMMA_SHARE = float(os.environ.get("LS", 0.4))  # The hint for an edit that leads to a known lemma.


class Entry(NamedTuple):
    fitting: tuple[int, ...]  # labels
    likely: tuple[int, ...] = (-1,) * N_SLOTS
    shares: tuple[float, ...] = (0.0,) * N_SLOTS
    listed: str = ""  # the rare edit that LISTED stands for


def with_lemmas(mentions: Mentions, words: Sequence[str], types: np.ndarray, labels: Labels) -> Mentions:
    """The mentions of the words, and one of each word's lemma."""
    starts = [i for i, label in enumerate(labels) if label]
    pairs = list(zip(filter(None, labels), types[starts].tolist(), strict=True))
    rows = {pair: row for row, pair in enumerate(dict.fromkeys(pairs))}
    spellings = spell([LEMMA_MARK + (edits.apply(label, words[word]) or "") for label, word in rows])
    places = np.arange(len(pairs))
    lemmas = np.array([rows[pair] for pair in pairs], np.int32)
    own = make_mentions(spellings, lemmas, places.tolist(), (places + 1).tolist(), [UNCHANGED] * len(pairs))
    mentions = join([mentions, own._replace(starts=np.array(starts, np.int64), longest=0)])
    return mentions.select(np.argsort(mentions.starts, kind="stable"))


def _keys(words: Sequence[str]) -> np.ndarray:
    places = np.arange(len(words))
    return phrase_keys(spell(words), places.astype(np.int32), places, places + 1)[0]


def _rows(table: Table, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each phrase's rows start and end, in any letter case."""
    lowest = keys >> HASH_SHIFT << HASH_SHIFT
    highest = lowest | ((np.uint64(1) << HASH_SHIFT) - np.uint64(1))
    return table.keys.searchsorted(lowest), table.keys.searchsorted(highest, "right")


class Lexicon:
    def __init__(self, names: Sequence[str], phrases: PhraseMemory) -> None:
        self._numbers = {name: label for label, name in enumerate(names)}
        self._index = edits.EditIndex(names)
        self._corpus = phrases.corpus or Table()
        self._lessons = phrases.lessons

    def entries(self, words: Sequence[str]) -> list[Entry]:
        keys = _keys(words)
        bounds = zip(*(side.tolist() for side in _rows(self._corpus, keys)), strict=True)
        options = [list(self._index.lemmas(word)) for word in words]
        seen = [self._edits_of(*known) for known in zip(words, keys.tolist(), bounds, strict=True)]
        lemmas = [lemma for some, own in zip(options, seen, strict=True) if not own for _, lemma in some]
        is_known = iter(self._are_lemmas(lemmas))
        return [
            self._of_known(some, own) if own else self._of_new(some, list(islice(is_known, len(some))))
            for some, own in zip(options, seen, strict=True)
        ]

    def _edits_of(self, word: str, key: int, rows: tuple[int, int]) -> dict[str, float]:
        """The weight of each edit that the corpus has for the word, and that fits it as it is spelled."""
        table = self._corpus
        weights: dict[str, float] = {}
        for row in range(*rows):
            other = int(table.keys[row])
            edit = table.names[other & int(LABEL_MASK)]
            if edits.apply(edit, word):
                factor = 1 if other >> int(LABEL_BITS) == key >> int(LABEL_BITS) else OTHER_CASE
                weights[edit] = weights.get(edit, 0) + factor * int(table.counts[row])
        return weights

    def _are_lemmas(self, lemmas: Sequence[str]) -> list[bool]:
        """In the same kind of letter case."""
        keys = _keys([LEMMA_MARK + lemma for lemma in lemmas])
        found = np.zeros(len(keys), bool)
        for table in self._corpus, self._lessons:
            found |= table.keys.searchsorted(keys) < table.keys.searchsorted(keys | LABEL_MASK, "right")
        return found.tolist()

    def _of_known(self, options: list[tuple[int, str]], weights: dict[str, float]) -> Entry:
        fitting = [label for label, _ in options]
        by_label = Counter({self._numbers[edit]: w for edit, w in weights.items() if edit in self._numbers})
        rare = [edit for edit in weights if edit not in self._numbers]
        listed = max(rare, key=weights.__getitem__) if rare and LISTED in self._numbers else ""
        if listed:
            fitting.append(self._numbers[LISTED])
            by_label[self._numbers[LISTED]] = weights[listed]  # type: ignore[assignment]
        total = sum(weights.values()) + WORD_DOUBT
        return _entry(fitting, [(label, w / total) for label, w in by_label.most_common(N_SLOTS)], listed)

    def _of_new(self, options: list[tuple[int, str]], is_known: list[bool]) -> Entry:
        """The longer a known lemma, the less likely it is to be found by chance."""
        known = [option for option, found in zip(options, is_known, strict=True) if found]
        known.sort(key=lambda option: -len(option[1]))
        labels = {lemma: label for label, lemma in reversed(known)}
        best = [labels[lemma] for lemma in dict.fromkeys(lemma for _, lemma in known)][:N_SLOTS]
        return _entry([label for label, _ in options], [(label, LEMMA_SHARE) for label in best], "")


def _entry(fitting: list[int], hints: list[tuple[int, float]], listed: str) -> Entry:
    likely, shares = zip(*hints, *[(-1, 0.0)] * (N_SLOTS - len(hints)), strict=True)
    return Entry(tuple(fitting), likely, shares, listed)
