"""Tagging many files, each into an output file of its own."""

import os
import shutil
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..errors import Option, OptionError, OptionWarning, parts_of
from ..formats.records import find_sources
from ..formats.source import unpacked
from ..scratch import scratch_folder
from . import worker
from .cluster import map_on_cluster
from .processes import pool
from .stream import Task

_FORCE = Option("force", True)
_RESUME = Option("resume", True)
_SUFFIXES = {
    "columns": ".conll",
    "table": ".txt",
    "label-studio": ".json",
    "prodigy": ".jsonl",
    "doccano": ".jsonl",
}

Outcomes = Generator[tuple[Path, Any], None, None]


class Report(NamedTuple):
    """The output files of `tag_files`."""

    written: list[Path]
    kept: list[Path]  # Outputs that existed already, and were kept because of `resume`.


def tag_files(
    model: str | os.PathLike,
    paths: str | os.PathLike | Iterable[str | os.PathLike],
    output_dir: str | os.PathLike,
    *,
    scheduler: Any = None,
    processes: int = 1,
    force: bool = False,
    resume: bool = False,
    **options: Any,
) -> Report:
    """Tag each file into a file of `output_dir`. Each output appears whole or not at all.

    model (str | PathLike): A pipeline's folder or package name. Each worker process loads it once.
    paths (str | PathLike | Iterable[str | PathLike]): Files, or folders of files. The outputs keep their
        names and subfolders, with a new extension.
    output_dir (str | PathLike): The folder for the outputs. It is created if it is missing.
    scheduler (Client | str | None): A Dask client or a scheduler's address. The workers must see the same
        paths as the caller.
    processes (int): The number of processes to use on this machine, without Dask.
    force (bool): Replace the outputs that exist.
    resume (bool): Keep the outputs that exist, and skip their inputs.
    **options: What to read and write.
        to (str): The output format, "jsonl" by default.
        format, encoding, word_column: As for `read_corpus`. The format "text" is raw text, a Doc a line.
        text_column, id_column, unit: As for `read_records`, but the unit is a line by default.
        paragraphs (bool): In raw text, make a Doc of each paragraph instead of each line.
        targets (Sequence[str]): Write only these targets' annotation. By default, every sknn component's.
        fields (Sequence[str] | None): Write these fields, whichever component predicts them.
        batch_size (int): The number of Docs to tag at once.
    RETURNS (Report): The outputs that were written, and those that were kept.
    RAISES (ValueError): If an option is invalid, or an output exists without `force` or `resume`. Also if a
        file fails, but only after all the others have been tagged.
    """
    task = Task(**options)
    folder = Path(output_dir).expanduser().absolute()
    if processes < 1 or (processes > 1 and scheduler is not None):
        raise ValueError("give either a scheduler or a number of processes from 1 up.")
    if force and resume:
        raise OptionError("give either ", _FORCE, " or ", _RESUME, ".")
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    outputs = _plan_outputs([Path(os.path.abspath(Path(p).expanduser())) for p in given], folder, task)
    kept = [output for output in outputs.values() if output.exists() and not force]
    if kept and not resume:
        cause = f"{kept[0]} exists. Replace such files with "
        raise OptionError(cause, _FORCE, ", or keep them with ", _RESUME, ".")
    outputs = {source: output for source, output in outputs.items() if force or not output.exists()}
    run = worker.new_run(model)
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as staging:
        shutil.copymode(folder, staging)  # Workers may run as another user.
        job = partial(worker.tag_file, run=run, task=task, staging=staging)
        sources = sorted(outputs, key=lambda path: -path.stat().st_size)  # Largest first balances the load.
        if scheduler is not None:
            outcomes = map_on_cluster(job, sources, scheduler)
        else:
            task.writing(worker.pipeline(run))  # Report a bad pipeline once, not for each file.
            outcomes = _map_in_pool(job, sources, processes) if processes > 1 else _map(job, sources)
        _collect(outcomes, outputs)
    return Report(list(outputs.values()), kept)


def _plan_outputs(paths: list[Path], folder: Path, task: Task) -> dict[Path, Path]:
    """Return the output path of each input file. Raise ValueError if one would overwrite another file."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the output.")
    for path in paths:
        if folder.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"{folder} is inside the input {path}. Put the output elsewhere.")
    sources: list[Any] = list(dict.fromkeys(source.origin for source in find_sources(paths, task.reading())))
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    real = {source.resolve() for source in sources}
    suffix = _SUFFIXES.get(task.to, f".{task.to}")
    claimed = dict[Path, Path]()
    for source in sources:
        output = folder / unpacked(source.relative_to(root)).with_suffix(suffix)
        if output.resolve() in real:
            raise ValueError(f"the output {output} is one of the inputs. Put the output elsewhere.")
        if claimed.setdefault(output, source) != source:
            raise ValueError(f"{claimed[output]} and {source} would both become {output}. Tag them apart.")
    return {source: output for output, source in claimed.items()}


def _map(job: Callable[[Path], Any], sources: Sequence[Path]) -> Outcomes:
    """Run the job on each file in this process, and yield the file with its result or error."""
    for source in sources:
        try:
            outcome = job(source)
        except (ValueError, OSError) as error:
            outcome = error
        yield source, outcome


def _map_in_pool(job: Callable[[Path], Any], sources: Sequence[Path], n_processes: int) -> Outcomes:
    """Run the job on each file in a process pool, and yield the file with its result or error."""
    with pool(n_processes) as executor:
        futures = {executor.submit(job, source): source for source in sources}
        for future in as_completed(futures):
            error = future.exception()
            yield futures[future], error if isinstance(error, ValueError | OSError) else future.result()


def _collect(outcomes: Outcomes, outputs: dict[Path, Path]) -> None:
    """Move each finished file into place, and then raise ValueError if any file failed.

    Only this process moves files, so no output appears after `tag_files` has returned.
    """
    errors: dict[Path, Exception] = {}
    with closing(outcomes):
        bar = tqdm(outcomes, total=len(outputs), unit="file", delay=1, leave=False, disable=None)
        for source, outcome in bar:
            if isinstance(outcome, Exception):
                errors[source] = outcome
                continue
            for message in outcome.warnings:
                warnings.warn(message, stacklevel=3)
            output = outputs[source]
            output.parent.mkdir(parents=True, exist_ok=True)
            if output.exists():
                shutil.copymode(output, outcome.path)
            outcome.path.replace(output)
    first_with: dict[str, Path] = {}  # Report each distinct error once, with its first file.
    for source in sorted(errors):
        first_with.setdefault(str(errors[source]), source)
    causes = [
        ("" if str(source) in cause else f"{source}: ", *parts_of(errors[source]))
        for cause, source in first_with.items()
    ]
    for parts in causes[1:]:
        warnings.warn(OptionWarning(*parts), stacklevel=3)
    if causes:
        summary = f" {len(errors):,} of {len(outputs):,} files failed; "
        raise OptionError(*causes[0], summary, _RESUME, " repeats only those.") from errors[min(errors)]
