"""Running a function over files on a Dask cluster. Dask is an optional extra."""

from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any


def map_on_cluster(
    function: Callable[[Path], Any], paths: Sequence[Path], scheduler: Any
) -> Generator[tuple[Path, Any], None, None]:
    """Call the function on each path, and yield the path with its result or exception as each finishes.

    Dask repeats the tasks of a worker that dies.

    scheduler: a `distributed.Client`, which is left open, or a scheduler's address.
    """
    try:
        import distributed
    except ImportError:
        raise ImportError("Dask is not installed. Run: pip install 'spacy-sknn[dask]'") from None
    is_client = isinstance(scheduler, distributed.Client)
    opened = nullcontext(scheduler) if is_client else distributed.Client(scheduler, set_as_default=False)
    with opened as client:
        futures = dict(zip(client.map(function, paths, pure=False), paths, strict=True))
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    outcome = future.result()
                except distributed.KilledWorker:
                    outcome = ValueError("each worker that took it died, perhaps for lack of memory.")
                except distributed.CancelledError:
                    raise ConnectionError("the Dask scheduler went away, or cancelled the work.") from None
                except Exception as error:
                    outcome = error
                yield futures[future], outcome
        finally:
            if client.status == "running":
                client.cancel([future for future in futures if not future.done()])
