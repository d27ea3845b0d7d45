"""The writer of JSON Lines: one Doc on each line, with both token lists and character offsets."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from spacy import attrs
from spacy.tokens import Doc
from spacy.util import filter_spans

from ...doc.found import Found, describe
from ...doc.multiwords import true_forms, unspelled
from ..records import Record
from .annotation import entity_labels, entity_spans, morph_label, strings_of

_LISTS: dict[str, tuple[str, Callable[[Doc], list]]] = {
    "lemma": ("lemmas", partial(strings_of, attribute=attrs.LEMMA)),
    "pos": ("pos", partial(strings_of, attribute=attrs.POS)),
    "tag": ("tags", partial(strings_of, attribute=attrs.TAG)),
    "morph": ("morphs", lambda doc: list(map(morph_label, doc))),
    "head": ("heads", lambda doc: [t.head.i if t.dep or t.head.i != t.i else "" for t in doc]),
    "dep": ("deps", partial(strings_of, attribute=attrs.DEP)),
}
_OWN_KEYS = {
    *("id", "text", "tokens", "spaces", "true_forms", "ner_tags", "spans", "span_groups", "sent_starts"),
    *(key for key, _ in _LISTS.values()),
}
_SENTENCE_STARTS = {0: None, 1: True, 2**64 - 1: False}
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str)


def to_json(value: Any) -> str:
    """Encode a value as one line of strict JSON. A date becomes a string, and NaN becomes null."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name of a record's field in the output, which is prefixed if the output has its own."""
    return f"record_{name}" if name in taken else name


def with_fields(entry: dict[str, Any], fields: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """Return the entry followed by a record's other fields."""
    return entry | {free_name(name, taken): value for name, value in fields.items()}


def jsonl_entry(
    doc: Doc, record: Record | None, fields: Sequence[str], spans_key: str | None, dropped: Counter[str]
) -> dict[str, Any]:
    """Return a Doc's line as a dict, with the chosen `fields`, and the id and other fields of its record."""
    words = strings_of(doc, attrs.ORTH)
    spaces = doc.to_array(attrs.SPACY).astype(bool).tolist()
    text = record.text if record else doc.text
    entry: dict[str, Any] = {"text": text}
    if record:
        entry = with_fields({"id": record.id, "text": text}, record.fields, _OWN_KEYS)
    entry |= {"tokens": words, "spaces": spaces}
    if unspelled(doc) and (forms := true_forms(doc)) != words:
        entry["true_forms"] = forms
    for field, (key, read) in _LISTS.items():
        if field in fields:
            _add_list(entry, key, read(doc))
    if "entity" in fields:
        _add_list(entry, "ner_tags", entity_labels(doc, spans_key, dropped))
        if "ner_tags" in entry or not len(doc):
            spans = entity_spans(doc, spans_key)
            entry["spans"] = _offsets(map(describe, filter_spans(spans) if spans_key else spans), text)
    if doc.spans:
        entry["span_groups"] = {key: _offsets(map(describe, group), text) for key, group in doc.spans.items()}
    starts = list(map(_SENTENCE_STARTS.__getitem__, doc.to_array(attrs.SENT_START).tolist()))
    if starts[1:].count(False) < len(starts) - 1:
        entry["sent_starts"] = starts
    return entry


def _add_list(entry: dict[str, Any], key: str, values: list) -> None:
    """Add a value for each token, with null for those that are missing, unless all are."""
    if (n_missing := values.count("")) < len(values):
        entry[key] = [None if value == "" else value for value in values] if n_missing else values


def _offsets(spans: Iterable[Found], text: str) -> list[dict[str, Any]]:
    items = []
    for start, end, label, confidence, entity_id in spans:
        item = {"start": start, "end": end, "label": label, "text": text[start:end]}
        if confidence is not None:
            item["confidence"] = confidence
        if entity_id:
            item["entity_id"] = entity_id
        items.append(item)
    return items
