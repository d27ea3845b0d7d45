"""A local process pool whose workers exit with their parent, unlike those of `nlp.pipe(n_process=...)`."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.metadata import unlinked
from .stream import Origin, Tagged, Task, can_free, next_batch, read_items, zone
from .worker import Run, tag_batch


@contextmanager
def pool(n_processes: int) -> Iterator[ProcessPoolExecutor]:
    """Open a process pool. A worker's death is raised as ValueError."""
    executor = ProcessPoolExecutor(n_processes, multiprocessing.get_context("spawn"), _exit_with_parent)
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


def tag_stream_in_pool(
    nlp: Language, origins: Sequence[Origin], task: Task, run: Run, n_processes: int
) -> Tagged:
    """Yield what `tag_stream` does, with this process reading and a pool tokenizing and tagging."""
    items = read_items(nlp, origins, task)
    frees = can_free(origins, task)
    pending: deque = deque()
    with pool(n_processes) as executor:
        while True:
            with zone(nlp, active=frees):
                if batch := next_batch(items, task.batch_size):
                    packed = [item if isinstance(item, str) else item.to_bytes() for item, _ in batch]
                    pending.append((executor.submit(tag_batch, packed, run), [lines for _, lines in batch]))
                if not pending:
                    return
                if not batch or len(pending) > 2 * n_processes:
                    future, originals = pending.popleft()
                    docs = (unlinked(Doc(nlp.vocab).from_bytes(data)) for data in future.result())
                    yield from zip(docs, originals, strict=True)
