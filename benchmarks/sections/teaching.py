"""How far corrections carry, what they break, and what they cost."""

import random
import time
from collections.abc import Iterator, Sequence
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

import spacy_sknn

from ..corpora import bare, count_words, evaluate
from ..measure import Stopwatch, interleave
from ..systems import Sknn
from ..systems.sknn import COMPONENT
from ..tables import print_table
from ..tasks import NER, Setup, Source, Task

N_CORRECTIONS = 60
N_SMALL = 300  # sentences
NEW_LABEL = "Chemical"
LATE_LABEL = "LOC"
N_LATE = 200  # sentences
LESSON_COUNTS = (1, 2, 4, 5, 10, 20, 50, 100, 200)
N_TERMS = 100_000

Entity = tuple[int, int, int, str]  # sentence, start, end, label
Rows = list[list[str]]


def run(setup: Setup) -> None:
    system = Sknn(setup.config)
    new_examples = setup.tasks["conll2003"]
    medicine = setup.tasks["bc5cdr"]
    system.warm_up(new_examples)
    header = ["", "fixed", "broken for each fixed", "fixed, after a refit and a reload", "broken, likewise"]
    corpora = {
        "CoNLL-2003": (new_examples, new_examples.train),
        f"BC5CDR, {N_SMALL} sentences": (medicine, Source(medicine.train.path, (0, N_SMALL))),
    }
    print_table(header, [[title, *_corrections(system, *corpus)] for title, corpus in corpora.items()])
    header = [f"{LATE_LABEL} taught late, F1", "the other labels", LATE_LABEL]
    print_table(header, _late_label(system, new_examples))
    rows = _new_label(system, new_examples, medicine) + _one_at_a_time(system, medicine)
    print_table(["", system.name], rows + _costs(system, new_examples, setup.n_runs))


def _fitted(system: Sknn, task: Task, train: Source) -> tuple[Language, Any]:
    nlp = task.blank()
    system.fit(nlp, task, train.read(nlp.vocab))
    return nlp, nlp.get_pipe(COMPONENT)


def _entities(docs: Sequence[Doc]) -> set[Entity]:
    return {(i, span.start, span.end, span.label_) for i, doc in enumerate(docs) for span in doc.ents}


def _found(nlp: Language, gold: Sequence[Doc]) -> set[Entity]:
    return _entities(list(nlp.pipe(bare(nlp.vocab, gold))))


def _corrections(system: Sknn, task: Task, train: Source) -> list[str]:
    """Teach the first sentence of names that were missed in several, and score the other sentences."""
    nlp, pipe = _fitted(system, task, train)
    test = task.test.read(nlp.vocab)
    gold = _entities(test)
    before = _found(nlp, test)
    groups: dict[tuple[str, str], list[Entity]] = {}
    for entity in sorted(gold - before):
        sentence, start, end, label = entity
        groups.setdefault((test[sentence][start:end].text, label), []).append(entity)
    repeated = [group for group in groups.values() if group[0][0] != group[-1][0]]
    chosen = random.Random(0).sample(repeated, min(N_CORRECTIONS, len(repeated)))
    taught = {group[0][0] for group in chosen}
    for sentence in sorted(taught):
        pipe.learn([test[sentence]])
    gold = {entity for entity in gold if entity[0] not in taught}
    probes = gold & {entity for group in chosen for entity in group}

    def cells(after: set[Entity]) -> list[str]:
        ratio = len(gold & before - after) / len(gold & after - before)
        return [f"{len(probes & after) / len(probes):.1%}", f"{ratio:.2f}"]

    at_once = cells(_found(nlp, test))
    pipe.refit()
    with TemporaryDirectory() as folder:
        nlp.to_disk(folder)
        return at_once + cells(_found(spacy_sknn.load(folder), test))


def _new_label(system: Sknn, new_examples: Task, medicine: Task) -> Rows:
    """Teach chemicals to a model of the news, one sentence at a time."""
    nlp, pipe = _fitted(system, new_examples, new_examples.train)
    lessons = Source(medicine.train.path, (0, None)).read(nlp.vocab)
    test = medicine.test.read(nlp.vocab) + medicine.train.read(nlp.vocab)
    for doc in lessons + test:
        doc.ents = [span for span in doc.ents if span.label_ == NEW_LABEL]
    lessons = [doc for doc in lessons if doc.ents][: LESSON_COUNTS[-1]]
    taught = {doc.text for doc in lessons}
    test = [doc for doc in test if doc.text not in taught]
    news_test = new_examples.test.read(nlp.vocab)
    before = evaluate(nlp, news_test, NER)
    names = set()
    shares = []
    for n, lesson in enumerate(lessons, 1):
        pipe.learn([lesson])
        names.update(span.text.lower() for span in lesson.ents)
        docs = (
            [doc for doc in test if any(span.text.lower() in names for span in doc.ents)]
            if n in LESSON_COUNTS
            else []
        )
        if wanted := {e for e in _entities(docs) if docs[e[0]][e[1] : e[2]].text.lower() in names}:
            shares.append(len(wanted & _found(nlp, docs)) / len(wanted))
    return [
        [f"a new label's names found, at the worst of 1 to {len(lessons)} lessons", f"{min(shares):.1%}"],
        ["change in F1 on the old labels' test set", f"{evaluate(nlp, news_test, NER) - before:+.1f}"],
    ]


