"""The entry, which is the common form of every tool's export, and the merging of entries of the same text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ...errors import OptionError
from ..source import Source

Fields = dict[str, Any]

WORD_KEYS = ("tokens", "words")
TEXT_KEYS = ("text", "data", "content", "sentence")
LABEL_KEYS = ("ner_tags", "tags", "labels", "pos_tags", "upos", "xpos")
SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")


class EntryError(OptionError):
    """An error in one entry. `errors_at` adds the file and the line."""


@dataclass
class Entry:
    """One annotated text or token list of an export."""

    number: int  # The line where it starts.
    fields: Fields
    is_partial: bool = False  # Nothing is known of the words outside its spans.
    counts_utf16: bool = False  # The tool that wrote it counts offsets as JavaScript does.
    identity: int | None = None  # Shared by the entries that annotate one text.
    replaces: bool = False  # It replaces an earlier entry of that text, instead of adding to it.


@contextmanager
def errors_at(number: int, source: Source) -> Iterator[None]:
    """Add the file's name and the line to any EntryError raised in the block."""
    try:
        yield
    except EntryError as error:
        raise source.error(number, *error.args) from None


def merge_repeats(entries: Iterator[Entry], preview: Iterator[Entry], source: Source) -> Iterator[Entry]:
    """Yield the entries, with all those that annotate the same text merged into the first.

    A file is read twice, so that only the repeats are held in memory. `preview` gives the entries for that
    second pass, and must count nothing in `source`. A stream that may have repeats is held whole.
    """
    for first in entries:
        if first.identity is not None:
            break
        yield first
    else:
        return
    rest: Iterable[Entry] = chain([first], entries)
    if source.is_file:
        repeats = _repeats(preview)
    else:
        rest = list(rest)
        repeats = _repeats(rest)
    merged = set()
    for entry in rest:
        if entry.identity in merged:
            continue
        if entry.identity in repeats:
            merged.add(entry.identity)
            for later in repeats.pop(entry.identity):
                entry = _merge(entry, later, source)
        yield entry


def _repeats(entries: Iterable[Entry]) -> dict[int | None, list[Entry]]:
    """Group the entries that repeat an earlier one by their identity."""
    seen = set()
    repeats: defaultdict[int | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.identity in seen:
            repeats[entry.identity].append(entry)
        elif entry.identity is not None:
            seen.add(entry.identity)
    return repeats


def _merge(entry: Entry, later: Entry, source: Source) -> Entry:
    """Return the later entry if it replaces the first, or else the first with the later one's spans added."""
    if later.replaces:
        source.dropped["annotations of a task besides its last"] += 1
        return later
    source.skipped["entries merged with an earlier one of their text"] += 1
    spans = entry.fields.get("spans")
    later_spans = later.fields.get("spans")
    entry.fields = later.fields | entry.fields
    if isinstance(spans, list) and isinstance(later_spans, list):
        spans += later_spans
    entry.is_partial = entry.is_partial and later.is_partial
    return entry
