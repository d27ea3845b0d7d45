"""`sknn tag`: tag raw text or corpus files."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...bulk import tag_files
from ...bulk.processes import tag_stream_in_pool
from ...bulk.stream import Task, find_origins, tag_stream, warn_dropped
from ...bulk.worker import Run
from ...errors import OptionError, parts_of
from ...formats import write_corpus
from ...formats.write.annotation import FIELDS
from ...formats.write.corpus import OUTPUT_SUFFIXES
from ...pipeline.lookup import load, locate
from ..console import progress, say
from ..inputs import reading_options, with_stdin
from ..outputs import output_file, output_format, standard_output


def run(args: Namespace) -> None:
    files = args.files or ["-"]
    is_typed = "-" in files and sys.stdin.isatty()
    task = Task(
        to=output_format(args, OUTPUT_SUFFIXES, "jsonl" if args.output_dir else "table"),
        paragraphs=args.paragraphs,
        targets=args.target or (),
        fields=FIELDS if args.fields == ["all"] else args.fields,
        batch_size=args.batch_size or (1 if is_typed else Task.batch_size),
        **reading_options(args),
    )
    try:
        (_to_folder if args.output_dir else _to_stream)(files, task, args)
    except ValueError as error:
        if args.format and not args.to and ", line 1: " in str(error):
            raise OptionError(
                *parts_of(error), " --format describes the input, and --to the output."
            ) from None
        raise


def _to_folder(files: list[str], task: Task, args: Namespace) -> None:
    """Tag each input into a file of its own in --output-dir."""
    if args.output or "-" in files:
        raise ValueError("--output-dir needs input files or folders, and takes the place of --output.")
    options = {name: getattr(args, name) for name in ("scheduler", "processes", "force", "resume")}
    report = tag_files(args.model, files, args.output_dir, **options, **asdict(task))
    kept = f", and kept {len(report.kept):,}" if report.kept else ""
    n = len(report.written)
    say(f"Wrote {n:,} file{'s' * (n != 1)} to {args.output_dir}{kept}.")


def _to_stream(files: list[str], task: Task, args: Namespace) -> None:
    """Tag all the inputs into stdout or one file."""
    if args.scheduler is not None or args.resume:
        raise ValueError(f"{'--resume' if args.resume else '--scheduler'} needs --output-dir.")
    model = locate(args.model)
    origins = find_origins(with_stdin(files, args))
    path = output_file(args, origins)
    on_screen = path is None and sys.stdout.isatty()
    if on_screen and task.to == "spacy":
        raise ValueError("spacy is a binary format. Write it to a file, with --output.")
    nlp = load(args.model)
    if args.processes > 1:
        docs = tag_stream_in_pool(nlp, origins, task, Run(model, ""), args.processes)
    else:
        docs = tag_stream(nlp, origins, task)
    with closing(docs):
        counted = progress(docs, "tagging", shown=not on_screen)
        if path is None and not all(isinstance(origin, Path) for origin in origins):
            counted = _flushing(counted)
        warn_dropped("Output", write_corpus(counted, path or standard_output(), **task.writing(nlp)))


def _flushing(items: Iterable[Any]) -> Iterator[Any]:
    """Yield the items, and flush stdout after each: the program that feeds stdin may be waiting."""
    for item in items:
        yield item
        sys.stdout.flush()
