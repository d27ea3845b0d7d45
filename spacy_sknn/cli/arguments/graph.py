"""The arguments of `sknn graph`."""

from argparse import ArgumentParser

from .shared import add_model, add_output, add_target_filter

SUMMARY = "Draw the graph of label transitions."
EXAMPLES = ("model --output graph.html", "model --target pos")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_output(parser, ("dot", "svg", "html"), "dot")
    add_target_filter(parser)
