"""Tasks with suggested spans, in the forms that Label Studio, Prodigy and Doccano import."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

from spacy import attrs
from spacy.tokens import Doc, Span

from ...doc.found import Found, describe
from ..records import Record
from .annotation import strings_of
from .jsonl import with_fields


def label_studio_prediction(
    text: str, spans: Sequence[Found], *, from_name: str = "label", to_name: str = "text"
) -> dict[str, Any]:
    """Return a prediction for Label Studio. Its score is that of the least confident span.

    from_name, to_name: the names of the Labels and Text tags in the project's labelling config. The defaults
        are those of its template for named entities.
    """
    results = []
    for i, (start, end, label, confidence, _) in enumerate(spans):
        value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
        result = {"id": f"sknn{i}", "from_name": from_name, "to_name": to_name, "type": "labels"}
        results.append(result | {"value": value} | ({} if confidence is None else {"score": confidence}))
    score = min((span.confidence for span in spans if span.confidence is not None), default=1.0)
    return {"model_version": "sknn", "score": score, "result": results}


def _label_studio_task(doc: Doc, record: Record, spans: Sequence[Span]) -> dict[str, Any]:
    data = with_fields({"text": record.text}, _metadata(record), ["text"])
    return {"data": data, "predictions": [label_studio_prediction(record.text, list(map(describe, spans)))]}


def _prodigy_task(doc: Doc, record: Record, spans: Sequence[Span]) -> dict[str, Any]:
    """Return a task with its tokens, which Prodigy then keeps. A span's `token_end` is its last token."""
    places = doc.to_array([attrs.IDX, attrs.SPACY]).tolist()
    tokens = [
        {"text": word, "start": start, "end": start + len(word), "id": i, "ws": bool(space)}
        for i, (word, (start, space)) in enumerate(zip(strings_of(doc, attrs.ORTH), places, strict=True))
    ]
    items = [
        {"start": span.start_char, "end": span.end_char, "label": span.label_}
        | {"token_start": span.start, "token_end": span.end - 1}
        for span in spans
    ]
    return {"text": record.text, "tokens": tokens, "spans": items, "meta": _metadata(record)}


def _doccano_task(doc: Doc, record: Record, spans: Sequence[Span]) -> dict[str, Any]:
    """Return an example whose offsets count UTF-16 units, as Doccano's page does."""
    text = record.text
    wide = [] if text.isascii() else [i for i, character in enumerate(text) if character > "\uffff"]

    def units(offset: int) -> int:
        return offset + bisect_left(wide, offset)

    items = [[units(span.start_char), units(span.end_char), span.label_] for span in spans]
    return {"text": text, "label": items, "meta": _metadata(record)}


def _metadata(record: Record) -> dict[str, Any]:
    """Return the record's id and other fields."""
    return dict(record.fields) if record.id is None else with_fields({"id": record.id}, record.fields, ["id"])


TASKS: dict[str, Callable[[Doc, Record, Sequence[Span]], dict[str, Any]]] = {
    "label-studio": _label_studio_task,
    "prodigy": _prodigy_task,
    "doccano": _doccano_task,
}
