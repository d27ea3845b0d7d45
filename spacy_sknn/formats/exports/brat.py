"""The reader of brat's standoff format: a text in a .txt file, and its spans in an .ann file beside it."""

import re
from collections.abc import Iterator
from itertools import chain, islice, product
from pathlib import Path

from ..options import Options
from ..sentence import Sentence
from ..source import BYTE_ORDER_MARK, Source, brief, suffix_of, unpacked
from ..text import MAX_TEXT_CHARS, size_problem
from .drift import LINE_END_COUNTS, recounted
from .entry import Entry
from .sentences import parse_entries
from .spans import CharSpan, clean_id, covers_own_text

_TEXT_BOUND = re.compile(
    r"(?P<name>T\S*)\s+(?P<label>\S+) (?P<offsets>\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(?P<text>.*))?"
)
_NORMALISATION = re.compile(r"N\S*\s+\S+ (?P<target>T\S*) (?P<id>\S+)")
_OTHER_ANNOTATION = re.compile(r"[RENAM#*]\S*\s")

Fragments = list[CharSpan]  # The parts of one annotation. Each has the text of them all.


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
    text = _read_text(other_source if is_annotation else source)
    marks = [] if options.label_type == "none" else _text_bounds(annotations, source)
    text, parts = _best_reading(text, marks)
    spans = [span for fragments in parts for span in _joined(fragments, text, source)]
    record = source.name.removesuffix(path.name) + other.name if is_annotation else source.name
    fields = {"id": record, "text": text, "spans": [span._asdict() for span in spans]}
    yield from parse_entries(iter([Entry(1, fields)]), iter(()), source, options)


def _text_bounds(annotations: Source, source: Source) -> list[Fragments]:
    """Parse the spans of an .ann file with their ids, and count its other annotation in `source`."""
    matches = []
    kb_ids: dict[str, str] = {}
    for number, line in annotations.lines():
        if match := _TEXT_BOUND.fullmatch(line.strip()):
            matches.append(match)
        elif (match := _NORMALISATION.match(line)) and match["target"] not in kb_ids:
            kb_ids[match["target"]] = clean_id(match["id"])
        elif _OTHER_ANNOTATION.match(line):
            source.skipped["relations, events, attributes and notes"] += 1
        elif line.strip():
            raise annotations.error(number, f"{brief(line)} is not like brat's 'T1<tab>PER 0 3<tab>Ada'.")
    marks = []
    for match in matches:
        pairs = [[int(offset) for offset in pair.split()] for pair in match["offsets"].split(";")]
        kb_id = kb_ids.get(match["name"], "")
        marks.append([CharSpan(start, end, match["label"], match["text"], kb_id) for start, end in pairs])
    return marks


def _spells_own_text(fragments: Fragments, text: str) -> bool:
    """Check whether the fragments together cover the text that their line gives."""
    covered = " ".join(text[fragment.start : fragment.end] for fragment in fragments)
    return covers_own_text(fragments[0]._replace(start=0, end=len(covered)), covered)


def _joined(fragments: Fragments, text: str, source: Source) -> list[CharSpan]:
    """Join the fragments that only whitespace separates, and make a span of each fragment that remains."""
    if len(fragments) == 1 or not _spells_own_text(fragments, text):
        return fragments  # Each claims the whole text, so they are counted as bad spans.
    spans = fragments[:1]
    for fragment in fragments[1:]:
        if spans[-1].end <= fragment.start and not text[spans[-1].end : fragment.start].strip():
            spans[-1] = spans[-1]._replace(end=fragment.end)
        else:
            spans.append(fragment)
    source.changed["discontinuous spans read as a span for each part"] += len(spans) > 1
    return [span._replace(text=span.text and text[span.start : span.end]) for span in spans]


def _read_text(source: Source) -> str:
    """Read the text exactly, with its line ends."""
    try:
        with source.open("rt", encoding=source.encoding, newline="") as stream:
            text = stream.read(MAX_TEXT_CHARS + 1)
    except UnicodeError:
        raise source.not_decodable(1, source.encoding) from None
    if problem := size_problem(text, any_stretch=True):
        raise source.error(1, f"{problem}. Split it.")
    return text


def _best_reading(text: str, marks: list[Fragments]) -> tuple[str, list[Fragments]]:
    """Return the text and the spans, with the offsets counted in the way under which most spans fit.

    brat counts every character, and an editor or git may since have changed the line ends or added a byte
    order mark. That mark stays in the text only if the offsets count it.
    """
    best = (-1, text, marks)
    for reading, moved in _readings(text, marks):
        n_fitting = sum(_spells_own_text(fragments, reading) for fragments in moved)
        if n_fitting > best[0]:
            best = (n_fitting, reading, moved)
        if n_fitting == len(marks):
            break
    return best[1:]


def _readings(text: str, marks: list[Fragments]) -> Iterator[tuple[str, list[Fragments]]]:
    """Yield the text and the spans under each way of counting, the plainest first."""
    texts = dict.fromkeys((text.removeprefix(BYTE_ORDER_MARK), text))
    for reading in texts:
        yield reading, marks
    for reading, width in product(texts, LINE_END_COUNTS.values()):
        moved = iter(recounted(list(chain.from_iterable(marks)), reading, width))
        yield reading, [list(islice(moved, len(fragments))) for fragments in marks]
