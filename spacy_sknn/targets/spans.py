"""A group of spans that do not overlap: `doc.spans[spans_key]`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans

from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Target, Written
from .bilou import Bilou, Extent, find_spans, read_spans, span_presets, with_presets
from .entities import Entities

OVERLAPPED = "in gold spans that overlap a longer or earlier one"


def _extent(span: Span, offset: int = 0) -> Extent:
    return offset + span.start, offset + span.end, span.label_


class Chunks(Bilou):
    """Unlike names, spans at large may be long, and hold words that cannot stand in for each other."""

    hyperparameters: ClassVar[dict[str, Any]] = Bilou.hyperparameters | {
        "swapping": 0.0,
        "hidden": 128,
        "dilations": (1, 2, 1),
        "epochs": 10,
        "layer_rate": 0.001,
    }


class Spans(Target):
    attributes = ()
    schemes = (Chunks(),)

    def __init__(self, spans_key: str) -> None:
        if not spans_key or not isinstance(spans_key, str):
            raise ValueError(f"the setting spans_key must be the name of a span group, not {spans_key!r}.")
        self.key = spans_key
        self.scorer_options = {"spans_key": spans_key}
        self.annotation = f"spans (doc.spans[{spans_key!r}], or else doc.ents)"

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Of spans that overlap, the longest is learned, and of equally long ones the first."""
        if self.key not in gold.spans:  # A column file's chunks arrive as entities.
            return Entities().read(gold, alignment, skipped)
        spans = {_extent(span): span for span in gold.spans[self.key] if len(span)}
        kept = set(map(_extent, filter_spans(span for span in spans.values() if span.label)))
        outside = np.ones(len(gold), bool)
        for start, end, kind in spans.keys() - kept:
            if kind:
                skipped[OVERLAPPED] += end - start
            else:
                outside[start:end] = False
        return [read_spans(kept, outside.tolist(), gold.to_array(IS_SPACE).tolist(), alignment)]

    def term_label(self, label: str) -> str:
        return self.schemes[0].unit_label(label)

    def _given(self, batch: Batch) -> list[list[Span]]:
        """For each Doc, the spans that it keeps."""
        return [
            [
                span
                for span in doc.spans.get(self.key, ())
                if len(span) and not batch.free[offset + span.start]
            ]
            for doc, offset in zip(batch.docs, batch.doc_starts.tolist(), strict=False)
        ]

    def _extents(self, batch: Batch) -> list[Extent]:
        """The kept spans without overlap. What the longer ones leave of others stands as spans of no type."""
        extents = []
        for spans, offset in zip(self._given(batch), batch.doc_starts.tolist(), strict=False):
            chosen = filter_spans(spans)
            rest = {i for span in spans for i in range(span.start, span.end)}
            rest -= {i for span in chosen for i in range(span.start, span.end)}
            extents += [_extent(span, offset) for span in chosen]
            extents += [(offset + i, offset + i + 1, "") for i in rest]
        return sorted(extents)

    def is_preset(self, batch: Batch) -> np.ndarray:
        covered = np.zeros(len(batch.free), bool)
        for start, end, _ in () if batch.free.all() else self._extents(batch):
            covered[start:end] = True
        return covered

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return span_presets(batch, self._extents(batch), names)

    def prepare(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if not len(doc):
                doc.spans[self.key] = SpanGroup(doc, name=self.key, attrs={"scores": np.empty(0, np.float32)})

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written:
        found = find_spans(batch, predictions[0])
        offsets = batch.doc_starts.tolist()
        new = ~self.is_preset(batch)[found.firsts]
        rows = list(zip(*(column[new].tolist() for column in found), strict=True))
        bounds = found.firsts[new].searchsorted(offsets).tolist()
        written = found if batch.free.all() else with_presets(found, self._extents(batch))
        for i, (doc, given) in enumerate(zip(batch.docs, self._given(batch), strict=True)):
            ours = rows[bounds[i] : bounds[i + 1]]
            offset = offsets[i]
            spans = [Span(doc, first - offset, last + 1 - offset, label) for first, last, label, _ in ours]
            scores = np.array([1.0] * len(given) + [row[3] for row in ours], np.float32)
            doc.spans[self.key] = SpanGroup(doc, name=self.key, spans=given + spans, attrs={"scores": scores})
        return written
