"""What the memory knows of a word or a name, for an explanation."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

import numpy as np

from ...core.results import PART_OF_A_SPAN, LabelCount, Mention
from ...phrases.keys import CASE_MASK, HASH_SHIFT, LABEL_BITS
from ...phrases.table import DENIED, INSIDE, UNRECORDED, Table
from ..examples import StoredExample
from ..gold import Gold
from ..mentions import mentions_of, term_label
from ..model import Model

Source = Literal["corpus", "lesson", "term"]


class Concordance:
    """Where the sentences of one kind first have each phrase with each label."""

    def __init__(self, model: Model, sentences: list[StoredExample], index: int) -> None:
        self._scheme = model.stages[index].scheme
        self._index = index
        self._sentences = [example for example in sentences if example.text]
        gold = Gold.of_examples(self._sentences, len(model.stages))
        mentions = mentions_of(self._scheme, gold, index)
        phrases = (mentions.keys >> HASH_SHIFT).tolist()
        pairs = zip(phrases[::-1], mentions.labels[::-1], strict=True)
        self._first_words = dict(zip(pairs, mentions.starts.tolist()[::-1], strict=True))
        self._starts = gold.tokens.starts.tolist()

    def find(self, key: np.uint64, label: str) -> Mention | None:
        """Return the first mention of the phrase with this label, if there is one."""
        if (word := self._first_words.get((int(key >> HASH_SHIFT), label))) is None:
            return None
        place = bisect_right(self._starts, word) - 1
        example = self._sentences[place]
        assert example.text and example.labels
        word -= self._starts[place]
        units = self._scheme.units(example.labels[self._index]) if self._scheme.background else ()
        start, end = next(((a, b) for a, b, _ in units if a <= word < b), (word, word + 1))
        last = example.token_index(end - 1)
        return Mention(example.id, example.token_index(start), last + 1, list(example.text.words))


def label_counts(model: Model, index: int, key: np.uint64, exact: np.uint64) -> Iterator[LabelCount]:
    """Yield how often terms, lessons and the corpus give the phrase each label. exact: its exact key."""
    stage = model.stages[index]
    tables: dict[Source, Table] = {
        "term": stage.phrases.terms,
        "lesson": stage.phrases.lessons,
        "corpus": stage.phrases.corpus,
    }
    for source, table in tables.items():
        if not len(table):
            continue
        counts = Counter[str]()
        for label, count in chain(table.counts_of(key), table.counts_of(exact)):
            counts[label] += count
        del counts[UNRECORDED]
        if stage.scheme.background in counts:  # A denied word is counted as outside already.
            del counts[DENIED]
        for label, count in counts.most_common():
            public = _public(model, index, label)
            if source == "term":
                yield LabelCount(public, count, source, term_ids=_term_ids(model, table, (key, exact), label))
            else:
                yield LabelCount(public, count, source, _concordance(model, source, index).find(key, label))


def _term_ids(model: Model, table: Table, keys: Iterable[np.uint64], label: str) -> tuple[int, ...]:
    """Return the ids of the terms with this label and one of these keys, in any letter case."""
    digests = {int(key & ~CASE_MASK) | case << int(LABEL_BITS) for key in keys for case in table.cases}
    terms = (term for digest in digests for term in model.examples.terms.copies(digest))
    return tuple(sorted(term.id for term in terms if term_label(term) == label))


def _concordance(model: Model, source: Source, index: int) -> Concordance:
    """Return the concordance of one group of examples. It is made on first use, and lasts with the group."""
    group = model.examples.groups[source]
    if index not in group.concordances:
        group.concordances[index] = Concordance(model, list(group), index)
    return group.concordances[index]


def _public(model: Model, index: int, label: str) -> str:
    """Return a phrase's label as users know it."""
    scheme = model.stages[index].scheme
    if label == INSIDE:
        return PART_OF_A_SPAN
    return next(iter(scheme.public([] if label == DENIED else [label])), scheme.background or label)
