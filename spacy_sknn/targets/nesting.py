"""Nested spans as one label sequence. A word's label joins its BILOU label at each depth, outermost first.

In "[[IL-2] gene]", the labels are "B-DNA ⊃ U-protein" and "L-DNA". A word in no inner span has a plain BILOU
label, so a corpus without nesting is encoded just as entities are.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from sys import intern

import numpy as np

from ..core.results import JOINT
from .base import Labels, Prediction, Scheme
from .bilou import Bilou, Extent
from .tuning import SPANS

MAX_DEPTH = 4  # The outermost spans are the first of these layers.
_BETWEEN_LAYERS = re.compile(f"{JOINT}(?=[BILU]-)")


@lru_cache(maxsize=1 << 14)
def _layers(label: str) -> tuple[str, ...]:
    return tuple(_BETWEEN_LAYERS.split(label))


def has_nesting(labels: Iterable[str | None]) -> bool:
    """Return whether any label is that of a word in an inner span."""
    return any(label and JOINT in label for label in labels)


def check_type(kind: str) -> None:
    """Raise ValueError if a span type would be read as two layers."""
    if _BETWEEN_LAYERS.search(kind):
        raise ValueError(f"the label {kind!r:.80} has {JOINT!r}, which joins nested labels. Rename it.")


class Nested(Bilou):
    """Labels for spans that may lie inside each other. The automaton's state is the open spans' types."""

    tuning = SPANS
    priors = (*Bilou.priors, "nesting")

    def layers(self, label: str) -> Sequence[str]:
        return _layers(label)

    def stack(self, layers: Iterable[str]) -> str:
        return intern(JOINT.join(layer for layer in layers if layer != "O") or "O")

    def complete(self, labels: Iterable[str]) -> set[str]:
        """Return every type's BILOU labels, and the nested labels with those that their pieces may need."""
        labels = set(labels)
        nested = (label for label in labels if len(_layers(label)) > 1)
        pieces = (piece for label in nested for piece in (label, *self.cut(label, 3)))
        return super().complete(labels).union(pieces)

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        before = tuple(layer[2:] for layer in _layers(label) if layer[:1] in ("I", "L"))
        after = tuple(layer[2:] for layer in _layers(label) if layer[:1] in ("B", "I"))
        return [(before or 0, after or 0)]

    def public(self, labels: Iterable[str]) -> set[str]:
        return super().public(layer for label in labels for layer in _layers(label))

    def spread(self, label: str) -> tuple[str, str, str, str]:
        """Return the forms of the outermost span's label."""
        return super().spread(_layers(label)[0])

    def relabelled(self, label: str, old: str, new: str | None) -> str:
        return self.stack(Bilou.relabelled(self, layer, old, new) for layer in _layers(label))

    def parts(self, label: str) -> list[str]:
        """Return the parts of the outermost label, the label of each layer, and whether there are several."""
        layers = _layers(label)
        return [*super().parts(layers[0]), *(JOINT + layer for layer in layers), *[JOINT] * (len(layers) > 1)]

    def opens(self, label: str) -> bool:
        return super().opens(_layers(label)[-1])

    def closes(self, label: str) -> bool:
        return super().closes(_layers(label)[-1])

    def units(self, labels: Sequence[str | None]) -> Iterator[Extent]:
        """Yield the spans by their start, each before those inside it. Of two alike, the outer is kept."""
        if not has_nesting(set(labels)):
            return super().units(labels)
        kinds: dict[tuple[int, int], str] = {}
        for depth in range(MAX_DEPTH):
            for start, end, kind in super().units([label and at_depth(label, depth) for label in labels]):
                kinds.setdefault((start, end), kind)
        return iter(sorted(((*bounds, kind) for bounds, kind in kinds.items()), key=lambda s: (s[0], -s[1])))


def at_depth(label: str, depth: int) -> str:
    """Return one layer of a label, or O if it has none so deep."""
    layers = _layers(label)
    return layers[depth] if depth < len(layers) else "O"


def by_depth(scheme: Scheme, prediction: Prediction) -> list[Prediction]:
    """Return a prediction of flat spans for each layer. They differ only in their names."""
    if not has_nesting(prediction.names):
        return [prediction]
    depths = range(max(len(scheme.layers(name)) for name in prediction.names))
    return [prediction._replace(names=[at_depth(name, d) for name in prediction.names]) for d in depths]


def merge_layers(layers: Sequence[Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
    """Join the layers' columns of spans, in the order of `Nested.units` and without the spans that it omits.

    layers: for each, the spans' first words, their last words, and any further columns.
    """
    if len(layers) == 1:
        return layers[0]
    columns = list(map(np.concatenate, zip(*layers, strict=True)))
    _, rows = np.unique((columns[0].astype(np.int64) << 32) - columns[1], return_index=True)
    return [column[rows] for column in columns]


def arrange(spans: Iterable[Extent], max_depth: int = MAX_DEPTH) -> tuple[list[list[Extent]], list[Extent]]:
    """Sort spans into layers, outermost first, and return those with the spans that fit none.

    A span is left out if it crosses a longer or earlier one, has the bounds of an earlier one, or lies too
    deep. No span may be empty.
    """
    layers: list[list[Extent]] = [[]]
    left_out = []
    innermost: dict[int, tuple[int, int, int]] = {}  # by place: the bounds of its span, and how many it is in
    for span in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        start, end, _ = span
        around = innermost.get(start)
        depth = around[2] if around else 0
        if around != innermost.get(end - 1) or around == (start, end, depth) or depth == max_depth:
            left_out.append(span)
            continue
        if depth == len(layers):
            layers.append([])
        layers[depth].append(span)
        innermost.update(dict.fromkeys(range(start, end), (start, end, depth + 1)))
    return layers, left_out


def stack_layers(scheme: Scheme, layers: Sequence[Labels]) -> Labels:
    """Join label sequences, outermost first. A word stays unlabelled if the outermost has no label for it."""
    if len(layers) == 1:
        return layers[0]
    return [word[0] and scheme.stack(filter(None, word)) for word in zip(*layers, strict=True)]
