"""Multiword tokens: one stretch of text that holds several words, such as "don't", or "du" for "de le".

Each word is a token of the Doc. In raw text the tokens are pieces of that stretch ("d", "u"), so that
`doc.text` is the input, and a record on the first of them has their true forms. In a Doc from CoNLL-U
the tokens are the words themselves, and the record has the stretch. Its key in `doc.user_data` is that
of a token extension, so `Doc.from_docs` and `Span.as_doc` move it along.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.attrs import IDX, ORTH
from spacy.tokens import Doc, Token

EXTENSION = "sknn_multiword"
MAX_WORDS = 32  # How far `token_form` looks back. No real multiword token comes near it.


class Multiword(NamedTuple):
    """A multiword token: its text, and the word that each of its tokens stands for."""

    start: int  # The index of its first token.
    text: str
    forms: Sequence[str]

    @property
    def end(self) -> int:
        return self.start + len(self.forms)


def mark_multiword(doc: Doc, multiword: Multiword) -> None:
    """Record a multiword token on the Doc."""
    data: dict[Any, Any] = doc.user_data
    data["._.", EXTENSION, doc[multiword.start].idx, None] = (multiword.text, *multiword.forms)


def _records(doc: Doc) -> list[tuple[int, Sequence[str]]]:
    """Return the character offset and the record of each multiword token. A record is (text, *forms)."""
    data: dict[Any, Any] = doc.user_data
    return [(key[2], data[key]) for key in data if type(key) is tuple and EXTENSION in key and data[key]]


def _checked(doc: Doc, start: int, record: Sequence[str]) -> Multiword | None:
    """Return the multiword token at `start`, or None if the Doc has been cut or retokenised there."""
    text, *forms = record
    pieces = [doc[i].text for i in range(start, min(start + len(forms), len(doc)))]
    is_intact = len(pieces) == len(forms) and (pieces == forms or "".join(pieces) == text)
    return Multiword(start, text, forms) if is_intact else None


def multiwords(doc: Doc) -> list[Multiword]:
    """Return the Doc's intact multiword tokens, in order."""
    return _placed(doc, _records(doc))


def _placed(doc: Doc, records: list[tuple[int, Sequence[str]]]) -> list[Multiword]:
    """Return the intact multiword tokens among these records, in order."""
    if not records:
        return []
    tokens = {offset: token for token, offset in enumerate(doc.to_array(IDX).tolist())}
    found = (_checked(doc, tokens[offset], record) for offset, record in sorted(records) if offset in tokens)
    return list(filter(None, found))


def unspelled(doc: Doc) -> list[Multiword]:
    """Return the multiword tokens whose words do not join to form their text, such as "du" for "de le"."""
    return _placed(doc, [pair for pair in _records(doc) if "".join(pair[1][1:]) != pair[1][0]])


def true_forms(doc: Doc) -> list[str]:
    """Return each token's text or, within a multiword token, the word that it stands for."""
    strings: Any = doc.vocab.strings
    forms = list(map(strings.__getitem__, doc.to_array(ORTH).tolist()))
    for multiword in unspelled(doc):
        forms[multiword.start : multiword.end] = multiword.forms
    return forms


def token_form(token: Token) -> str:
    """Return the word that the token stands for. This is the getter of `token._.sknn_form`."""
    doc = token.doc
    data: dict[Any, Any] = doc.user_data
    for start in range(token.i, max(token.i - MAX_WORDS, -1), -1):
        if record := data.get(("._.", EXTENSION, doc[start].idx, None)):
            multiword = _checked(doc, start, record)
            return multiword.forms[token.i - start] if multiword and token.i < multiword.end else token.text
    return token.text


Token.set_extension(EXTENSION, default=None, force=True)
Token.set_extension("sknn_form", getter=token_form, force=True)
