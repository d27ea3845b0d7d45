"""A group of spans that do not overlap: `doc.spans[spans_key]`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans

from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Units, Written
from .bilou import Bilou, Extent, SpanTarget, find_spans, id_hashes, read_spans, span_presets, with_presets
from .entities import Entities
from .tuning import SPANS

OVERLAPPED = "in gold spans that overlap a longer or earlier one"


def _extent(span: Span, offset: int = 0) -> Extent:
    return offset + span.start, offset + span.end, span.label_


class Chunks(Bilou):
    """Spans of any kind, which have the labels of entities and another tuning."""

    tuning = SPANS


class Spans(SpanTarget):
    """The target of `sknn_spans`."""

    attributes = ()
    schemes = (Chunks(),)
    spans_key: str

    def __init__(self, spans_key: str, split_tokens: bool = True, recall_bias: float = 0.0) -> None:
        super().__init__(split_tokens, recall_bias)
        if not spans_key or not isinstance(spans_key, str):
            raise ValueError(f"the setting spans_key must be the name of a span group, not {spans_key!r}.")
        self.spans_key = spans_key
        self.scorer_options = {"spans_key": spans_key}
        self.annotation = f"spans (doc.spans[{spans_key!r}], or else doc.ents)"

    def units(self, doc: Doc) -> Units:
        return {(span.start, span.end): span.label_ for span in doc.spans.get(self.spans_key, doc.ents)}

    def entity_ids(self, doc: Doc) -> Units:
        spans = doc.spans.get(self.spans_key, doc.ents)
        return {(span.start, span.end): span.kb_id_ for span in spans if span.kb_id}

    def is_annotated(self, doc: Doc) -> bool:
        return self.spans_key in doc.spans or doc.has_annotation("ENT_IOB")

    def is_judged(self, gold: Doc, start: int, end: int) -> bool:
        return True

    def suits(self, docs: Sequence[Doc]) -> bool:
        return any(doc.spans.get(self.spans_key) for doc in docs)

    def complete_reference(self, doc: Doc) -> None:
        if self.spans_key not in doc.spans and doc.has_annotation("ENT_IOB"):
            doc.spans[self.spans_key] = list(doc.ents)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return the gold labels. Of spans that overlap, only the longest, and then the first, is kept."""
        if self.spans_key not in gold.spans:  # A column file's chunks arrive as entities.
            return Entities().read(gold, alignment, skipped)
        spans = {_extent(span): span for span in gold.spans[self.spans_key] if len(span)}
        kept = set(map(_extent, filter_spans(span for span in spans.values() if span.label)))
        outside = np.ones(len(gold), bool)
        for start, end, kind in spans.keys() - kept:
            if kind:
                skipped[OVERLAPPED] += end - start
            else:
                outside[start:end] = False
        return [read_spans(kept, outside.tolist(), gold.to_array(IS_SPACE).tolist(), alignment)]

    def _given(self, batch: Batch) -> list[list[Span]]:
        """Return each Doc's existing spans that may not be overwritten."""
        return [
            [
                span
                for span in doc.spans.get(self.spans_key, ())
                if len(span) and not batch.free[offset + span.start]
            ]
            for doc, offset in zip(batch.docs, batch.doc_starts.tolist(), strict=False)
        ]

    def _extents(self, batch: Batch) -> list[Extent]:
        """Return the existing spans as extents that do not overlap.

        Where spans overlap, the longest is kept, and the others' remaining tokens become spans of no type.
        """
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
                self._set_group(doc, [], [])

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written:
        found = find_spans(batch, predictions[0])
        offsets = batch.doc_starts.tolist()
        new = ~self.is_preset(batch)[found.firsts]
        ids = id_hashes(batch, predictions[0], len(new))
        rows = list(zip(*(column[new].tolist() for column in (*found, ids)), strict=True))
        bounds = found.firsts[new].searchsorted(offsets).tolist()
        written = found if batch.free.all() else with_presets(found, self._extents(batch))
        for i, (doc, given) in enumerate(zip(batch.docs, self._given(batch), strict=True)):
            ours = rows[bounds[i] : bounds[i + 1]]
            offset = offsets[i]
            spans = [
                Span(doc, first - offset, last + 1 - offset, label, kb_id=own, span_id=own)
                for first, last, label, _, own in ours
            ]
            self._set_group(doc, given + spans, [1.0] * len(given) + [row[3] for row in ours])
        return written

    def _set_group(self, doc: Doc, spans: list[Span], scores: list[float]) -> None:
        attrs = {"scores": np.array(scores, np.float32)}
        doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=attrs)
