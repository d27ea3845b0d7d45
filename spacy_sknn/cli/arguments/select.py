"""The arguments of `sknn select`."""

from argparse import ArgumentParser

from .shared import (
    SUGGESTION_FORMATS,
    WRITTEN_FORMATS,
    add_output,
    add_reading,
    add_terms,
    add_unlabelled_files,
    count,
)

SUMMARY = "List the sentences of raw text that are most worth labelling."
EXAMPLES = ("texts/ --limit 50", "texts/ --terms drugs.csv", "texts/ --model model --output next.jsonl")


def add_arguments(parser: ArgumentParser) -> None:
    add_unlabelled_files(parser)
    add = parser.add_argument
    add("--model", metavar="DIR", help="the pipeline that is to learn them (default: none yet)")
    add("-t", "--target", metavar="NAME", help="what is to be labelled (default: ner, or the pipeline's own)")
    parser.add_argument("-n", "--limit", type=count, default=20, metavar="N", help="(default: 20 sentences)")
    add_terms(parser)
    add_output(parser, ("text", *WRITTEN_FORMATS, *SUGGESTION_FORMATS), "text")
    add_reading(parser, labels=False)
