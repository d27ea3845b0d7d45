"""The phrase memory as the tokenizer's dictionary of the atoms that its corpus has split."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..phrases.keys import HASH_SHIFT
from ..phrases.table import LABEL_MASK, Table
from .lexicon import Entry, word_keys

MAX_SHARE = 0.6  # The hint for an atom that is common, and has only ever had one label.
DOUBT = 1.0  # The weight, in mentions, that it sets aside for labels that it has not shown.


class Contractions:
    def __init__(self, names: Sequence[str], corpus: Table, fitting: Callable[[str], Iterable[int]]) -> None:
        self._numbers = {name: label for label, name in enumerate(names)}
        self._corpus = corpus
        self._fitting = fitting
        is_edit = np.array([" " in name for name in corpus.names], bool)
        self._split = set((corpus.keys[is_edit[corpus.keys & LABEL_MASK]] >> HASH_SHIFT).tolist())

    def entries(self, atoms: Sequence[str]) -> list[Entry]:
        entries = [Entry(tuple(self._fitting(atom))) for atom in atoms]
        keys = word_keys(atoms)
        for i, phrase in enumerate((keys >> HASH_SHIFT).tolist()):
            if phrase in self._split:
                counts = Counter[str]()
                for name, n in self._corpus.counts_of(keys[i]):
                    counts[name] += n
                total = counts.total() + DOUBT
                known = [(self._numbers.get(name, -1), n) for name, n in counts.most_common()]
                hints = [(label, MAX_SHARE * n / total) for label, n in known if label in entries[i].fitting]
                entries[i] = entries[i].with_hints(hints)
        return entries
