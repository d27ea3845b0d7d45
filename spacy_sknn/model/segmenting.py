"""Spans inside tokens: noting them in examples, learning where to cut, and labelling the pieces."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, zip_longest

import numpy as np
from spacy.attrs import IDX
from spacy.tokens import Doc

from .. import tuning
from ..doc import gaps
from ..doc.pieces import ANYWHERE, MARK, cut_word, kinds_at
from ..doc.tokens import Pieces, Text, Tokens
from ..features.segmentation import Segmentation
from ..targets.base import FOREIGN, Labels, Prediction, Preset, Scheme, Target
from .examples import Splits


def cut_at_edges(text: Text, reference: Doc, spans: Sequence[tuple[int, int]]) -> Text:
    """Return the text with its tokens cut wherever a span of the reference's tokens begins or ends."""
    ends = [0, *accumulate(len("".join(token.text.split())) for token in reference)]  # without whitespace
    edges = sorted({ends[token] for span in spans for token in span}, reverse=True)
    words: list[str] = []
    spaces = bytearray()
    start = 0
    for word, space in zip(text.words, text.spaces, strict=True):
        places = [i for i, character in enumerate(word) if not character.isspace()]
        offsets = []
        while edges and edges[-1] < start + len(places):
            if (edge := edges.pop()) > start and kinds_at(word, places[edge - start]):
                offsets.append(places[edge - start])
        words += cut_word(word, offsets)
        spaces += bytes(len(offsets)) + bytes([space])
        start += len(places)
    return Text(tuple(words), bytes(spaces), bytes(len(words))) if len(words) > len(text.words) else text


def with_splits(text: Text, scheme: Scheme, labels: Labels, tokenize: Callable[[str], Doc]) -> Text:
    """Return the text with its `splits`: the edges of its spans that lie inside the tokenizer's tokens."""
    if all(text.spaces[:-1]):
        return text
    kept = [i for i, word in enumerate(text.words) if not word.isspace()]
    edges = {edge for start, end, _ in scheme.units(labels) for edge in (kept[start], kept[end - 1] + 1)}
    joined = [i for i in sorted(edges - {0, len(text.words)}) if _is_joined(text, i)]
    if not joined:
        return text
    spaced = [word + " " * space for word, space in zip(text.words, text.spaces, strict=True)]
    offsets = [0, *accumulate(map(len, spaced))]
    doc = tokenize("".join(spaced))
    if not len(doc) or doc[-1].idx + len(doc[-1].text_with_ws) != offsets[-1]:  # It has changed the text.
        return text
    made = set(doc.to_array(IDX).tolist())
    return text._replace(splits=tuple(i for i in joined if offsets[i] not in made))


def _is_joined(text: Text, token: int) -> bool:
    return not (text.spaces[token - 1] or text.words[token - 1].isspace() or text.words[token].isspace())


def split_kinds(text: Text) -> Iterator[frozenset[str]]:
    """Yield the kinds of place of each of the text's splits."""
    for token in text.splits:
        before = text.words[token - 1]
        yield kinds_at(before + text.words[token], len(before)) - {MARK}


def describe_splits(text: Text) -> Splits | None:
    """Return what a lesson must keep of its splits, even without its text."""
    if not text.splits:
        return None
    unsplit: list[str] = []
    places: list[tuple[int, int]] = []
    for token, word in enumerate(text.words):
        if token in text.splits:
            places.append((len(unsplit) + len(places), len(unsplit[-1])))
            unsplit[-1] += word
        elif not word.isspace():
            unsplit.append(word)
    tokens = Tokens.of_texts([Text(tuple(unsplit), bytes(len(unsplit)), bytes(len(unsplit)))])
    kinds = sorted(frozenset[str]().union(*split_kinds(text)))
    return Splits(int(tokens.digests(tokens.starts)[0]), tuple(places), tuple(kinds))


def default_segmentation(target: Target) -> Segmentation | None:
    """Return the segmentation of a model that has seen nothing but clean sentences."""
    return Segmentation() if target.marks_spans else None


