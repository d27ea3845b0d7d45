"""The writer of JSON Lines: one Doc on each line, with both token lists and character offsets."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.tokens import Doc, Span

from ...doc.multiwords import true_forms
from ..labels import iob2_spans
from .annotation import morph_label


def render_jsonl(doc: Doc, entities: list[str], fields: Sequence[str]) -> str:
    """Render a Doc as one line, with the chosen fields and the IOB2 labels `entities`."""
    entry: dict[str, Any] = {
        "text": doc.text,
        "tokens": [token.text for token in doc],
        "spaces": [bool(token.whitespace_) for token in doc],
    }
    if (forms := true_forms(doc)) != entry["tokens"]:
        entry["true_forms"] = forms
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
        if field in fields and any(value is not None for value in values):
            entry[key] = values
    if "ner_tags" in entry:
        spans = (Span(doc, *span) for span in iob2_spans(entities))  # So that the two copies agree.
        entry["spans"] = _offsets(span for span in spans if not span.text.isspace())
    if doc.spans:
        entry["span_groups"] = {key: _offsets(group) for key, group in doc.spans.items()}
    if not doc.has_annotation("SENT_START", require_complete=True) or any(t.is_sent_start for t in doc[1:]):
        entry["sent_starts"] = [token.is_sent_start for token in doc]
    return json.dumps(entry, ensure_ascii=False) + "\n"


def _offsets(spans: Iterable[Span]) -> list[dict[str, Any]]:
    return [{"start": s.start_char, "end": s.end_char, "label": s.label_, "text": s.text} for s in spans]
