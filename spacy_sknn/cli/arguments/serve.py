"""The arguments of `sknn serve`."""

from argparse import ArgumentParser

from .shared import add_list, add_model, add_switch, port

SUMMARY = "Tag and teach over HTTP, also as a backend for Label Studio."
EXAMPLES = ("model --port 8000", "model --host 0.0.0.0 --read-only")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--port", type=port, default=8000, metavar="N", help="0 for any that is free (default: 8000)")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: 127.0.0.1)")
    add_list(parser, "-t", "--target", help="the one to teach, if the pipeline has both ner and spans")
    add_switch(parser, "--read-only", "refuse teaching, and write nothing")
