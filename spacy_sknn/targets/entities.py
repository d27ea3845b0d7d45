"""Named entities: `doc.ents`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IS_SPACE
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from ..doc.arrays import read_columns, write_columns
from ..jit.compile import kernel
from .alignment import Alignment
from .base import LEFT_TO_BASE, Batch, Labels, Prediction, Preset, Units, Written, by_doc
from .bilou import (
    Bilou,
    Extent,
    SpanTarget,
    find_spans,
    id_hashes,
    read_spans,
    span_bounds,
    span_presets,
    with_presets,
)

INSIDE = 1
OUTSIDE = 2
BEGIN = 3
_IDS = [ENT_KB_ID, ENT_ID]


def entity_extents(doc: Doc, iob: list[int], kinds: list[int], offset: int = 0) -> Iterator[Extent]:
    """Yield the entities in a Doc's ENT_IOB and ENT_TYPE columns. A blocked token has no type."""
    for start, mark in enumerate(iob):
        if mark == OUTSIDE:
            continue
        if mark == BEGIN or (mark == INSIDE and (not start or iob[start - 1] not in (BEGIN, INSIDE))):
            end = start + 1
            while end < len(iob) and iob[end] == INSIDE:
                end += 1
            yield offset + start, offset + end, doc.vocab.strings[kinds[start]]


class Entities(SpanTarget):
    """The target of `sknn_ner`.

    As for spaCy's `ner`, existing entities and blocked tokens are presets, and tokens marked O are not.
    With `extend` there are no presets: existing entities stay unless they overlap ours, or a lesson or a
    term denies them.
    """

    annotation = "entities (doc.ents)"
    attributes = (ENT_IOB, ENT_TYPE)
    schemes = (Bilou(),)

    def __init__(self, extend: bool = False, split_tokens: bool = True, recall_bias: float = 0.0) -> None:
        super().__init__(split_tokens, recall_bias)
        if not isinstance(extend, bool):
            raise ValueError(f"the setting extend must be true or false, not {extend!r}.")
        self.extends = extend

    def units(self, doc: Doc) -> Units:
        return {(span.start, span.end): span.label_ for span in doc.ents}

    def entity_ids(self, doc: Doc) -> Units:
        spans = doc.ents if np.count_nonzero(doc.to_array(ENT_KB_ID)) else ()
        return {(span.start, span.end): span.kb_id_ for span in spans if span.kb_id}

    def is_annotated(self, doc: Doc) -> bool:
        return doc.has_annotation("ENT_IOB")

    def is_judged(self, gold: Doc, start: int, end: int) -> bool:
        return all(token.ent_iob for token in gold[start:end])

    def suits(self, docs: Sequence[Doc]) -> bool:
        return any(doc.ents for doc in docs)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        iob, kinds, blank = gold.to_array([ENT_IOB, ENT_TYPE, IS_SPACE]).T.tolist()
        spans = [span for span in entity_extents(gold, iob, kinds) if span[2]]
        return [read_spans(spans, [mark == OUTSIDE for mark in iob], blank, alignment)]

    def is_preset(self, batch: Batch) -> np.ndarray:
        if batch.is_bare:
            return super().is_preset(batch)
        return (batch.columns[:, 0] == BEGIN) | (batch.columns[:, 0] == INSIDE)

    def _given(self, batch: Batch) -> list[Extent]:
        """Return the existing entities that may not be overwritten."""
        if batch.is_bare or not self.is_preset(batch).any():
            return []
        docs = zip(by_doc(batch, batch.columns), batch.doc_starts.tolist(), strict=False)
        return [
            span
            for (doc, columns), offset in docs
            for span in entity_extents(doc, columns[:, 0].tolist(), columns[:, 1].tolist(), offset)
        ]

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return {} if self.extends else span_presets(batch, self._given(batch), names)

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written:
        if self.extends:
            return self._add(batch, predictions[0])
        [prediction] = predictions
        found = find_spans(batch, prediction)
        spans = with_presets(found, self._given(batch))
        write_columns(batch.docs, self.attributes, _entity_columns(spans, len(batch.columns)))
        if prediction.entity_ids or np.count_nonzero(batch.free):
            _write_ids(batch, found, prediction, self.is_preset(batch))
        return spans

    def _add(self, batch: Batch, prediction: Prediction) -> Written:
        """Write the predicted entities beside the existing ones that survive them."""
        found = find_spans(batch, prediction)
        kinds = [prediction.names[label][2:] for label in prediction.labels[span_bounds(prediction)[0]]]
        is_ours = np.array([kind != LEFT_TO_BASE for kind in kinds], bool)
        spans = Written(*(column[is_ours] for column in found))
        columns = _entity_columns(spans, len(batch.columns))
        kept = np.zeros(len(columns), bool)
        for start, end, _ in self._surviving(batch, prediction):
            kept[start:end] = True
        columns[kept] = batch.columns[kept]
        write_columns(batch.docs, self.attributes, columns)
        given = set(self._given(batch))
        for start, end, kind in zip(found.firsts.tolist(), (found.lasts + 1).tolist(), kinds, strict=True):
            if kind != LEFT_TO_BASE:
                kept[start:end] = (start, end, kind) in given
        _write_ids(batch, found, prediction, kept, outranks=True)
        return spans

    def _surviving(self, batch: Batch, prediction: Prediction) -> Iterator[Extent]:
        """Yield the existing entities that neither overlap a predicted one nor are denied."""
        is_span = np.array([name[2:] not in ("", LEFT_TO_BASE) for name in prediction.names])[
            prediction.labels
        ]
        is_outside = np.array([name == "O" for name in prediction.names])[prediction.labels]
        is_denied = np.zeros(len(is_outside), bool)
        is_denied[list(prediction.denied)] = True
        for start, end, kind in self._given(batch):
            words = slice(*batch.words.searchsorted([start, end]))
            if not (is_denied[words] & is_outside[words]).all() and not is_span[words].any():
                yield start, end, kind

    def inherited(self, batch: Batch, prediction: Prediction) -> dict[int, str]:
        labels = span_presets(batch, self._surviving(batch, prediction) if self.extends else (), ())
        return {word: label for word, label in labels.items() if isinstance(label, str)}

    def score(self, examples: Iterable[Example], labels: Sequence[str]) -> dict[str, Any] | None:
        if not self.extends:
            return None
        return Scorer.score_spans(
            examples,
            "ents",
            getter=lambda doc, _: [span for span in doc.ents if span.label_ in labels],
            has_annotation=lambda doc: doc.has_annotation("ENT_IOB"),
        )


