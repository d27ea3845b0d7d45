"""Morphology, chunks and parse trees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..corpora import bare, predict, tokens_of
from ..models import Model, trained
from ..systems import Cnn, Sknn
from ..tables import print_table
from ..tasks import CHUNK, MORPH, TREE, Setup, Source, Task
from ..timing import Job, time_tagging

MORPHOLOGY = {"ewt-upos": "EWT", "turkish": "Turkish", "russian": "Russian"}
PEER = Cnn(cap_seconds=300)
COSTS = ["training, CPU s", "words per CPU s"]


def run(setup: Setup) -> None:
    print_table(["morphology", "system", "UPOS", "features", *COSTS], _morphology(setup))
    print_table(["chunks", "system", "F1", *COSTS], _chunks(setup))
    print_table(["parsing", "system", "UAS", "LAS", "sentence F1, ten a Doc", *COSTS], _parsing(setup))


def _costs(setup: Setup, models: list[Model], gold: list[Doc]) -> list[list[str]]:
    speeds = time_tagging({i: Job(model, tokens_of(gold)) for i, model in enumerate(models)}, setup.n_runs)
    return [
        [f"{m.training_seconds:.1f}", f"{speeds[i].words_per_cpu_second:,.0f}"] for i, m in enumerate(models)
    ]


def morphology_tasks(setup: Setup) -> list[Task]:
    return [replace(setup.tasks[key], title=title, target=MORPH) for key, title in MORPHOLOGY.items()]


def _morphology(setup: Setup) -> Iterator[list[str]]:
    for task in morphology_tasks(setup):
        models, gold = (
            [trained(system, task) for system in [Sknn(setup.config), *[PEER] * setup.with_cnn]],
            task.test.read(Vocab()),
        )
        for model, costs in zip(models, _costs(setup, models, gold), strict=True):
            nlp = model.load()
            examples = predict(nlp, task.test.read(nlp.vocab))  # The scorer needs one vocabulary.
            scores = nlp.pipeline[-1][1].score(examples)  # type: ignore[attr-defined]
            figures = (f"{100 * scores[key]:.2f}" for key in ("pos_acc", "morph_acc"))
            yield [task.title, model.system.name, *figures, *costs]


def chunk_task(setup: Setup) -> Task:
    """CoNLL-2000 has no dev file, so tuning holds 1,000 training sentences out."""
    train, test = (setup.data / "conll2000" / f"{name}.txt" for name in ("train", "test"))
    dev = Source(train, (0, 1000))
    splits = (
        (Source(train, (1000, None)), dev, dev)
        if setup.split == "dev"
        else (Source(train), dev, Source(test))
    )
    return Task("CoNLL-2000", "en", CHUNK, *splits)


def chunk_score(nlp: Language, gold: list[Doc]) -> float:
    for doc in gold:
        doc.spans["sc"] = doc.ents
    return 100 * nlp.pipeline[-1][1].score(predict(nlp, gold))["spans_sc_f"]  # type: ignore[attr-defined]


def _chunks(setup: Setup) -> Iterator[list[str]]:
    task = chunk_task(setup)
    model, gold = trained(Sknn(setup.config), task), task.test.read(Vocab())
    yield [
        task.title,
        model.system.name,
        f"{chunk_score(model.load(), gold):.2f}",
        *_costs(setup, [model], gold)[0],
    ]


def parsing_task(setup: Setup) -> Task:
    return replace(setup.tasks["ewt-upos"], title="EWT", target=TREE)


def attachment_scores(nlp: Language, gold: list[Doc]) -> tuple[float, float]:
    """UAS and LAS on gold sentences, with punctuation, and relations without subtypes."""
    docs = bare(nlp.vocab, gold)
    for doc in docs:
        for token in doc:
            token.is_sent_start = token.i == 0
    pairs = [pair for both in zip(nlp.pipe(docs), gold, strict=True) for pair in zip(*both, strict=True)]
    attached = [(a.dep_, b.dep_) for a, b in pairs if a.head.i == b.head.i]
    n_labelled = sum(a.lower().split(":")[0] == b.lower().split(":")[0] for a, b in attached)
    return 100 * len(attached) / len(pairs), 100 * n_labelled / len(pairs)


def sentence_score(nlp: Language, gold: list[Doc]) -> float:
    joined = [Doc.from_docs(gold[i : i + 10]) for i in range(0, len(gold), 10)]
    examples: list[Example] = predict(nlp, joined)
    scores: dict[str, Any] = Scorer.score_spans(examples, "sents")
    return 100 * scores["sents_f"]


def _parsing(setup: Setup) -> Iterator[list[str]]:
    task = parsing_task(setup)
    systems = [Sknn(setup.config, after=("sknn_pos",)), *[PEER] * setup.with_cnn]
    models, gold = [trained(system, task) for system in systems], task.test.read(Vocab())
    names = ["SkNN, after sknn_pos", *[PEER.name] * setup.with_cnn]
    for name, model, costs in zip(names, models, _costs(setup, models, gold), strict=True):
        nlp = model.load()
        # The peer is trained on single sentences, so it has not learned to split any.
        sentences = "" if model.system.is_peer else f"{sentence_score(nlp, gold):.2f}"
        yield [
            task.title,
            name,
            *(f"{score:.2f}" for score in attachment_scores(nlp, gold)),
            sentences,
            *costs,
        ]
