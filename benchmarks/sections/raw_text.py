"""What raw text, a teacher, word pieces and whole documents add, and what they cost."""

import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.initialize import load_vectors_into_model
from spacy.vocab import Vocab

import spacy_sknn
from spacy_sknn.formats import unannotated

from ..corpora import evaluate, score, tokens_of
from ..encoded import BERT, ROBERTA, stored_encodings, stored_teacher
from ..measure import Stopwatch, isolated, peak_mb
from ..models import trained
from ..systems import Sknn
from ..systems.sknn import COMPONENT
from ..tables import print_table
from ..tasks import NER, Setup, Source, Task
from ..timing import Job, time_tagging
from .pretrained import VECTORS

N_LABELLED = 200
N_SAMPLES = 3  # The first is the one of the accuracy table.
FEW_LABEL_TASKS = ("conll2003", "bc5cdr", "ewt-upos")
N_STREAMED = 10_000_000  # words
SUBWORDS = {"name": "subwords", "model": BERT}
LARGE_VECTORS = os.environ.get("SKNN_LARGE_VECTORS", "en_core_web_lg")  # The package's name, or its folder.


@dataclass(frozen=True)
class Recipe(Sknn):
    """Its raw text is the task's whole training file, without the labels."""

    sources: tuple[Any, ...] = ()
    vectors: str = VECTORS
    raw_text: bool = False
    teacher: str | None = None
    teacher_tokens: int | None = None

    def fit(self, nlp: Language, task: Task, docs: Sequence[Doc], more_text: Sequence[Doc] = ()) -> float:
        if "vectors" in self.sources:
            load_vectors_into_model(nlp, self.vectors)
        config = {"features": ["lexical", *self.sources], **self.config}
        pipe: Any = nlp.add_pipe(task.target.sknn_factory, COMPONENT, config=config)
        raw_text = [*Source(task.train.path).read(Vocab()), *more_text] if self.raw_text else None
        teacher = stored_teacher(self.teacher) if self.teacher else None
        with stored_encodings(), Stopwatch() as watch:
            pipe.fit(docs, raw_text=raw_text, teacher=teacher, teacher_tokens=self.teacher_tokens)
        return watch.cpu

    def warm_up(self, task: Task) -> None:
        """No time of its own is reported."""


def few_labels(setup: Setup) -> None:
    recipes = {
        "labels alone": Recipe(setup.config),
        "subwords": Recipe(setup.config, sources=(SUBWORDS,)),
        "multilingual subwords": Recipe(setup.config, sources=("subwords",)),
        "raw text": Recipe(setup.config, raw_text=True),
    }
    tasks = [setup.tasks[key] for key in FEW_LABEL_TASKS]
    header = [f"{N_LABELLED} sentences: first sample (mean of {N_SAMPLES})", *(task.title for task in tasks)]
    rows = ([title, *(_sampled(recipe, task) for task in tasks)] for title, recipe in recipes.items())
    print_table(header, rows)


def _sampled(recipe: Recipe, task: Task) -> str:
    docs = task.train.read(Vocab())
    test = task.test.read(Vocab())
    scores = []
    for seed in range(N_SAMPLES):
        shuffled = list(docs)
        random.Random(seed).shuffle(shuffled)
        recipe.fit(nlp := task.blank(), task, shuffled[:N_LABELLED])
        scores.append(evaluate(nlp, test, task.target))
    return f"{scores[0]:.1f} ({mean(scores):.1f})"


