"""The confidence table that a component leaves on a Doc, and the `sknn_confidence` extensions that read it.

A table is a block of packed rows, one for each token. Its key in `doc.user_data` has the form of a span
extension's, so `Doc.from_docs` and `Span.as_doc` shift its offset. But `as_doc` copies the whole block and
does not record where it cut. If the piece is then joined to other Docs, the spare rows overlap their words.
So each row records its word, and a block applies only to the stretch of text that matches it.

The matching is done when a Doc's tables are first read, so it adds nothing to tagging. It uses character
offsets, so it survives retokenisation.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary
from zlib import adler32

import numpy as np
from spacy.attrs import IDX, SENT_START
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span, Token

ROW = np.dtype(
    [
        ("offset", "<u4"),
        ("length", "<u4"),
        ("word", "<u4"),  # The low bits of its ORTH. Whitespace needs none.
        ("confidence", "<f4"),
        ("preset", "?"),  # The annotation was there before the component ran.
        ("sentence_start", "i1"),  # Its value before the component ran. A parser changes it.
        ("span_end", "<u4"),  # The last three fields are set on the first token of each span.
        ("span_label", "<u8"),
        ("span_confidence", "<f4"),
    ]
)
_ROW_SIZE = ROW.itemsize
_unpack_span = struct.Struct(
    "<I4xI4x?xIQf"
).unpack_from  # A row's offset, word, preset and last three fields.
_WORD_BITS = 0xFFFFFFFF
_PREFIX = "sknn_notes:"  # The component's name follows. Saved Docs have this key, so it must not change.
_INNER_PREFIX = "sknn_inner:"  # A span's label follows.


class _Stretch(NamedTuple):
    """The rows of one block that match the Doc's text."""

    rows: np.ndarray
    shift: int  # From the rows' offsets to the Doc's.
    is_whole: bool


class _Placed(NamedTuple):
    """One component's rows in the order of the text, with their character offsets in the Doc."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


# A cache for `_read`. For each Doc: the key of one of its blocks, and the rows by component.
_READ: WeakKeyDictionary[Doc, tuple[Any, dict[str, _Placed]]] = WeakKeyDictionary()
# A cache for `_unmoved_keys`.
_UNMOVED: WeakKeyDictionary[Doc, list[Any]] = WeakKeyDictionary()


def write_table(docs: Sequence[Doc], name: str, rows: np.ndarray, doc_starts: np.ndarray) -> None:
    """Replace the named component's confidence table on each Doc. No Doc may be empty.

    doc_starts: (doc + 1,) offsets into `rows`.
    """
    extension = _PREFIX + name
    packed = rows.tobytes()
    for doc, (start, end) in zip(docs, pairwise(doc_starts.tolist()), strict=True):
        data: dict[Any, Any] = doc.user_data
        if data:
            _READ.pop(doc, None)
            _UNMOVED.pop(doc, None)
            for key in [key for key in data if type(key) is tuple and extension in key]:
                del data[key]
        block = packed[start * _ROW_SIZE : end * _ROW_SIZE]
        # A checksum replaces the key's end offset, so that two blocks moved to one offset keep separate keys.
        data["._.", extension, 0, adler32(block)] = block


def write_inner_confidence(spans: Sequence[Span], confidence: Sequence[float]) -> None:
    """Record the confidence of the spans that lie inside others, for which a table has no rows.

    spans: one Doc's, by their start, each before those inside it.
    """
    outer_end = 0
    for span, value in zip(spans, confidence, strict=True):
        if span.end <= outer_end:
            data: dict[Any, Any] = span.doc.user_data
            data[_inner_key(span)] = value
        outer_end = max(outer_end, span.end)


def _inner_key(span: Span) -> Any:
    return "._.", _INNER_PREFIX + span.label_, span.start_char, span.end_char


def find_rows(doc: Doc, start: int, end: int) -> Iterator[tuple[str, np.ndarray, int]]:
    """Yield (component name, rows, shift) for each table that overlaps the characters from start to end.

    The shift converts the rows' offsets to the Doc's.
    """
    for name, placed in _read(doc).items():
        first = placed.ends.searchsorted(start, "right")
        rows = placed.rows[first : placed.starts.searchsorted(end)]
        if len(rows):
            yield name, rows, int(placed.starts[first]) - int(rows["offset"][0])


def _is_block(key: Any) -> bool:
    return type(key) is tuple and len(key) == 4 and type(key[1]) is str and key[1].startswith(_PREFIX)


def _read(doc: Doc) -> dict[str, _Placed]:
    """Return each component's rows, aligned with the Doc's text."""
    data: dict[Any, Any] = doc.user_data
    known = _READ.get(doc)
    if known and known[0] in data:
        return known[1]
    keys = list(filter(_is_block, data))
    if not keys:
        return {}
    text = doc.text
    attributes: Any = [IDX, SENT_START]
    tokens = doc.to_array(attributes).astype(np.int64)
    sentence_starts = tokens[tokens[:, 1] == 1, 0]
    stretches = defaultdict(list)
    for key in keys:
        stretch = _stretch(np.frombuffer(data[key], ROW), key[2], text, sentence_starts)
        stretches[key[1].removeprefix(_PREFIX)].append(stretch)
    placed = {name: _place(found, len(text)) for name, found in stretches.items()}
    _READ[doc] = keys[0], placed
    return placed


def _bounds(rows: np.ndarray, shift: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end characters of the rows in the Doc."""
    starts = rows["offset"].astype(np.int64) + shift
    return starts, starts + rows["length"]


