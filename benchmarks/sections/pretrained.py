"""Scores with static word vectors and with a frozen transformer, and the speed with static vectors."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import load_vectors_into_model
from spacy.vocab import Vocab

from ..corpora import evaluate, tokens_of
from ..encoded import BERT, cached, encode
from ..models import trained
from ..systems import Crf, Sknn
from ..tables import print_table
from ..tasks import TREE, Setup, Task
from ..timing import Job, time_tagging
from .structures import attachment_scores, parsing_task

VECTORS = os.environ.get("SKNN_VECTORS", "en_core_web_md")  # The package's name, or its folder.
VECTOR_TASKS = ("ewt-upos", "conll2003", "wnut17", "ewt-upos-200", "conll2003-200")
TRANSFORMER_TASKS = ("ewt-upos", "conll2003")
SPEED_TASKS = ("ewt-upos", "conll2003")


@dataclass(frozen=True)
class SknnWithVectors(Sknn):
    def fit(self, nlp: Language, task: Task, docs: Sequence[Doc]) -> float:
        load_vectors_into_model(nlp, VECTORS)
        return super().fit(nlp, task, docs)


def run(setup: Setup) -> None:
    system = SknnWithVectors({"features": ["lexical", "vectors"], **setup.config})
    print_table(["features", "task", "score"], _vector_rows(setup, system))
    header = ["words per CPU s", "SkNN with vectors", Crf.name, "ratio"]
    print_table(header, (_speed_row(setup, system, setup.tasks[key]) for key in SPEED_TASKS))
    print_table(["features", "task", "score"], _transformer_rows(setup))


def _vector_rows(setup: Setup, system: Sknn) -> Iterator[list[str]]:
    for task in map(setup.tasks.__getitem__, VECTOR_TASKS):
        score = evaluate(trained(system, task).load(), task.test.read(Vocab()), task.target)
        yield ["lexical, en_core_web_md vectors", task.title, f"{score:.2f}"]


def _speed_row(setup: Setup, system: Sknn, task: Task) -> list[str]:
    texts = tokens_of(task.test.read(Vocab()))
    jobs = {rival.name: Job(trained(rival, task), texts) for rival in (system, Crf())}
    ours, theirs = (speed.words_per_cpu_second for speed in time_tagging(jobs, setup.n_runs).values())
    return [task.title, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}×"]


def _transformer_rows(setup: Setup) -> Iterator[list[str]]:
    system = Sknn({"features": ["lexical", cached(BERT)], **setup.config})
    for task in *map(setup.tasks.__getitem__, TRANSFORMER_TASKS), parsing_task(setup):
        nlp = task.blank()
        train, test = task.train.read(nlp.vocab), task.test.read(nlp.vocab)
        encode(BERT, train + test)
        system.fit(nlp, task, train)
        if task.target == TREE:
            yield [
                f"lexical, frozen {BERT}",
                "EWT UAS, LAS",
                "{:.2f}, {:.2f}".format(*attachment_scores(nlp, test)),
            ]
        else:
            yield [f"lexical, frozen {BERT}", task.title, f"{evaluate(nlp, test, task.target):.2f}"]