def _entity_columns(spans: Written, n_tokens: int) -> np.ndarray:
    """Return (token, 2) the ENT_IOB and ENT_TYPE of these entities."""
    columns = np.empty((n_tokens, 2), np.uint64)
    _fill_entities(spans.firsts, spans.lasts, spans.labels, columns)
    return columns


@kernel
def _fill_entities(firsts: np.ndarray, lasts: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    for token in range(len(out)):
        out[token, 0] = OUTSIDE
        out[token, 1] = 0
    for span, label in enumerate(labels):
        for token in range(firsts[span], lasts[span] + 1):
            out[token, 0] = BEGIN if token == firsts[span] else INSIDE if label else OUTSIDE
            out[token, 1] = label


def _write_ids(
    batch: Batch, spans: Written, prediction: Prediction, kept: np.ndarray, *, outranks: bool = False
) -> None:
    """Set the predicted spans' ids, and clear any others, or new entities would inherit them.

    kept: (token,) whether it keeps any id that it has.
    outranks: whether the id of a known name replaces even those.
    """
    columns, _ = read_columns(batch.docs, _IDS)
    columns[~kept] = 0
    if prediction.entity_ids:
        ids = id_hashes(batch, prediction, len(spans.firsts))
        is_free = ~columns[spans.firsts].any(axis=1) | (outranks & ~prediction.entity_ids.is_guess)
        values = _spread_over(spans, ids * is_free, len(columns))
        columns = np.where(values[:, None], values[:, None], columns)
    write_columns(batch.docs, _IDS, columns)


def _spread_over(spans: Written, values: np.ndarray, n_tokens: int) -> np.ndarray:
    """Return (token,) the value of the span that it is in, whitespace included, or 0."""
    steps = np.zeros(n_tokens + 1, np.uint64)
    steps[spans.firsts] = values
    steps[spans.lasts + 1] -= values
    return steps.cumsum()[:-1]
