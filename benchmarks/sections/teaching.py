"""What lessons gain and cost, on CoNLL-2003."""

import time
from statistics import median
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..corpora import bare, count_words, evaluate, predict
from ..measure import Stopwatch, interleave
from ..systems import Sknn
from ..tables import print_table
from ..tasks import NER, Setup, Source, Task

NEW_LABEL, N_NEW, N_LESSONS = "LOC", 200, 1000


def run(setup: Setup) -> None:
    task, system = setup.tasks["conll2003"], Sknn(setup.config)
    system.warm_up(task)
    nlp = task.blank()
    train, test = task.train.read(nlp.vocab), task.test.read(nlp.vocab)
    system.fit(nlp, task, train)
    rows = _single_lessons(nlp, _copy(nlp, task, system), test, setup.n_runs)
    rows += _halves(task, system, train, test)
    rows += _new_label(task, system, train, test)
    print_table(["", system.name], rows)


def _pipe(nlp: Language) -> Any:
    return nlp.pipeline[-1][1]


def _copy(nlp: Language, task: Task, system: Sknn) -> Language:
    copy = task.blank()
    copy.add_pipe(NER.sknn_factory, config=system.config)
    _pipe(copy).from_bytes(_pipe(nlp).to_bytes())
    return copy


def _words(doc: Doc) -> tuple[str, ...]:
    return tuple(token.text for token in doc)


def split_halves(test: list[Doc]) -> tuple[list[Doc], list[Doc]]:
    """The even sentences, and the odd ones that repeat none of them."""
    taught = set(map(_words, test[::2]))
    return test[::2], [doc for doc in test[1::2] if _words(doc) not in taught]


def _single_lessons(before: Language, nlp: Language, test: list[Doc], n_runs: int) -> list[list[str]]:
    lessons, others = split_halves(test)
    seconds = []
    for lesson, following in zip(lessons[:N_LESSONS], bare(nlp.vocab, others), strict=False):
        start = time.perf_counter()
        _pipe(nlp).learn([lesson])
        nlp(following)
        seconds.append(time.perf_counter() - start)

    def speed(some: Language) -> float:
        docs = bare(some.vocab, others)
        with Stopwatch() as watch:
            list(some.pipe(docs))
        return count_words(docs) / watch.cpu

    speeds = interleave({0: lambda: speed(before), 1: lambda: speed(nlp)}, 2 * n_runs)
    return [
        ["learn one sentence and tag the next, median", f"{1000 * median(seconds):.1f} ms"],
        [
            f"tagging speed after {len(seconds):,} such lessons",
            f"{median(speeds[1]) / median(speeds[0]):.0%}",
        ],
    ]


def _halves(task: Task, system: Sknn, train: list[Doc], test: list[Doc]) -> list[list[str]]:
    nlp, (lessons, others) = task.blank(), split_halves(test)
    system.fit(nlp, task, train)
    before = evaluate(nlp, others, NER)
    _pipe(nlp).learn(lessons)
    taught = evaluate(nlp, others, NER)
    _pipe(nlp).refit()
    refitted = evaluate(nlp, others, NER)
    return [
        ["F1 on the odd sentences", f"{before:.2f}"],
        ["after `learn` of the even ones", f"{taught:.2f}"],
        ["after `refit`", f"{refitted:.2f}"],
        ["share of that gain that `learn` alone brings", f"{(taught - before) / (refitted - before):.0%}"],
    ]


def has_new_label(doc: Doc) -> bool:
    return any(entity.label_ == NEW_LABEL for entity in doc.ents)


def new_label_score(nlp: Language, test: list[Doc]) -> float:
    return 100 * _pipe(nlp).score(predict(nlp, test))["ents_per_type"][NEW_LABEL]["f"]


def _new_label(task: Task, system: Sknn, train: list[Doc], test: list[Doc]) -> list[list[str]]:
    nlp, without = task.blank(), [doc for doc in test if not has_new_label(doc)]
    system.fit(nlp, task, [doc for doc in train if not has_new_label(doc)])
    before = evaluate(nlp, without, NER)
    shuffled = Source(task.train.path, (0, None)).read(nlp.vocab)
    _pipe(nlp).learn(list(filter(has_new_label, shuffled))[:N_NEW])
    return [
        [f"{NEW_LABEL} F1, from {N_NEW} lessons alone", f"{new_label_score(nlp, test):.2f}"],
        [f"change in F1 on sentences without {NEW_LABEL}", f"{evaluate(nlp, without, NER) - before:+.2f}"],
    ]
