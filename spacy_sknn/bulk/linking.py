"""Linking the sentences of a document, so that they are tagged together."""

from collections.abc import Iterator
from typing import Any

from spacy.tokens import Doc

from ..doc.metadata import LINK_KEY
from ..formats.corpus import Corpus
from ..formats.source import MAX_TOKENS

Pair = tuple[Doc, Any]  # A Doc, and whatever goes with it.


def linked(corpus: Corpus, pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Yield the pairs, with each Doc marked if the next one belongs to the same document.

    A document of more than `MAX_TOKENS` tokens is split.

    pairs: one for each sentence of the corpus. They must be produced lazily, as the corpus is read.
    """
    held: Pair | None = None
    document = None
    n_tokens = 0
    for doc, original in pairs:
        place = len(corpus.files), corpus.files[-1].n_documents
        n_tokens += len(doc)
        if held and place == document and n_tokens <= MAX_TOKENS:
            held[0].user_data[LINK_KEY] = True
            yield held
        elif held:
            # A batch may end here. That frees the strings of the Doc that was read ahead, so it is rebuilt.
            vocab = doc.vocab
            packed = doc.to_bytes()
            yield held
            doc = Doc(vocab).from_bytes(packed)
            n_tokens = len(doc)
        document = place
        held = (doc, original) if corpus.files[-1].n_documents else None
        if held is None:
            n_tokens = 0
            yield doc, original
    if held:
        yield held
