"""Turning a user's text into Docs that spell it exactly, and freeing their strings afterwards."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import spacy.tokenizer
from spacy import attrs
from spacy.language import Language
from spacy.tokens import Doc

from ..formats.exports.offsets import align_words
from ..formats.source import brief
from ..formats.text import MAX_STRETCH_MARKS, MAX_TEXT_CHARS, size_problem
from ..pipeline.tokenizer import Tokenizer

# No zone is opened until the vocabulary has this many words. Inside one, the tokenizer caches nothing and
# each new word is analysed again for every batch, so it takes the common words to make it fast.
WARM_WORDS = 50_000
_MAX_FOREIGN_CHARS = 12_000  # For another package's tokenizer. Sudachi, for Japanese, takes 49,149 bytes.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"\n\s*\n", r"[.!?]\s|.*[。！？]", r"\n", r"\s")]
_SET_BY_TOKENIZERS: Any = [attrs.TAG, attrs.POS, attrs.LEMMA, attrs.MORPH, attrs.NORM]


def is_rule_based(nlp: Language) -> bool:
    """Return whether the pipeline has spaCy's own tokenizer, which is slow on long runs of punctuation."""
    return type(nlp.tokenizer) is spacy.tokenizer.Tokenizer


def _keeps_text(nlp: Language) -> bool:
    return is_rule_based(nlp) or isinstance(nlp.tokenizer, Tokenizer)


def exact_input(nlp: Language, text: str) -> str | Doc:
    """Return what to give the pipeline so that the Doc's text, and so its offsets, are those of `text`."""
    return text if _keeps_text(nlp) else spelling_exactly(nlp.make_doc(text), text)


def spelling_exactly(doc: Doc, text: str) -> Doc:
    """Return the Doc of a text, with any whitespace that its tokenizer changed, as in Korean, put back."""
    if doc.text == text:
        return doc
    if (aligned := align_words([token.text for token in doc], text)) is None:
        raise ValueError(f"the tokenizer changes the words of {brief(text)}, so it has no offsets.")
    exact = Doc(doc.vocab, *aligned)
    values: Any = exact.to_array(_SET_BY_TOKENIZERS)
    words = [token.i for token in doc if not token.text.isspace()]
    values[[token.i for token in exact if not token.text.isspace()]] = doc.to_array(_SET_BY_TOKENIZERS)[words]
    return exact.from_array(_SET_BY_TOKENIZERS, values)


def cut_text(text: str, limit: int) -> Iterator[tuple[int, str]]:
    """Yield parts of at most `limit` characters, with their offsets.

    A cut is at the end of a paragraph if one is near, or else of a sentence, a line or a word.
    """
    start = 0
    while len(text) - start > limit:
        found = (pattern.match(text, start + limit // 2, start + limit) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), start + limit)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def cut_for(nlp: Language, text: str) -> Iterator[tuple[int, str]]:
    """Yield parts of the text that the pipeline can take, with their offsets. Most texts are one part."""
    limit = min(nlp.max_length, MAX_TEXT_CHARS if _keeps_text(nlp) else _MAX_FOREIGN_CHARS)
    for offset, part in cut_text(text, limit):
        if is_rule_based(nlp) and size_problem(part):
            yield from ((offset + more, piece) for more, piece in cut_text(part, MAX_STRETCH_MARKS))
        else:
            yield offset, part


def is_warm(nlp: Language) -> bool:
    """Return whether the vocabulary has grown enough for each further batch to get a memory zone."""
    return len(nlp.vocab) >= WARM_WORDS


@contextmanager
def zone(nlp: Language, *, active: bool = True) -> Iterator[None]:
    """Open a memory zone, which frees the strings that are added to the vocabulary inside it.

    Unlike `nlp.memory_zone`, it also cleans up after an exception. It does nothing inside another zone.
    """
    vocab: Any = nlp.vocab
    if not active or vocab.in_memory_zone:
        yield
        return
    inner = nlp.memory_zone()
    inner.__enter__()
    try:
        yield
    finally:
        inner.__exit__(None, None, None)
