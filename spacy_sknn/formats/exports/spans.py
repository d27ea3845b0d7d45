"""Labelled spans, and the keys under which exports write their parts."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...errors import Option
from ..source import brief
from .entry import EntryError

# The keys for each part of a span, in order of preference.
_START_KEYS = ("start", "start_offset", "start_position", "start_char", "startPos", "begin", "BeginOffset")
_END_KEYS = ("end", "end_offset", "end_position", "end_char", "endPos", "EndOffset")
_LABEL_KEYS = ("label", "labels", "entity_type", "type", "tag", "entity", "entity_group", "category", "Type")
_TEXT_KEYS = ("text", "entity_value", "Text")
_ID_KEYS = ("kb_id", "entity_id", "ent_id", "concept_id", "cui", "wikidata_id", "qid")
# Most tools number their spans under "id". It is the entity's id only if it is like Q90, D001241 or HP:0001.
_KNOWLEDGE_BASE_ID = re.compile(r"Q\d+|[A-Z]{1,4}\d{5,}|[A-Z][A-Za-z]+:\w+|https?://\S+")
_NO_IDS = ("-1", "-", "NIL")


class CharSpan(NamedTuple):
    """A labelled range of characters."""

    start: int
    end: int
    label: str
    text: str | None = None  # The covered text, if the export gives it.
    kb_id: str = ""


class TokenSpan(NamedTuple):
    """A labelled range of tokens."""

    start: int
    end: int
    label: str  # Empty where the tokens' labels are unknown.
    kb_id: str = ""


def is_span_list(items: Any) -> bool:
    """Check whether the value is a list of objects with offsets and labels."""
    if not isinstance(items, list) or not items or not isinstance(first := items[0], dict):
        return False
    return not (first.keys().isdisjoint(_START_KEYS) or first.keys().isdisjoint(_LABEL_KEYS))


def char_spans(items: list, label_names: Sequence[str] | None = None) -> list[CharSpan]:
    """Parse [start, end, label] lists, or span objects with any of the known keys.

    Rejected spans are left out. If several objects give an answer for the same span, the last one holds.
    """
    spans = []
    is_refused = {}
    for item in items:
        for span in _char_spans(item, label_names):
            spans.append(span)
            is_refused[span[:3]] = isinstance(item, dict) and item.get("answer") in ("reject", "ignore")
    return [span for span in spans if not is_refused[span[:3]]]


def _char_spans(item: Any, label_names: Sequence[str] | None) -> list[CharSpan]:
    """Parse one item, and return a span for each of its labels."""
    start = end = label = text = kb_id = None
    if isinstance(item, dict):
        start = _first(item, _START_KEYS)
        end = _first(item, _END_KEYS)
        label = _first(item, _LABEL_KEYS)
        text = _first(item, _TEXT_KEYS)
        kb_id = _first(item, _ID_KEYS)
        if kb_id is None and _KNOWLEDGE_BASE_ID.fullmatch(str(item.get("id"))):
            kb_id = item["id"]
    elif isinstance(item, list | tuple) and len(item) == 3:
        start, end, label = item
    given = label if isinstance(label, list) else [label]
    labels = [named_label(one, label_names, "a span's label") for one in given]
    are_named = all(isinstance(one, str) and one.strip() for one in labels)
    if not (is_whole(start) and is_whole(end) and are_named):
        cause = "Give whole-number offsets start and end, and a label by its name."
        raise EntryError(f"{brief(item)} is not a span. {cause}")
    text = text if isinstance(text, str) else None
    offsets = int(start), int(end)  # type: ignore[arg-type]
    return [CharSpan(*offsets, clean_label(one), text, clean_id(kb_id)) for one in labels]


def _first(item: dict, keys: Sequence[str]) -> Any:
    """Return the value of the first of the keys that has one, or None."""
    return next((item[key] for key in keys if item.get(key) is not None), None)


def is_whole(number: Any) -> bool:
    """Check whether the value is a whole number. pandas writes 3 as 3.0, and some scripts write "3"."""
    if isinstance(number, str):
        return number.isdecimal() and len(number) < 10
    return type(number) is int or (isinstance(number, float) and number.is_integer())


def named_label(value: Any, names: Sequence[str] | None, holder: str) -> Any:
    """Look a number up in `label_names`, and return any other value as it is."""
    if type(value) is not int:
        return value
    if not 0 <= value < len(names or ()):
        known = f"only {len(names)} labels are named" if names else "numbers do not say what they mean"
        cause = f"{holder} holds {value}, but {known}."
        raise EntryError(f"{cause} List the labels in order in ", Option("label_names"), ".")
    return names[value]  # type: ignore[index]


def clean_label(label: str) -> str:
    """Strip the label and normalise it to NFC, so that labels that look the same are equal."""
    return unicodedata.normalize("NFC", label).strip()


def clean_id(value: Any) -> str:
    """Return an entity's id as a string. It is empty for the marks that mean no id, such as -1."""
    kb_id = str(value).strip() if type(value) in (str, int) else ""
    return "" if kb_id in _NO_IDS else kb_id


def covers_own_text(span: CharSpan, text: str) -> bool:
    """Check that the offsets cover the text that the span gives for itself, if it gives any."""
    covered = text[span.start : span.end]
    return not span.text or span.text == covered or _squeezed(span.text) == _squeezed(covered)


def _squeezed(text: str) -> str:
    """Remove whitespace and literal backslash-n, since tools write a line break in a span as either."""
    return "".join(text.replace("\\n", "").split())


def trimmed(span: CharSpan, text: str) -> tuple[int, int]:
    """Return the span's offsets without the whitespace at its edges."""
    covered = text[span.start : span.end]
    return span.end - len(covered.lstrip()), span.start + len(covered.rstrip())


def longest_first(spans: list[TokenSpan], n_words: int) -> list[TokenSpan]:
    """Return labelled spans that do not overlap. The longer, then the earlier, wins."""
    kept = []
    is_taken = bytearray(n_words)
    for span in sorted(spans, key=lambda span: span.start - span.end):
        # A span that is no shorter, and overlaps this one, holds one of its ends.
        if span.label and not (is_taken[span.start] or is_taken[span.end - 1]):
            is_taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return kept
