"""Tagging speed, measured in the same way for every system."""

import gc
import random
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import TypeVar

from .corpora import Tokens, count_words, invent, make_docs
from .measure import Stopwatch, interleave, isolated, peak_mb
from .models import Model

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Job:
    """A model and the text to tag."""

    model: Model
    texts: list[Tokens]
    one_by_one: bool = False  # Whether to call `nlp` on each Doc, in place of `nlp.pipe`.


@dataclass(frozen=True)
class Speed:
    words_per_cpu_second: float
    words_per_wall_second: float
    peak_mb: float


def time_tagging(jobs: Mapping[Key, Job], n_runs: int) -> dict[Key, Speed]:
    """Medians of interleaved runs. Each is a first pass over the text, in a new process."""
    runs = interleave({key: partial(isolated, _first_pass, job) for key, job in jobs.items()}, n_runs)
    return {
        key: Speed(
            median(run.words_per_cpu_second for run in speeds),
            median(run.words_per_wall_second for run in speeds),
            median(run.peak_mb for run in speeds),
        )
        for key, speeds in runs.items()
    }


def _first_pass(job: Job) -> Speed:
    nlp = job.model.load()
    # Invented words compile the kernels, and leave nothing of use in a per-word cache.
    *batch, single = make_docs(nlp.vocab, invent(100, random.Random(0)))
    list(nlp.pipe(batch))
    nlp(f"{single.text} (ZQ)")  # Brackets have a kernel of their own.
    docs = make_docs(nlp.vocab, job.texts)
    on_words = getattr(nlp.pipeline[-1][1], "tag", None)  # A peer that needs no Doc is timed without.
    on_docs = partial(map, nlp) if job.one_by_one else nlp.pipe
    gc.collect()
    with Stopwatch() as watch:
        tagged = [on_words(words) for words, _ in job.texts] if on_words else list(on_docs(docs))
    n_words = count_words(tagged)
    return Speed(n_words / watch.cpu, n_words / watch.wall, peak_mb())
