"""Named entities: `doc.ents`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IS_SPACE
from spacy.tokens import Doc

from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Target, Written, by_doc, write_columns
from .bilou import Bilou, Extent, find_spans, read_spans, span_presets, with_presets

INSIDE, OUTSIDE, BEGIN = 1, 2, 3


def entity_extents(doc: Doc, iob: list[int], kinds: list[int], offset: int = 0) -> Iterator[Extent]:
    """The entities in a Doc's ENT_IOB and ENT_TYPE columns. A blocked token is one without a type."""
    for start, mark in enumerate(iob):
        if mark == BEGIN or (mark == INSIDE and (not start or iob[start - 1] not in (BEGIN, INSIDE))):
            end = start + 1
            while end < len(iob) and iob[end] == INSIDE:
                end += 1
            yield offset + start, offset + end, doc.vocab.strings[kinds[start]]


class Entities(Target):
    """As for spaCy's `ner`, entities and blocked tokens are presets, and tokens marked O are not."""

    annotation = "entities (doc.ents)"
    attributes = (ENT_IOB, ENT_TYPE)
    schemes = (Bilou(),)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        iob, kinds, blank = gold.to_array([ENT_IOB, ENT_TYPE, IS_SPACE]).T.tolist()
        spans = [span for span in entity_extents(gold, iob, kinds) if span[2]]
        return [read_spans(spans, [mark == OUTSIDE for mark in iob], blank, alignment)]

    def is_preset(self, batch: Batch) -> np.ndarray:
        return (batch.columns[:, 0] == BEGIN) | (batch.columns[:, 0] == INSIDE)

    def _given(self, batch: Batch) -> list[Extent]:
        if not self.is_preset(batch).any():
            return []
        docs = zip(by_doc(batch, batch.columns), batch.doc_starts.tolist(), strict=False)
        return [
            span
            for (doc, columns), offset in docs
            for span in entity_extents(doc, columns[:, 0].tolist(), columns[:, 1].tolist(), offset)
        ]

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return span_presets(batch, self._given(batch), names)

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written:
        spans, n = with_presets(find_spans(batch, predictions[0]), self._given(batch)), len(batch.columns)
        # Sums of these steps mark each entity's tokens, the whitespace inside it included.
        steps = np.zeros(n + 1, np.uint64)
        steps[spans.firsts] = spans.labels
        steps[spans.lasts + 1] -= spans.labels
        columns = np.empty((n, 2), np.uint64)
        columns[:, 1] = steps.cumsum()[:-1]
        columns[:, 0] = np.where(columns[:, 1], INSIDE, OUTSIDE)
        columns[spans.firsts, 0] = BEGIN
        write_columns(batch, self.attributes, columns)
        if batch.free.any():
            _unlink(batch)
        return spans


def _unlink(batch: Batch) -> None:
    """Clear the ids of entities that have been overwritten, or the new ones would inherit them."""
    links = np.concatenate([doc.to_array([ENT_KB_ID, ENT_ID]) for doc in batch.docs])
    links[batch.free] = 0
    write_columns(batch, [ENT_KB_ID, ENT_ID], links)
