"""--terms."""

from argparse import Namespace
from typing import Any

from ..formats.terms import read_terms
from .inputs import Components, with_stdin
from .labels import SPAN_TARGETS


def read_given_terms(args: Namespace) -> list[dict[str, Any]]:
    if args.term_label and not args.terms:
        raise ValueError("--term-label names the label of a plain list of terms. Give the list with --terms.")
    files = with_stdin(args.terms or (), args)
    return [
        term for file in files for term in read_terms(file, label=args.term_label, encoding=args.encoding)
    ]


def term_takers(ours: Components) -> Components:
    """Terms are for entities or spans, unless there is only a tagger to give them to."""
    takers = [(target, pipe) for target, pipe in ours if target in SPAN_TARGETS] or ours
    if len(takers) > 1:
        raise ValueError(f"--terms needs one --target, of {', '.join(target for target, _ in takers)}.")
    return takers
