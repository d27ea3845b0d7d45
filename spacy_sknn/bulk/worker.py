"""What runs in another process, be it one of a pool or a Dask worker."""

import threading
import uuid
import warnings
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import OptionWarning, parts_of
from ..formats import write_corpus
from ..pipeline.lookup import load
from .stream import Task, tag_stream, warn_dropped, zone

# A worker's threads share its pipeline, whose vocabulary can serve only one of them at a time.
_busy = threading.Lock()


class Run(NamedTuple):
    model: Path | str
    token: str  # New for each run, so that a worker that outlives one sees a model that has changed.


class Draft(NamedTuple):
    path: Path
    warnings: list[OptionWarning]


@lru_cache(maxsize=1)
def pipeline(run: Run) -> Language:
    return load(run.model)


def tag_file(source: Path, run: Run, task: Task, staging: Path) -> Draft:
    """Each attempt has a file of its own, so a repeated one cannot meet what a dead worker left."""
    if not staging.is_dir():
        raise ValueError(f"a worker cannot see {staging.parent}. Use a folder that all machines share.")
    path = staging / uuid.uuid4().hex
    with _busy, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        nlp = pipeline(run)
        with closing(tag_stream(nlp, [source], task)) as docs:
            warn_dropped(str(source), write_corpus(docs, path, **task.writing(nlp)))
    return Draft(path, [OptionWarning(*parts_of(warning.message)) for warning in caught])


def tag_batch(items: list[str | bytes], run: Run) -> list[bytes]:
    nlp = pipeline(run)
    with zone(nlp):
        inputs = [Doc(nlp.vocab).from_bytes(item) if isinstance(item, bytes) else item for item in items]
        return [doc.to_bytes(exclude=["tensor"]) for doc in nlp.pipe(inputs)]
