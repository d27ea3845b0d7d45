"""Writing JSON Lines: a Doc a line, with both token lists and character offsets."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.tokens import Doc, Span

from ...doc.multiwords import true_forms
from ..sentence import Original
from .annotation import morph_label


class JsonlWriter:
    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = fields

    def __call__(self, doc: Doc, original: Original | None, entities: list[str]) -> str:
        record: dict[str, Any] = {
            "text": doc.text,
            "tokens": [token.text for token in doc],
            "spaces": [bool(token.whitespace_) for token in doc],
        }
        if (forms := true_forms(doc)) != record["tokens"]:
            record["true_forms"] = forms
        lists: dict[tuple[str, str], list] = {
            ("lemma", "lemmas"): [token.lemma_ or None for token in doc],
            ("pos", "pos"): [token.pos_ or None for token in doc],
            ("tag", "tags"): [token.tag_ or None for token in doc],
            ("morph", "morphs"): [morph_label(token) or None for token in doc],
            ("head", "heads"): [t.head.i if t.dep or t.head.i != t.i else None for t in doc],
            ("dep", "deps"): [token.dep_ or None for token in doc],
            ("entity", "ner_tags"): [label or None for label in entities],
        }
        for (field, key), values in lists.items():
            if field in self.fields and any(value is not None for value in values):
                record[key] = values
        if "ner_tags" in record:
            record["spans"] = _offsets(_labelled_spans(doc, entities))
        if doc.spans:
            record["span_groups"] = {key: _offsets(group) for key, group in doc.spans.items()}
        if not doc.has_annotation("SENT_START", require_complete=True) or any(
            t.is_sent_start for t in doc[1:]
        ):
            record["sent_starts"] = [token.is_sent_start for token in doc]
        return json.dumps(record, ensure_ascii=False) + "\n"


def _labelled_spans(doc: Doc, labels: list[str]) -> list[Span]:
    """The spans that the IOB2 labels give, so that a record's two copies of them agree."""
    spans = []
    for start, label in enumerate(labels):
        if label[:1] == "B":
            end = start + 1
            while end < len(labels) and labels[end][:1] == "I":
                end += 1
            if not doc[start:end].text.isspace():
                spans.append(Span(doc, start, end, label[2:]))
    return spans


def _offsets(spans: Iterable[Span]) -> list[dict[str, Any]]:
    return [{"start": s.start_char, "end": s.end_char, "label": s.label_, "text": s.text} for s in spans]
