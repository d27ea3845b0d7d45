"""Accuracy, time, memory and size of each system, on one core."""

from dataclasses import dataclass

from spacy.vocab import Vocab

from ..corpora import evaluate, tokens_of
from ..measure import disk_mb
from ..models import Model, trained
from ..systems import Cnn, Crf, Sknn
from ..tables import print_table
from ..tasks import Setup, Task
from ..timing import Job, Speed, time_tagging

TASKS = ("ewt-upos", "ewt-xpos", "conll2003")


@dataclass(frozen=True)
class Result:
    model: Model
    score: float
    speed: Speed


def run(setup: Setup) -> None:
    results = {setup.tasks[key].title: _compare(setup, setup.tasks[key]) for key in TASKS}
    header = ["task", "system", "score", "training, CPU s", "words per CPU s"]
    print_table(
        [*header, "peak MB, training", "peak MB, tagging", "MB on disk"],
        ([title, *_figures(result)] for title, row in results.items() for result in row),
    )
    print_table(
        ["task", f"{Sknn.name} against", "score", "training speed", "tagging speed"],
        ([title, *_ratios(ours, peer)] for title, (ours, *peers) in results.items() for peer in peers),
    )


def _compare(setup: Setup, task: Task) -> list[Result]:
    systems = [Sknn(setup.config), Crf(), *[Cnn()] * setup.with_cnn]
    models = [trained(system, task) for system in systems]
    gold = task.test.read(Vocab())
    texts = tokens_of(gold)
    speeds = time_tagging({model.system.name: Job(model, texts) for model in models}, setup.n_runs)
    return [
        Result(model, evaluate(model.load(), gold, task.target), speeds[model.system.name])
        for model in models
    ]


def _figures(result: Result) -> list[str]:
    return [
        result.model.system.name,
        f"{result.score:.2f}",
        f"{result.model.training_seconds:.1f}",
        f"{result.speed.words_per_cpu_second:,.0f}",
        f"{result.model.training_mb:,.0f}",
        f"{result.speed.peak_mb:,.0f}",
        f"{disk_mb(result.model.path):.1f}",
    ]


def _ratios(ours: Result, peer: Result) -> list[str]:
    return [
        peer.model.system.name,
        f"{ours.score - peer.score:+.2f}",
        f"{peer.model.training_seconds / ours.model.training_seconds:.2f}×",
        f"{ours.speed.words_per_cpu_second / peer.speed.words_per_cpu_second:.2f}×",
    ]
