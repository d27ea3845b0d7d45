"""The arguments of `sknn inspect`."""

from argparse import ArgumentParser

from .shared import add_reading, count

SUMMARY = "Show how annotated files are read."
EXAMPLES = ("my.conll", "export.json --lang de --limit 10")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="annotated files or folders; - is stdin")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en)")
    add("--limit", type=count, default=3, metavar="N", help="sentences to show (default: 3)")
    add_reading(parser, labels=True)
