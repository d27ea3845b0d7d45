"""Bringing a model into line with examples that come from outside it.

`reconcile` is the one place where examples get their text back, and it adds those that the model lacks. Its
callers only work out which examples to give it: from a corpus, an examples file, a journal, or the model
that was in use during a refit. `examples.TRANSITIONS` lists the changes of state.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...phrases.keys import MAX_WORDS
from ...phrases.table import DENIED, Mentions, Table
from ...targets.base import Scheme
from ..examples import Event, ExampleStore, State, StoredExample, checksum_of, padded
from ..gold import Gold
from ..mentions import by_example, count_corpus, mentions_of, outside, recount_lessons, taught_names
from ..model import Model, Progress, Setup
from ..train.fit import refit
from .lessons import add_lessons, forget
from .pairing import link_tokens
from .relabel import with_current_labels
from .terms import add_terms


def reconcile(setup: Setup, model: Model, examples: Sequence[StoredExample], *, pair: bool = True) -> Model:
    """Return a model that has all these examples, with their text.

    examples: in order of id, each with its text. One that the model has gives it the text, if it lacks that.
        The others are new lessons and terms, which keep their ids.
    pair: whether to look for the stored tokens of detached sentences. It is wasted before a refit.
    """
    store = model.examples
    known = [(example, store[example.id]) for example in examples if example.id in store]
    restored = [example._replace(state=held.state) for example, held in known if held.text is None]
    new = [example for example in examples if example.id not in store]
    model = _restore_text(setup, model, restored, pair)
    model = add_lessons(setup, model, [example for example in new if example.kind == "lesson"])
    return add_terms(model, [example for example in new if example.kind == "term"])


def _restore_text(setup: Setup, model: Model, restored: Sequence[StoredExample], pair: bool) -> Model:
    """Put the examples in the store, link their tokens, and count their phrases as their own."""
    if not restored:
        return model
    detached = [example for example in restored if example.state is State.DETACHED]
    memories, unpaired = link_tokens(setup, model, detached if pair and model.stages else [])
    if not pair:
        unpaired = {example.id for example in detached}
    store = model.examples.updated(
        [example.after(Event.MISMATCH if example.id in unpaired else Event.ATTACH) for example in restored]
    )
    lessons = [store[example.id] for example in restored if example.kind == "lesson"]
    gold = Gold.of_examples(lessons, len(model.stages))
    is_hashed = model.examples.lessons.has_unknown_words
    mentions = [
        _lesson_mentions(stage.scheme, gold, index, stage.phrases.inherited, is_hashed)
        for index, stage in enumerate(model.stages)
    ]
    by_lesson = zip(*(by_example(some, gold.tokens.starts) for some in mentions), strict=True)
    store = store.updated(
        [lesson._replace(mentions=own) for lesson, own in zip(lessons, by_lesson, strict=False)]
    )

    has_detached_lessons = any(lesson.state.is_detached for lesson in store.lessons)
    corpus = None
    if any(example.kind == "corpus" for example in restored) and all(
        example.text for example in store.corpus
    ):
        corpus = Gold.of_examples(store.counted_in_corpus, len(model.stages))
    stages = []
    for index, (stage, memory) in enumerate(zip(model.stages, memories, strict=True)):
        inherited = stage.phrases.inherited.removed(mentions[index]) if has_detached_lessons else Table()
        phrases = recount_lessons(replace(stage.phrases, inherited=inherited), store, stage.scheme, index)
        if corpus is not None:
            phrases = replace(phrases, corpus=count_corpus(stage.scheme, corpus, index))
        memory = memory.hiding(store.hidden(store.lessons.by_digest, stage.scheme, index))
        stage = replace(stage, memory=memory, phrases=phrases)
        stages.append(stage.with_names(taught_names(store, phrases, index)))
    return replace(model, examples=store, stages=stages)


def _lesson_mentions(scheme: Scheme, gold: Gold, index: int, inherited: Table, is_hashed: bool) -> Mentions:
    """Return the lessons' mentions. The inherited counts tell what they corrected or denied.

    is_hashed: whether those are of format 1's hashes, so that a span which they lack may be a correction.
    """
    runs = gold.tokens.runs.tolist()
    spans = (
        (start, end)
        for start in range(len(runs) if DENIED in inherited.names else 0)
        for end in range(start + 1, min(start + MAX_WORDS, len(runs)) + 1)
        if runs[start] == runs[end - 1]
    )
    mentions = mentions_of(scheme, gold, index, denied=outside(scheme, gold.labels[index], spans))
    rows = inherited.find(mentions)
    may_correct = np.array([is_hashed and label != scheme.background for label in mentions.labels], bool)
    mentions = mentions._replace(
        corrects=np.where(rows < 0, may_correct, np.append(inherited.latest, False)[rows])
    )
    is_labelled = np.array([label != DENIED for label in mentions.labels], bool)
    return mentions.select(np.flatnonzero(is_labelled | (rows >= 0)))


def recognise(model: Model, given: Sequence[StoredExample]) -> list[StoredExample]:
    """Return the model's sentences that lack their text and are among those given, with that text.

    Where it does not know a sentence's labels, the given ones must be those that were learned.
    """
    store = model.examples
    scheme = model.target.schemes[-1]
    by_digest: dict[int, list[StoredExample]] = {}
    for other in given:
        by_digest.setdefault(other.digest, []).append(other)
    found = []
    for example in store.sentences:
        if example.text or not (others := by_digest.get(example.digest)):
            continue
        versions = (with_current_labels(store, scheme, other, example) for other in others)
        place, same = next((pair for pair in enumerate(versions) if pair[1]), (0, None))
        if same is None and example.labels is None and example.checksum:
            continue
        other = same or others[0]
        if any(later.checksum == others[place].checksum for later in islice(others, place + 1, None)):
            del others[place]  # Copies may differ in their whitespace.
        assert other.text and other.labels
        if example.labels is None and not example.checksum and not any(other.labels[0]):
            continue
        labels = padded(example.labels or other.labels, len(other.labels[0]))
        found.append(
            example._replace(
                checksum=checksum_of(other.text.words, labels),
                checksum_lag=0,
                labels=labels,
                text=other.text,
                origin=other.origin,
                blanks=other.blanks,
                links=other.links,
            )
        )
    return found


def attach(setup: Setup, model: Model, given: Sequence[StoredExample], progress: Progress) -> Model:
    """Give the model the text of the sentences that it has learned, and refit it if they do not pair."""
    store = model.examples
    found = recognise(model, given)
    copies = [copy for digest in {other.digest for other in given} for copy in store.copies(digest)]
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
    model = reconcile(setup, model, found)
    if any(example.state is State.UNPAIRED for example in model.examples.sentences) and model.can_refit_whole:
        # An earlier component whose labels it reads may still lack its own text. `forget` then says so.
        with suppress(ValueError):
            return refit(setup, model, progress)
    return model


def catch_up(setup: Setup, refitted: Model, current: Model) -> Model:
    """Return the refitted model with what the current one has learned and forgotten since the refit began."""
    if not current.is_trained and not refitted.n_teacher_tokens:  # Terms and raw text need no sentence.
        return current
    taught = [*current.examples.lessons, *current.examples.terms]
    model = reconcile(setup, refitted, [each for each in taught if each.id >= refitted.examples.next_id])
    forgotten = current.examples.forgotten - refitted.examples.forgotten
    model = forget(model, [example_id for example_id, _ in forgotten if example_id in model.examples])
    store = replace(
        model.examples,
        next_id=max(model.examples.next_id, current.examples.next_id),
        forgotten=model.examples.forgotten | forgotten,
        word_vectors=current.examples.word_vectors,
    )
    return replace(model, examples=store)


class Change(NamedTuple):
    """The replacement of some examples by new lessons and terms, or by none. It is safe to repeat."""

    digest: int | None  # It replaces all lessons with these words. If None, see `forgotten`.
    first_id: int  # The store's next id when the change was made. The lessons have it and those after it.
    lessons: tuple[StoredExample, ...]
    forgotten: tuple[tuple[int, int], ...] = ()  # The ids and digests of the examples that it replaces.

    @classmethod
    def between(cls, before: ExampleStore, after: ExampleStore) -> "Change":
        """Return the change by ids that leads from one store to the other."""
        added = [after[example_id] for example_id in range(before.next_id, after.next_id)]
        forgotten = () if after.forgotten is before.forgotten else sorted(after.forgotten - before.forgotten)
        return cls(None, before.next_id, renumbered(added, before.next_id), tuple(forgotten))

    def replaced(self, store: ExampleStore) -> list[int]:
        """Return the ids of the earlier examples that the store still has, and can forget."""
        copies = [] if self.digest is None else store.lessons.copies(self.digest)
        copies += [store[i] for i, digest in self.forgotten if i in store and store[i].digest == digest]
        return [lesson.id for lesson in copies if lesson.id < self.first_id and lesson.state.can_forget]

    def is_learned(self, store: ExampleStore) -> bool:
        """Return whether the store has learned the new lessons, even if it has forgotten them since."""
        if not self.lessons:
            return True
        first = self.lessons[0]  # They are all learned at once.
        ids = {lesson.id for lesson in store.groups[first.kind].copies(first.digest)}
        ids.update(example_id for example_id, digest in store.forgotten if digest == first.digest)
        return max(ids, default=-1) >= self.first_id

    def is_made(self, store: ExampleStore) -> bool:
        """Return whether the store has the whole change. It cannot forget what it has yet to learn."""
        is_early = any(example_id >= store.next_id for example_id, _ in self.forgotten)
        return not is_early and self.is_learned(store) and not self.replaced(store)


def apply_change(setup: Setup, model: Model, change: Change) -> Model:
    """Make whatever part of the change the model lacks.

    The lessons get the ids that they first had, unless other examples have taken those.
    """
    store = model.examples
    if undone := {(example_id, 0) for example_id in range(store.next_id, change.first_id)}:
        store = replace(store, next_id=change.first_id, forgotten=store.forgotten | undone)
    model = forget(replace(model, examples=store), change.replaced(store))
    if change.is_learned(store):
        return model
    return reconcile(setup, model, renumbered(change.lessons, store.next_id))


def renumbered(lessons: Sequence[StoredExample], first_id: int) -> tuple[StoredExample, ...]:
    """Return the lessons as new ones, with consecutive ids."""
    return tuple(
        lesson._replace(id=example_id, state=State.LINKED, mentions=None)
        for example_id, lesson in enumerate(lessons, first_id)
    )
