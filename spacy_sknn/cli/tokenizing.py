"""Whether `sknn train` learns the tokenizer, and putting that in its place."""

from argparse import Namespace
from collections.abc import Sequence
from inspect import signature
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..pipeline.choosing import differs_much, share_missed
from ..pipeline.tokenizer import Tokenizer
from ..targets.registry import TOKENIZER
from ..tokenizer import LEARNED, create_tokenizer
from ..tokenizing.reading import records_spacing
from .console import say
from .inputs import blank_pipeline

TOKENIZER_SETTINGS = tuple(signature(create_tokenizer).parameters)


def blank_for_reading(args: Namespace, config: dict[str, Any]) -> tuple[Language, ImportError | None]:
    """A language's own tokenizer may need a package that is missing, which matters only if it is kept."""
    try:
        return blank_pipeline(args.lang, config=config), None
    except ImportError as error:
        learned = {"nlp": {"tokenizer": {"@tokenizers": LEARNED}}}
        return blank_pipeline(args.lang, config=config | learned), error


def is_needed(nlp: Language, docs: Sequence[Doc]) -> bool:
    """Whether to learn it although no --target asks for it. It says so."""
    if not any(map(records_spacing, docs)):
        return False
    if isinstance(nlp.tokenizer, Tokenizer):
        say(f"spaCy's tokenizer for {nlp.lang!r} needs another package, so one is learned from the corpus.")
        return True
    share = share_missed(docs, nlp.tokenizer)
    if differs_much(docs, share):
        say(
            f"The tokenizer for {nlp.lang!r} misses {share:.0%} of the corpus's words, so one is learned "
            "from the corpus. --keep-tokenizer keeps spaCy's."
        )
    return differs_much(docs, share)


def use_learned(nlp: Language, settings: dict[str, Any]) -> None:
    if unknown := settings.keys() - set(TOKENIZER_SETTINGS):
        raise ValueError(
            f"the {TOKENIZER} has no setting {min(unknown)}. It has {', '.join(TOKENIZER_SETTINGS)}."
        )
    nlp.tokenizer = create_tokenizer(**settings)(nlp)
    nlp.config["nlp"]["tokenizer"] = {"@tokenizers": LEARNED, **settings}
    nlp.config["initialize"]["tokenizer"] = {}
