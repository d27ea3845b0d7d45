"""The labelled phrases of examples, and their counts in a phrase memory."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..phrases.keys import MAX_WORDS, spell
from ..phrases.memory import PhraseMemory, find_mentions, make_mentions
from ..phrases.table import DENIED, NO_MENTIONS, Mentions, Table, join
from ..priors.lemmas import with_lemmas
from ..priors.nesting import nesting_mentions
from ..targets.base import Scheme
from ..targets.lemmas import without_addresses
from .examples import ExampleStore, Group, StoredExample
from .gold import Gold

Bounds = Sequence[tuple[int, int]]


def mentions_of(
    scheme: Scheme,
    gold: Gold,
    index: int,
    wrong: np.ndarray | None = None,
    denied: Bounds = (),
    *,
    with_nesting: bool = True,
) -> Mentions:
    """Return the labelled words and spans of the texts, in order of their first word.

    index: the scheme's place in its target.
    wrong: for lessons, a (word,) mask of where the model predicted another label.
    denied: for lessons, the spans that the model predicted where they have none.
    with_nesting: whether to add what lies inside each span, which is needed only of lessons.
    """
    if "phrases" not in scheme.priors or not len(gold.tokens):
        return NO_MENTIONS
    spellings = spell(gold.tokens.spellings())
    wrong = np.zeros(len(gold.tokens), bool) if wrong is None else wrong
    gaps = gold.tokens.gaps if scheme.background else None
    labels = gold.labels[index]
    if has_lemmas := "lemmas" in scheme.priors:
        labels = without_addresses(labels)  # The examples of an older pipeline may have some.
    mentions = find_mentions(scheme, spellings, gold.tokens.types, labels, wrong, gaps)
    if has_lemmas:
        return with_lemmas(mentions, gold.tokens.spellings(), gold.tokens.types, labels)
    others = []
    if with_nesting and "nesting" in scheme.priors:
        others += nesting_mentions(scheme, spellings, gold.tokens.types, labels, wrong, gaps)
    if denied:
        starts, ends = zip(*denied, strict=True)
        denials = make_mentions(spellings, gold.tokens.types, starts, ends, [DENIED] * len(ends), gaps)
        others.append(denials._replace(corrects=np.ones(len(ends), bool)))
    if not others:
        return mentions
    mentions = join([mentions, *others])
    return mentions.select(np.argsort(mentions.starts, kind="stable"))


def outside(scheme: Scheme, labels: Sequence[str | None], spans: Iterable[tuple[int, int]]) -> Bounds:
    """Return the spans that have only background labels."""
    return [
        (start, end)
        for start, end in spans
        if 0 < end - start <= MAX_WORDS and all(label == scheme.background for label in labels[start:end])
    ]


def by_example(mentions: Mentions, starts: np.ndarray) -> list[Mentions]:
    """Split mentions by example. starts: (example + 1,) the first word of each, and then the end."""
    parts = []
    for first, (low, high) in zip(starts, pairwise(mentions.starts.searchsorted(starts)), strict=False):
        part = mentions.select(np.arange(low, high))
        parts.append(part._replace(starts=part.starts - first))
    return parts


def count_corpus(scheme: Scheme, corpus: Gold, index: int) -> Table:
    """Count how often each phrase of the corpus has each label."""
    return Table().added(mentions_of(scheme, corpus, index, with_nesting=False))


def recount_lessons(
    phrases: PhraseMemory, examples: ExampleStore, scheme: Scheme, index: int
) -> PhraseMemory:
    """Count the lessons' phrases anew, leaving out those that a later lesson overrides."""
    repeated = [digest for digest, ids in examples.lessons.by_digest.items() if len(ids) > 1]
    hidden = examples.hidden(repeated, scheme, index)
    parts = []
    for lesson in examples.lessons:
        mentions = lesson.mentions[index] if lesson.mentions else NO_MENTIONS
        if positions := hidden.get(lesson.id):
            mentions = mentions.select(np.flatnonzero(~np.isin(mentions.starts, list(positions))))
        parts.append(mentions)
    return replace(phrases, lessons=phrases.inherited.added(join(parts)))


def with_corrections_absorbed(examples: ExampleStore) -> ExampleStore:
    """Return the store with its corrections marked as ordinary mentions.

    A metric that has been trained on a correction weighs it in context, so it needs no extra weight.
    """
    lessons = []
    for lesson in examples.lessons:
        if lesson.text and lesson.mentions and any(some.corrects.any() for some in lesson.mentions):
            plain = (some._replace(corrects=np.zeros_like(some.corrects)) for some in lesson.mentions)
            lessons.append(lesson._replace(mentions=tuple(plain)))
    return examples.updated(lessons)


def recount_terms(
    table: Table, before: Group, after: Group, digests: Collection[int], scheme: Scheme, longest: int = 0
) -> Table:
    """Return the table of terms after a change to those with these digests.

    longest: the length of the longest new one, in characters.
    """
    longest = max(longest, table.longest)
    table = table.removed(_term_mentions(before, digests, scheme, longest))
    return table.added(_term_mentions(after, digests, scheme, longest))


def _term_mentions(terms: Group, digests: Collection[int], scheme: Scheme, longest: int) -> Mentions:
    """Return a mention for each key and label of these phrases. The first of several labels is marked."""
    keys = []
    labels = []
    firsts: list[int] = []
    for digest in digests:
        ids = terms.by_digest.get(digest, ())
        if len(ids) == 1 and not (term := terms.by_id[ids[0]]).variants:
            keys.append(digest)
            labels.append(term_label(term))
            continue
        in_force = _keys_by_label(terms.copies(digest), scheme)
        for rank, (label, own) in enumerate(in_force.items()):
            if rank == 0 and len(in_force) > 1:
                firsts += range(len(keys), len(keys) + len(own))
            keys += own
            labels += [label] * len(own)
    is_first = np.zeros(len(keys), bool)
    is_first[firsts] = True
    return Mentions(np.array(keys, np.uint64), labels, np.zeros(len(keys), np.int64), is_first, longest)


def _keys_by_label(copies: Sequence[StoredExample], scheme: Scheme) -> dict[str, set[int]]:
    """Return one phrase's labels in order, with their keys. Its last term decides if it is a span at all."""
    keys: dict[str, set[int]] = {}
    for term in copies:
        label = term_label(term)
        if scheme.background in (label, *keys):
            keys = {}
        keys.setdefault(label, set()).update((term.digest, *term.variants))
    return keys


def term_label(term: StoredExample) -> str:
    assert term.labels and term.labels[0][0]
    return term.labels[0][0]


def taught_names(examples: ExampleStore, phrases: PhraseMemory, index: int) -> set[str]:
    """Return the labels of lessons and terms, which a stage needs even if no stored token has them."""
    sequences = (lesson.labels[index] for lesson in examples.lessons if lesson.labels)
    return {label for label in set().union(*sequences) if label} | phrases.taught_names
