"""The command reads a file by sentences, and links those of each document so as to tag them together."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc

LINK_KEY = "sknn_link"  # In `doc.user_data`: the next Doc is of the same document.


def is_linked(doc: Doc) -> bool:
    return LINK_KEY in doc.user_data


def link_like(copy: Doc, doc: Doc) -> Doc:
    if is_linked(doc):
        copy.user_data[LINK_KEY] = True
    return copy


def unlinked(doc: Doc) -> Doc:
    doc.user_data.pop(LINK_KEY, None)
    return doc


def whole_batches(docs: Iterable[Doc], size: int) -> Iterator[list[Doc]]:
    """Batches of `size` Docs, or of as many more as it takes to end a document."""
    batch = []
    for doc in docs:
        batch.append(doc)
        if len(batch) >= size and not is_linked(doc):
            yield batch
            batch = []
    if batch:
        yield batch
