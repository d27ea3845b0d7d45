"""A Doc's annotation as columns of text, for the writers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

FIELDS = ("lemma", "pos", "tag", "morph", "head", "dep", "entity")

Columns = dict[str, list[str]]  # "word" and each of FIELDS. An empty string is a missing value.
# By the value of ENT_IOB: the label of a token without a type, and the prefix of a type.
_WITHOUT_TYPE = ("", "", "O", "")
_PREFIXES = ("", "I-", "", "B-")
_SUSPECT = re.compile("[ \t\n\r\0]")  # A column without these needs no check of each cell.


def strings_of(doc: Doc, attribute: Any) -> list[str]:
    """Return a string attribute of every token."""
    strings: Any = doc.vocab.strings
    return list(map(strings.__getitem__, doc.to_array(attribute).tolist()))


def entity_spans(doc: Doc, spans_key: str | None) -> list[Span]:
    """Return the entities, or the spans of the group `spans_key`, which may overlap."""
    spans = doc.ents if spans_key is None else _labelled_spans(doc, spans_key)
    return [span for span in spans if not (doc[span.start].is_space and span.text.isspace())]


def _labelled_spans(doc: Doc, spans_key: str) -> list[Span]:
    spans = (span for span in doc.spans.get(spans_key, ()) if len(span) and span.label)
    return sorted(spans, key=lambda span: (span.start, -span.end))


def entity_labels(doc: Doc, spans_key: str | None, dropped: Counter[str]) -> list[str]:
    """Return IOB2 labels for the entities, or for the span group `spans_key`. A blocked token gets ""."""
    if spans_key is None:
        marks = doc.to_array(ENT_IOB).tolist()
        labels = list(map(_WITHOUT_TYPE.__getitem__, marks))
        kinds = doc.to_array(ENT_TYPE)
        inside = kinds.nonzero()[0]
        for i, kind in zip(inside.tolist(), kinds[inside].tolist(), strict=True):
            if prefix := _PREFIXES[marks[i]]:
                labels[i] = prefix + doc.vocab.strings[kind]
        return labels
    if spans_key not in doc.spans:
        return [""] * len(doc)
    labels = ["O"] * len(doc)
    spans = filter_spans(_labelled_spans(doc, spans_key))
    dropped["overlapping, empty or unlabelled spans"] += len(doc.spans[spans_key]) - len(spans)
    for span in spans:
        labels[span.start : span.end] = [f"B-{span.label_}"] + [f"I-{span.label_}"] * (len(span) - 1)
    return labels


def morph_label(token: Token) -> str:
    """Return the token's features, "_" if it is annotated with none, or "" if it is not annotated."""
    return (str(token.morph) or "_") if token.has_morph() else ""


def sentences(doc: Doc, dropped: Counter[str]) -> Iterator[list[Token]]:
    """Yield the tokens of each sentence, without whitespace tokens, which a row cannot hold."""
    tokens: list[Token] = []
    for token in doc:
        if token.is_sent_start and tokens:
            yield tokens
            tokens = []
        if token.text.isspace():
            dropped["whitespace tokens"] += 1
        else:
            tokens.append(token)
    if tokens:
        yield tokens


def columns_of(tokens: Sequence[Token], entities: list[str]) -> Columns:
    """Return the tokens' annotation as columns. Heads count from 1, and 0 is the root, as in CoNLL-U."""
    numbers = {token.i: str(number) for number, token in enumerate(tokens, 1)}
    heads = [_head(token, numbers) for token in tokens]
    labels = [entities[token.i] for token in tokens]
    for i, label in enumerate(labels):
        if label[:1] == "I" and (i == 0 or labels[i - 1][1:] != label[1:]):  # Its B token was left out.
            labels[i] = f"B{label[1:]}"
    return {
        "word": [token.text for token in tokens],
        "lemma": [token.lemma_ for token in tokens],
        "pos": [token.pos_ for token in tokens],
        "tag": [token.tag_ for token in tokens],
        "morph": [morph_label(token) for token in tokens],
        "head": heads,
        "dep": ["root" if t.dep and head == "0" else t.dep_ for t, head in zip(tokens, heads, strict=True)],
        "entity": labels,
    }


def _head(token: Token, numbers: dict[int, str]) -> str:
    """Return the number of the token's head, or of its nearest ancestor that is written."""
    head = token.head.i
    if head == token.i:
        return "0" if token.dep else ""
    if head in numbers:
        return numbers[head]
    return next((numbers[above.i] for above in token.ancestors if above.i in numbers), "0")


def check_cells(columns: Columns, format: str) -> None:
    """Raise ValueError for a value that would break its row, or be read back as another value."""
    for name, values in columns.items():
        for value in values if _SUSPECT.search("".join(values)) else ():
            if value != value.strip(" ") or "\t" in value or "\n" in value or "\r" in value or "\0" in value:
                raise ValueError(
                    f"The {name} {value!r} has a tab, a line break, a NUL or an outer space, which {format} "
                    "cannot hold. Write jsonl or spacy instead."
                )
