"""Raw text as a stream of short, distinct passages."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ...doc.tokens import Text, Tokens
from ...errors import Option, OptionError
from ..gold import text_of

RawTexts = Iterable[str | Doc | Example]

MAX_RAW_TOKENS = 20_000_000
MAX_PASSAGE = 500  # tokens
BATCH = 2000  # passages
MAX_LEXEMES = 500_000  # A tokenizer that has met this many words gives way to a new one.
# Up to 1,000 characters, which bounds the tokenizer's time on a run of punctuation. The cut is at the
# last sentence end, or else at the last space.
_PIECE = re.compile(r".{1,1000}\Z|.{1,998}(?:[.!?]\s|[。！？\n])|.{1,999}\s|.{1000}", re.DOTALL)


def read_passages(texts: RawTexts, nlp: Language) -> Iterator[tuple[list[Text], Tokens]]:
    """Batches of passages that have words, each with its tokens. A repeat is left out."""
    if isinstance(texts, str | bytes | Doc | Example) or not isinstance(texts, Iterable):
        raise OptionError(
            Option("raw_text"),
            f" takes a list of strings or Docs, or an open file, and not one {type(texts).__name__}.",
        )
    passages = _within_limit(passage for doc in _docs(texts, nlp) for passage in _cut(text_of(doc)))
    seen = {hash(())}
    while batch := list(islice(passages, BATCH)):
        new = []
        for passage in batch:
            key = hash(tuple([word for word in passage.words if not word.isspace()]))
            if key not in seen:
                seen.add(key)
                new.append(passage)
        if new:
            yield new, Tokens.of_texts(new)


def _docs(texts: RawTexts, nlp: Language) -> Iterator[Doc]:
    tokenize = None
    for item in texts:
        if isinstance(item, Example):
            yield item.predicted
        elif isinstance(item, Doc):
            yield item
        elif isinstance(item, str):
            for piece in _PIECE.finditer(item):
                tokenize = tokenize or _private_tokenizer(nlp)
                doc = tokenize(piece.group().strip())
                yield doc
                if len(doc.vocab) > MAX_LEXEMES:
                    tokenize = None
        else:
            raise OptionError(Option("raw_text"), f" takes strings or Docs, not {type(item).__name__}.")


def _private_tokenizer(nlp: Language) -> Callable[[str], Doc]:
    """One with a vocabulary of its own, so that the text's words are not saved with the pipeline's."""
    theirs: Any = nlp.tokenizer
    if type(theirs) is not Tokenizer:
        return theirs.with_vocab(Vocab()) if hasattr(theirs, "with_vocab") else theirs
    return Tokenizer(Vocab()).from_bytes(theirs.to_bytes(exclude=["vocab"]), exclude=["vocab"])


def _cut(text: Text) -> Iterator[Text]:
    """In parts of at most MAX_PASSAGE tokens, which end with a sentence where one is known to."""
    starts = np.frombuffer(text.sentence_starts, np.int8)
    start = 0
    while start < len(starts):
        end = start + MAX_PASSAGE
        if end < len(starts) and len(known := np.flatnonzero(starts[start + 1 : end + 1] == 1)):
            end = start + 1 + int(known[-1])
        yield Text(text.words[start:end], text.spaces[start:end], text.sentence_starts[start:end])
        start = end


def _within_limit(passages: Iterable[Text]) -> Iterator[Text]:
    n_tokens = 0
    for passage in passages:
        n_tokens += len(passage.words)
        if n_tokens > MAX_RAW_TOKENS:
            message = (
                f"Only the first {MAX_RAW_TOKENS:,} tokens of the raw text are read, which is the limit."
            )
            warnings.warn(message, stacklevel=2)
            return
        yield passage
