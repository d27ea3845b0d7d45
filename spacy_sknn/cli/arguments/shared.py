"""Argument types and groups of options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from typing import Any

WRITTEN_FORMATS = ("conllu", "columns", "csv", "tsv", "jsonl", "spacy")
READ_FORMATS = (*WRITTEN_FORMATS, "json", "inline", "xlsx", "brat", "pubtator")
SUGGESTION_FORMATS = ("label-studio", "prodigy", "doccano")
MAX_PORT = 65535


def names(text: str) -> list[str]:
    """Parse a comma-separated list."""
    return [name.strip() for name in text.split(",") if name.strip()]


def count(text: str) -> int:
    """Parse a positive integer."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def port(text: str) -> int:
    """Parse a port's number."""
    if not text.isdecimal() or int(text) > MAX_PORT:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to {MAX_PORT}")
    return int(text)


def _column(text: str) -> int | str:
    """Parse a column's position or name."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def add_list(parser: Any, *flags: str, help: str, **options: Any) -> None:
    """Add an option that may be repeated, and may hold several comma-separated values."""
    parser.add_argument(*flags, action="extend", help=help, **{"type": names, "metavar": "NAME"} | options)


def add_switch(parser: Any, flag: str, help: str) -> None:
    """Add an option that takes no value."""
    parser.add_argument(flag, action="store_true", help=help)


def add_model(parser: ArgumentParser) -> None:
    """Add the positional argument that names a saved pipeline."""
    parser.add_argument("model", metavar="DIR", help="a pipeline's folder, or an installed one's name")


def add_target_filter(parser: ArgumentParser) -> None:
    """Add --target, which chooses among a saved pipeline's components."""
    add_list(parser, "-t", "--target", help="only this one of the pipeline's targets, such as ner")


def add_corpus(parser: ArgumentParser) -> None:
    about = "the labelled training file or folder, for a pipeline without its examples file; may be repeated"
    parser.add_argument("--corpus", action="append", metavar="FILE", help=about)


def add_terms(parser: ArgumentParser) -> None:
    about = "terms: EntityRuler JSONL, a sheet of terms and labels, or a plain list; may be repeated"
    parser.add_argument("--terms", action="append", metavar="FILE", help=about)
    parser.add_argument("--term-label", metavar="LABEL", help="the label of the terms in a plain list")
    for flag, held in (
        ("--term-column", "terms"),
        ("--term-label-column", "labels"),
        ("--term-id-column", "ids"),
    ):
        about = f"the column of {held} in a sheet of terms: a header or a position from 0"
        parser.add_argument(flag, type=_column, metavar="COLUMN", help=about)


def add_output(parser: ArgumentParser, formats: Sequence[str], default: str) -> None:
    """Add --to, --output and --force, for a command that writes to stdout or to one file."""
    about = f"{', '.join(formats)} (default: by the extension of --output, or {default})"
    parser.add_argument("--to", choices=formats, metavar="NAME", help=about)
    parser.add_argument("-o", "--output", metavar="FILE", help="write here and not to stdout")
    add_switch(parser, "--force", "replace an output file that exists")


def add_paragraphs(parser: Any) -> None:
    add_switch(parser, "--paragraphs", "in raw text, a blank line ends a text, and a line break does not")


def add_unit(parser: Any, default: str) -> None:
    about = f"what makes one document in plain text (default: {default})"
    parser.add_argument("--unit", choices=("file", "line", "paragraph"), help=about)


def add_record_columns(parser: Any, columns: Sequence[str] = ("text", "id")) -> None:
    """Add the options that name the text and the id, in a sheet or JSON file of documents."""
    for name in columns:
        about = f"the documents' {name}: a header, a JSON key or a position from 0 (default: {name})"
        parser.add_argument(f"--{name}-column", type=_column, metavar="COLUMN", help=about)


def add_large_jobs(parser: ArgumentParser) -> Any:
    """Add the group of options for processes, Dask and batches, and return it."""
    group = parser.add_argument_group("large jobs")
    add = group.add_argument
    add("-j", "--processes", type=count, default=1, metavar="N", help="processes on this machine")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    add("--batch-size", type=count, metavar="N", help="texts read before any is tagged (default: 1000)")
    return group


def add_unlabelled_files(parser: ArgumentParser) -> None:
    """Add the files from which sentences are chosen for labelling, with --lang and --paragraphs."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="raw text or corpus files, or folders; - is stdin")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en, or the pipeline's)")
    add_paragraphs(parser)


def add_reading(parser: ArgumentParser, *, labels: bool) -> Any:
    """Add the group of options that describe the input files, and return it.

    labels: whether the command reads the files' labels. If it does not, the files may be raw text.
    """
    formats = READ_FORMATS if labels else ("text", *READ_FORMATS, "parquet")
    group = parser.add_argument_group("reading files")
    add = group.add_argument
    add("--format", choices=formats, metavar="NAME", help=f"{', '.join(formats)} (default: by the file)")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--word-column", type=_column, metavar="COLUMN", help="a position from 0, a header or a JSON key")
    if labels:
        add("--label-column", type=_column, metavar="COLUMN", help="the same (default: by content)")
        add("--label-type", choices=("entities", "tags", "pos"), help="(default: the labels decide)")
        add_list(group, "--label-names", metavar="O,B-PER,...", help="for labels that are numbers")
        add_list(group, "--ignore", metavar="FIELD", help="of CoNLL-U: lemma, upos, xpos, feats, head, ner")
        add("--misaligned", choices=("error", "skip"), default="error", help="offsets that fit no tokens")
    else:
        add_record_columns(group)
    return group
