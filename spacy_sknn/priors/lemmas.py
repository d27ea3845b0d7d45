"""The phrase memory as the lemmatizer's dictionary: each known word's edits, and the known lemmas.

A known word is likely to have an edit that it has had before. A new word is likely to have one that
leads to a known lemma.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, islice

import numpy as np

from ..phrases.keys import HASH_SHIFT, LABEL_BITS, spell, word_keys
from ..phrases.memory import PhraseMemory, make_mentions
from ..phrases.table import LABEL_MASK, Mentions, Table, join
from ..targets import edits
from ..targets.base import Labels
from ..targets.lemmas import LISTED, UNCHANGED
from ..tuning import KNOWN_LEMMA_WEIGHT, LEMMA_SMOOTHING, MIN_RARE_ENDING, OTHER_CASE_WEIGHT
from .base import smoothed
from .dictionary import Entry

LEMMA_MARK = "\0"  # It sets a lemma's phrase apart from that of the word with the same letters.
NO_CHANGE = (UNCHANGED, "lower")


def with_lemmas(mentions: Mentions, words: Sequence[str], types: np.ndarray, labels: Labels) -> Mentions:
    """Add one mention of each word's lemma to the mentions of the words."""
    starts = [i for i, label in enumerate(labels) if label]
    pairs = list(zip(filter(None, labels), types[starts].tolist(), strict=True))
    rows = {pair: row for row, pair in enumerate(dict.fromkeys(pairs))}
    spellings = spell([LEMMA_MARK + (edits.apply(label, words[word]) or "") for label, word in rows])
    places = np.arange(len(pairs))
    lemmas = np.array([rows[pair] for pair in pairs], np.int32)
    own = make_mentions(spellings, lemmas, places.tolist(), (places + 1).tolist(), [UNCHANGED] * len(pairs))
    mentions = join([mentions, own._replace(starts=np.array(starts, np.int64), longest=0)])
    return mentions.select(np.argsort(mentions.starts, kind="stable"))


def _rows(table: Table, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each phrase's rows start and end, in any letter case."""
    lowest = keys >> HASH_SHIFT << HASH_SHIFT
    highest = lowest | ((np.uint64(1) << HASH_SHIFT) - np.uint64(1))
    return table.keys.searchsorted(lowest), table.keys.searchsorted(highest, "right")


@lru_cache(maxsize=4)
def _index_of(labels: tuple[str, ...]) -> edits.EditIndex:
    """Index the edits. It is cached, as each lesson makes a new lexicon and most leave the edits alone."""
    return edits.EditIndex(labels)


@lru_cache(maxsize=4)
def _inflections(labels: tuple[str, ...]) -> list[str]:
    """Return the edits that only shorten an ending."""
    return [
        label
        for label, edit in zip(labels, map(edits.parse, labels), strict=True)
        if edit
        and not (edit.old_front or edit.new_front)
        and len(edit.old_back) >= max(MIN_RARE_ENDING, len(edit.new_back) + 1)
    ]


class Lexicon:
    """The lemmatizer's dictionary for one list of labels."""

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
        """Return each word's entry."""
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
        """Return the edits that the word may have, each with its lemma.

        For a word of the corpus these are its own, and no edit at all. For any other they are all that fit.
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
        """Weigh each edit that the corpus has for the word, and that fits it as it is spelled."""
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
            weights[edit] = weights.get(edit, 0) + (n if is_same_case else OTHER_CASE_WEIGHT * n / n_others)
        return weights

    def _are_lemmas(self, lemmas: Sequence[str]) -> list[bool]:
        """Return whether each is a known lemma, in the same kind of letter case."""
        keys = word_keys([LEMMA_MARK + lemma for lemma in lemmas])
        found = np.zeros(len(keys), bool)
        for table in self._corpus, self._lessons:
            found |= table.keys.searchsorted(keys) < table.keys.searchsorted(keys | LABEL_MASK, "right")
        return found.tolist()

    def _of_known(self, options: dict[str, str], weights: dict[str, float]) -> Entry:
        """Return the entry of a word that has had these edits, with these counts."""
        total = sum(weights.values())
        best = sorted(weights, key=weights.__getitem__, reverse=True)
        return self._entry(
            options, {edit: smoothed(weights[edit], total, LEMMA_SMOOTHING) for edit in best}, ""
        )

    def _of_new(self, options: dict[str, str], known: list[str]) -> Entry:
        """Return a new word's entry. known: the edits that lead to a known lemma.

        A long lemma comes first, as it is less likely to be found by chance.
        """
        by_lemma: dict[str, str] = {}
        for edit in sorted(known, key=lambda edit: (-len(options[edit]), edit not in self._numbers)):
            by_lemma.setdefault(options[edit], edit)
        rare = [edit for edit in options if edit not in self._numbers]
        fallback = max(rare, key=len, default="")  # The longest edit is the most particular.
        return self._entry(options, dict.fromkeys(by_lemma.values(), KNOWN_LEMMA_WEIGHT), fallback)

    def _entry(self, options: dict[str, str], weights: dict[str, float], fallback: str) -> Entry:
        """Build an entry from the likely edits' weights, best first.

        The pooled label stands for the first rare edit among them, or else for the fallback.
        """
        rare = (edit for edit in weights if edit not in self._numbers)
        listed = next(rare, fallback) if self._has_pool else ""
        numbers = {edit: self._numbers[edit] for edit in options if edit in self._numbers}
        if listed:
            numbers[listed] = self._numbers[LISTED]
        priors = [(numbers[edit], weight) for edit, weight in weights.items() if edit in numbers]
        return Entry(tuple(numbers.values()), listed=listed).with_priors(priors)
