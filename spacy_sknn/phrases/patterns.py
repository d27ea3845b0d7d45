"""The patterns that can be terms: strings of limited length, and token patterns that only spell words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .keys import MAX_WORDS

_PIECE = re.compile(r"\w+|[^\w\s]")  # A tokenizer may make a token of each.
_SPELLING_KEYS = ("LOWER", "TEXT", "ORTH")


def is_too_long(pattern: str) -> bool:
    """Check whether a term has more than MAX_WORDS words and marks."""
    return len(pattern) > MAX_WORDS and len(_PIECE.findall(pattern)) > MAX_WORDS


def spell_token_pattern(tokens: Sequence[Any]) -> tuple[str, bool]:
    """Return the words of an EntityRuler's token pattern as one string, and whether letter case matters.

    Case matters unless a word is given as LOWER.

    RAISES (ValueError): If the pattern does more than spell words.
    """
    words = []
    is_case_sensitive = True
    for token in tokens:
        [(key, word)] = token.items() if isinstance(token, Mapping) and len(token) == 1 else [("", None)]
        if str(key).upper() not in _SPELLING_KEYS or not isinstance(word, str):
            raise ValueError(
                f"the token pattern has {token!r:.80}, and a term can only spell words, with LOWER, TEXT or "
                "ORTH. Give such patterns to spaCy's entity_ruler, in front of this component: "
                'nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns). Its entities are kept.'
            )
        words.append(word)
        is_case_sensitive &= key.upper() != "LOWER"
    return " ".join(words), is_case_sensitive
