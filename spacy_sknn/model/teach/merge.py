"""Joining what two models were taught.

An example that both have counts once. Where each has its own labels for one sentence or term, a lesson beats
a training sentence, and otherwise ours beats theirs.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from ...core.results import Disagreement, MergeReport
from ...errors import OptionError
from ...targets.base import Scheme
from ..examples import ExampleStore, StoredExample
from ..inspect.listing import describe_example
from ..model import Model, Progress, Setup
from ..segmenting import describe_splits
from ..train.fit import RESTORE, refit
from .lessons import forget
from .reconcile import reconcile, renumbered
from .relabel import lasting_edits, relabel, relabelled_store
from .revise import start_anew


class _Plan(NamedTuple):
    """The changes to our store that a merge needs."""

    taken: list[StoredExample]  # Theirs, with their ids.
    removed: list[int]
    disagreements: list[Disagreement]


def merge(setup: Setup, model: Model, other: Model, progress: Progress) -> tuple[Model, MergeReport]:
    """Return a model with the examples, removals and relabellings of both, refitted if its corpus grew."""
    theirs = _with_our_labels(model, other.examples)
    for edit in lasting_edits(other):
        if edit not in model.examples.relabellings and edit.old in model.labels:
            model = relabel(model, *edit)
    plan = _plan(model.examples, theirs, model.target.schemes)
    first_id = max(model.examples.next_id, theirs.next_id)
    taken = renumbered(plan.taken, first_id)
    corpus = [example for example in taken if example.kind == "corpus"]
    model = reconcile(setup, model, [example for example in taken if example.kind != "corpus"])
    model = forget(model, plan.removed, for_good=False)  # Their record of it says whether it is for good.
    forgotten = model.examples.forgotten | {pair for pair in theirs.forgotten if pair[1]}
    store = replace(model.examples.updated(corpus), forgotten=forgotten, next_id=first_id + len(taken))
    model = replace(model, examples=store)
    report = MergeReport([example.id for example in taken], plan.removed, plan.disagreements)
    settled = [store[new.id] for new, old in zip(taken, plan.taken, strict=True) if old.is_settled]
    if settled and model.can_refit_whole:
        return refit(setup, start_anew(model, store.sample, settled), progress), report
    return refit(setup, model, progress) if corpus else model, report


def learn_from(setup: Setup, model: Model, theirs: ExampleStore) -> tuple[Model, MergeReport]:
    """Add what another store has and the model lacks, with every sentence as a lesson. It removes nothing."""
    plan = _plan(model.examples, _with_our_labels(model, theirs), model.target.schemes)
    taught = [
        each._replace(kind="lesson", splits=each.text and describe_splits(each.text))
        if each.kind == "corpus"
        else each
        for each in renumbered(plan.taken, model.examples.next_id)
    ]
    report = MergeReport([example.id for example in taught], [], plan.disagreements)
    return reconcile(setup, model, taught), report


def _with_our_labels(model: Model, theirs: ExampleStore) -> ExampleStore:
    """Return their store with the relabellings that only we have made."""
    scheme = model.target.schemes[-1]
    edits = [edit for edit in lasting_edits(model) if edit not in theirs.relabellings]
    return reduce(lambda store, edit: relabelled_store(store, scheme, edit), edits, theirs)


def _plan(ours: ExampleStore, theirs: ExampleStore, schemes: Sequence[Scheme]) -> _Plan:
    """Compare two stores, and raise ValueError if an example that is to be taken lacks its text."""
    plan = _Plan([], [], [])
    our_removals = _Removals(ours, theirs)
    their_removals = _Removals(theirs, ours)
    for our_copies, their_copies in _copies(ours, theirs):
        our_own, their_own = _unshared(our_copies, their_copies)
        removed = [example for example in our_own if their_removals.covers(example)]
        offered = [example for example in their_own if not our_removals.covers(example)]
        plan.removed.extend(example.id for example in removed)
        staying = [example for example in our_own if example not in removed]
        taken = []
        for example in offered:
            rivals = [own for own in staying if own.kind != "corpus" or example.kind == "corpus"]
            if not any(_conflicts(own, example) for own in rivals):
                taken.append(example)
        plan.taken.extend(taken)
        if our_own and their_own and _conflicts(our_own[-1], their_own[-1]):
            first, second = (describe_example(own[-1], schemes[-1]) for own in (our_own, their_own))
            plan.disagreements.append(
                Disagreement(first, second, "theirs" if their_own[-1] in taken else "ours")
            )
    if n_missing := sum(example.text is None for example in plan.taken):
        raise OptionError(f"the other pipeline lacks the text of {n_missing:,} examples to add. ", RESTORE)
    plan.taken.sort(key=lambda example: example.id)
    plan.removed.sort()
    return plan


def _copies(
    ours: ExampleStore, theirs: ExampleStore
) -> Iterator[tuple[list[StoredExample], list[StoredExample]]]:
    """Yield each side's examples of every sentence, and then of every term."""
    for digest in dict.fromkeys(example.digest for example in ours.sentences + theirs.sentences):
        yield ours.copies(digest), theirs.copies(digest)
    for digest in {**ours.terms.by_digest, **theirs.terms.by_digest}:
        yield ours.terms.copies(digest), theirs.terms.copies(digest)


def _unshared(
    ours: Sequence[StoredExample], theirs: Sequence[StoredExample]
) -> tuple[Sequence[StoredExample], Sequence[StoredExample]]:
    """Pair off the equal examples among the copies of one sentence or term, and return each side's others.

    Those of one kind pair first. A lesson may then pair with a training sentence, as retraining makes one.
    """
    has_links = all(example.text or example.kind == "term" for example in (*ours, *theirs))

    def content(example: StoredExample) -> tuple:
        return example.labels if example.kind == "term" else example.checksum, has_links and example.links

    for key in lambda example: (example.kind, content(example)), content:
        ours, theirs = _without(ours, theirs, key), _without(theirs, ours, key)
    return ours, theirs


def _without(
    examples: Sequence[StoredExample], others: Sequence[StoredExample], key: Callable[[StoredExample], tuple]
) -> list[StoredExample]:
    """Return the examples, less the earliest one with the same key for each of the others."""
    waiting = Counter(map(key, others))
    left = []
    for example in examples:
        waiting[key(example)] -= 1
        if waiting[key(example)] < 0:
            left.append(example)
    return left


class _Removals:
    """What one store has removed, and the other has not."""

    def __init__(self, store: ExampleStore, other: ExampleStore) -> None:
        self._pairs = store.forgotten - other.forgotten
        self._digests = {digest for _, digest in self._pairs if digest not in store.corpus.by_digest}

    def covers(self, example: StoredExample) -> bool:
        """Return whether this example of the other store is one of them.

        Two people may teach one sentence, so a lesson or a term must have had the same id too.
        """
        return (
            (example.id, example.digest) in self._pairs
            or (example.kind != "lesson" and (example.id, -example.digest) in self._pairs)
            or (example.kind == "corpus" and example.digest in self._digests)
        )


def _conflicts(ours: StoredExample, theirs: StoredExample) -> bool:
    """Return whether two examples with the same words differ in a word's label or a span's id."""
    if ours.labels is None or theirs.labels is None:
        return ours.checksum != theirs.checksum
    pairs = (
        pair for both in zip(ours.labels, theirs.labels, strict=True) for pair in zip(*both, strict=False)
    )
    ids = {link[:2]: link.entity_id for link in ours.links}
    has_other_id = any(ids.get(link[:2], link.entity_id) != link.entity_id for link in theirs.links)
    return has_other_id or any(first and second and first != second for first, second in pairs)
