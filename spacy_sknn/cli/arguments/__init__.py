"""The command line's arguments.

Each command has a module here, with its `SUMMARY`, its `EXAMPLES` and `add_arguments(parser)`, and a module
of the same name in `commands`, with `run(args)`. To add a command, write both and list it in `COMMANDS`.
Nothing here may import spaCy or NumPy, so that --help and a typing mistake answer at once.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn

from ..console import say

# In the order of `sknn --help`, which shows an example of the first few.
COMMANDS = (
    "train",
    "tag",
    "extract",
    "evaluate",
    "explain",
    "learn",
    "list",
    "merge",
    "audit",
    "graph",
    "inspect",
    "annotate",
    "serve",
    "select",
    "export",
)
N_TOP_EXAMPLES = 5


class Parser(argparse.ArgumentParser):
    """A parser whose help ends with examples, and whose errors take one line."""

    def __init__(self, prog: str, description: str, examples: Sequence[str], **options: Any) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:\n" + "\n".join(f"  sknn {example}" for example in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        say(f"sknn: error: {message}. See {self.prog} --help.")
        sys.exit(2)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse the command's name, into `command`, and then its arguments.

    Each command has a parser of its own, because argparse's subparsers take no files after an option.
    """
    name = _top_parser().parse_args(argv[:1] or ["--help"]).command
    command = import_module(f".{name}", __name__)
    parser = Parser(f"sknn {name}", command.SUMMARY, [f"{name} {example}" for example in command.EXAMPLES])
    command.add_arguments(parser)
    return parser.parse_intermixed_args(argv[1:], argparse.Namespace(command=name))


def _top_parser() -> Parser:
    """Build the parser of the first argument, which lists the commands in its help."""
    commands = {name: import_module(f".{name}", __name__) for name in COMMANDS}
    listing = "\n".join(f"  {name:<10}{command.SUMMARY}" for name, command in commands.items())
    examples = [f"{name} {commands[name].EXAMPLES[0]}" for name in COMMANDS[:N_TOP_EXAMPLES]]
    parser = Parser(
        "sknn",
        f"Sequence tagging by Structured kNN, for spaCy.\n\ncommands:\n{listing}",
        [*examples, "tag --help"],
        usage="sknn COMMAND ...",
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"sknn {version('spacy-sknn')}")
    return parser
