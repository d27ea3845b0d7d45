"""This project."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..corpora import bare
from ..measure import Stopwatch
from ..tasks import Task
from .base import System

COMPONENT = "sknn"


@dataclass(frozen=True)
class Sknn(System):
    """`config` holds the component's settings, for fitting and as overrides on loading."""

    config: dict[str, Any] = field(default_factory=dict)
    after: tuple[str, ...] = ()  # Factories of components to fit first, whose time counts too.

    name = "SkNN"
    is_peer = False

    def train(self, task: Task) -> tuple[Language, float]:
        self.warm_up(task)
        nlp = task.blank()
        return nlp, self.fit(nlp, task, task.train.read(nlp.vocab))

    def warm_up(self, task: Task) -> None:
        """Compile the kernels, on a pipeline that is then thrown away."""
        nlp = task.blank()
        self.fit(nlp, task, task.dev.read(nlp.vocab)[:100])

    def fit(self, nlp: Language, task: Task, docs: Sequence[Doc]) -> float:
        """Add the component and fit it. Returns the CPU seconds that took."""
        pipes: list[Any] = [nlp.add_pipe(factory) for factory in self.after]
        pipes.append(nlp.add_pipe(task.target.sknn_factory, COMPONENT, config=self.config))
        with Stopwatch() as watch:
            for pipe in pipes:
                pipe.fit(docs)
            nlp(bare(nlp.vocab, docs[:1])[0])  # Whatever is built on first use counts as training.
        return watch.cpu

    def load(self, path: Path) -> Language:
        return spacy.load(path, config={"components": {COMPONENT: self.config}})
