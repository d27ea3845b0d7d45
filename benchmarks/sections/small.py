"""Small, repetitive corpora, beside CRFsuite."""

from collections.abc import Iterator

from spacy.vocab import Vocab

from ..corpora import evaluate
from ..models import trained
from ..systems import Crf, Sknn
from ..tables import print_table
from ..tasks import NER, Setup
from ..templated import templated_task

SIZES = 30, 100, 400


def run(setup: Setup) -> None:
    print_table(["generated texts", "number", Sknn.name, Crf.name], _rows(setup))


def _rows(setup: Setup) -> Iterator[list[str]]:
    for rule, title in ("address", "addresses"), ("contract", "clauses of contracts"):
        for size in SIZES:
            task = templated_task(rule, size, setup.split)
            ours = task.blank()
            Sknn(setup.config).fit(ours, task, task.train.read(ours.vocab))
            gold = task.test.read(Vocab())
            pipelines = ours, trained(Crf(), task).load()
            yield [title, str(size), *(f"{evaluate(nlp, gold, NER):.1f}" for nlp in pipelines)]
