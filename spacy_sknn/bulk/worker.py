"""The functions that run in a worker process, of a local pool or of Dask."""

import os
import threading
import uuid
import warnings
from collections import Counter
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import OptionWarning, parts_of
from ..formats import write_corpus
from ..formats.records import find_sources
from ..formats.write.corpus import Pair, render
from ..formats.write.entities import render_rows
from ..pipeline.lookup import load, locate
from .extraction import Extraction, Part
from .stream import Item, Task, tag_items, tag_stream, warn_dropped
from .texts import is_warm, zone

# A worker's threads share one pipeline, and its vocabulary is not thread-safe.
_busy = threading.Lock()


class Run(NamedTuple):
    """The key under which a worker caches its pipeline."""

    model: Path | str
    id: str  # New for each run, so that a long-lived worker loads a changed pipeline again.


def new_run(model: str | os.PathLike) -> Run:
    """Find a pipeline, and start a run of it."""
    return Run(locate(model), uuid.uuid4().hex)


class StagedFile(NamedTuple):
    """A tagged file in the staging folder, with the warnings that tagging it raised."""

    path: Path
    warnings: list[OptionWarning]


@lru_cache(maxsize=1)
def pipeline(run: Run) -> Language:
    """Load the run's pipeline, once in each process."""
    return load(run.model)


def tag_file(source: Path, run: Run, task: Task, staging: Path) -> StagedFile:
    """Tag one file into the staging folder.

    Each attempt writes to a new name, so a retry never meets a dead worker's partial file.
    """
    if not staging.is_dir():
        raise ValueError(f"a worker cannot see {staging.parent}. Use a folder that all machines share.")
    path = staging / uuid.uuid4().hex
    with _busy, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        nlp = pipeline(run)
        with closing(tag_stream(nlp, find_sources(source, task.reading()), task)) as docs:
            warn_dropped(str(source), write_corpus(docs, path, **task.writing(nlp)))
    return StagedFile(path, [OptionWarning(*parts_of(warning.message)) for warning in caught])


def tag_batch(items: list[Item], run: Run) -> list[bytes]:
    """Tag raw texts or serialized Docs, and return serialized Docs."""
    nlp = pipeline(run)
    with zone(nlp, active=is_warm(nlp)):
        return [doc.to_bytes(exclude=["tensor"]) for doc, _ in _tag_packed(nlp, items)]


def render_batch(items: list[Item], run: Run, writing: dict[str, Any]) -> tuple[list[str], Counter[str]]:
    """Tag raw texts or serialized Docs, and return their lines of output with counts of what was left out."""
    nlp = pipeline(run)
    dropped: Counter[str] = Counter()
    with zone(nlp, active=is_warm(nlp)):
        return list(render(_tag_packed(nlp, items), dropped, **writing)), dropped


def _tag_packed(nlp: Language, items: list[Item]) -> list[Pair]:
    for i, item in enumerate(items):
        if isinstance(item.text, bytes):
            items[i] = item._replace(text=Doc(nlp.vocab).from_bytes(item.text))
    return tag_items(nlp, items)


def extract_batch(batch: list[Part], run: Run, extraction: Extraction, format: str) -> Any:
    """Extract the entities of a batch, and return their rows as `write_table` takes them."""
    with _busy:
        return render_rows(extraction.rows(pipeline(run), batch), extraction.columns, format)
