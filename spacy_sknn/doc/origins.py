"""Where a Doc was read. It is kept on the first token, where `Doc.from_docs` carries it without a warning."""

from typing import Any

from spacy.tokens import Token

# The keys of `doc.user_data` under which spaCy keeps these extensions for the token at offset 0.
SOURCE_KEY: Any = ("._.", "sknn_source", 0, None)  # The path, and the line where the Doc starts.
LINES_KEY: Any = ("._.", "sknn_lines", 0, None)  # The line where each sentence of a document starts.

Token.set_extension("sknn_source", default=None, force=True)
Token.set_extension("sknn_lines", default=None, force=True)
