"""What pruning, threads and starting up cost."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from spacy.training import Example
from spacy.vocab import Vocab

from ..corpora import count_words, predict, score, tokens_of
from ..measure import interleave
from ..models import Model, trained
from ..systems import Sknn
from ..tables import print_table
from ..tasks import Setup, Target, Task
from ..timing import Job, time_tagging
from .speed import TASKS

FIRST_SENTENCE = """
import sys, time
start = time.perf_counter()
import spacy
nlp = spacy.load(sys.argv[1]) if sys.argv[1:] else spacy.blank("en")
nlp("The first sentence is the slowest.")
print(time.perf_counter() - start)
"""

# spaCy loads every installed plugin's entry points when it creates a pipeline. This loads ours alone.
UNUSED = """
import sys, time, spacy
from importlib.metadata import distribution
points = [point for point in distribution("spacy-sknn").entry_points if point.group.startswith("spacy_")]
spacy.registry.ensure_populated()
assert points and "spacy_sknn" not in sys.modules
start = time.perf_counter()
for point in points:
    point.load()
print(time.perf_counter() - start)
"""


def run(setup: Setup) -> None:
    tasks = [setup.tasks[key] for key in TASKS]
    print_table(
        ["task", "score", "score, exact", "same labels", "words per CPU s, exact"],
        (_exact(setup, task) for task in tasks),
    )
    print_table(
        ["task", "words/s, one thread", "words/s, two threads", "ratio", "same labels"],
        (_threads(setup, task) for task in tasks),
    )
    print_table(["a new process", "seconds"], _start_up(setup))


def _variant(setup: Setup, task: Task, **overrides: Any) -> tuple[Model, Model]:
    """Our model, and the same files loaded with other settings."""
    model = trained(Sknn(setup.config), task)
    return model, replace(model, system=Sknn({**setup.config, **overrides}))


def _agreement(first: list[Example], second: list[Example], target: Target) -> str:
    attrs: list[int | str] = list(target.attrs)
    n_different = sum(
        int((a.x.to_array(attrs) != b.x.to_array(attrs)).reshape(len(a), len(attrs)).any(axis=1).sum())
        for a, b in zip(first, second, strict=True)
    )
    return f"{1 - n_different / count_words(example.x for example in first):.3%}"


def _exact(setup: Setup, task: Task) -> list[str]:
    models = _variant(setup, task, exact=True)
    gold = task.test.read(Vocab())
    default, exact = (predict(model.load(), gold) for model in models)
    speeds = time_tagging({1: Job(models[1], tokens_of(gold[::10]))}, 1)
    return [
        task.title,
        *(f"{score(examples, task.target):.2f}" for examples in (default, exact)),
        _agreement(default, exact, task.target),
        f"{speeds[1].words_per_cpu_second:,.0f}",
    ]


def _threads(setup: Setup, task: Task) -> list[str]:
    """By the wall clock, so it needs two idle cores."""
    models = _variant(setup, task, n_threads=2)
    gold = task.test.read(Vocab())
    speeds = time_tagging({i: Job(model, tokens_of(gold)) for i, model in enumerate(models)}, setup.n_runs)
    one, two = (speed.words_per_wall_second for speed in speeds.values())
    single, threaded = (predict(model.load(), gold) for model in models)
    same = _agreement(single, threaded, task.target)
    return [task.title, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}×", same]


def _start_up(setup: Setup) -> Iterator[list[str]]:
    task = setup.tasks["ewt-upos"]
    path = str(trained(Sknn(setup.config), task).path)
    with TemporaryDirectory() as cache:
        first_sentence = partial(_seconds, FIRST_SENTENCE, path, NUMBA_CACHE_DIR=cache)
        yield [f"load {task.title} and tag a sentence, first run ever", f"{first_sentence():.2f}"]
        runs = interleave(
            {
                "warm": first_sentence,
                "blank": partial(_seconds, FIRST_SENTENCE),
                "unused": partial(_seconds, UNUSED),
            },
            setup.n_runs,
        )
    yield ["the same, once compiled", f"{median(runs['warm']):.2f}"]
    yield ["the same with `spacy.blank`", f"{median(runs['blank']):.2f}"]
    yield ["cost to a program that does not use the package", f"{median(runs['unused']):.3f}"]


def _seconds(program: str, *args: str, **variables: str) -> float:
    """Run a program that has none of the benchmark's imports, and prints its own time last."""
    output = subprocess.check_output([sys.executable, "-c", program, *args], env=os.environ | variables)
    return float(output.split()[-1])
