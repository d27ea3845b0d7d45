"""The reader of brat's standoff format: a text in a .txt file, and its spans in an .ann file beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..options import Options
from ..sentence import Sentence
from ..source import BYTE_ORDER_MARK, Source, brief, suffix_of, unpacked
from ..text import MAX_TEXT_CHARS, size_problem
from .entry import Entry
from .offsets import CharSpan, covers_own_text
from .sentences import parse_entries

_TEXT_BOUND = re.compile(r"T\S*\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_OTHER_ANNOTATION = re.compile(r"[RENAM#*]\S*\s")


def sibling_file(path: Path, suffix: str) -> Path | None:
    """Return the file of the same name with the given extension, gzipped or not, or None."""
    stem = unpacked(path).stem
    endings = (suffix, suffix.upper(), f"{suffix}.gz")
    return next((file for ending in endings if (file := path.with_name(stem + ending)).is_file()), None)


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Yield the text of a pair of brat files, with its entities. The source may be either file."""
    path = source.origin
    if not isinstance(path, Path):
        raise ValueError(f"{source.name} is one stream, and brat has two files. Pass the path of either.")
    is_annotation = suffix_of(path) == ".ann"
    wanted = ".txt" if is_annotation else ".ann"
    if (other := sibling_file(path, wanted)) is None:
        raise ValueError(f"{source.name} needs brat's other file, {unpacked(path).stem}{wanted}, beside it.")
    other_source = Source(other, source.encoding)
    annotations = source if is_annotation else other_source
    spans = [] if options.label_type == "none" else _spans(annotations, source)
    text = _text(other_source if is_annotation else source, spans)
    fields = {"text": text, "spans": [span._asdict() for span in spans]}
    yield from parse_entries(iter([Entry(1, fields)]), iter(()), source, options)


def _spans(annotations: Source, source: Source) -> list[CharSpan]:
    """Parse the spans of an .ann file, and count its other annotation in `source`."""
    spans = []
    for number, line in annotations.lines():
        if match := _TEXT_BOUND.fullmatch(line.strip()):
            fragments = [[int(offset) for offset in pair.split()] for pair in match[2].split(";")]
            spans += _joined(fragments, match[1], match[3], source)
        elif _OTHER_ANNOTATION.match(line):
            source.skipped["relations, events, attributes and notes"] += 1
        elif line.strip():
            raise annotations.error(number, f"{brief(line)} is not like brat's 'T1<tab>PER 0 3<tab>Ada'.")
    return spans


def _joined(fragments: list[list[int]], label: str, text: str | None, source: Source) -> list[CharSpan]:
    """Join the fragments that only a line break separates, and make a span of each fragment that remains."""
    extents = [fragments[0]]
    for start, end in fragments[1:]:
        if 0 <= start - extents[-1][1] <= len("\r\n"):
            extents[-1][1] = end
        else:
            extents.append([start, end])
    source.changed["discontinuous spans read as a span for each part"] += len(extents) > 1
    return [CharSpan(start, end, label, text if len(fragments) == 1 else None) for start, end in extents]


def _text(source: Source, spans: list[CharSpan]) -> str:
    """Read the text, with the line endings and byte order mark under which most spans fit.

    brat counts every character, and an editor or git may have changed those since the text was annotated.
    """
    try:
        with source.open("rt", encoding=source.encoding, newline="") as stream:
            text = stream.read(MAX_TEXT_CHARS + 1)
    except UnicodeError:
        raise source.not_decodable(1, source.encoding) from None
    if problem := size_problem(text, any_stretch=True):
        raise source.error(1, f"{problem}. Split it.")
    bare = text.removeprefix(BYTE_ORDER_MARK)
    unix = bare.replace("\r\n", "\n")
    readings = (bare, text.replace(BYTE_ORDER_MARK, " ", 1), unix, unix.replace("\n", "\r\n"))
    return max(readings, key=lambda reading: sum(covers_own_text(span, reading) for span in spans))
