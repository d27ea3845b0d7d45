"""Scores on gold tokens, with one set of settings for every task."""

from collections.abc import Iterator

from spacy.vocab import Vocab

from ..corpora import evaluate, join
from ..models import trained
from ..systems import Crf, Sknn, System
from ..tables import print_table
from ..tasks import Setup

JOINED_TASKS = ("ewt-upos", "conll2003")


def run(setup: Setup) -> None:
    systems = [Sknn(setup.config), Crf()]
    print_table(["", *(system.name for system in systems)], _rows(setup, systems))


def _rows(setup: Setup, systems: list[System]) -> Iterator[list[str]]:
    for key, task in setup.tasks.items():
        pipelines = [trained(system, task).load() for system in systems]
        gold = task.test.read(Vocab())
        scores = [evaluate(nlp, gold, task.target) for nlp in pipelines]
        yield [task.title, *(f"{score:.2f}" for score in scores)]
        if key in JOINED_TASKS:
            joined = [evaluate(nlp, join(gold, 10), task.target) for nlp in pipelines]
            cells = [f"{new:.2f} ({new - old:+.2f})" for new, old in zip(joined, scores, strict=True)]
            yield [f"{task.title}, ten sentences a Doc, no boundaries", *cells]
