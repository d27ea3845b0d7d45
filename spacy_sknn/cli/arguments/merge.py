"""The arguments of `sknn merge`."""

from argparse import ArgumentParser

from .shared import add_switch

SUMMARY = "Make one pipeline with all that two were taught, and list where they disagree."
EXAMPLES = ("mine yours --output ours",)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="A", help="a pipeline: it gives the settings, and wins where both have a lesson")
    add("second", metavar="B", help="another pipeline, with its examples file beside it")
    add("-o", "--output", required=True, metavar="DIR", help="the folder for the merged pipeline")
    add_switch(parser, "--force", "replace the pipeline that is in the output folder")
