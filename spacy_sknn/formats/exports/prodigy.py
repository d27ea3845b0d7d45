"""Conversion of Prodigy's tasks to entries."""

from ..options import Options
from ..source import Source
from .entry import SPAN_KEYS, Entry, Fields, Version

_BINARY_VIEWS = ("ner", "spans")  # These ask about one span, and not the whole text.
_VIEWS_WITHOUT_SPANS = ("classification", "choice", "text", "text_input", "html")


def is_task(fields: Fields) -> bool:
    return "answer" in fields or "_input_hash" in fields


def from_task(number: int, fields: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a task. Return None if it was ignored, which says nothing of an earlier answer."""
    source.choices["export of"] = "Prodigy"
    if fields.get("answer") == "ignore":
        source.dropped["entries answered reject or ignore"] += 1
        return None
    entry = Entry(number, fields, is_rejected=fields.get("answer") == "reject")
    entry.annotator = fields.get("_annotator_id", fields.get("_session_id"))
    if not entry.is_rejected:
        entry.is_partial = _keep_answered_spans(fields, source)
    if isinstance(fields.get("label"), str):  # The question that was asked.
        del fields["label"]
    if "_input_hash" in fields and options.label_type != "none":
        time = fields.get("_timestamp")
        entry.version = Version(
            text=hash((str(fields["_input_hash"]), str(fields.get("text")))),
            task=str(fields["_task_hash"]) if "_task_hash" in fields else None,
            time=(time if isinstance(time, int | float) else 0,),
            is_final=fields.get("_view_id") == "review",
            may_overlap=fields.get("_view_id") in ("spans", "spans_manual"),
        )
    return entry


def _keep_answered_spans(fields: Fields, source: Source) -> bool:
    """Leave under "spans" only those that a person was asked about. Return whether the rest is unknown."""
    view = fields.get("_view_id")
    spans = fields.get("spans")
    if not isinstance(spans, list):
        if fields.get("answer") == "accept" and not any(key in fields for key in SPAN_KEYS if key != "label"):
            fields["spans"] = []  # Prodigy leaves the key out when nothing was marked.
        return view in _BINARY_VIEWS or view in _VIEWS_WITHOUT_SPANS
    # Older exports name no view. There a manual task has tokens, and a model's suggestion has a score.
    is_old_question = view is None and "tokens" not in fields
    asks_for_class = isinstance(fields.get("label"), str) or "options" in fields
    marked = [span for span in spans if isinstance(span, dict)]
    is_matched = bool(marked) and all("pattern" in span for span in marked)
    if view in _VIEWS_WITHOUT_SPANS or (is_old_question and asks_for_class and is_matched):
        source.dropped["highlights in classification tasks (export a dataset of entities)"] += len(spans)
        fields["spans"] = []
        return True
    refused = [span for span in marked if span.get("answer") in ("reject", "ignore")]
    source.dropped["spans answered reject or ignore"] += len(refused)
    return view in _BINARY_VIEWS or (is_old_question and len(marked) == 1 and "score" in marked[0])
