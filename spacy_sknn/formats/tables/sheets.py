"""The reader of CSV and TSV files: a token or a sentence in each row, usually under a header."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from pathlib import Path

from ..exports.cells import holds_lists, parse_rows
from ..labels import is_entity_label
from ..options import Options
from ..sentence import Sentence
from ..source import Lines, Source, suffix_of
from .columns import sample_lines
from .sentences import parse_table
from .table import ID_NAMES, LABEL_NAMES, TEXT_NAMES, WORD_NAMES, Row, Rows, Table, name_key

MAX_TITLE_ROWS = 10
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_DELIMITERS = "\t,;| "
_MAX_HEADER_CHARS = 10_000
_N_PROBE_ROWS = 20
_N_PROBE_LINES = 1000


def is_word_name(line: str) -> bool:
    """Check whether the text is a known name for the column of words."""
    return name_key(line) in WORD_NAMES


def is_header(cells: list[str], options: Options, *, is_spaced: bool = False) -> bool:
    """Check whether the cells name the words and another column. With `is_spaced`, all must be known."""
    named = [name_key(c) for c in (options.word_column, options.label_column) if isinstance(c, str)]
    words = {*WORD_NAMES, *TEXT_NAMES, *named}
    known = {*words, *LABEL_NAMES, *ID_NAMES}
    keys = [name_key(cell) for cell in cells]
    n_known = sum(key in known for key in keys)
    return bool(words.intersection(keys)) and n_known > 1 and (n_known == len(keys) or not is_spaced)


def find_header(source: Source, options: Options) -> tuple[Row, str] | None:
    """Return the header and its delimiter, or None if the first rows have no header."""
    lines = ((number, line) for number, line in source.preview() if line.strip(" \t,;"))
    for number, line in islice(lines, MAX_TITLE_ROWS + 1):
        for delimiter in _DELIMITERS:
            with suppress(ValueError):  # A title need not be a well-formed row.
                row = next(split_rows(iter([(number, line[:_MAX_HEADER_CHARS])]), delimiter, source))
                if is_header(row[1], options, is_spaced=delimiter == " "):
                    return row, delimiter
    return _header_with_unknown_names(source)


def _header_with_unknown_names(source: Source) -> tuple[Row, str] | None:
    """Find a CSV file's header that names only the words: its other cells are no labels, and never recur.

    If it has just one other column, that is named as the labels.
    """
    if suffix_of(Path(source.name)) != ".csv":
        return None
    lines = [line for line in islice(source.preview(), _N_PROBE_LINES) if line[1].strip()]
    delimiter = max("\t,;", key=lambda delimiter: sum(delimiter in line for _, line in lines))
    rows: list[Row] = []
    with suppress(ValueError):  # The last line may end inside a quoted cell.
        rows.extend(split_rows(iter(lines), delimiter, source))
    n_titles = sum(1 for _ in takewhile(lambda row: not any(row[1][1:]), rows[:MAX_TITLE_ROWS]))
    if n_titles == len(rows):
        return None
    number, names = rows[n_titles]
    word_name = next(filter(is_word_name, names), None)
    others = {name for name in names if name and name != word_name}
    if not word_name or not others or any(others.intersection(cells) for _, cells in rows[n_titles + 1 :]):
        return None
    if any(is_entity_label(name) or name.isupper() > word_name.isupper() for name in others):
        return None
    if len(others) == 1:
        names = ["label" if name in others else name for name in names]
    return (number, names), delimiter


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Find the header and the delimiter, and yield the sentences."""
    header, delimiter = find_header(source, options) or _without_header(source)
    first_number = header[0] + 1 if header else 0

    def below(lines: Lines) -> Rows:
        return split_rows(dropwhile(lambda line: line[0] < first_number, lines), delimiter, source)

    yield from parse_sheet(
        below(source.lines()), lambda: below(source.preview()), header, delimiter, source, options
    )


def parse_sheet(
    rows: Rows,
    preview: Callable[[], Rows],
    header: Row | None,
    delimiter: str,
    source: Source,
    options: Options,
) -> Iterator[Sentence]:
    """Yield the sentences of the rows below a sheet's header. `preview` gives those rows again."""
    if header:
        source.skipped["lines above the header"] += header[0] - 1
    first = list(islice((row for row in preview() if any(row[1])), _N_PROBE_ROWS))
    if holds_lists([cells for _, cells in first], header[1] if header else []):
        yield from parse_rows(rows, preview(), header, source, options)
        return
    table = Table(_padded(rows, header), _padded(preview(), header), delimiter, header, is_sheet=True)
    yield from parse_table(table, source, options)


def _padded(rows: Rows, header: Row | None) -> Rows:
    """Restore the empty, unnamed cells at the end of a row, which some programs do not write."""
    names = header[1] if header else []
    n_named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    for number, cells in rows:
        if n_named <= len(cells) < len(names):
            cells += [""] * (len(names) - len(cells))
        yield number, cells


def _without_header(source: Source) -> tuple[Row | None, str]:
    """Return the header and the delimiter when `find_header` finds none. A word list may have one."""
    number, line = next(((number, line) for number, line in source.preview() if line.strip()), (0, ""))
    if is_word_name(line) and line.strip().isalpha():
        return (number, [WORD_NAMES[0]]), "\t"
    lines = sample_lines(source)
    return None, max("\t;,|", key=lambda delimiter: sum(delimiter in line for line in lines))


def split_rows(lines: Lines, delimiter: str, source: Source) -> Rows:
    """Split the lines into rows of stripped cells, each with the line where it starts."""
    if delimiter in "\t| ":
        # A bare " is a common word in these, so only a wholly quoted cell is taken as quoted.
        for number, line in lines:
            cells = line.split(None if delimiter == " " else delimiter)
            yield number, [_unquote(cell.strip(" ")) for cell in cells]
        return
    start = 0

    def texts() -> Iterator[str]:
        nonlocal start
        for number, line in lines:
            start = start or number
            yield line + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True):
            yield start, [cell.strip(" \t") for cell in cells]
            start = 0
    except csv.Error as error:
        cause = f'the row is not valid CSV ({error}). A quotation mark as a word is written """".'
        raise source.error(start, cause) from None


def _unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell) if cell[:1] == '"' else None
    return match[1].replace('""', '"') if match else cell
