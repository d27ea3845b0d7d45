"""Bringing the training corpus in a model up to date with an edited copy of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..examples import ExampleStore, StoredExample
from ..model import Model, Progress, Setup
from ..train.fit import refit
from .attach import attach, recognise


class Revision(NamedTuple):
    """How many training sentences an edited corpus has changed."""

    relabelled: int = 0
    added: int = 0
    removed: int = 0  # Those that have gone from a file that was given.
    unlisted: int = 0  # Those from other files, which stay.


def refit_revised(
    setup: Setup, model: Model, given: Sequence[StoredExample], progress: Progress
) -> tuple[Model, Revision]:
    """given: the sentences of the edited corpus, and perhaps those of lessons that lack their text."""
    lessons = [example for example in recognise(model.examples, given) if example.kind == "lesson"]
    model = attach(
        setup, model, [lesson._replace(stored=False) for lesson in lessons]
    )  # No token need be found.
    examples, revision = _revise(model.examples.updated(recognise(model.examples, given)), given)
    examples = examples.updated([example._replace(linked=True) for example in examples.corpus])
    return refit(setup, replace(model, examples=examples), progress), revision


def _revise(examples: ExampleStore, given: Sequence[StoredExample]) -> tuple[ExampleStore, Revision]:
    """A sentence keeps its id while its words are the same. Lessons stay, and so does what was forgotten."""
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

    files = {other.origin.file for other in given if other.origin}
    absent = [example for example in examples.corpus if example.id not in changes]
    removed = [example.id for example in absent if example.origin and example.origin.file in files]
    revision = Revision(n_relabelled, next_id - examples.next_id, len(removed), len(absent) - len(removed))
    return examples.updated(list(changes.values())).without(removed, for_good=False), revision
