"""The command reads a file by sentences, and links those of each document so as to tag them together."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from spacy.tokens import Doc

LINK_KEY = "sknn_link"  # In `doc.user_data`: the next Doc is of the same document.


def is_linked(doc: Doc) -> bool:
    return LINK_KEY in doc.user_data


def document_bounds(docs: Sequence[Doc]) -> np.ndarray:
    """(doc + 1,) whether a document starts with it, and True for the end."""
    ends = bytes([LINK_KEY not in doc.user_data for doc in docs[:-1]])
    return np.frombuffer(b"\1" + ends + b"\1", bool)


def link_like(copy: Doc, doc: Doc) -> Doc:
    if is_linked(doc):
        copy.user_data[LINK_KEY] = True
    return copy


def unlinked(doc: Doc) -> Doc:
    doc.user_data.pop(LINK_KEY, None)
    return doc


def whole_batches(docs: Iterable[Doc], size: int) -> Iterator[list[Doc]]:
    """Batches of `size` Docs, or of as many more as it takes to end a document."""
    docs = iter(docs)
    while batch := list(islice(docs, max(size, 1))):
        while is_linked(batch[-1]) and (doc := next(docs, None)) is not None:
            batch.append(doc)
        yield batch
