"""The arguments of `sknn extract`."""

from argparse import ArgumentParser

from .shared import (
    add_large_jobs,
    add_list,
    add_model,
    add_output,
    add_record_columns,
    add_target_filter,
    add_unit,
)

SUMMARY = "Write a table of the entities in documents."
EXAMPLES = (
    "model notes/ --output entities.csv",
    "model notes.csv --text-column body --id-column note --keep ward,date",
    "model big.jsonl --min-confidence 0.8 --processes 4 --output entities.parquet",
)
FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx", "parquet")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("files", nargs="*", default=[], metavar="FILE", help="files or folders (default, or -: stdin)")
    add_output(parser, ("csv", "tsv", "jsonl", "parquet"), "csv")
    add_list(parser, "--keep", metavar="COLUMN", help="copy these columns of a record into its rows")
    add("--min-confidence", type=float, default=0.0, metavar="P", help="leave out the rest; from 0 to 1")
    add_target_filter(parser)
    group = parser.add_argument_group("reading files")
    add = group.add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=f"{', '.join(FORMATS)} (default: by the file)")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add_record_columns(group)
    add_unit(group, "a file, or a line of stdin")
    add_large_jobs(parser)
