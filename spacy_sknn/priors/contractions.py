"""The phrase memory as the tokenizer's dictionary of the atoms that its corpus has split."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

import numpy as np

from ..phrases.keys import HASH_SHIFT, word_keys
from ..phrases.memory import PhraseMemory
from ..phrases.table import LABEL_MASK
from ..tuning import CONTRACTION_SMOOTHING, CONTRACTION_WEIGHT, ONE_OFF_RATE
from .base import smoothed
from .dictionary import Entry


class Contractions:
    """The tokenizer's dictionary for one list of labels."""

    def __init__(
        self, names: Sequence[str], phrases: PhraseMemory, fitting: Callable[[str], Iterable[int]]
    ) -> None:
        self._numbers = {name: label for label, name in enumerate(names)}
        self._corpus = corpus = phrases.corpus
        self._fitting = fitting
        is_edit = np.array([" " in name for name in corpus.names], bool)
        keys = corpus.keys[is_edit[corpus.keys & LABEL_MASK]]
        atoms = (keys >> HASH_SHIFT).tolist()
        self._split = set(atoms)
        n_atoms = Counter(name for _, name in set(zip(atoms, (keys & LABEL_MASK).tolist(), strict=True)))
        one_offs = {corpus.names[name] for name, n in n_atoms.items() if n < ONE_OFF_RATE * len(corpus)}
        self._one_offs = {self._numbers.get(name) for name in one_offs - phrases.taught_names}

    def entries(self, atoms: Sequence[str]) -> list[Entry]:
        """Return each atom's entry."""
        keys = word_keys(atoms)
        return [
            self._of_split(atom, keys[i]) if phrase in self._split else self._of_other(atom)
            for i, (atom, phrase) in enumerate(zip(atoms, (keys >> HASH_SHIFT).tolist(), strict=True))
        ]

    def _of_other(self, atom: str) -> Entry:
        """Return the entry of an atom that the corpus never splits."""
        return Entry(tuple(filterfalse(self._one_offs.__contains__, self._fitting(atom))))

    def _of_split(self, atom: str, key: np.uint64) -> Entry:
        """Return the entry of an atom that the corpus splits at least once."""
        fitting = tuple(self._fitting(atom))
        counts = Counter[str]()
        for name, n in self._corpus.counts_of(key):
            counts[name] += n
        total = counts.total()
        known = [(self._numbers.get(name, -1), n) for name, n in counts.most_common()]
        return Entry(fitting).with_priors(
            [
                (label, smoothed(CONTRACTION_WEIGHT * n, total, CONTRACTION_SMOOTHING))
                for label, n in known
                if label in fitting
            ]
        )
