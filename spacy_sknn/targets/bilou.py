"""Spans as labels: Begin, Inside and Last of a longer span, Unit for one word, and Outside."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from sys import intern
from typing import NamedTuple

import numpy as np
from spacy.strings import get_string_id

from ..jit.compile import kernel
from .alignment import Alignment
from .base import FOREIGN, Batch, Labels, Prediction, Preset, Scheme, Target, Written, add_strings, string_ids
from .tuning import ENTITIES

Extent = tuple[int, int, str]  # (start, end, type)


def encode(length: int, kind: str) -> list[str]:
    """Return the labels of one span."""
    return [f"U-{kind}"] if length == 1 else [f"B-{kind}", *[f"I-{kind}"] * (length - 2), f"L-{kind}"]


class Bilou(Scheme):
    """Labels for spans that do not overlap. The automaton's state is the open span's type, or 0."""

    background = "O"
    tuning = ENTITIES
    priors: tuple[str, ...] = ("phrases", "document")

    def __init__(self) -> None:
        super().__init__(blank="O")

    def complete(self, labels: Iterable[str]) -> set[str]:
        return {FOREIGN, "O", *(f"{place}-{kind}" for kind in self.public(labels) for place in "BILU")}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        return [(label[2:] if label[:1] in ("I", "L") else 0, label[2:] if label[:1] in ("B", "I") else 0)]

    def public(self, labels: Iterable[str]) -> set[str]:
        return {label[2:] for label in labels if label[2:]}

    def unit_label(self, public: str) -> str:
        return public if public == "O" else f"U-{public}"

    def spread(self, label: str) -> tuple[str, str, str, str]:
        kind = label[2:]
        return (f"U-{kind}", f"B-{kind}", f"I-{kind}", f"L-{kind}") if kind else super().spread(label)

    def relabelled(self, label: str, old: str, new: str | None) -> str:
        if label[2:] != old:
            return label
        return intern(label[:2] + new) if new else "O"

    def parts(self, label: str) -> list[str]:
        return [label[2:] or label, label[:2]]

    def opens(self, label: str) -> bool:
        return label[:1] in ("B", "U")

    def closes(self, label: str) -> bool:
        return label[:1] in ("L", "U")

    def units(self, labels: Sequence[str | None]) -> Iterator[Extent]:
        start = 0
        for i, label in enumerate(labels):
            if label == "O" or not label:
                continue
            if label[0] in "BU":
                start = i
            if label[0] in "LU":
                yield start, i + 1, label[2:]


class SpanTarget(Target):
    """What entities and span groups have in common."""

    marks_spans = True

    def __init__(self, split_tokens: bool, recall_bias: float) -> None:
        if not isinstance(split_tokens, bool):
            raise ValueError(f"the setting split_tokens must be true or false, not {split_tokens!r}.")
        if (
            isinstance(recall_bias, bool)
            or not isinstance(recall_bias, int | float)
            or not -1 <= recall_bias <= 1
        ):
            raise ValueError(f"the setting recall_bias must be a number from -1 to 1, not {recall_bias!r}.")
        self.splits_tokens = split_tokens
        self.recall_bias = float(recall_bias)

    def term_label(self, label: str) -> str:
        return self.schemes[0].unit_label(label)

    def check_relabelling(self, old: str, new: str | None) -> None:
        if new == "O":
            raise ValueError(f"O stands for no span, and is no name for one. Remove {old!r} instead.")


def read_spans(
    spans: Iterable[Extent], outside: Sequence[bool], blank: Sequence[bool], alignment: Alignment
) -> Labels:
    """Return the words' labels for gold spans that do not overlap.

    `outside` and `blank` say of each gold token whether it is known to be in no span, and is whitespace.
    A span is trimmed of whitespace. Its labels are unknown if it starts or ends inside a word.
    """
    labels: Labels
    if alignment.covers is None:
        labels = ["O" if outside[token] else None for token in alignment.opens]
    else:
        labels = ["O" if all(outside[i] or blank[i] for i in tokens) else None for tokens in alignment.covers]
    opens = dict(zip(alignment.opens, count(), strict=False))
    closes = opens if alignment.covers is None else dict(zip(alignment.closes, count(), strict=False))
    for start, end, kind in spans:
        tokens = [i for i in range(start, end) if not blank[i]]
        if tokens and tokens[0] in opens and tokens[-1] in closes:
            first = opens[tokens[0]]
            last = closes[tokens[-1]]
            labels[first : last + 1] = map(intern, encode(last + 1 - first, kind))
    return labels


def span_presets(batch: Batch, spans: Iterable[Extent], names: Sequence[str]) -> dict[int, Preset]:
    """Return the presets that keep these spans, whose bounds are indices of the batch's tokens.

    A span without a type keeps its words outside every span.
    """
    presets: dict[int, Preset] = {}
    for start, end, kind in spans:
        first, last = batch.words.searchsorted([start, end]).tolist()
        labels = encode(last - first, kind) if kind else ["O"] * (last - first)
        presets.update(zip(range(first, last), labels, strict=False))
        if first == last and 0 < first < len(batch.words):
            # The span is all whitespace. No other may enclose it, which the word after it can ensure.
            presets.setdefault(first, frozenset(name for name in names if name[:1] in ("O", "B", "U")))
    return presets


class _Places(NamedTuple):
    """What each of some labels means for its span."""

    opens: np.ndarray  # (label,) bool
    closes: np.ndarray
    ids: np.ndarray  # (label,) uint64: the string id of its type
    types: set[str]


@lru_cache(64)
def _places(names: tuple[str, ...]) -> _Places:
    return _Places(
        np.array([name[:1] in ("B", "U") for name in names]),
        np.array([name[:1] in ("L", "U") for name in names]),
        np.array([get_string_id(name[2:]) for name in names], np.uint64),
        {name[2:] for name in names if name[2:]},
    )


def span_bounds(prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last word of each span in a predicted sequence."""
    opens, closes, _, _ = _places(tuple(prediction.names))
    return opens.take(prediction.labels).nonzero()[0], closes.take(prediction.labels).nonzero()[0]


