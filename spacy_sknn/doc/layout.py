"""How a Doc from a corpus stands in the corpus's running text."""

from typing import Any

from spacy.tokens import Doc, Token

# In `doc.user_data`, as an extension of the first token, which `Doc.from_docs` carries without a warning.
LAYOUT_KEY: Any = ("._.", "sknn_layout", 0, None)

Layout = tuple[bool, bool]  # Whether it starts a paragraph, and whether a space follows it.


def set_layout(doc: Doc, layout: Layout) -> None:
    doc.user_data[LAYOUT_KEY] = (*layout, len(doc))


def layout_of(doc: Doc) -> Layout | None:
    """None also where the Doc has since been cut, or joined to others."""
    starts_paragraph, space_after, n_tokens = doc.user_data.get(LAYOUT_KEY) or (False, False, None)
    return (starts_paragraph, space_after) if n_tokens == len(doc) else None


Token.set_extension("sknn_layout", default=None, force=True)
