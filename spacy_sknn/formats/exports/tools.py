"""Conversion of the JSON of Prodigy, Label Studio, Doccano and spaCy 2 to entries."""

from collections.abc import Iterator
from typing import Any

from ..options import Options
from ..source import Source, brief
from .entry import SPAN_KEYS, TEXT_KEYS, WORD_KEYS, Entry, EntryError, Fields, errors_at
from .spans import is_span_list
from .values import read_values

_BINARY_VIEWS = ("ner", "spans")  # Prodigy's views that ask about one span, and not the whole text.
_VIEWS_WITHOUT_SPANS = ("classification", "choice", "text", "text_input", "html")
_TASK_KEYS = ("annotations", "completions")  # Early versions of Label Studio have the second.


def read_entries(source: Source, options: Options) -> Iterator[Entry]:
    """Yield the entries of a JSON file."""
    for number, value in read_values(source):
        items = _unwrap(value, options)
        for item in [value] if items is None else items:
            with errors_at(number, source):
                entry = to_entry(number, item, source, options)
            if entry is not None:
                entry.counts_utf16 = entry.counts_utf16 or (items is not None and "classes" in value)
                yield entry


def holds_annotation(source: Source, options: Options) -> bool:
    """Check whether the file's first value has words, and a list that may hold their labels."""
    _, value = next(read_values(source), (1, None))
    value = next(filter(None, _unwrap(value, options) or [value]), None)
    if not isinstance(value, dict):
        return _is_pair(value)
    has_list = any(isinstance(items, list) for items in value.values())
    return has_words(value) and (has_list or "answer" in value or "annotation_id" in value)


def _is_pair(value: Any) -> bool:
    """Check whether the value is a pair of a text and its annotation, as in spaCy 2."""
    is_two = isinstance(value, list | tuple) and len(value) == 2
    return is_two and isinstance(value[0], str) and isinstance(value[1], dict | list)


def _is_tagged_words(value: Any) -> bool:
    """Check whether the value is a list of pairs of a word and its label, as in NLTK."""
    return isinstance(value, list) and all(
        isinstance(pair, list | tuple) and [*map(type, pair)] == [str, str] for pair in value
    )


def has_words(value: Any) -> bool:
    """Check whether the value looks like an entry, in any supported shape."""
    if not isinstance(value, dict):
        return _is_pair(value)
    has_text = any(isinstance(value.get(key), str) for key in TEXT_KEYS)
    has_tokens = any(isinstance(value.get(key), list) for key in WORD_KEYS)
    return has_text or has_tokens or isinstance(value.get("data"), dict) or "annotation_id" in value


def _unwrap(value: Any, options: Options) -> list | None:
    """Return the entries of an object that only wraps them, as ner-annotator's does, or else None."""
    if not isinstance(value, dict) or has_words(value) or str(options.word_column) in value:
        return None
    lists = [items for items in value.values() if isinstance(items, list) and any(map(has_words, items))]
    return lists[0] if len(lists) == 1 else None


def to_entry(number: int, value: Any, source: Source, options: Options) -> Entry | None:
    """Recognise the tool that wrote a value, and convert it. Return None if it is empty or was rejected."""
    if value is None:
        source.dropped["empty entries"] += 1
        return None
    if _is_tagged_words(value):
        value = {"tokens": [pair[0] for pair in value], "tags": [pair[1] for pair in value]}
    elif _is_pair(value):
        text, annotation = value
        source.choices["export of"] = "spaCy 2 or ner-annotator"
        fields = annotation if isinstance(annotation, dict) else {"entities": annotation}
        value = {**fields, "text": text}
    if not isinstance(value, dict):
        raise EntryError(f'{brief(value)} is not an object, nor a pair like ["text", {{"entities": []}}].')
    fields = {key: item for key, item in value.items() if item is not None}
    if value.get("text", "") is None and not has_words(fields):
        source.dropped["entries without words"] += 1
        return None
    if "paragraphs" in fields and not has_words(fields):
        raise EntryError("this is spaCy 2's training format. Make it a .spacy file with spacy convert.")
    if isinstance(fields.get("data"), dict) and not any(key in fields for key in (*WORD_KEYS, "text")):
        return _label_studio_task(number, fields, source, options)
    if "annotation_id" in value and "annotator" in value:
        return _label_studio_row(number, fields, source, options)
    if "answer" in fields or "_input_hash" in fields:
        return _prodigy_task(number, fields, source, options)
    is_doccano = "Comments" in fields or ("id" in fields and "label" in fields) or _has_doccano_spans(fields)
    if is_doccano:
        source.choices["export of"] = "Doccano"
    return Entry(number, fields, counts_utf16=is_doccano)


