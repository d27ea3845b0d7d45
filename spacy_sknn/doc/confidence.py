"""The notes that a component leaves on a Doc: one block of packed rows, a row a token.

A block's key in `doc.user_data` has the form of a span extension's, so `Doc.from_docs` and `Span.as_doc`
move its offset along. But `as_doc` copies the whole block and does not say where it cut, so once the
piece is joined to other Docs, its rows lie over their words too. Each row therefore records its word,
and a block counts only along the stretch of text that agrees with it. That is worked out when a Doc's
notes are first read, so tagging pays nothing for it. It goes by characters, and so outlasts retokenising.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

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
        ("sentence_start", "i1"),  # As it was then: a parser sets it afterwards.
        ("span_end", "<u4"),  # These three are set on the first token of a span that it wrote.
        ("span_label", "<u8"),
        ("span_confidence", "<f4"),
    ]
)
_WORD_BITS = 0xFFFFFFFF
_PREFIX = "sknn_notes:"  # The component's name follows.


class _Stretch(NamedTuple):
    """The rows of one block that describe this Doc."""

    rows: np.ndarray
    shift: int  # From the rows' offsets to the Doc's.
    is_whole: bool


class _Placed(NamedTuple):
    """One component's rows in the order of the text, and each one's characters in it."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


# For each Doc that has been read: the key of one of its blocks, and the rows by component.
_READ: WeakKeyDictionary[Doc, tuple[Any, dict[str, _Placed]]] = WeakKeyDictionary()


def write_table(docs: Sequence[Doc], name: str, rows: np.ndarray, doc_starts: np.ndarray) -> None:
    """Replace this component's notes on the Docs, none of which is empty. doc_starts: (doc + 1,) rows."""
    extension = _PREFIX + name
    packed = rows.tobytes()
    bounds = (doc_starts * ROW.itemsize).tolist()
    # A checksum stands for the end, so that two blocks moved to one offset keep separate keys.
    parts = (rows["word"] ^ rows["confidence"].view(np.uint32)) * (2 * rows["offset"] + 1)
    checksums = np.add.reduceat(parts, doc_starts[:-1], dtype=np.uint32).tolist()
    for doc, checksum, start, end in zip(docs, checksums, bounds, bounds[1:], strict=False):
        data: dict[Any, Any] = doc.user_data
        if data:
            _READ.pop(doc, None)
            for key in [key for key in data if type(key) is tuple and extension in key]:
                del data[key]
        data["._.", extension, 0, checksum] = packed[start:end]


def find_rows(doc: Doc, start: int, end: int) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each component with rows for the characters from start to end, those rows, and their base offset."""
    for name, placed in _read(doc).items():
        first = placed.ends.searchsorted(start, "right")
        rows = placed.rows[first : placed.starts.searchsorted(end)]
        if len(rows):
            yield name, rows, int(placed.starts[first]) - int(rows["offset"][0])


def _is_block(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) == 4 and str(key[1]).startswith(_PREFIX)


def _read(doc: Doc) -> dict[str, _Placed]:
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
    starts = rows["offset"].astype(np.int64) + shift
    return starts, starts + rows["length"]


def _is_word(text: str, word: int) -> bool:
    return get_string_id(text) & _WORD_BITS == word or text.isspace()


def _stretch(rows: np.ndarray, shift: int, text: str, sentence_starts: np.ndarray) -> _Stretch:
    """The longest run of the block's rows whose words the text has."""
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
    """Where stretches overlap, a whole block wins over a piece. Words that two equals claim get no row."""
    rows = np.concatenate([stretch.rows for stretch in stretches])
    sizes = [len(stretch.rows) for stretch in stretches]
    is_whole = np.repeat([stretch.is_whole for stretch in stretches], sizes)
    starts, ends = _bounds(rows, np.repeat([stretch.shift for stretch in stretches], sizes))

    def n_claims(chosen: np.ndarray) -> np.ndarray:
        """(row,) how many of the chosen rows cover its first character."""
        opened = np.bincount(starts[chosen], minlength=n_characters + 1)
        closed = np.bincount(ends[chosen], minlength=n_characters + 1)
        return np.cumsum(opened - closed)[starts]

    by_whole = n_claims(is_whole)
    kept = np.flatnonzero(np.where(is_whole, by_whole, by_whole + n_claims(~is_whole)) == 1)
    kept = kept[starts[kept].argsort()]
    return _Placed(rows[kept], starts[kept], ends[kept])


def token_confidence(token: Token) -> dict[str, float]:
    """By component. A merged token has that of its least sure part."""
    notes = find_rows(token.doc, token.idx, token.idx + len(token))
    return {name: float(rows["confidence"].min()) for name, rows, _ in notes}


def span_confidence(span: Span) -> float | None:
    """1 for a span that was given as a preset, and None for one that no component of ours has seen."""
    found = [
        (bool(rows[0]["preset"]), float(rows[0]["span_confidence"]))
        for _, rows, shift in find_rows(span.doc, span.start_char, span.end_char)
        if rows[0][["offset", "span_end", "span_label"]].item()
        == (span.start_char - shift, span.end_char - shift, span.label)
    ]
    return min(found)[1] if found else None


Token.set_extension("sknn_confidence", getter=token_confidence, force=True)
Span.set_extension("sknn_confidence", getter=span_confidence, force=True)
