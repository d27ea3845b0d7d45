"""Making one record of all those that annotate the same text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from ..source import Source
from .record import Record


def merge_repeats(records: Iterator[Record], preview: Iterator[Record], source: Source) -> Iterator[Record]:
    """A file is read twice, so that only its repeats are held. A stream that may have some is held whole.

    preview: the same records again, which must count nothing in `source`.
    """
    for first in records:
        if first.identity is not None:
            break
        yield first
    else:
        return
    rest: Iterable[Record] = chain([first], records)
    if source.is_file:
        repeats = _repeats(preview)
    else:
        rest = list(rest)
        repeats = _repeats(rest)
    merged = set()
    for record in rest:
        if record.identity in merged:
            continue
        if record.identity in repeats:
            merged.add(record.identity)
            for later in repeats.pop(record.identity):
                record = _merge(record, later, source)
        yield record


def _repeats(records: Iterable[Record]) -> dict[int | None, list[Record]]:
    """Each text's records after the first."""
    seen = set()
    repeats: defaultdict[int | None, list[Record]] = defaultdict(list)
    for record in records:
        if record.identity in seen:
            repeats[record.identity].append(record)
        elif record.identity is not None:
            seen.add(record.identity)
    return repeats


def _merge(record: Record, later: Record, source: Source) -> Record:
    if later.replaces:
        source.dropped["annotations of a task besides its last"] += 1
        return later
    source.skipped["records merged with an earlier one of their text"] += 1
    spans = record.fields.get("spans")
    later_spans = later.fields.get("spans")
    record.fields = later.fields | record.fields
    if isinstance(spans, list) and isinstance(later_spans, list):
        spans += later_spans
    record.is_partial = record.is_partial and later.is_partial
    return record
