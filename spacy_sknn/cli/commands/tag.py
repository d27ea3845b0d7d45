"""`sknn tag`: tag raw text or corpus files."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from ...bulk import tag_files
from ...bulk.processes import map_in_order, packed_batches, tag_stream_in_pool
from ...bulk.stream import Task, tag_stream, warn_dropped
from ...bulk.worker import new_run, pipeline, render_batch
from ...errors import OptionError, parts_of
from ...formats import write_corpus
from ...formats.records import find_sources
from ...formats.write.annotation import FIELDS
from ...formats.write.corpus import LINE_FORMATS, OUTPUT_SUFFIXES, opened, write_rendered
from ..console import progress, say
from ..inputs import reading_options, with_stdin
from ..outputs import output_file, output_format, standard_output


def run(args: Namespace) -> None:
    files = args.files or ["-"]
    is_typed = "-" in files and sys.stdin.isatty()
    task = Task(
        to=output_format(args, OUTPUT_SUFFIXES, "jsonl" if args.output_dir else "table"),
        text_column=args.text_column,
        id_column=args.id_column,
        unit=args.unit,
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
    run = new_run(args.model)
    sources = find_sources(with_stdin(files, args), task.reading())
    path = output_file(args, [source.origin for source in sources])
    on_screen = path is None and sys.stdout.isatty()
    if on_screen and task.to == "spacy":
        raise ValueError("spacy is a binary format. Write it to a file, with --output.")
    nlp = pipeline(run)
    writing = task.writing(nlp)
    if args.processes > 1 and task.to in LINE_FORMATS:  # The workers can write these too.
        jobs = (partial(render_batch, batch, run, writing) for batch in packed_batches(nlp, sources, task))
        with (
            closing(map_in_order(jobs, run, args.processes)) as results,
            opened(path or standard_output()) as stream,
        ):
            dropped: Counter[str] = Counter()
            write_rendered(
                progress(_lines(results, dropped), "tagging", shown=not on_screen), stream, task.to
            )
        warn_dropped("Output", +dropped)
        return
    if args.processes > 1:
        docs = tag_stream_in_pool(nlp, sources, task, run, args.processes)
    else:
        docs = tag_stream(nlp, sources, task)
    with closing(docs):
        counted = progress(docs, "tagging", shown=not on_screen)
        if path is None and not all(source.is_file for source in sources):
            counted = _flushing(counted)
        warn_dropped("Output", write_corpus(counted, path or standard_output(), **writing))


def _lines(results: Iterable[tuple[list[str], Counter[str]]], dropped: Counter[str]) -> Iterator[str]:
    """Yield the lines of the workers' batches, and add up the counts of what they left out."""
    for lines, counts in results:
        dropped.update(counts)
        yield from lines


def _flushing(items: Iterable[Any]) -> Iterator[Any]:
    """Yield the items, and flush stdout after each: the program that feeds stdin may be waiting."""
    for item in items:
        yield item
        sys.stdout.flush()
