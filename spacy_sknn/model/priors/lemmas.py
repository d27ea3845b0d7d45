"""The phrase memory as the lemmatizer's dictionary: each known word's edits, and the known lemmas.

A known word is likely to have an edit that it has had before. A new word is likely to have one that
leads to a known lemma.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from ...phrases.keys import HASH_SHIFT, LABEL_BITS, phrase_keys, spell
from ...phrases.memory import PhraseMemory, make_mentions
from ...phrases.table import LABEL_MASK, Mentions, Table, join
from ...search.priors import N_SLOTS
from ...targets import edits
from ...targets.base import Labels
from ...targets.lemmas import LISTED, UNCHANGED

LEMMA_MARK = "\0"  # It sets a lemma's phrase apart from that of the word with the same letters.
# The weight, in mentions, that a known word sets aside for edits that it has not shown.
WORD_DOUBT = 0.6
OTHER_CASE = 0.1  # What all its mentions in other letter cases weigh together.
MIN_RARE_ENDING = 3  # A rare edit is tried on new words if it shortens an ending this long. Others are typos.
LEMMA_SHARE = 0.45  # The hint for an edit that leads to a known lemma.
NO_CHANGE = (UNCHANGED, "lower")


class Entry(NamedTuple):
    fitting: tuple[int, ...]  # labels
    likely: tuple[int, ...] = (-1,) * N_SLOTS
    shares: tuple[float, ...] = (0.0,) * N_SLOTS
    listed: str = ""  # the rare edit that LISTED stands for

    def with_hints(self, hints: list[tuple[int, float]]) -> "Entry":
        """hints: (label, share), best first."""
        likely, shares = zip(*[*hints, *[(-1, 0.0)] * N_SLOTS][:N_SLOTS], strict=True)
        return self._replace(likely=likely, shares=shares)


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


def word_keys(words: Sequence[str]) -> np.ndarray:
    places = np.arange(len(words))
    return phrase_keys(spell(words), places.astype(np.int32), places, places + 1)[0]


def _rows(table: Table, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each phrase's rows start and end, in any letter case."""
    lowest = keys >> HASH_SHIFT << HASH_SHIFT
    highest = lowest | ((np.uint64(1) << HASH_SHIFT) - np.uint64(1))
    return table.keys.searchsorted(lowest), table.keys.searchsorted(highest, "right")


@lru_cache(maxsize=4)
def _index_of(labels: tuple[str, ...]) -> edits.EditIndex:
    """Each lesson makes a new lexicon, and most leave the edits as they are."""
    return edits.EditIndex(labels)


@lru_cache(maxsize=4)
def _inflections(labels: tuple[str, ...]) -> list[str]:
    """Those that only shorten an ending."""
    return [
        label
        for label, edit in zip(labels, map(edits.parse, labels), strict=True)
        if edit
        and not (edit.old_front or edit.new_front)
        and len(edit.old_back) >= max(MIN_RARE_ENDING, len(edit.new_back) + 1)
    ]