def _is_word(text: str, word: int) -> bool:
    return get_string_id(text) & _WORD_BITS == word or text.isspace()


def _stretch(rows: np.ndarray, shift: int, text: str, sentence_starts: np.ndarray) -> _Stretch:
    """Return the longest run of a block's rows whose words match the text."""
    starts, ends = _bounds(rows, shift)
    inside = np.flatnonzero((starts >= 0) & (ends <= len(text)))
    words = zip(starts[inside].tolist(), ends[inside].tolist(), rows["word"][inside].tolist(), strict=True)
    agrees = np.zeros(len(rows), bool)
    agrees[inside] = [_is_word(text[start:end], word) for start, end, word in words]
    runs = np.flatnonzero(np.diff(agrees, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return _Stretch(rows[:0], shift, False)
    first, stop = runs[np.diff(runs).argmax()]

    # Where a run breaks off inside a sentence, it may have crossed into the next Doc by chance:
    # two sentences often end in the same full stop, or begin with the same word.
    opens_sentence = np.isin(starts, sentence_starts)
    crossings = first + 1 + np.flatnonzero(opens_sentence[first + 1 : stop])
    if len(crossings):
        end = ends[stop - 1]
        next_word = end + (text[end : end + 1] == " ")
        if first > 0 and starts[first] > 0 and not opens_sentence[first]:
            first = crossings[0]
        if stop < len(rows) and next_word < len(text) and next_word not in sentence_starts:
            stop = crossings[-1]
    return _Stretch(rows[first:stop], shift, stop - first == len(rows))


def _place(stretches: list[_Stretch], n_characters: int) -> _Placed:
    """Merge one component's stretches into the order of the text.

    Where they overlap, a whole block wins over a piece. A word that two of the same kind cover gets no row.
    """
    rows = np.concatenate([stretch.rows for stretch in stretches])
    sizes = [len(stretch.rows) for stretch in stretches]
    is_whole = np.repeat([stretch.is_whole for stretch in stretches], sizes)
    starts, ends = _bounds(rows, np.repeat([stretch.shift for stretch in stretches], sizes))

    def n_covering(chosen: np.ndarray) -> np.ndarray:
        """Count, for each row, the chosen rows that cover its first character."""
        opened = np.bincount(starts[chosen], minlength=n_characters + 1)
        closed = np.bincount(ends[chosen], minlength=n_characters + 1)
        return np.cumsum(opened - closed)[starts]

    by_whole = n_covering(is_whole)
    kept = np.flatnonzero(np.where(is_whole, by_whole, by_whole + n_covering(~is_whole)) == 1)
    kept = kept[starts[kept].argsort()]
    return _Placed(rows[kept], starts[kept], ends[kept])


def token_confidence(token: Token) -> dict[str, float]:
    """Return the token's confidence by component name. A merged token has the lowest of its parts."""
    tables = find_rows(token.doc, token.idx, token.idx + len(token))
    return {name: float(rows["confidence"].min()) for name, rows, _ in tables}


def _unmoved_keys(doc: Doc) -> list[Any]:
    """Return the keys of the Doc's blocks, or none if any has been shifted by cutting or joining Docs."""
    if not (keys := _UNMOVED.get(doc)):
        keys = list(filter(_is_block, doc.user_data))
        keys = _UNMOVED[doc] = [] if any(key[2] for key in keys) else keys
    return keys


def span_confidence(span: Span) -> float | None:
    """Return the span's confidence: 1 if it was preset, and None if no component of ours saw it."""
    # While the Doc has the tokens that were tagged, the row is at the span's index, and needs no matching.
    doc = span.doc
    data: dict[Any, Any] = doc.user_data
    first = span.start
    lowest = None
    for key in data if len(data) == 1 else _unmoved_keys(doc):
        block = data.get(key, b"") if _is_block(key) and not key[2] else b""
        if len(block) == len(doc) * _ROW_SIZE and first < span.end:
            start, word, preset, end, label, confidence = _unpack_span(block, first * _ROW_SIZE)
            is_same = end == span.end_char and start == span.start_char and label == span.label
            if is_same and not preset and word == doc[first].orth & _WORD_BITS:
                lowest = confidence if lowest is None else min(lowest, confidence)
    return _matched_confidence(span) if lowest is None else lowest


def _matched_confidence(span: Span) -> float | None:
    """Return the span's confidence from the rows that match the Doc's text."""
    found = [
        (bool(rows[0]["preset"]), float(rows[0]["span_confidence"]))
        for _, rows, shift in find_rows(span.doc, span.start_char, span.end_char)
        if rows[0][["offset", "span_end", "span_label"]].item()
        == (span.start_char - shift, span.end_char - shift, span.label)
    ]
    return min(found)[1] if found else span.doc.user_data.get(_inner_key(span))


Token.set_extension("sknn_confidence", getter=token_confidence, force=True)
Span.set_extension("sknn_confidence", getter=span_confidence, force=True)
