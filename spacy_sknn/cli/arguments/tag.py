"""The arguments of `sknn tag`."""

from argparse import ArgumentParser

from .shared import (
    SUGGESTION_FORMATS,
    WRITTEN_FORMATS,
    add_large_jobs,
    add_list,
    add_model,
    add_output,
    add_paragraphs,
    add_reading,
    add_switch,
    add_target_filter,
    add_unit,
)

SUMMARY = "Tag raw text, records or corpus files."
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
    add_output(parser, ("table", *WRITTEN_FORMATS, *SUGGESTION_FORMATS), "table")
    add_target_filter(parser)
    add_list(parser, "--fields", help="write these: lemma, pos, tag, morph, head, dep, entity, or all")
    group = add_reading(parser, labels=False)
    add_paragraphs(group)
    add_unit(group, "a line")
    group = add_large_jobs(parser)
    about = "write a file here for each input (default format: jsonl)"
    group.add_argument("--output-dir", metavar="DIR", help=about)
    add_switch(group, "--resume", "leave out the inputs that have a file in --output-dir")
