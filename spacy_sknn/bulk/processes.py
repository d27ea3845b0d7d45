"""A local process pool whose workers exit with their parent, unlike those of `nlp.pipe(n_process=...)`."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from itertools import tee
from typing import Any, TypeVar

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.source import Source
from .cluster import connected, result_of
from .stream import Item, Tagged, Task, can_free, next_batch, read_items
from .texts import zone
from .worker import Run, pipeline, tag_batch

T = TypeVar("T")

_JOBS_AHEAD = 3  # For each worker.


@contextmanager
def pool(n_processes: int, method: str = "spawn") -> Iterator[ProcessPoolExecutor]:
    """Open a process pool. A worker's death is raised as ValueError."""
    executor = ProcessPoolExecutor(n_processes, multiprocessing.get_context(method), _exit_with_parent)
    try:
        yield executor
    except BrokenProcessPool:
        raise ValueError("a worker process died, perhaps for lack of memory. Use fewer processes.") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _exit_with_parent() -> None:
    """Make this worker exit on Ctrl-C, or as soon as its parent does."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, lambda *_: os._exit(1))  # The parent reports Ctrl-C.
    threading.Thread(target=wait, daemon=True).start()


def map_in_order(
    jobs: Iterable[Callable[[], T]], run: Run, n_processes: int, scheduler: Any = None
) -> Generator[T, None, None]:
    """Run the jobs of a run here, in a pool or on a Dask cluster, and yield their results in order.

    Only a few jobs are taken ahead of the results, so the memory stays level.
    """
    if scheduler is not None:
        if n_processes > 1:
            raise ValueError("give either a scheduler or a number of processes.")
        with connected(scheduler) as client:
            n_workers = max(len(client.nthreads()), 1)
            yield from _in_order((client.submit(job, pure=False) for job in jobs), n_workers, result_of)
    elif n_processes > 1:
        if forks := _can_fork():
            pipeline(run)("Ready.")  # The workers then start with the pipeline and its kernels loaded.
        with pool(n_processes, "fork" if forks else "spawn") as executor:
            yield from _in_order(map(executor.submit, jobs), n_processes, Future.result)
    else:
        yield from (job() for job in jobs)


def _can_fork() -> bool:
    """Return whether this process is safe to fork. Threads do not survive that, and torch has its own."""
    return sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules


def _in_order(futures: Iterable[Any], n_workers: int, result: Callable[[Any], T]) -> Iterator[T]:
    pending: deque = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > _JOBS_AHEAD * n_workers:
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())


def packed_batches(nlp: Language, sources: Sequence[Source], task: Task) -> Iterator[list[Item]]:
    """Yield batches of items for a worker, with each Doc serialized."""
    items = read_items(nlp, sources, task)
    while True:
        with zone(nlp, active=can_free(nlp, sources, task)):
            batch = next_batch(items, task.batch_size)
            batch = [
                one if isinstance(one.text, str) else one._replace(text=one.text.to_bytes()) for one in batch
            ]
        if not batch:
            return
        yield batch


def tag_stream_in_pool(
    nlp: Language, sources: Sequence[Source], task: Task, run: Run, n_processes: int
) -> Tagged:
    """Yield what `tag_stream` does, with this process reading and a pool tokenizing and tagging."""
    batches, again = tee(packed_batches(nlp, sources, task))
    with closing(
        map_in_order((partial(tag_batch, batch, run) for batch in batches), run, n_processes)
    ) as results:
        for docs, batch in zip(results, again, strict=True):
            with zone(nlp, active=can_free(nlp, sources, task)):
                for data, item in zip(docs, batch, strict=True):
                    yield Doc(nlp.vocab).from_bytes(data), item.origin
