"""The reader of lines in which each word is joined to its labels: word/TAG, word|TAG or word_TAG."""

from collections import Counter
from collections.abc import Iterator

from ..options import Options
from ..sentence import Sentence
from ..source import Lines, Source, brief
from .columns import sample_lines
from .sentences import parse_table
from .table import Rows, Table, is_document_start

_MARKS = "|/_"


def _fraction_joined(items: list[str], mark: str) -> float:
    """Return the fraction of the items that have the mark inside them."""
    return sum(mark in item[1:-1] for item in items) / max(len(items), 1)


def is_inline(source: Source) -> bool:
    """Check whether nearly all the words at the start of the file are joined to a label."""
    lines = sample_lines(source)
    items = [item for line in lines for item in line.split()]
    has_several_a_line = len(items) > len(lines)
    return any(_fraction_joined(items, mark) > 0.9 and (has_several_a_line or mark == "/") for mark in _MARKS)


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Detect the mark between a word and its labels, and yield the sentences."""
    lines = sample_lines(source)
    items = [item for line in lines for item in line.split()]
    if not items:
        return
    mark = max(_MARKS, key=lambda mark: _fraction_joined(items, mark))
    [(n_labels, _)] = Counter(max(item[1:].count(mark), 1) for item in items).most_common(1)
    if mark == "_":
        n_labels = 1
    is_line_a_sentence = len(items) > len(lines)
    source.choices["labels follow"] = mark
    rows = _rows(source.lines(), mark, n_labels, is_line_a_sentence, source)
    preview = _rows(source.preview(), mark, n_labels, is_line_a_sentence, source)
    yield from parse_table(Table(rows, preview), source, options)


def _rows(lines: Lines, mark: str, n_labels: int, is_line_a_sentence: bool, source: Source) -> Rows:
    """Yield a row for each word, and an empty row after each sentence."""
    for number, line in lines:
        if line.startswith("# ") or is_document_start(line):
            yield number, [line]
            continue
        items = line.split()
        for item in items:
            cells = item.rsplit(mark, n_labels)
            if 1 < len(cells) <= n_labels:
                cause = f"{brief(item)} has {len(cells) - 1} labels where the other words have {n_labels}."
                raise source.error(number, f"{cause} Write _ for a missing one.")
            yield number, cells
        if is_line_a_sentence or not items:
            yield number, []
