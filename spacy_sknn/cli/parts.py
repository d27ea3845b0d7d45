"""Which parts of a pipeline a command is for: its components, and perhaps its learned tokenizer."""

from argparse import Namespace
from typing import TYPE_CHECKING

from spacy.language import Language

from ..pipeline.lookup import components
from ..targets.registry import TOKENIZER
from .console import say

if TYPE_CHECKING:
    from ..pipeline.component import SkNN


def addressed_parts(nlp: Language, args: Namespace) -> "list[tuple[str, SkNN]]":
    """The tokenizer is among them if it is named or alone, and for lessons and refits."""
    from ..pipeline.tokenizer import Tokenizer

    if not isinstance(nlp.tokenizer, Tokenizer):
        return components(nlp, args.target)
    tokenizer: list[tuple[str, SkNN]] = [(TOKENIZER, nlp.tokenizer)]
    if args.target:
        others = [name for name in args.target if name != TOKENIZER]
        return tokenizer * (TOKENIZER in args.target) + (components(nlp, others) if others else [])
    ours = components(nlp)
    if args.command != "learn" or not ours:
        return ours or tokenizer
    if args.forget and len(ours) == 1:
        say(f"The tokenizer numbers its own examples. It forgets them with --target {TOKENIZER}.")
    return ours if args.forget or args.terms else tokenizer + ours
