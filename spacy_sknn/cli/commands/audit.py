"""`sknn audit`: list the training labels that look wrong."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ...core.results import Suspect
from ..components import load_components
from ..console import print_json, print_table, say
from ..inputs import attach_corpus

LIMIT = 50
CONTEXT = 6  # Words shown on each side.


def run(args: Namespace) -> None:
    nlp, pipes = load_components(args, with_examples=True)
    attach_corpus(nlp, pipes, args)
    found = {pipe.name: pipe.audit() for pipe in pipes}
    if args.json:
        print_json({name: list(map(asdict, suspects[: args.limit])) for name, suspects in found.items()})
        return
    limit = args.limit or LIMIT
    rows = (_row(name, suspect) for name, suspects in found.items() for suspect in suspects[:limit])
    print_table(("COMPONENT", "EXAMPLE", "SCORE", "LABEL", "SUGGESTION", "TEXT", "FILE"), rows)
    for name, suspects in found.items():
        if len(suspects) > limit:
            say(f"{name}: these are the likeliest {limit:,} of {len(suspects):,}. --limit shows more.")


def _row(name: str, suspect: Suspect) -> tuple:
    """Return the table's row for one of a component's suspects."""
    formatted = _suggestion(suspect), _context(suspect), _origin(suspect)
    return name, suspect.example_id, suspect.score, suspect.label, *formatted


def _suggestion(suspect: Suspect) -> str:
    """Format the suggested label, with its words if its span differs."""
    if (suspect.suggested_start, suspect.suggested_end) == (suspect.start, suspect.end):
        return suspect.suggestion
    words = suspect.words[suspect.suggested_start : suspect.suggested_end]
    return f"{suspect.suggestion} [{' '.join(words)}]"


def _origin(suspect: Suspect) -> str:
    """Format the suspect's file and line. A path below the current folder is made relative."""
    if suspect.file is None:
        return ""
    file = Path(suspect.file)
    return f"{file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file}:{suspect.line}"


def _context(suspect: Suspect) -> str:
    """Format the suspect's words in brackets, between their neighbours."""
    words = suspect.words
    start = suspect.start
    end = suspect.end
    before = ["..."] * (start > CONTEXT) + words[max(start - CONTEXT, 0) : start]
    after = words[end : end + CONTEXT] + ["..."] * (end + CONTEXT < len(words))
    return " ".join([*before, f"[{' '.join(words[start:end])}]", *after])