def _has_doccano_spans(fields: Fields) -> bool:
    lists = (fields[key] for key in (*SPAN_KEYS, "annotations") if isinstance(fields.get(key), list))
    return any(isinstance(spans[0], dict) and "start_offset" in spans[0] for spans in lists if spans)


def _prodigy_task(number: int, fields: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a Prodigy task. Return None if it was rejected or ignored."""
    source.choices["export of"] = "Prodigy"
    if fields.get("answer") in ("reject", "ignore"):
        source.dropped["entries answered reject or ignore"] += 1
        return None
    view = fields.get("_view_id")
    spans = fields.get("spans")
    is_partial = view in _BINARY_VIEWS or view in _VIEWS_WITHOUT_SPANS
    if isinstance(spans, list):
        marked = [span for span in spans if isinstance(span, dict)]
        refused = [span for span in marked if span.get("answer") in ("reject", "ignore")]
        source.dropped["spans answered reject or ignore"] += len(refused)
        # Older exports name no view. There a model's suggestion has a score, and a manual task has tokens.
        is_suggestion = len(marked) == 1 and "score" in marked[0] and "tokens" not in fields
        is_partial = is_partial or (view is None and is_suggestion)
    elif fields.get("answer") == "accept" and not any(key in fields for key in SPAN_KEYS if key != "label"):
        fields["spans"] = []  # Prodigy leaves the key out when nothing was marked.
    if isinstance(fields.get("label"), str):  # The question that was asked.
        del fields["label"]
    entry = Entry(number, fields, is_partial)
    if "_input_hash" in fields and options.label_type != "none":
        entry.identity = hash((str(fields["_input_hash"]), str(fields.get("text"))))
    return entry


def _label_studio_task(number: int, task: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a Label Studio task, with its ground truth or else its latest annotation."""
    source.choices["export of"] = "Label Studio"
    if options.label_type == "none":
        return Entry(number, {"text": _task_text(task["data"], [], source, options)})
    annotations: list = next((task[key] for key in _TASK_KEYS if isinstance(task.get(key), list)), [])
    done = [
        a for a in annotations if isinstance(a, dict) and not (a.get("was_cancelled") or a.get("skipped"))
    ]
    if not done:
        source.dropped["tasks that are skipped or not annotated"] += 1
        return None
    source.dropped["annotations of a task besides its ground truth or latest"] += len(done) - 1
    annotation = max(reversed(done), key=lambda a: (bool(a.get("ground_truth")), str(a.get("created_at"))))
    results = annotation.get("result") or []
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise EntryError(f"'result' is {brief(results)}, where Label Studio writes a list of objects.")
    regions = [r for r in results if isinstance(r.get("value"), dict) and "labels" in r["value"]]
    source.skipped["results that are not labelled spans"] += len(results) - len(regions)
    if options.label_column is not None:
        regions = [region for region in regions if region.get("from_name") == options.label_column]
    spans = [region["value"] for region in regions]
    fields = {
        "text": _task_text(task["data"], spans, source, options),
        str(options.label_column or "spans"): spans,
    }
    return Entry(number, fields, counts_utf16=True)


def _label_studio_row(number: int, fields: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a row of Label Studio's JSON-MIN or CSV, which has one for each annotation.

    A row without spans lacks their key too.
    """
    source.choices["export of"] = "Label Studio"
    is_read = options.label_type != "none"
    if is_read and fields.get("annotation_id", "") == "":
        source.dropped["tasks that are skipped or not annotated"] += 1
        return None
    keys = [key for key, items in fields.items() if is_span_list(items)]
    spans = [span for key in keys if options.label_column in (None, key) for span in fields[key]]
    data = {key: item for key, item in fields.items() if key not in ("annotator", "created_at", "updated_at")}
    text = _task_text(data, spans, source, options)
    entry = Entry(number, {"text": text, str(options.label_column or "spans"): spans}, counts_utf16=True)
    if is_read and "id" in fields:
        entry.identity = hash((str(fields["id"]), text))
        entry.replaces = True
    return entry


def _task_text(data: Fields, spans: list, source: Source, options: Options) -> str:
    """Find the text among a task's fields, which each project names for itself.

    Prefer a field that contains a span's text, then the one used for the previous task, then the longest.
    """
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if options.word_column is not None:
        texts = {key: value for key, value in texts.items() if key == str(options.word_column)}
    if not texts:
        raise EntryError(f"the task's data has {brief(list(data))}, and the text is not among them.")
    marked = next((span["text"] for span in spans if isinstance(span, dict) and "text" in span), "")
    before = source.choices.get("text under", "text")
    best = max(texts, key=lambda key: (str(marked) in texts[key], key == before, len(texts[key])))
    if marked:
        source.choices["text under"] = best
    return texts[best]
