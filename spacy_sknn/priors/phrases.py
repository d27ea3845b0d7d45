"""The phrase prior, which carries a lesson or a term to the other mentions of its phrase."""

from collections.abc import Sequence

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..phrases.keys import Spellings, cached_spellings, joined_words
from ..phrases.memory import PhraseMemory
from ..phrases.table import DENIED, INSIDE, UNRECORDED, Table
from ..targets.base import Scheme
from .base import BY_CORPUS, BY_DENIAL, BY_LESSON, BY_TERM, LabelPriors, Slots
from .matching import Lookup, Tables, Weighing, Words, match


class PhrasePrior:
    """A phrase memory, ready to be matched for one list of labels."""

    def __init__(
        self, memory: PhraseMemory, scheme: Scheme, names: Sequence[str], few_shot_weight: float
    ) -> None:
        """Prepare the tables. With few spans the metric says little, so there is less smoothing."""
        self._numbers = {name: label for label, name in enumerate(names)}
        self._background = self._numbers[scheme.background] if scheme.background else -1
        corpus = memory.corpus
        spans = frozenset(corpus.names if scheme.background else ()) - {scheme.background, INSIDE, UNRECORDED}
        is_list = bool(spans) and _is_list_of_names(corpus, scheme)
        outside = {scheme.background or INSIDE: tuning.OUTSIDE_WEIGHT}
        self._tables = Tables(
            self._lookup(memory.lessons, 1.0, outside, BY_LESSON, frozenset(memory.lessons.names) - {INSIDE}),
            self._lookup(memory.terms, tuning.TERM_WEIGHT, {}, BY_TERM, frozenset(memory.terms.names)),
            self._lookup(corpus, 1.0, {}, BY_CORPUS * is_list, spans),
        )
        is_taught = bool(len(memory.lessons) or len(memory.terms))
        self._passes = [True] * is_taught + [False] * is_list  # The argument `taught` of each `match`.
        known = set(corpus.names)
        self._weighing = Weighing(
            smoothing=(scheme.tuning.smoothing or 0.0) * (1 - few_shot_weight),
            novel=np.array([bool(known) and name not in known for name in names]),
            forms=np.array([[self._numbers[form] for form in scheme.spread(name)] for name in names]),
            background=self._background,
            weights=np.empty((2, len(names) + 1)),
            reasons=np.empty((2, len(names) + 1), np.int8),
        )

    def _lookup(
        self, table: Table, weight: float, factors: dict[str, float], reason: int, sought: frozenset[str]
    ) -> Lookup:
        """Return a table as kernels see it.

        factors: for the names whose mentions weigh less. sought: the names whose phrases are looked for.
        """
        factors = factors | {INSIDE: tuning.INSIDE_WEIGHT}
        numbers = self._numbers | {DENIED: self._background}
        reasons = dict.fromkeys(sought, reason) | {DENIED: BY_DENIAL}
        return Lookup(
            table.keys,
            table.counts,
            table.latest,
            table.filter(sought),
            table.longest if sought else 0,
            np.array([numbers.get(name, -1) for name in table.names], np.int64),
            np.array([weight * factors.get(name, 1) for name in table.names], np.float64),
            np.array([reasons.get(name, 0) for name in table.names], np.int8),
            np.array([name in sought for name in table.names], bool),
        )

    def __call__(self, inputs: Inputs, breaks: np.ndarray) -> LabelPriors | None:
        if not self._passes:
            return None
        # A phrase may cross a line break, which the metric's runs do not.
        runs = inputs.runs if inputs.gaps is None else np.add.accumulate(breaks == 1, dtype=np.int32)
        spellings = cached_spellings(inputs.hashes, inputs.spell_some)
        return LabelPriors(self.match(spellings, inputs.words, inputs.gaps, runs))

    def match(
        self, spellings: Spellings, words: np.ndarray, gaps: np.ndarray | None, runs: np.ndarray
    ) -> Slots:
        """Find the known phrases, and weigh their labels. See `Words` and `phrase_keys` for the arguments."""
        slots = Slots.empty(len(words))
        joined = joined_words(gaps, len(words))
        shared = self._weighing  # Each thread needs its own room to work in.
        weighing = shared._replace(weights=shared.weights.copy(), reasons=shared.reasons.copy())
        for taught in self._passes:
            lone = np.full(len(spellings.hashes), -1)
            match(self._tables, weighing, Words(spellings, words, joined, runs, lone), taught, slots)
        return slots


def _is_list_of_names(corpus: Table, scheme: Scheme) -> bool:
    """Return whether the corpus has so little context that its counts know its spans better than a metric."""
    n_outside = corpus.total({scheme.background, UNRECORDED})
    return n_outside < min(tuning.FEW_OUTSIDE, corpus.total(corpus.names) / 2)
