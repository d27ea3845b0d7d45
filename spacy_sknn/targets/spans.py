"""A group of spans, which may lie inside each other: `doc.spans[spans_key]`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from spacy.attrs import IS_SPACE
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans

from ..doc.confidence import write_inner_confidence
from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Units, Written
from .bilou import Extent, SpanTarget, find_spans, id_hashes, read_spans, span_presets, with_presets
from .entities import Entities
from .nesting import MAX_DEPTH, Nested, arrange, by_depth, check_type, merge_layers, stack_layers

OVERLAPPED = f"in gold spans that cross another, repeat its bounds, or are nested more than {MAX_DEPTH} deep"


def _extent(span: Span, offset: int = 0) -> Extent:
    return offset + span.start, offset + span.end, span.label_


class Spans(SpanTarget):
    """The target of `sknn_spans`."""

    attributes = ()
    schemes = (Nested(),)
    max_depth = MAX_DEPTH
    spans_key: str

    def __init__(self, spans_key: str, split_tokens: bool = True, recall_bias: float = 0.0) -> None:
        super().__init__(split_tokens, recall_bias)
        if not spans_key or not isinstance(spans_key, str):
            raise ValueError(f"the setting spans_key must be the name of a span group, not {spans_key!r}.")
        self.spans_key = spans_key
        self.scorer_options = {"spans_key": spans_key}
        self.annotation = f"spans (doc.spans[{spans_key!r}], or else doc.ents)"

    def units(self, doc: Doc) -> Units:
        spans = list(doc.spans.get(self.spans_key, doc.ents))
        return {(span.start, span.end): span.label_ for span in reversed(spans)}  # As in `read`, the first.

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
        """Return the gold labels. Of spans that cross, only the longest, and then the first, is kept."""
        for kind in {span.label_ for span in gold.spans.get(self.spans_key, gold.ents)}:
            check_type(kind)
        if self.spans_key not in gold.spans:  # A column file's chunks arrive as entities.
            return Entities().read(gold, alignment, skipped)
        spans = dict.fromkeys(_extent(span) for span in gold.spans[self.spans_key] if len(span))
        layers, left_out = arrange(span for span in spans if span[2])
        for start, end, _ in left_out:
            skipped[OVERLAPPED] += end - start
        outside = [True] * len(gold)
        for start, end, _ in spans.keys() - left_out:
            outside[start:end] = [False] * (end - start)
        blank = gold.to_array(IS_SPACE).tolist()
        labels = [read_spans(layer, outside, blank, alignment) for layer in layers]
        return [stack_layers(self.schemes[0], labels)]

    def term_label(self, label: str) -> str:
        check_type(label)
        return super().term_label(label)

    def check_relabelling(self, old: str, new: str | None) -> None:
        check_type(new or "")
        super().check_relabelling(old, new)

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
        layers = [find_spans(batch, layer) for layer in by_depth(self.schemes[0], predictions[0])]
        found = Written(*merge_layers(layers))
        offsets = batch.doc_starts.tolist()
        new = ~self.is_preset(batch)[found.firsts]
        ids = id_hashes(batch, predictions[0], len(new))
        rows = list(zip(*(column[new].tolist() for column in (*found, ids)), strict=True))
        bounds = found.firsts[new].searchsorted(offsets).tolist()
        written = layers[0] if batch.free.all() else with_presets(layers[0], self._extents(batch))
        for i, (doc, given) in enumerate(zip(batch.docs, self._given(batch), strict=True)):
            ours = rows[bounds[i] : bounds[i + 1]]
            offset = offsets[i]
            spans = [
                Span(doc, first - offset, last + 1 - offset, label, kb_id=own, span_id=own)
                for first, last, label, _, own in ours
            ]
            scores = [row[3] for row in ours]
            self._set_group(doc, given + spans, [1.0] * len(given) + scores)
            if len(layers) > 1:
                write_inner_confidence(spans, scores)
        return written

    def _set_group(self, doc: Doc, spans: list[Span], scores: list[float]) -> None:
        attrs = {"scores": np.array(scores, np.float32)}
        doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=attrs)
