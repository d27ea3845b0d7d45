"""Giving the predicted spans of a batch their entity ids."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.results import EntityLink
from ..doc.tokens import Tokens
from ..linking.linker import Matches, find_names
from ..linking.names import UNOWNED, NameIndex, label_hashes
from ..phrases.readings import Words
from ..priors.abbreviations import Abbreviation
from ..targets.base import EntityIds, Prediction, Scheme
from ..targets.bilou import span_bounds
from ..targets.nesting import by_depth, merge_layers
from .examples import Kind
from .model import Model
from .taught import Placed


class LinkedSpans(NamedTuple):
    """The spans of one prediction, with the known names that their ids come from."""

    starts: np.ndarray  # (span,) counted in words
    ends: np.ndarray
    indexes: dict[Kind, NameIndex]
    matches: Matches
    long_forms: dict[int, int]  # For each abbreviation that follows its long form, that one's span.

    def entity_ids(self) -> EntityIds:
        """Return each span's id."""
        matches = self.matches
        ids = np.full(len(self.starts), "", object)
        for table, index in enumerate(self.indexes.values()):
            spans = matches.tables == table
            ids[spans] = index.table.entity_ids[matches.rows[spans]]
        return EntityIds(ids.tolist(), matches.similarity < 1)

    def explain(self, model: Model, words: Words, span: int) -> EntityLink | None:
        """Return a span's id and where it comes from, or None if it has none."""
        if self.matches.tables[span] < 0:
            return None
        kind, index = list(self.indexes.items())[self.matches.tables[span]]
        row = self.matches.rows[span]
        example_id = int(index.table.examples[row])
        example = model.examples.get(example_id)
        long_form = None
        if (other := self.long_forms.get(span)) is not None:
            [long_form] = words.text([int(self.starts[other])], [int(self.ends[other])])
        return EntityLink(
            entity_id=index.table.entity_ids[row],
            source=kind,
            example_id=None if example_id == UNOWNED else example_id,
            name=example.find_name(index.table.keys[row]) if example else None,
            similarity=float(self.matches.similarity[span]),
            long_form=long_form,
        )


def link_spans(model: Model, tokens: Tokens, prediction: Prediction, taught: Sequence[Placed]) -> LinkedSpans:
    """Find the ids of the predicted spans. The model must have some. taught: the lessons in the text."""
    scheme = model.stages[-1].scheme
    layers = []
    for layer in by_depth(scheme, prediction):
        starts, lasts = span_bounds(layer)
        kinds = _type_hashes(scheme, tuple(layer.names))
        layers.append((starts, lasts, kinds[layer.labels[starts]]))
    starts, lasts, labels = merge_layers(layers)
    ends = lasts + 1
    indexes = model.examples.name_indexes
    matches = find_names(list(indexes.values()), Words.of(tokens), starts, ends, labels)
    linked = LinkedSpans(starts, ends, indexes, matches, {})
    settled = _keep_taught_ids(linked, labels, taught)
    if prediction.abbreviations:
        _follow_long_forms(linked, labels, prediction.abbreviations, settled)
    return linked


@lru_cache(64)
def _type_hashes(scheme: Scheme, names: tuple[str, ...]) -> np.ndarray:
    """Return (label,) the hash of its span type."""
    return label_hashes([scheme.spread(name)[0] for name in names])


def _keep_taught_ids(linked: LinkedSpans, labels: np.ndarray, taught: Sequence[Placed]) -> set[int]:
    """Give a taught sentence's spans its own ids, and return the spans there whose id is a lesson's."""
    index = linked.indexes.get("lesson")
    matches = linked.matches
    settled = set()
    for lesson, start, end in taught if index else ():
        for span in range(*linked.starts.searchsorted([start, end])):
            if index and matches.tables[span] == 0 and matches.similarity[span] == 1:
                settled.add(span)
                if index.table.is_disputed[matches.rows[span]]:
                    row = index.find_own(matches.keys[span], labels[span], lesson)
                    matches.rows[span] = row if row >= 0 else matches.rows[span]
    return settled


def _follow_long_forms(
    linked: LinkedSpans, labels: np.ndarray, abbreviations: Sequence[Abbreviation], settled: set[int]
) -> None:
    """Give each abbreviation its long form's id. If that has none, its own may be another thing's."""
    starts = linked.starts.tolist()
    by_end = {end: span for span, end in reversed(list(enumerate(linked.ends.tolist())))}  # the outermost
    kinds = labels.tolist()
    for start, end, long_end in abbreviations:
        short = by_end.get(end)
        long = by_end.get(long_end)
        if short is None or long is None or starts[short] != start or kinds[short] != kinds[long]:
            continue
        if short not in settled:
            linked.matches.copy_span(long, short)
            linked.long_forms[short] = long