def learn_segmentation(
    target: Target, texts: Sequence[Text], tokens: Tokens, labels: Labels
) -> Segmentation | None:
    """Work out from labelled texts how a model of their spans should see text."""
    if not target.marks_spans:
        return None
    spans = np.array([span[:2] for span in target.schemes[0].units(labels)], np.int64).reshape(-1, 2)
    counts = Counter(kind for text in texts for kinds in split_kinds(text) for kind in kinds)
    least = tuning.MIN_CUT_RATE * len(spans)
    least_anywhere = max(tuning.MIN_ANYWHERE_RATE * len(spans), tuning.MIN_ANYWHERE_EDGES)
    cuts = {kind for kind, n in counts.items() if n >= (least_anywhere if kind == ANYWHERE else least)}
    parts_lines = not _crosses_lines(tokens, spans)
    shares = np.bincount(tokens.gaps, minlength=gaps.START + 1) / max(len(tokens), 1)
    widest_gap = gaps.JOINED
    if not parts_lines or shares[[gaps.NEW_LINE, gaps.BLANK_LINE]].sum() >= tuning.MIN_GAP_RATE:
        widest_gap = gaps.BLANK_LINE
    elif shares[gaps.JOINED] >= tuning.MIN_GAP_RATE:
        widest_gap = gaps.SPACE
    return Segmentation(frozenset(cuts if target.splits_tokens else ()), parts_lines, widest_gap)


def _crosses_lines(tokens: Tokens, spans: np.ndarray) -> bool:
    """Return whether spans often go on past the end of a short line, as an address on a receipt does."""
    if not tokens.has_line_breaks:
        return False
    n_before = np.cumsum(np.append(gaps.find_hard_breaks(tokens.gaps, tokens.lengths), False))
    n_crossed = np.sum(n_before[spans[:, 1] - 1] - n_before[spans[:, 0]])
    n_reached = np.sum(n_before[spans[:, 1]] - n_before[spans[:, 0]])
    return bool(n_crossed > tuning.MIN_CROSSING_RATE * n_reached)


def spread_labels(scheme: Scheme, labels: Sequence[str | None], sizes: np.ndarray) -> Labels:
    """Return the labels of pieces, from those of their words. sizes: (word,) its number of pieces."""
    spread: Labels = np.repeat(np.array(labels, object), sizes).tolist()
    ends = sizes.cumsum()
    for word in np.flatnonzero(sizes > 1).tolist():
        if (label := labels[word]) and label != scheme.background:
            spread[ends[word] - sizes[word] : ends[word]] = scheme.cut(label, sizes[word])
    return spread


def join_labels(scheme: Scheme, labels: Sequence[str]) -> str:
    """Return a token's label from those of its pieces. The first span among them decides."""
    inside = [label for label in labels if label != scheme.background]
    if not inside or len(labels) == 1:
        return labels[0]
    by_depth = zip_longest(*map(scheme.layers, inside))
    return scheme.stack(_join_layer(scheme, list(filter(None, layer))) for layer in by_depth)


def _join_layer(scheme: Scheme, inside: Sequence[str]) -> str:
    """Return one layer of a token's label, from the labels of its pieces that are in a span there."""
    alone, first, inner, last = scheme.spread(inside[0])
    closes = any(label in (alone, last) for label in inside)
    if inside[0] in (alone, first):
        return alone if closes else first
    return last if closes else inner


def find_edges(scheme: Scheme, prediction: Prediction) -> np.ndarray:
    """Return (word,) whether a span begins with it, or ends just before it."""
    sides = [(scheme.opens(name), scheme.closes(name)) if name else (True, True) for name in prediction.names]
    opens, closes = np.array(sides)[prediction.labels].T
    return np.asarray(opens | np.append(False, closes[:-1]))


def whole_token_presets(scheme: Scheme, names: Sequence[str], pieces: Pieces) -> dict[int, Preset]:
    """Return the labels that each piece may have, if no span is to begin or end inside a token."""
    later = frozenset(name for name in names if not scheme.opens(name))
    earlier = frozenset(name for name in names if not scheme.closes(name))
    inner = np.flatnonzero(pieces.offsets).tolist()
    presets: dict[int, Preset] = dict.fromkeys(inner, later - {FOREIGN})
    both = later & earlier - {FOREIGN}
    first = earlier - {FOREIGN}
    return presets | {piece - 1: both if piece - 1 in presets else first for piece in inner}
