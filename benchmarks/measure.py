"""Clocks, memory, fresh processes and repeated runs."""

import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class Stopwatch:
    """Adds up the time spent in its `with` blocks. CPU time leaves out what other programs take."""

    def __init__(self) -> None:
        self.cpu = self.wall = 0.0

    def __enter__(self) -> "Stopwatch":
        self._started = time.process_time(), time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.cpu += time.process_time() - self._started[0]
        self.wall += time.perf_counter() - self._started[1]


def resident_mb(process: int | str = "self") -> float:
    return _status_mb("VmRSS", process)


def peak_mb(process: int | str = "self") -> float:
    # getrusage would not do: a child's ru_maxrss starts at its parent's.
    return _status_mb("VmHWM", process)


def _status_mb(name: str, process: int | str = "self") -> float:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(fields[name].split()[0]) * 1024 / 1e6


def disk_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def isolated(function: Callable[..., Result], *args: Any) -> Result:
    """Call a function in a new interpreter, with empty caches and its own peak memory."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def interleave(jobs: Mapping[Key, Callable[[], Result]], n_runs: int) -> dict[Key, list[Result]]:
    """Run the jobs in turn, `n_runs` times, so that a slow spell of the machine hits all of them."""
    results: dict[Key, list[Result]] = {key: [] for key in jobs}
    for _ in range(n_runs):
        for key, job in jobs.items():
            results[key].append(job())
    return results
