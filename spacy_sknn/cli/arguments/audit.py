"""The arguments of `sknn audit`."""

from argparse import ArgumentParser

from .shared import add_corpus, add_model, add_reading, add_switch, add_target_filter, count

SUMMARY = "List the training labels that look wrong."
EXAMPLES = ("model --limit 20", "model --json")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--limit", type=count, metavar="N", help="for each target (default: 50; JSON: all)")
    add_switch(parser, "--json", "print JSON")
    add_target_filter(parser)
    add_corpus(parser)
    add_reading(parser, labels=True)
