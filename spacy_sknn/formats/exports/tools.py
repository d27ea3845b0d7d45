"""Recognition of the tool that wrote a JSON value, and its conversion to an entry."""

from collections.abc import Iterator
from typing import Any

from ..options import Options
from ..source import Source, brief
from . import doccano, label_studio, prodigy
from .entry import TEXT_KEYS, WORD_KEYS, Entry, EntryError, errors_at
from .values import read_values

CONVERT_TO_SPANS = 'Convert it to JSON Lines like {"text": "Ada left", "spans": [[0, 3, "PER"]]}.'


def read_entries(source: Source, options: Options) -> Iterator[Entry]:
    """Yield the entries of a JSON file."""
    for number, value in read_values(source):
        if options.word_column is None and (name := _unread_format(value)):
            raise source.error(number, f"this is {name}, which is not read. {CONVERT_TO_SPANS}")
        items = _unwrap(value, options)
        for item in [value] if items is None else items:
            with errors_at(number, source):
                entry = to_entry(number, item, source, options)
            if entry is not None:
                entry.counts_utf16 = entry.counts_utf16 or (items is not None and "classes" in value)
                yield entry


def _unread_format(value: Any) -> str | None:
    """Return the name of the value's format, if that is a known one that is not read."""
    if not isinstance(value, dict) or has_words(value):
        return None
    if "rasa_nlu_data" in value or "common_examples" in value:
        return "Rasa's training data"
    if "passages" in value or {"documents", "source"} <= value.keys():
        return "BioC"
    firsts = (items[0] for items in value.values() if isinstance(items, list) and items)
    has_utterances = any(isinstance(first, dict) and _is_chunks(first.get("data")) for first in firsts)
    return "a Snips dataset" if has_utterances or {"intents", "entities"} <= value.keys() else None


def _is_chunks(items: Any) -> bool:
    """Check whether the value is an utterance of Snips, which is a list of pieces of text."""
    return isinstance(items, list) and any(isinstance(item, dict) and "text" in item for item in items)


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
    """Recognise the tool that wrote a value, and convert it. Return None if it is empty or unanswered."""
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
        return label_studio.from_task(number, fields, source, options)
    if "annotation_id" in value and "annotator" in value:
        return label_studio.from_row(number, fields, source, options)
    if prodigy.is_task(fields):
        return prodigy.from_task(number, fields, source, options)
    if doccano.is_example(fields):
        return doccano.from_example(number, fields, source, options)
    return Entry(number, fields)
