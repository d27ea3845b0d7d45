"""Running jobs on a Dask cluster. Dask is an optional extra."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any


def _import_distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise ImportError(
            'Dask is not installed. In a clone of spacy-sknn, run: pip install ".[dask]"'
        ) from None
    return distributed


def connected(scheduler: Any) -> AbstractContextManager[Any]:
    """Open a client for a scheduler's address. A `distributed.Client` is used as it is, and left open."""
    client = _import_distributed().Client
    return (
        nullcontext(scheduler) if isinstance(scheduler, client) else client(scheduler, set_as_default=False)
    )


def result_of(future: Any) -> Any:
    """Wait for a task's result. Dask repeats the tasks of a worker that dies, a few times."""
    distributed = _import_distributed()
    try:
        return future.result()
    except distributed.KilledWorker:
        raise ValueError("each worker that took it died, perhaps for lack of memory.") from None
    except distributed.CancelledError:
        raise SchedulerGone("the Dask scheduler went away, or cancelled the work.") from None


class SchedulerGone(ConnectionError):
    """The failure of the whole job, and not of one task."""


def map_on_cluster(
    function: Callable[[Path], Any], paths: Sequence[Path], scheduler: Any
) -> Generator[tuple[Path, Any], None, None]:
    """Call the function on each path, and yield the path with its result or exception as each finishes."""
    with connected(scheduler) as client:
        futures = dict(zip(client.map(function, paths, pure=False), paths, strict=True))
        try:
            for future in _import_distributed().as_completed(futures, loop=client.loop):
                try:
                    outcome = result_of(future)
                except SchedulerGone:
                    raise
                except Exception as error:
                    outcome = error
                yield futures[future], outcome
        finally:
            if client.status == "running":
                client.cancel([future for future in futures if not future.done()])