def find_spans(batch: Batch, prediction: Prediction) -> Written:
    """Return the spans in a predicted sequence, with their confidence."""
    opens, closes, ids, types = _places(tuple(prediction.names))
    labels = prediction.labels
    n = _count_spans(opens, labels)
    spans = Written(
        np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.uint64), np.empty(n, np.float32)
    )
    if n:
        add_strings(batch, types)
        _fill_spans(opens, closes, ids, labels, prediction.span_confidence, batch.words, *spans)
    return spans


@kernel
def _count_spans(opens: np.ndarray, labels: np.ndarray) -> int:
    n = 0
    for label in labels:
        n += opens[label]
    return n


@kernel
def _fill_spans(
    opens: np.ndarray,
    closes: np.ndarray,
    ids: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
    words: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    kinds: np.ndarray,
    least: np.ndarray,
) -> None:
    """Fill the arrays of `Written`. A path that changes a span changes a word, so the weakest decides."""
    span = -1
    is_open = False
    for word, label in enumerate(labels):
        if opens[label]:
            span += 1
            firsts[span] = words[word]
            kinds[span] = ids[label]
            least[span] = 1
        if opens[label] or is_open:
            lasts[span] = words[word]
            least[span] = min(least[span], confidence[word])
            is_open = not closes[label]


def id_hashes(batch: Batch, prediction: Prediction, n_spans: int) -> np.ndarray:
    """Return (span,) the string id of each predicted span's entity id, or 0."""
    if prediction.entity_ids is None:
        return np.zeros(n_spans, np.uint64)
    return string_ids(batch, prediction.entity_ids.ids)


def with_presets(written: Written, spans: Sequence[Extent]) -> Written:
    """Replace the predicted copies of preset spans with the originals, whose confidence is 1."""
    if not spans:
        return written
    starts, ends = np.array([span[:2] for span in spans]).T
    before = starts.searchsorted(written.firsts, "right") - 1
    new = (before < 0) | (written.firsts >= ends[before])
    labels = np.array([get_string_id(kind) for _, _, kind in spans], np.uint64)
    given = starts, ends - 1, labels, np.ones(len(spans), np.float32)
    return Written(
        *(np.concatenate([ours[new], theirs]) for ours, theirs in zip(written, given, strict=True))
    )