def all_labels(setup: Setup) -> None:
    recipes = {
        "lexical": Recipe(setup.config),
        "subwords": Recipe(setup.config, sources=(SUBWORDS,)),
        "multilingual subwords": Recipe(setup.config, sources=("subwords",)),
        "vectors": Recipe(setup.config, sources=("vectors",)),
        "large vectors, multilingual subwords, large network": Recipe(
            {"large": True, **setup.config}, sources=("vectors", "subwords"), vectors=LARGE_VECTORS
        ),
    }
    conll = setup.tasks["conll2003"]
    wnut = setup.tasks["wnut17"]
    documents = list(spacy_sknn.read_corpus(conll.test.path, Vocab(), documents=True))

    def rows() -> Iterator[list[str]]:
        for title, recipe in recipes.items():
            nlp = _fitted(recipe, conll)
            tagged = nlp.pipe(unannotated(doc, nlp.vocab, keep_sentences=True) for doc in documents)
            scores = [
                evaluate(nlp, conll.test.read(Vocab()), NER),
                score([Example(*pair) for pair in zip(tagged, documents, strict=True)], NER),
                evaluate(_fitted(recipe, wnut), wnut.test.read(Vocab()), NER),
            ]
            yield [title, *(f"{value:.2f}" for value in scores)]

    print_table(["all labels", conll.title, "by document", wnut.title], rows())


def _fitted(recipe: Recipe, task: Task, more_text: Sequence[Doc] = ()) -> Language:
    nlp = task.blank()
    recipe.fit(nlp, task, task.train.read(nlp.vocab), more_text)
    return nlp


def harm(setup: Setup) -> None:
    def rows() -> Iterator[list[str]]:
        for task in setup.tasks.values():
            if task.train.sample == (0, N_LABELLED):
                continue
            test = task.test.read(Vocab())
            recipe = Recipe(setup.config, raw_text=True)
            pipelines = (
                _fitted(Recipe(setup.config), task),
                _fitted(recipe, task),
                _fitted(recipe, task, test),
            )
            yield [task.title, *(f"{evaluate(nlp, test, task.target):.2f}" for nlp in pipelines)]

    print_table(["all labels", "no raw text", "the training text", "and the test text"], rows())


def speed(setup: Setup) -> None:
    whole = setup.tasks["conll2003"]
    few = setup.tasks["conll2003-200"]
    models = {
        "lexical": trained(Recipe(setup.config), whole),
        "vectors": trained(Recipe(setup.config, sources=("vectors",)), whole),
        "subwords": trained(Recipe(setup.config, sources=(SUBWORDS,)), whole),
        "200 sentences, raw text": trained(Recipe(setup.config, raw_text=True), few),
        "200 sentences, raw text, teacher": trained(
            Recipe(setup.config, raw_text=True, teacher=ROBERTA), few
        ),
    }
    texts = tokens_of(whole.test.read(Vocab()))
    speeds = time_tagging({title: Job(model, texts) for title, model in models.items()}, setup.n_runs)
    rates = {title: measured.words_per_cpu_second for title, measured in speeds.items()}
    rows = ([title, f"{rate:,.0f}", f"{rate / rates['lexical']:.2f}"] for title, rate in rates.items())
    print_table([whole.title.removesuffix(" F1"), "words per CPU s", "of lexical"], rows)


def streaming(setup: Setup) -> None:
    seconds, megabytes = isolated(_stream, setup.tasks["conll2003-200"])
    print_table(
        ["raw words", "CPU s to fit", "peak MB"], [[f"{N_STREAMED:,}", f"{seconds:.0f}", f"{megabytes:.0f}"]]
    )


def _stream(task: Task) -> tuple[float, float]:
    """Pairs of training sentences with a number on every tenth word, so that few lines or words repeat."""
    sentences = [words for words, _ in tokens_of(Source(task.train.path).read(Vocab()))]
    rng = random.Random(0)

    def lines() -> Iterator[str]:
        n_words = 0
        while n_words < N_STREAMED:
            words = rng.choice(sentences) + rng.choice(sentences)
            n_words += len(words)
            yield " ".join(
                f"{word}{rng.randrange(100)}" if i % 10 == 9 else word for i, word in enumerate(words)
            )

    nlp = task.blank()
    pipe: Any = nlp.add_pipe(NER.sknn_factory)
    with Stopwatch() as watch:
        pipe.fit(task.train.read(nlp.vocab), raw_text=lines())
    return watch.cpu, peak_mb()


def run(setup: Setup) -> None:
    for table in few_labels, all_labels, harm, speed, streaming:
        table(setup)
