"""The reader of column files: one word on each line, with a blank line after each sentence."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ..exports.cells import holds_lists, parse_rows
from ..options import Options
from ..sentence import Sentence
from ..source import Lines, Source
from .sentences import METADATA, parse_table
from .table import Rows, Table, is_document_start

_SAMPLE_LINES = 2000
_SAMPLE_LINE_CHARS = 1000
_N_PROBE_LINES = 20
_LABEL_STUDIO_FILLER = " -X- _ "  # Between the word and a label that may hold spaces.
_QUOTED_QUOTE = '""""'


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Detect the separator and the quoting, and yield the sentences."""
    lines = sample_lines(source)
    separator = _separator(lines)
    is_quoted = separator in ";," or _is_quoted(lines, separator)
    rows = _rows(source.lines(), separator, is_quoted)
    preview = _rows(source.preview(), separator, is_quoted)
    if separator == "\t" and holds_lists([line.split("\t") for line in lines[:_N_PROBE_LINES]], []):
        yield from parse_rows(rows, preview, None, source, options)
        return
    is_label_studio = bool(lines) and all(_LABEL_STUDIO_FILLER in line for line in lines)
    for sentence in parse_table(Table(rows, preview, separator), source, options):
        if is_label_studio:  # It marks one document for the whole export, and each block is a task.
            sentence.starts_document = True
        yield sentence


def sample_lines(source: Source) -> list[str]:
    """Return the first lines that hold words, each cut to a bounded length."""
    lines = (line[:_SAMPLE_LINE_CHARS] for _, line in source.preview() if line.strip())
    first = [line for line in islice(lines, _SAMPLE_LINES) if not is_document_start(line)]
    return [line for line in first if line[0] != "#"] or first


def _separator(lines: list[str]) -> str:
    """Return the character that separates the columns in the sample."""
    n_tabbed = sum("\t" in line.strip(" \t") for line in lines)
    n_spaced = sum(" " in line.strip(" \t") and "\t" not in line.strip(" \t") for line in lines)
    if n_tabbed > n_spaced or (0 < n_tabbed == n_spaced and "\t" in lines[0]):
        return "\t"
    for mark in ";,|":
        n_marked = sum(mark in line.strip()[1:-1] for line in lines)
        n_padded = sum(f"{mark} " in line.strip()[1:] for line in lines)
        if n_marked > 0.8 * len(lines) and 2 * (n_spaced - n_padded) < len(lines):
            return mark
    return " "


def _is_quoted(lines: list[str], separator: str) -> bool:
    """Check for CSV quoting. A quotation mark may be a word, so it must be doubled or enclose the labels."""
    n_quoted = sum(line.rstrip().endswith('"') and f'{separator}"' in line for line in lines)
    words = {cell for line in lines if '"' in line for cell in line.split(separator)}
    return 2 * n_quoted > len(lines) or (_QUOTED_QUOTE in words and '"' not in words)


def _rows(lines: Lines, separator: str, is_quoted: bool) -> Rows:
    """Split each line into cells. A metadata comment stays one cell."""
    for number, line in lines:
        if not line or line.isspace():
            cells = []
        elif line[0] == "#" and "\t" not in line and METADATA.match(line):
            cells = [line]
        elif is_quoted and '"' in line:
            cells = _split_quoted(line, separator)
        elif separator == " ":
            cells = _split_at_spaces(line)
        else:
            cells = line.split(separator)
            if " " in line:
                cells = [cell.strip(" ") for cell in cells]
        yield number, cells


def _split_at_spaces(line: str) -> list[str]:
    if _LABEL_STUDIO_FILLER in line:
        word, _, label = line.partition(_LABEL_STUDIO_FILLER)
        return [word.strip(" "), *_LABEL_STUDIO_FILLER.split(), label.strip(" \t")]
    cells = line.replace("\t", " ").split(" ")
    return [cell for cell in cells if cell] if "" in cells else cells


def _split_quoted(line: str, separator: str) -> list[str]:
    """Split a line as CSV. If it is malformed, read its quotation marks as ordinary characters."""
    cells = line.split(separator)
    with suppress(csv.Error):
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, strict=True, skipinitialspace=True))
    return [cell.strip(" ") for cell in cells]