class Lexicon:
    def __init__(self, names: Sequence[str], phrases: PhraseMemory) -> None:
        self._numbers = {name: label for label, name in enumerate(names)}
        self._names = names
        self._index = _index_of(tuple(names))
        self._corpus = phrases.corpus
        self._lessons = phrases.lessons
        self._rare = tuple(edit for edit in _inflections(self._corpus.names) if edit not in self._numbers)
        self._rare_index = _index_of(self._rare)
        self._has_pool = LISTED in self._numbers

    def entries(self, words: Sequence[str]) -> list[Entry]:
        keys = word_keys(words)
        bounds = zip(*(side.tolist() for side in _rows(self._corpus, keys)), strict=True)
        seen = [self._edits_of(*known) for known in zip(words, keys.tolist(), bounds, strict=True)]
        is_taught = np.less(*_rows(self._lessons, keys)).tolist()
        options = list(map(self._options, words, seen, is_taught))
        lemmas = [
            lemma for some, own in zip(options, seen, strict=True) if not own for lemma in some.values()
        ]
        is_known = iter(self._are_lemmas(lemmas))
        entries = []
        for some, own in zip(options, seen, strict=True):
            if own:
                entries.append(self._of_known(some, own))
            else:
                entries.append(self._of_new(some, list(compress(some, islice(is_known, len(some))))))
        return entries

    def _options(self, word: str, seen: dict[str, float], is_taught: bool) -> dict[str, str]:
        """The edits that the word may have, each with its lemma.

        For a word of the corpus these are its own, and none at all. For any other they are all that fit.
        """
        if sum(seen.values()) >= 1 and not is_taught:
            return {edit: edits.apply(edit, word) or word for edit in (*seen, *NO_CHANGE)}
        options = {self._names[label]: lemma for label, lemma in self._index.lemmas(word)}
        if not seen and self._has_pool:
            options |= {self._rare[edit]: lemma for edit, lemma in self._rare_index.lemmas(word)}
        if " " in word:  # An edit that takes off a whole syllable must take its space too.
            return {edit: lemma for edit, lemma in options.items() if lemma == lemma.strip() or lemma == word}
        return options

    def _edits_of(self, word: str, key: int, rows: tuple[int, int]) -> dict[str, float]:
        """The weight of each edit that the corpus has for the word, and that fits it as it is spelled."""
        table = self._corpus
        counts: list[tuple[str, int, bool]] = []
        for row in range(*rows):
            other = int(table.keys[row])
            edit = table.names[other & int(LABEL_MASK)]
            if edits.apply(edit, word):
                counts.append((edit, int(table.counts[row]), (other ^ key) >> int(LABEL_BITS) == 0))
        n_others = sum(n for _, n, is_same_case in counts if not is_same_case)
        weights: dict[str, float] = {}
        for edit, n, is_same_case in counts:
            weights[edit] = weights.get(edit, 0) + (n if is_same_case else OTHER_CASE * n / n_others)
        return weights

    def _are_lemmas(self, lemmas: Sequence[str]) -> list[bool]:
        """In the same kind of letter case."""
        keys = word_keys([LEMMA_MARK + lemma for lemma in lemmas])
        found = np.zeros(len(keys), bool)
        for table in self._corpus, self._lessons:
            found |= table.keys.searchsorted(keys) < table.keys.searchsorted(keys | LABEL_MASK, "right")
        return found.tolist()

    def _of_known(self, options: dict[str, str], weights: dict[str, float]) -> Entry:
        total = sum(weights.values()) + WORD_DOUBT
        best = sorted(weights, key=weights.__getitem__, reverse=True)
        return self._entry(options, {edit: weights[edit] / total for edit in best}, "")

    def _of_new(self, options: dict[str, str], known: list[str]) -> Entry:
        """known: the edits that lead to a known lemma. A long one is less likely to be found by chance."""
        by_lemma: dict[str, str] = {}
        for edit in sorted(known, key=lambda edit: (-len(options[edit]), edit not in self._numbers)):
            by_lemma.setdefault(options[edit], edit)
        rare = [edit for edit in options if edit not in self._numbers]
        fallback = max(rare, key=len, default="")  # The longest edit is the most particular.
        return self._entry(options, dict.fromkeys(by_lemma.values(), LEMMA_SHARE), fallback)

    def _entry(self, options: dict[str, str], shares: dict[str, float], fallback: str) -> Entry:
        """shares: of the likely edits, best first. The first rare one is listed, or else the fallback."""
        rare = (edit for edit in shares if edit not in self._numbers)
        listed = next(rare, fallback) if self._has_pool else ""
        numbers = {edit: self._numbers[edit] for edit in options if edit in self._numbers}
        if listed:
            numbers[listed] = self._numbers[LISTED]
        hints = [(numbers[edit], share) for edit, share in shares.items() if edit in numbers]
        return Entry(tuple(numbers.values()), listed=listed).with_hints(hints)
