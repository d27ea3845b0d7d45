"""The arguments of `sknn learn`."""

from argparse import ArgumentParser, ArgumentTypeError

from .shared import (
    add_corpus,
    add_list,
    add_model,
    add_reading,
    add_switch,
    add_target_filter,
    add_terms,
    names,
)

SUMMARY = "Teach a saved pipeline more sentences or terms, make it forget some, or change its labels."
EXAMPLES = (
    "model corrections.conll",
    "model --terms drugs.txt --term-label DRUG",
    "model --refit --corpus edited.conll",
    "model --forget 300-304",
    "model --rename DRGU=DRUG --remove-label MISC",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("files", nargs="*", default=[], metavar="FILE", help="annotated files; - is stdin")
    add_target_filter(parser)
    add_list(parser, "--forget", type=_ids, metavar="IDS", help="remove these examples, such as 7 or 300-304")
    for flag, metavar, about in (
        ("--rename", "OLD=NEW", "rename a label, or merge it into another; may be repeated"),
        ("--remove-label", "LABEL", "remove a label and its terms; may be repeated"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=about)
    add_terms(parser)
    add_switch(parser, "--refit", "train the metric anew now; with --corpus, on that edited corpus")
    parser.add_argument(
        "-o", "--output", metavar="DIR", help="save a taught copy here, and leave the pipeline"
    )
    add_switch(parser, "--force", "replace the pipeline that is in the output folder")
    add_corpus(parser)
    add_reading(parser, labels=True)


def _ids(text: str) -> list[range]:
    """Parse a list of ids and inclusive ranges of ids."""
    pairs = [(part.partition("-")[0], part.split("-", 1)[-1]) for part in names(text)]
    if not pairs or not all(a.isdecimal() and b.isdecimal() and int(a) <= int(b) for a, b in pairs):
        raise ArgumentTypeError(f"{text!r} is not like 7 or 300-304,310")
    return [range(int(a), int(b) + 1) for a, b in pairs]
