"""Trained models: ours for one run of the benchmark, the peers' cached between runs."""

import hashlib
import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.language import Language

from .measure import isolated, peak_mb
from .systems import System
from .tasks import Task

CACHE = Path(__file__).parent / "cache"


@dataclass(frozen=True)
class Model:
    """A saved pipeline, with the CPU seconds and the peak memory that training it took."""

    system: System
    path: Path
    training_seconds: float
    training_mb: float

    def load(self) -> Language:
        return self.system.load(self.path)


def trained(system: System, task: Task) -> Model:
    """Train in a process of its own, unless that has been done.

    A model is named by its settings and its training data. After changing a peer's code, or
    to time it on another machine, delete its folders from the cache.
    """
    root = CACHE if system.is_peer else Path(_scratch().name)
    recipe = repr((system, task.lang, task.target.attrs, type(task.train).__name__, task.train.sample))
    digest = hashlib.sha256(recipe.encode() + task.train.content()).hexdigest()[:12]
    folder = root / f"{type(system).__name__}-{task.train.path.parent.name}-{digest}".lower()
    if not folder.exists():
        if system.is_peer:
            print(f"Training {system.name} for {task.title}, to keep in {folder}", file=sys.stderr)
        root.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=root) as staging:
            isolated(_train, system, task, Path(staging, "model"))
            if not folder.exists():  # Another run may have finished it meanwhile.
                Path(staging, "model").rename(folder)
    return Model(system, folder / "pipeline", **json.loads((folder / "training.json").read_text()))


def _train(system: System, task: Task, folder: Path) -> None:
    nlp, seconds = system.train(task)
    folder.mkdir()
    (folder / "training.json").write_text(json.dumps({"training_seconds": seconds, "training_mb": peak_mb()}))
    nlp.to_disk(folder / "pipeline")


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory()
