"""`sknn extract`: write a row for each entity of some documents."""

import sys
from argparse import Namespace
from contextlib import closing
from functools import partial

from ...bulk import worker
from ...bulk.extraction import Extraction
from ...bulk.processes import map_in_order
from ...formats.records import Reading, find_sources, records_of
from ...formats.write.corpus import opened
from ...formats.write.entities import TABLE_FORMATS, write_table
from ..console import progress
from ..inputs import with_stdin
from ..outputs import output_file, output_format, standard_output

SUFFIXES = {".ndjson": "jsonl", **{f".{format}": format for format in TABLE_FORMATS}}


def run(args: Namespace) -> None:
    files = args.files or ["-"]
    format = output_format(args, SUFFIXES, "csv")
    is_typed = "-" in files and sys.stdin.isatty()
    batch_size = args.batch_size or (1 if is_typed else Extraction.batch_size)
    keep = list(dict.fromkeys(args.keep or ()))
    extraction = Extraction(keep, args.min_confidence, args.target or (), batch_size)
    run = worker.new_run(args.model)
    reading = Reading(args.format, args.encoding, args.text_column, args.id_column, args.unit)
    sources = find_sources(with_stdin(files, args), reading)
    path = output_file(args, [source.origin for source in sources])
    on_screen = path is None and sys.stdout.isatty()
    if on_screen and format == "parquet":
        raise ValueError("parquet is a binary format. Write it to a file, with --output.")
    records = (record for source in sources for record in records_of(source, reading))
    batches = extraction.batches(progress(records, "extracting", unit="records", shown=not on_screen))
    jobs = (partial(worker.extract_batch, batch, run, extraction, format) for batch in batches)
    results = map_in_order(jobs, run, args.processes, args.scheduler)
    with closing(results), opened(path or standard_output()) as stream:
        write_table(results, extraction.columns, format, stream)
