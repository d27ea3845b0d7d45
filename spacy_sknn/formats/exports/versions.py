"""The merging of entries that annotate the same text: later answers replace or add to earlier ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from ..source import Source
from .entry import Entry, EntryError, Version
from .spans import char_spans


def merge_versions(entries: Iterator[Entry], preview: Iterator[Entry], source: Source) -> Iterator[Entry]:
    """Yield an entry for each text that was not rejected, in the place of the first entry of that text.

    A file is read twice, so that only the repeats are held in memory. `preview` gives the entries for that
    second pass, and must count nothing in `source`. A stream that may have repeats is held whole.
    """
    for group in _groups(entries, preview, source):
        answers = group if len(group) == 1 else _latest_answers(group, source)
        accepted = [entry for entry in answers if not entry.is_rejected]
        source.dropped["entries answered reject or ignore"] += len(answers) - len(accepted)
        if accepted:
            for later in accepted[1:]:
                _add(accepted[0], later, source)
            yield accepted[0]
            yield from accepted[0].other_texts


def _groups(entries: Iterator[Entry], preview: Iterator[Entry], source: Source) -> Iterator[list[Entry]]:
    """Yield the entries of each text."""
    for first in entries:
        if first.version:
            break
        yield [first]
    else:
        return
    rest: Iterable[Entry] = chain([first], entries)
    if source.is_file:
        repeats = _repeats(preview)
    else:
        rest = list(rest)
        repeats = _repeats(rest)
    done = set()
    for entry in rest:
        if not entry.version or entry.version.text not in repeats:
            yield [entry]
        elif entry.version.text not in done:
            done.add(entry.version.text)
            yield [entry, *repeats[entry.version.text]]


def _repeats(entries: Iterable[Entry]) -> dict[int, list[Entry]]:
    """Group the entries that repeat an earlier one by their text."""
    seen = set()
    repeats: defaultdict[int, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.version:
            if entry.version.text in seen:
                repeats[entry.version.text].append(entry)
            seen.add(entry.version.text)
    return repeats


def _version(entry: Entry) -> Version:
    assert entry.version
    return entry.version


def _latest_answers(group: list[Entry], source: Source) -> list[Entry]:
    """Return the last answer to each task, the oldest first."""
    answers: dict[str | int, Entry] = {}
    for i, entry in enumerate(sorted(group, key=lambda entry: _version(entry).time)):
        version = _version(entry)
        if version.is_final:
            answers.clear()
        task = i if version.task is None else version.task
        answers.pop(task, None)
        answers[task] = entry
    source.dropped["annotations of a task besides its last"] += len(group) - len(answers)
    return list(answers.values())


def _add(entry: Entry, later: Entry, source: Source) -> None:
    """Add the spans of a later task to the entry. Unless spans may overlap, they displace earlier ones."""
    source.skipped["entries merged with an earlier one of their text"] += 1
    spans = entry.fields.get("spans")
    later_spans = later.fields.get("spans")
    entry.fields = later.fields | entry.fields
    entry.is_partial = entry.is_partial and later.is_partial
    if isinstance(spans, list) and isinstance(later_spans, list):
        kept = spans
        if not _version(later).may_overlap:
            with suppress(EntryError):  # A malformed span is reported later, with its line.
                kept = _not_displaced(spans, later_spans)
        source.dropped["spans that a later answer corrects"] += len(spans) - len(kept)
        entry.fields["spans"] = kept + later_spans


def _not_displaced(items: list, later_items: list) -> list:
    """Return the items that no different, later span overlaps."""
    later = char_spans(later_items)
    return [
        item
        for item in items
        if not any(
            a.start < b.end and b.start < a.end and a[:3] != b[:3] for a in char_spans([item]) for b in later
        )
    ]
