"""The arguments of `sknn tag`."""

from argparse import ArgumentParser

from .shared import (
    WRITTEN_FORMATS,
    add_list,
    add_model,
    add_output,
    add_paragraphs,
    add_reading,
    add_switch,
    add_target_filter,
    count,
)

SUMMARY = "Tag raw text or corpus files."
EXAMPLES = (
    "model notes.txt",
    "model test.conllu --output tagged.conllu",
    "model --to jsonl < notes.txt",
    "model texts/ --output-dir tagged/ --processes 4",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("files", nargs="*", default=[], metavar="FILE", help="files or folders (default, or -: stdin)")
    add_output(parser, ("table", *WRITTEN_FORMATS), "table")
    add_target_filter(parser)
    add_list(parser, "--fields", help="write these: lemma, pos, tag, morph, head, dep, entity, or all")
    group = add_reading(parser, labels=False)
    add_paragraphs(group)
    group = parser.add_argument_group("large jobs")
    add = group.add_argument
    add("--output-dir", metavar="DIR", help="write a file here for each input (default format: jsonl)")
    add_switch(group, "--resume", "leave out the inputs that have a file in --output-dir")
    add("-j", "--processes", type=count, default=1, metavar="N", help="processes on this machine")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    add("--batch-size", type=count, metavar="N", help="texts read before any is tagged (default: 1000)")
