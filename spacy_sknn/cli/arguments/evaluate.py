"""The arguments of `sknn evaluate`."""

from argparse import ArgumentParser

from .shared import add_model, add_reading, add_switch, add_target_filter

SUMMARY = "Score a pipeline on annotated files."
EXAMPLES = ("model test.conll", "model test.conllu --json", "model test.conllu --end-to-end")
SWEEPS = ("recall_bias", "confidence")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("files", nargs="+", metavar="FILE", help="annotated files or folders; - is stdin")
    add_switch(parser, "--json", "print JSON, with spaCy's score names")
    add_switch(parser, "--end-to-end", "start from raw text, and score as UD's udeval does")
    about = "print precision and recall across recall_bias, or across confidence; may be repeated"
    parser.add_argument("--sweep", action="append", choices=SWEEPS, default=[], metavar="NAME", help=about)
    add_target_filter(parser)
    add_reading(parser, labels=True)
