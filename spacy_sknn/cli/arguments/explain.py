"""The arguments of `sknn explain`."""

from argparse import ArgumentParser

from .shared import add_corpus, add_model, add_output, add_reading, add_record_columns, add_target_filter

SUMMARY = "Show the training words behind each label."
EXAMPLES = ('model "Ada moved to Turin."', 'model "Ada moved to Turin." --output why.html')


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    about = "the text, or the name of one file (default: stdin)"
    parser.add_argument("text", nargs="*", default=[], metavar="TEXT", help=about)
    add_output(parser, ("table", "html"), "table")
    add_target_filter(parser)
    parser.add_argument("--sequence", choices=("arcs", "relations"), help="the parser's (default: relations)")
    add_corpus(parser)
    add_record_columns(add_reading(parser, labels=True))
