"""Giving examples their text back, and finding which stored tokens are theirs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...phrases.keys import MAX_WORDS
from ...phrases.memory import PhraseMemory
from ...phrases.table import DENIED, Mentions, Table
from ...search.memory import Memory
from ...search.records import UNLINKED, Records
from ...targets.base import Scheme
from ..examples import ExampleStore, StoredExample, checksum_of, padded
from ..gold import Gold
from ..mentions import by_example, count_corpus, mentions_of, outside, recount_lessons, taught_names
from ..model import Model, Setup, stage_inputs


def recognise(examples: ExampleStore, given: Sequence[StoredExample]) -> list[StoredExample]:
    """The sentences that lack their text and are among those given, each with its text and labels.

    Where the labels are not known, those given must be the ones that were learned.
    """
    by_digest: dict[int, list[StoredExample]] = {}
    by_checksum: dict[int, list[StoredExample]] = {}
    for other in reversed(given):
        by_digest.setdefault(other.digest, []).append(other)
        by_checksum.setdefault(other.checksum, []).append(other)
    found = []
    for example in examples.sentences:
        needs_labels = example.labels is None and example.checksum
        others = by_checksum.get(example.checksum) if needs_labels else by_digest.get(example.digest)
        if example.text or not others:
            continue
        other = others.pop() if len(others) > 1 else others[0]  # Copies may differ in their whitespace.
        assert other.text and other.labels
        if example.labels is None and not example.checksum and not any(other.labels[0]):
            continue
        labels = padded(example.labels or other.labels, len(other.labels[0]))
        checksum = checksum_of(other.text.words, labels)
        found.append(
            example._replace(
                checksum=checksum, labels=labels, text=other.text, origin=other.origin, blanks=other.blanks
            )
        )
    return found


def attach_given(setup: Setup, model: Model, given: Sequence[StoredExample]) -> Model:
    examples = model.examples
    found = recognise(examples, given)
    copies = [copy for digest in {other.digest for other in given} for copy in examples.copies(digest)]
    if given and not copies:
        raise ValueError(
            f"none of these {len(given):,} sentences is one that it learned. Give the training corpus, with "
            "the same tokens."
        )
    if given and not found and not any(copy.text for copy in copies):
        raise ValueError(
            "these sentences do not have the labels that it learned, and a pipeline does not keep those. "
            "Give the training corpus with its labels."
        )
    return attach(setup, model, found)


def attach(setup: Setup, model: Model, found: Sequence[StoredExample]) -> Model:
    """found: examples of the model, with the text and labels that it lacks, in order of id."""
    if not found or not model.stages:
        return model
    n_schemes = len(model.stages)
    unlinked = [example for example in found if not example.linked and example.stored]
    gold = Gold.of_examples(unlinked, n_schemes)
    memories = [stage.memory for stage in model.stages]
    if len(gold.tokens):
        inputs = model.features.of_texts(gold.texts, gold.tokens, setup.context, held_out=False)
        ids = [example.id for example in unlinked]
        for index, stage in enumerate(model.stages):
            own = stage_inputs(inputs, stage.scheme, index, gold.labels[0])
            labels = stage.scheme.pooled(gold.labels[index], stage.numbers)
            stage = stage.with_names({label for label in set(labels) if label})
            memories[index] = _tie(memories[index], stage.records(own, labels, gold.tokens, ids))

    lessons = [example for example in found if example.kind == "lesson"]
    gold = Gold.of_examples(lessons, n_schemes)
    mentions = [
        _lesson_mentions(stage.scheme, gold, i, stage.phrases) for i, stage in enumerate(model.stages)
    ]
    parts = zip(*(by_example(some, gold.tokens.starts) for some in mentions), strict=True)
    examples = model.examples.updated([example._replace(linked=True) for example in found])
    examples = examples.updated(
        [examples[lesson.id]._replace(mentions=own) for lesson, own in zip(lessons, parts, strict=True)]
    )

    stages = []
    for index, (stage, memory) in enumerate(zip(model.stages, memories, strict=True)):
        hidden = examples.hidden(examples.lessons.by_digest, stage.scheme, index)
        phrases = _claimed(stage.phrases, mentions[index], examples)
        phrases = recount_lessons(phrases, examples, stage.scheme, index)
        if len(lessons) < len(found) and all(example.text for example in examples.corpus):
            corpus = Gold.of_examples(list(examples.corpus), n_schemes)
            phrases = replace(phrases, corpus=count_corpus(stage.scheme, corpus, index))
        stage = replace(stage, memory=memory.hiding(hidden), phrases=phrases)
        stages.append(stage.with_names(taught_names(examples, phrases, index)))
    return replace(model, examples=examples, stages=stages)


def _lesson_mentions(scheme: Scheme, gold: Gold, index: int, phrases: PhraseMemory) -> Mentions:
    """Labels do not say what a lesson corrected or denied, so that is taken from the inherited counts."""
    inherited = phrases.inherited
    runs = gold.tokens.runs.tolist()
    spans = (
        (start, end)
        for start in range(len(runs) if DENIED in inherited.names else 0)
        for end in range(start + 1, min(start + MAX_WORDS, len(runs)) + 1)
        if runs[start] == runs[end - 1]
    )
    mentions = mentions_of(scheme, gold, index, denied=outside(scheme, gold.labels[index], spans))
    rows = inherited.find(mentions)
    mentions = mentions._replace(corrects=np.append(inherited.latest, True)[rows])
    is_given = np.array([label != DENIED for label in mentions.labels], bool)
    return mentions.select(np.flatnonzero(is_given | (rows >= 0)))


def _claimed(phrases: PhraseMemory, mentions: Mentions, examples: ExampleStore) -> PhraseMemory:
    """Without the inherited counts that lessons now answer for themselves."""
    if all(lesson.linked for lesson in examples.lessons):
        return replace(phrases, inherited=Table())
    return replace(phrases, inherited=phrases.inherited.removed(mentions))


def _tie(memory: Memory, wanted: Records) -> Memory:
    """Give each wanted token's example and position to an untied stored one like it.

    Most are found by their very vector. Features from other components may since have changed, so the
    rest take the nearest that is left on their edge.
    """
    stored = memory.records
    free = np.flatnonzero(stored.example == UNLINKED)
    candidates = stored[free]
    keys = [side.vector_hashes() + side.transitions().astype(np.uint64) for side in (wanted, candidates)]
    partners = _pair_equal(*keys)
    _pair_nearest(wanted, candidates, partners)
    rows = free[partners[partners >= 0]]
    stored.example[rows] = wanted.example[partners >= 0]
    stored.position[rows] = wanted.position[partners >= 0]
    if len(rows) == len(free):
        stored = stored.by_example()
    return Memory.create(memory.space, stored, memory.n_fitted, memory.n_labels)


def _pair_equal(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each of our keys, the place of an equal one of theirs that no other has taken, or -1."""
    own_order = np.argsort(ours, kind="stable")
    their_order = np.argsort(theirs, kind="stable")
    ours = ours[own_order]
    theirs = theirs[their_order]
    places = theirs.searchsorted(ours) + np.arange(len(ours)) - ours.searchsorted(ours)
    paired = places < theirs.searchsorted(ours, "right")
    partners = np.full(len(ours), -1)
    partners[own_order[paired]] = their_order[places[paired]]
    return partners


def _pair_nearest(wanted: Records, candidates: Records, partners: np.ndarray) -> None:
    """Fill the gaps in `partners`. Each round offers a token its few nearest candidates."""
    from scipy.spatial import KDTree

    taken = np.zeros(len(candidates), bool)
    taken[partners[partners >= 0]] = True
    ours = wanted.transitions()
    theirs = candidates.transitions()
    for transition in np.unique(ours[partners < 0]):
        own = np.flatnonzero((ours == transition) & (partners < 0))
        others = np.flatnonzero((theirs == transition) & ~taken)
        n_offered = 4
        while len(own) and len(others):
            ranks = range(1, min(n_offered, len(others)) + 1)
            distances, nearest = KDTree(candidates.vectors[others]).query(wanted.vectors[own], ranks)
            for i in np.argsort(distances[:, 0], kind="stable"):
                offered = others[nearest[i]]
                if len(left := offered[~taken[offered]]):
                    partners[own[i]] = left[0]
                    taken[left[0]] = True
            own = own[partners[own] < 0]
            others = others[~taken[others]]
            n_offered *= 2
