"""Few labels: a frozen transformer beside a fine-tuned one, the fast model that it teaches, and CrossNER."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean
from unittest.mock import patch

from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_sknn import tuning

from ..corpora import evaluate
from ..encoded import BERT, ROBERTA, stored_encodings
from ..systems.fine_tuned import FineTuned
from ..tables import print_table
from ..tasks import NER, Setup, Source, Task
from .raw_text import Recipe

TASKS = ("conll2003-200", "bc5cdr-200")
DOMAINS = ("ai", "music", "politics")
LARGE = "FacebookAI/roberta-large"
ENCODERS = (
    ROBERTA,
    LARGE,
    "distilbert/distilroberta-base",
    BERT,
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
)
N_SEEDS = 3
N_COMPARED = 700, 350  # Each task's sentences on which the encoders are compared: about 10,000 words.
SMALL_SAMPLE = 25_000  # The tokens that a teacher labels when time is short.


def frozen(setup: Setup, model: str = ROBERTA) -> Recipe:
    return Recipe(setup.config, sources=({"name": "encoder", "model": model},))


def run(setup: Setup) -> None:
    tasks = [setup.tasks[key] for key in TASKS]
    pieces = {"name": "subwords", "model": ROBERTA}
    student = Recipe(setup.config, sources=(pieces,), raw_text=True, teacher=ROBERTA)
    hurried = replace(student, teacher_tokens=SMALL_SAMPLE)

    def row(title: str, recipe: Recipe, n_seeds: int = N_SEEDS) -> list[str]:
        return [title, *(f"{_mean_score(recipe, task, n_seeds=n_seeds):.1f}" for task in tasks)]

    def rows() -> Iterator[list[str]]:
        yield row("frozen, as the features", frozen(setup))
        yield row("a fast model, taught by the frozen one", student)
        yield row(f"the same, from {SMALL_SAMPLE:,} chosen tokens, one seed", hurried, 1)
        with patch.object(tuning, "TEACHER_CANDIDATES", 0):
            at_random = row(f"the same, from {SMALL_SAMPLE:,} random tokens, one seed", hurried, 1)
        yield at_random
        yield row(f"a fast model, taught by the frozen {LARGE}", replace(student, teacher=LARGE))
        yield ["fine-tuned, one seed", *(f"{FineTuned(ROBERTA).result(task)['f1']:.1f}" for task in tasks)]

    print_table([f"{ROBERTA}, mean of {N_SEEDS} seeds", *(task.title for task in tasks)], rows())
    seconds = {
        "frozen, without encoding": [_fit_seconds(frozen(setup), task) for task in tasks],
        "fine-tuned": [FineTuned(ROBERTA).result(task)["training_seconds"] for task in tasks],
    }
    timed = ([title, *(f"{value:.0f}" for value in values)] for title, values in seconds.items())
    print_table(["training, CPU s", *(task.title for task in tasks)], timed)


def encoders(setup: Setup) -> None:
    tasks = [setup.tasks[key] for key in TASKS]
    tasks = [
        replace(task, test=Source(task.test.path, (0, n))) for task, n in zip(tasks, N_COMPARED, strict=True)
    ]
    rows = (
        [name, *(f"{_mean_score(frozen(setup, name), task, n_seeds=2):.1f}" for task in tasks)]
        for name in ENCODERS
    )
    print_table(["frozen, mean of 2 seeds", *(task.title for task in tasks)], rows)


def crossner(setup: Setup) -> None:
    """The raw text is dev's. For tuning it is one half of dev, and the other half is scored."""
    recipes = {
        "lexical": Recipe(setup.config),
        "subwords": Recipe(setup.config, sources=("subwords",)),
        "subwords, raw text": Recipe(setup.config, sources=("subwords",), raw_text=True),
        f"frozen {ROBERTA}": frozen(setup),
    }
    tasks = []
    for domain in DOMAINS:
        train, dev, test = (
            Source(setup.data / "crossner" / f"{domain}.{n}.txt") for n in ("train", "dev", "test")
        )
        if setup.split == "dev":
            half = len(dev.read(Vocab())) // 2
            test = Source(dev.path, (half, None))
            dev = Source(dev.path, (0, half))
        tasks.append(Task(domain, "en", NER, train, dev, test))

    def rows() -> Iterator[list[str]]:
        for title, recipe in recipes.items():
            scores = [_mean_score(recipe, task, task.dev.read(Vocab())) for task in tasks]
            yield [title, *(f"{score:.1f}" for score in (*scores, mean(scores)))]

    print_table([f"CrossNER F1, mean of {N_SEEDS} seeds", *DOMAINS, "mean"], rows())


def _mean_score(recipe: Recipe, task: Task, more_text: Sequence[Doc] = (), n_seeds: int = N_SEEDS) -> float:
    train = task.train.read(Vocab())
    test = task.test.read(Vocab())
    scores = []
    for seed in range(n_seeds):
        nlp = task.blank()
        replace(recipe, config={**recipe.config, "seed": seed}).fit(nlp, task, train, more_text)
        with stored_encodings():
            scores.append(evaluate(nlp, test, NER))
    return mean(scores)


def _fit_seconds(recipe: Recipe, task: Task) -> float:
    return recipe.fit(task.blank(), task, task.train.read(Vocab()))
