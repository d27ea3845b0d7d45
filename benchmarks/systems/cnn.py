"""spaCy's CNN, as `spacy init config --optimize efficiency` sets it up."""

from dataclasses import dataclass
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.training import Example
from spacy.training.loop import create_train_batches, train_while_improving
from thinc.api import NumpyOps, fix_random_seed, set_current_ops

from ..corpora import annotated_copy, bare, evaluate
from ..measure import Stopwatch
from ..tasks import CHUNK, Task
from .base import System

BATCH_SIZE = 64
LONGEST_SPAN = 8  # The span categorizer's default of 3 words would rule out an eighth of GENIA's spans.


@dataclass(frozen=True)
class Cnn(System):
    """Trains the target's factory until its dev score plateaus, or for `cap_seconds` of CPU time.

    It keeps its best weights on dev, and its training time is the time that it took to reach them.
    Neither that time nor the cap counts the evaluations.
    """

    cap_seconds: int = 480

    name = "spaCy CNN"

    def train(self, task: Task) -> tuple[Language, float]:
        _use_numpy_blas()
        fix_random_seed(0)
        config = init_config(lang=task.lang, pipeline=[task.target.cnn_factory], optimize="efficiency")
        config["nlp"]["tokenizer"] = task.blank().config["nlp"]["tokenizer"]
        if task.target == CHUNK:
            config["components"]["spancat"]["suggester"]["sizes"] = list(range(1, LONGEST_SPAN + 1))
        nlp = spacy.util.load_model_from_config(config, auto_fill=True)
        nlp.batch_size = BATCH_SIZE
        training = config.interpolate()["training"]
        tools = spacy.registry.resolve({key: training[key] for key in ("optimizer", "batcher")})
        gold = [annotated_copy(doc, task.target) for doc in task.train.read(nlp.vocab)]
        dev = task.dev.read(nlp.vocab)
        total, scoring = Stopwatch(), Stopwatch()

        def score_dev() -> tuple[float, dict[str, float]]:
            with scoring:
                return evaluate(nlp, dev, task.target), {}

        with total:
            examples = [Example(*pair) for pair in zip(bare(nlp.vocab, gold), gold, strict=True)]
            nlp.initialize(lambda: examples, sgd=tools["optimizer"])
        steps = train_while_improving(
            nlp,
            tools["optimizer"],
            create_train_batches(nlp, lambda _: examples, tools["batcher"], max_epochs=0),
            score_dev,
            dropout=training["dropout"],
            eval_frequency=training["eval_frequency"],
            accumulate_gradient=training["accumulate_gradient"],
            patience=training["patience"],
            max_steps=0,
            exclude=[],
            annotating_components=[],
            before_update=None,
        )
        while True:
            with total:
                step = next(steps, None)
            if step is None:
                break
            seconds, is_best = total.cpu - scoring.cpu, step[2]
            if is_best:
                best_weights, best_seconds = nlp.to_bytes(exclude=["vocab", "tokenizer"]), seconds
            # Stopping only at an evaluation gives the last updates their chance.
            if is_best is not None and seconds >= self.cap_seconds:
                break
        return nlp.from_bytes(best_weights, exclude=["vocab", "tokenizer"]), best_seconds

    def load(self, path: Path) -> Language:
        _use_numpy_blas()
        return spacy.load(path, config={"nlp": {"batch_size": BATCH_SIZE}})


def _use_numpy_blas() -> None:
    """NumPy's BLAS is up to three times as fast as Thinc's default, BLIS."""
    set_current_ops(NumpyOps(use_blis=False))