def _late_label(system: Sknn, task: Task) -> Iterator[list[str]]:
    """Fit a corpus that has O in place of one label, and then teach sentences that have it."""
    nlp = task.blank()
    docs = Source(task.train.path, (0, None)).read(nlp.vocab)
    chosen = [i for i, doc in enumerate(docs) if any(s.label_ == LATE_LABEL for s in doc.ents)][:N_LATE]
    lessons = [docs.pop(i) for i in reversed(chosen)]
    for doc in docs:
        doc.ents = [span for span in doc.ents if span.label_ != LATE_LABEL]
    test = task.test.read(nlp.vocab)

    def scores() -> Iterator[str]:
        both = _entities(test), _found(nlp, test)
        for is_late in False, True:
            gold, found = ({e for e in some if (e[3] == LATE_LABEL) == is_late} for some in both)
            yield f"{200 * len(gold & found) / (len(gold) + len(found)):.1f}"

    system.fit(nlp, task, docs)
    pipe: Any = nlp.get_pipe(COMPONENT)
    yield ["before", *scores()]
    pipe.learn(lessons, refit=False)
    yield [f"after {N_LATE} lessons", *scores()]
    pipe.refit()
    yield ["after a refit", *scores()]


def _one_at_a_time(system: Sknn, task: Task) -> Rows:
    train = Source(task.train.path, (0, N_SMALL))
    fitted, _ = _fitted(system, task, train)
    nlp = task.blank()
    pipe: Any = nlp.add_pipe(NER.sknn_factory, config=system.config)
    seconds = []
    for lesson in train.read(nlp.vocab):
        with Stopwatch() as watch:
            pipe.learn([lesson])
        seconds.append(watch.cpu)
    test = task.test.read(nlp.vocab)
    return [
        [f"F1 of a fit on {N_SMALL} BC5CDR sentences", f"{evaluate(fitted, test, NER):.1f}"],
        ["F1 of `learn` on the same, one at a time", f"{evaluate(nlp, test, NER):.1f}"],
        ["time of one such lesson, median", f"{1000 * median(seconds):.1f} ms"],
        ["time of them all, with their refits", f"{sum(seconds):.0f} s"],
    ]


def _costs(system: Sknn, task: Task, n_runs: int) -> Rows:
    pipelines = {name: _fitted(system, task, task.train) for name in ("plain", "lessons", "terms")}
    nlp, pipe = pipelines["lessons"]
    test = task.test.read(nlp.vocab)
    seconds = []
    for lesson, following in zip(test[:2000:2], bare(nlp.vocab, test[1::2]), strict=False):
        start = time.perf_counter()
        pipe.learn([lesson])
        nlp(following)
        seconds.append(time.perf_counter() - start)

    rng = random.Random(0)
    words = ("".join(rng.choices(ascii_lowercase, k=8)) for _ in range(3 * N_TERMS))
    terms = [
        {"label": "ORG", "pattern": " ".join(next(words) for _ in range(1 + i % 3))} for i in range(N_TERMS)
    ]
    with Stopwatch() as loading:
        pipelines["terms"][1].learn_terms(terms)

    def speed(some: Language) -> float:
        docs = bare(some.vocab, test[2000:] * 3)
        with Stopwatch() as watch:
            list(some.pipe(docs))
        return count_words(docs) / watch.cpu

    speeds = interleave(
        {name: lambda some=some: speed(some) for name, (some, _) in pipelines.items()}, 2 * n_runs
    )
    relative = {name: median(values) / median(speeds["plain"]) for name, values in speeds.items()}
    return [
        ["learn a CoNLL-2003 sentence and tag the next, median", f"{1000 * median(seconds):.1f} ms"],
        [f"tagging speed after {len(seconds):,} such lessons", f"{relative['lessons']:.0%}"],
        [f"learning {N_TERMS:,} terms", f"{loading.cpu:.1f} s"],
        ["tagging speed with them", f"{relative['terms']:.0%}"],
    ]
