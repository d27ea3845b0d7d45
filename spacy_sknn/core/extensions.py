"""`token._.sknn_confidence` and `span._.sknn_confidence`, and the notes on a Doc that they read.

Each component leaves one packed row a token in `doc.user_data`. Rows are found by character offset,
so they outlast merging and splitting. The key has the form of a token extension's, whose offset
spaCy moves along in `Doc.from_docs` and `Span.as_doc`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span, Token

KEY = ("._.", "sknn_notes", 0, None)
ROW = np.dtype(
    [
        ("offset", "<u4"),
        ("confidence", "<f4"),
        ("preset", "?"),  # The annotation was there before the component ran.
        ("sentence_start", "i1"),  # As it was then: a parser sets it afterwards.
        ("span_end", "<u4"),  # These three are set on the first token of a span that it wrote.
        ("span_label", "<u8"),
        ("span_confidence", "<f4"),
    ]
)


def leave_notes(doc: Doc, name: str, rows: bytes) -> None:
    data: dict[Any, Any] = doc.user_data
    data[KEY] = {**data[KEY], name: rows} if KEY in data else {name: rows}


def find_notes(doc: Doc, start: int, end: int) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each component's name, its rows for the characters from start to end, and their base offset."""
    data: dict[Any, Any] = doc.user_data
    whole = KEY in data and any(
        start <= np.frombuffer(rows, ROW)["offset"][-1] for rows in data[KEY].values()
    )
    keys = [KEY] if whole else [key for key in data if isinstance(key, tuple) and key[:2] == KEY[:2]]
    key: Any = max((key for key in keys if key[2] <= start), key=lambda key: key[2], default=None)
    for name, packed in data[key].items() if key else ():
        rows, shift = np.frombuffer(packed, ROW), key[2]
        offsets = rows["offset"]
        yield name, rows[bisect_right(offsets, start - shift) - 1 : bisect_left(offsets, end - shift)], shift


def token_confidence(token: Token) -> dict[str, float]:
    notes = find_notes(token.doc, token.idx, token.idx + len(token))
    return {name: float(rows["confidence"].min()) for name, rows, _ in notes}


def span_confidence(span: Span) -> float | None:
    """1 for a span that was given as a preset, and None for one that no component of ours has seen."""
    found = [
        (bool(rows[0]["preset"]), float(rows[0]["span_confidence"]))
        for _, rows, shift in find_notes(span.doc, span.start_char, span.end_char)
        if len(rows)
        and rows[0][["offset", "span_end", "span_label"]].item()
        == (span.start_char - shift, span.end_char - shift, span.label)
    ]
    return min(found)[1] if found else None


Token.set_extension("sknn_confidence", getter=token_confidence, force=True)
Span.set_extension("sknn_confidence", getter=span_confidence, force=True)
