"""The phrase prior, which carries a lesson or a term to the other mentions of its phrase."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..jit.resident import Resident, make_resident
from ..phrases.keys import EXACT_CASE, TITLE_CASE, UPPER_CASE
from ..phrases.memory import PhraseMemory
from ..phrases.readings import Words, read
from ..phrases.table import DENIED, INSIDE, UNRECORDED, Table
from ..targets.base import Scheme
from .base import BY_CORPUS, BY_DENIAL, BY_LESSON, BY_TERM, LabelPriors, Slots
from .lookup import Lookup
from .matching import Tables, Weighing, match

_FIRST_LABEL_BONUS = 1e-3  # It only breaks the tie between a term's labels.


class PhrasePrior:
    """A phrase memory, ready to be matched for one list of labels."""

    def __init__(
        self,
        memory: PhraseMemory,
        scheme: Scheme,
        names: Sequence[str],
        stored: Container[str],
        few_shot_weight: float,
        spans_stand_alone: Callable[[], bool] = lambda: True,
    ) -> None:
        """Prepare the tables. With few spans the metric says little, so there is less smoothing.

        stored: the labels that some stored token has.
        spans_stand_alone: returns whether most stored spans start a sentence.
        """
        self._numbers = {name: label for label, name in enumerate(names)}
        self._background = self._numbers[scheme.background] if scheme.background else -1
        corpus = memory.corpus
        spans = frozenset(corpus.names if scheme.background else ()) - {scheme.background, INSIDE, UNRECORDED}
        is_list = bool(spans) and _is_list_of_names(corpus, scheme) and spans_stand_alone()
        outside = {scheme.background or INSIDE: tuning.OUTSIDE_WEIGHT}
        self._names = {name for name in names if scheme.opens(name)}
        terms = self._lookup(memory.terms, tuning.TERM_WEIGHT, {}, BY_TERM, frozenset(memory.terms.names))
        self._tables = Tables(
            self._lookup(memory.lessons, 1.0, outside, BY_LESSON, frozenset(memory.lessons.names) - {INSIDE}),
            terms._replace(guarded=np.full_like(terms.guarded, TITLE_CASE), bonus=_FIRST_LABEL_BONUS),
            self._lookup(corpus, 1.0, {}, BY_CORPUS * is_list, spans),
        )
        is_taught = bool(len(memory.lessons) or len(memory.terms))
        self._passes = [True] * is_taught + [False] * is_list
        self._drops_accents = UPPER_CASE in memory.terms.cases
        known = set(corpus.names)
        self._weighing = Weighing(
            smoothing=float(scheme.tuning.smoothing * (1 - few_shot_weight)),
            novel=np.array([bool(known) and name not in known for name in names]),
            absent=np.array([name not in stored for name in names]),
            forms=np.array([[self._numbers[form] for form in scheme.spread(name)] for name in names]),
            background=self._background,
        )

    @cached_property
    def _resident(self) -> Resident:
        return make_resident((self._tables, self._weighing, np.array(self._passes, bool)))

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
            # Any other word may owe its one capital to the start of its sentence.
            np.array([TITLE_CASE if name in self._names else UPPER_CASE for name in table.names], np.uint64),
            tuning.CORRECTION_BONUS,
            EXACT_CASE in table.cases,
        )

    def __call__(self, inputs: Inputs, breaks: np.ndarray, written: Mapping[int, str]) -> LabelPriors | None:
        if not self._passes:
            return None
        # A phrase may cross a line break, which the metric's runs do not.
        runs = inputs.runs if not inputs.has_short_lines else np.add.accumulate(breaks == 1, dtype=np.int32)
        words = Words(inputs.hashes, inputs.spell_some, inputs.words, inputs.gaps, written)
        return LabelPriors(self.match(words, runs))

    def match(self, words: Words, runs: np.ndarray) -> Slots:
        """Find the known phrases, and weigh their labels. runs: (word,): a phrase lies within one."""
        slots = Slots.empty(len(runs))
        text = read(words, drop_accents=self._drops_accents, part_tokens=len(self._tables.lessons.keys) > 0)
        match(self._resident, text, runs, slots)
        return slots


def _is_list_of_names(corpus: Table, scheme: Scheme) -> bool:
    """Return whether the corpus has so little context that its counts know its spans better than a metric."""
    n_outside = corpus.total({scheme.background, UNRECORDED})
    return n_outside < min(tuning.FEW_OUTSIDE, corpus.total(corpus.names) / 2)
