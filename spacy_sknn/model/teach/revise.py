"""Changing a model's training corpus before a refit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..examples import ExampleStore, StoredExample
from ..mentions import recount_lessons
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..train.fit import refit, untrained
from .reconcile import recognise, reconcile
from .relabel import up_to_date


class Revision(NamedTuple):
    """The numbers of training sentences that an edited corpus has changed."""

    relabelled: int = 0
    added: int = 0
    removed: int = 0  # Those that have gone from a file that was given.
    unlisted: int = 0  # Those from other files, which stay.


def refit_revised(
    setup: Setup, model: Model, given: Sequence[StoredExample], progress: Progress
) -> tuple[Model, Revision]:
    """Refit with an edited corpus in place of the model's, and return the model and what has changed.

    given: the sentences of the edited corpus, and perhaps those of lessons that lack their text.
    """
    model = reconcile(setup, model, recognise(model, given), pair=False)
    examples, revision = _revise(model.examples, up_to_date(model, given))
    return refit(setup, replace(model, examples=examples), progress), revision


def _revise(examples: ExampleStore, given: Sequence[StoredExample]) -> tuple[ExampleStore, Revision]:
    """Return the store with the edits, and their counts.

    A sentence keeps its id while its words are the same. Lessons stay, and what was forgotten stays out.
    """
    forgotten = {digest for _, digest in examples.forgotten}
    changes: dict[int, StoredExample] = {}
    waiting: dict[int, list[StoredExample]] = {}  # The copies of each sentence that nothing has matched yet.
    edited = []
    for other in given:
        if other.digest not in waiting:
            waiting[other.digest] = examples.corpus.copies(other.digest)
        copies = waiting[other.digest]
        is_labelled = bool(other.labels and any(other.labels[0]))
        same = next((copy for copy in copies if copy.checksum == other.checksum or not is_labelled), None)
        if same is not None:
            copies.remove(same)
            changes[same.id] = other._replace(id=same.id) if is_labelled else same
        elif is_labelled:
            edited.append(other)

    n_relabelled = 0
    next_id = examples.next_id
    for other in edited:
        if copies := waiting[other.digest]:
            example_id = copies.pop(0).id
            changes[example_id] = other._replace(id=example_id)
            n_relabelled += 1
        elif other.digest not in forgotten and other.digest not in examples.lessons.by_digest:
            changes[next_id] = other._replace(id=next_id)
            next_id += 1

    files = {other.origin.file for other in given if other.origin} - {None}
    absent = [example for example in examples.corpus if example.id not in changes]
    removed = [example.id for example in absent if example.origin and example.origin.file in files]
    revision = Revision(n_relabelled, next_id - examples.next_id, len(removed), len(absent) - len(removed))
    return examples.updated(list(changes.values())).without(removed, for_good=False), revision


def start_anew(model: Model, sample: Sample | None, settled: Sequence[StoredExample] = ()) -> Model:
    """Return an untrained model with the same examples, so that a refit starts from nothing.

    sample: the raw text for self-training, in place of the model's.
    settled: lessons whose phrases are to count as the corpus's. See `StoredExample.is_settled`.
    """
    store = model.examples
    store = store.updated([lesson._replace(mentions=()) for lesson in settled if lesson.id in store])
    blank = untrained(model.target, replace(store, sample=sample))
    stages = [
        replace(new, phrases=recount_lessons(old.phrases, store, old.scheme, index))
        for index, (new, old) in enumerate(zip(blank.stages, model.stages, strict=True))
    ]
    return replace(blank, stages=stages)
