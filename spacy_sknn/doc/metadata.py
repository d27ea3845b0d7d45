"""What `doc.user_data` records about a Doc's place in its file: source, layout and document links.

Source and layout are extensions of the first token, which `Doc.from_docs` carries over without a warning.
A link marks consecutive Docs as the sentences of one document, so that they are tagged together.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Token

# The keys under which spaCy keeps these extensions for the token at offset 0.
SOURCE_KEY: Any = ("._.", "sknn_source", 0, None)  # The path, and the line where the Doc starts.
RECORD_KEY: Any = ("._.", "sknn_record", 0, None)  # The last three fields of an `Origin`.
LINES_KEY: Any = ("._.", "sknn_lines", 0, None)  # The line where each sentence of a document starts.
LAYOUT_KEY: Any = ("._.", "sknn_layout", 0, None)  # A `Layout`, then the number of tokens.
LINK_KEY = "sknn_link"  # Present if the next Doc belongs to the same document.

Layout = tuple[bool, bool]  # Whether the Doc starts a paragraph, and whether a space follows it.

Token.set_extension("sknn_source", default=None, force=True)
Token.set_extension("sknn_record", default=None, force=True)
Token.set_extension("sknn_lines", default=None, force=True)
Token.set_extension("sknn_layout", default=None, force=True)


class Origin(NamedTuple):
    """Where a Doc or an example came from. Any of the fields may be unknown."""

    file: str | None = None
    line: int | None = None
    record: str | int | None = None  # The id of the user's document.
    offset: int | None = None  # The index of its first character in the record's text.
    annotator: str | int | None = None  # The name or id of whoever labelled it.


def set_origin(doc: Doc, origin: Origin) -> None:
    """Record where the Doc came from."""
    if origin.file is not None:
        doc.user_data[SOURCE_KEY] = origin[:2]
    if any(value is not None for value in origin[2:]):
        doc.user_data[RECORD_KEY] = origin[2:]


def origin_of(doc: Doc) -> Origin | None:
    """Return where the Doc came from, or None if nothing is recorded."""
    source = doc.user_data.get(SOURCE_KEY)
    record = doc.user_data.get(RECORD_KEY)
    return Origin(*(source or (None, None)), *(record or ())) if source or record else None


def set_layout(doc: Doc, layout: Layout) -> None:
    """Record how the Doc stands in the running text of its corpus."""
    doc.user_data[LAYOUT_KEY] = (*layout, len(doc))


def layout_of(doc: Doc) -> Layout | None:
    """Return the recorded layout, or None if there is none or the Doc has since been cut or joined."""
    starts_paragraph, space_after, n_tokens = doc.user_data.get(LAYOUT_KEY) or (False, False, None)
    return (starts_paragraph, space_after) if n_tokens == len(doc) else None


def is_linked(doc: Doc) -> bool:
    """Return whether the next Doc belongs to the same document."""
    return LINK_KEY in doc.user_data


def document_bounds(docs: Sequence[Doc]) -> np.ndarray | slice:
    """Return a (doc + 1,) mask of the Docs that start a document, or a slice if all do. The last is True."""
    if not any(map(attrgetter("user_data"), docs)):
        return slice(None)
    ends = bytes([LINK_KEY not in doc.user_data for doc in docs[:-1]])
    return np.frombuffer(b"\1" + ends + b"\1", bool)


def link_like(copy: Doc, doc: Doc) -> Doc:
    """Link `copy` to the next Doc if `doc` is linked, and return `copy`."""
    if is_linked(doc):
        copy.user_data[LINK_KEY] = True
    return copy


def unlinked(doc: Doc) -> Doc:
    """Remove the Doc's link in place, and return the Doc."""
    doc.user_data.pop(LINK_KEY, None)
    return doc


def whole_batches(docs: Iterable[Doc], size: int) -> Iterator[list[Doc]]:
    """Yield batches of `size` Docs, each extended to the end of its last document."""
    docs = iter(docs)
    while batch := list(islice(docs, max(size, 1))):
        while is_linked(batch[-1]) and (doc := next(docs, None)) is not None:
            batch.append(doc)
        yield batch
