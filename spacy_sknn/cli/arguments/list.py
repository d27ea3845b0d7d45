"""The arguments of `sknn list`."""

from argparse import ArgumentParser

from .shared import add_list, add_model, add_output, add_target_filter

SUMMARY = "List a pipeline's lessons and terms with their ids, or export its terms."
EXAMPLES = ("model", "model --kind corpus --label DRUG --search aspirin", "model --to terms -o terms.jsonl")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_list(parser, "--kind", help="lesson, term or corpus (default: lesson,term)")
    parser.add_argument("--label", action="append", help="only examples with this label; may be repeated")
    parser.add_argument(
        "--search", metavar="TEXT", help="only examples with this text or id, in any letter case"
    )
    add_target_filter(parser)
    add_output(parser, ("table", "json", "terms"), "table")
