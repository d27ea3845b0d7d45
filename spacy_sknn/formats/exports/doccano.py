"""Conversion of Doccano's JSON Lines to entries, and the choice among the files of a project's members."""

from collections import defaultdict
from collections.abc import Iterable

from ..options import Options
from ..source import Source
from .entry import SPAN_KEYS, TEXT_KEYS, WORD_KEYS, Entry, Fields

TOOL = "Doccano"


def is_example(fields: Fields) -> bool:
    """Check whether an object looks like one of Doccano's."""
    lists = (fields[key] for key in (*SPAN_KEYS, "annotations") if isinstance(fields.get(key), list))
    has_its_spans = any(isinstance(spans[0], dict) and "start_offset" in spans[0] for spans in lists if spans)
    return "Comments" in fields or ("id" in fields and "label" in fields) or has_its_spans


def from_example(number: int, fields: Fields, source: Source, options: Options) -> Entry:
    """Convert an example.

    Doccano writes back every field that was imported, and spans among those were only suggestions.
    """
    source.choices["export of"] = TOOL
    key = _answer_key(fields)
    has_ours = "ner_tags" in fields and "spans" in fields
    if key and options.label_column is None and ("Comments" in fields or has_ours):
        kept = (
            key,
            "id",
            "offset",
            "meta",
            *TEXT_KEYS,
            str(options.word_column),
            *(() if has_ours else WORD_KEYS),
        )
        source.skipped["suggestions that came back as metadata"] += bool(fields.get("spans"))
        fields = {name: value for name, value in fields.items() if name in kept}
    return Entry(number, fields, counts_utf16=True)


def _answer_key(fields: Fields) -> str | None:
    """Return the key of the spans that the member marked, which depends on the kind of project."""
    keys = ("entities", "label") if "relations" in fields or "cats" in fields else ("label", "entities")
    for key in keys:
        if isinstance(spans := fields.get(key), list) and all(isinstance(s, list | dict) for s in spans):
            return key
    return None


def find_redundant(files: Iterable[Iterable[Entry]]) -> list[set[int]]:
    """Return, for each member's file, the positions of the entries that add nothing to the others'.

    Every file has every text, with no spans where that member did nothing. So a text is kept once for each
    different set of spans, and without spans only if nobody marked any.
    """
    answers: defaultdict[int, list[tuple[int, int, int | None]]] = defaultdict(list)
    redundant: list[set[int]] = []
    for i_file, entries in enumerate(files):
        redundant.append(set())
        for i_entry, entry in enumerate(entries):
            fields = entry.fields
            if "id" in fields and (key := _answer_key(fields)):
                text = hash(repr([fields.get(name) for name in ("id", *TEXT_KEYS)]))
                answers[text].append((i_file, i_entry, _digest(fields[key])))
    for found in answers.values():
        seen: set[int | None] = set() if all(digest is None for _, _, digest in found) else {None}
        for i_file, i_entry, digest in found:
            if digest in seen:
                redundant[i_file].add(i_entry)
            seen.add(digest)
    return redundant


def _digest(spans: list) -> int | None:
    """Hash the spans without their own ids, which differ between members. Return None if there are none."""
    plain = (span | {"id": None} if isinstance(span, dict) else span for span in spans)
    return hash(frozenset(map(repr, plain))) if spans else None
