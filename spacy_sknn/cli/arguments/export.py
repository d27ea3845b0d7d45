"""The arguments of `sknn export`."""

from argparse import ArgumentParser

from .shared import WRITTEN_FORMATS, add_model, add_output, add_target_filter

SUMMARY = "Write the labelled sentences that a pipeline has learned."
EXAMPLES = ("model --output answers.conll", "model --to records --output answers.jsonl")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_output(parser, ("records", "table", *WRITTEN_FORMATS), "jsonl")
    add_target_filter(parser)
