"""Sheets and plain lists of terms: their header, and their columns of terms, labels and ids."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..errors import OptionError, Remedy
from .source import Source, brief
from .tables.sheets import MAX_TITLE_ROWS, split_rows
from .tables.table import Row, name_key
from .tables.workbook import visible_rows

Column = int | str | None
TermRow = tuple[int, str, str, str | None, bool | None]  # The line, term, label, id and "case_sensitive".

TERM_COLUMN = Remedy("term_column=", "--term-column")
LABEL_COLUMN = Remedy("label_column=", "--term-label-column")
ID_COLUMN = Remedy("id_column=", "--term-id-column")

# The names in a header, without case, punctuation or a final s.
_TERM_NAMES = {"term", "pattern", "phrase", "name", "text", "word", "keyword", "synonym", "alia", "mention"}
_LABEL_NAMES = {"label", "type", "tag", "cla", "category", "entitytype", "kind"}
_ID_NAMES = {"id", "code", "identifier", "kbid", "entityid", "cui", "qid", "uri", "ticker", "symbol"}
_OTHER_NAMES = {
    *("entity", "title", "description", "note", "comment", "source", "casesensitive", "value", "item"),
    *("company", "organisation", "organization", "person", "city", "country", "product", "drug", "disease"),
}
_ENDS_AS_NAME = re.compile(r"\w+[ _-](?i:names?|terms?)|\w+[a-z]Names?")
_ENDS_AS_ID = re.compile(r"[\w -]+[ _-](?i:ids?|codes?)|\w+[a-z](?:I[Dd]|Code)")
_ID_SHAPE = re.compile(r"\S*\d\S*")
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "no", "n", "0"), False),
    "": None,
}
_DELIMITERS = "\t;,|"
_N_PROBE_LINES = 100
_N_SAMPLE_ROWS = 2000
_MIN_EVIDENCE_ROWS = 20  # With fewer rows, even labels need not repeat.
_MAX_CODED_LABELS = 150  # Labels may look like ids, as T047 does, but there are few of them.


class Columns(NamedTuple):
    """The columns of terms, labels and ids, each by position or by name, or None."""

    term: Column
    label: Column
    id: Column


def read_sheet(source: Source, suffix: str, label: str | None, stated: Columns) -> Iterator[TermRow]:
    """Yield the terms of a sheet or a plain list."""
    rows = visible_rows(source) if suffix == ".xlsx" else _text_rows(source, suffix, label, stated)
    filled = [row for row in rows if any(row[1])]
    if not filled:
        return
    n_above = _n_rows_above(filled, label, stated, source, is_sheet=suffix in (".csv", ".tsv", ".xlsx"))
    header = filled[n_above - 1][1] if n_above else []
    sample = [cells for _, cells in filled[n_above :: 1 + len(filled) // _N_SAMPLE_ROWS]]
    width = len(header) or max(2, Counter(map(len, sample)).most_common(1)[0][0])
    term, own_label, term_id = _choose(header, _columns(sample, width), label, stated, source)
    case = _named(header, {"casesensitive"})
    for number, cells in islice(filled, n_above, None):
        if cells == header:  # Files were joined here.
            continue
        if len(cells) != width:
            cells = _fitted(cells, width, number, source)
        yield (
            number,
            cells[term],
            "" if own_label is None else cells[own_label],
            None if term_id is None else cells[term_id],
            None if case is None else _truth(cells[case], number, source),
        )


def _text_rows(source: Source, suffix: str, label: str | None, stated: Columns) -> Iterator[Row]:
    """Split a text file into rows of cells.

    A comma may be part of a term, so when `label` is given, lines are split only if the file is a sheet.
    """
    lines = list(islice((line for _, line in source.preview() if line.strip()), _N_PROBE_LINES))
    delimiter = max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))
    n_split = sum(delimiter in line for line in lines)
    is_named_sheet = suffix in (".csv", ".tsv")
    if label and delimiter != "\t" and stated == (None, None, None):
        is_sheet = is_named_sheet and n_split == len(lines)
    else:
        is_sheet = 2 * n_split > len(lines)
    if is_sheet or any(_is_named(line.split(delimiter), stated) for line in lines[: MAX_TITLE_ROWS + 1]):
        return split_rows(source.lines(), delimiter, source)
    if is_named_sheet:  # One column, in which a spreadsheet quotes some cells.
        return ((number, cells[:1]) for number, cells in split_rows(source.lines(), "\t", source))
    return ((number, [line.strip()]) for number, line in source.lines())


def _key(name: str) -> str:
    """Normalise a column's name for comparison with the known names."""
    return re.sub("ies$", "y", name_key(name)).rstrip("s")


def _role(name: str) -> str | None:
    """Return "term", "label", "id" or "other" for a name that headers use, and otherwise None."""
    key = _key(name)
    name = name.strip('" ')
    if key in _TERM_NAMES or _ENDS_AS_NAME.fullmatch(name):
        return "term"
    if key in _ID_NAMES or _ENDS_AS_ID.fullmatch(name):
        return "id"
    return "label" if key in _LABEL_NAMES else "other" if key in _OTHER_NAMES else None


def _is_named(cells: list[str], stated: Columns) -> bool:
    """Check whether a row is surely a header: it has the names that the user gave, or two known roles."""
    if names := {name_key(column) for column in stated if isinstance(column, str)}:
        return names <= set(map(name_key, cells))
    roles = set(map(_role, cells)) - {None}
    # In "Code,PRODUCT", the second cell is a label.
    return len(roles - {"other"}) > 1 or (len(roles) > 1 and not any(map(_is_known_label, cells)))


def _is_known_label(cell: str) -> bool:
    return cell.isupper() and _role(cell) == "other"


def _n_rows_above(
    rows: list[Row], label: str | None, stated: Columns, source: Source, *, is_sheet: bool
) -> int:
    """Return the number of rows above the terms: the header and any titles, or 0 if there is no header."""
    top = [cells for _, cells in rows[: MAX_TITLE_ROWS + 1]]
    below = [cells for _, cells in rows[MAX_TITLE_ROWS + 1 : _N_SAMPLE_ROWS]]
    for i, cells in enumerate(top):
        if _is_named(cells, stated) and all(sum(map(bool, title)) < len(cells) for title in top[:i]):
            return i + 1
    first = top[0]
    if len(first) == 1:
        is_noun = _role(first[0]) is not None or _key(first[0]) == _key(label or "")
        return int(is_noun if is_sheet else _key(first[0]) in _TERM_NAMES)
    columns = _columns([*top[1:], *below], len(first))
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return 0  # A label or an id comes again.
    if any(_role(cell) in ("term", "label", "id") and not cell.isupper() for cell in first):
        return 1
    if any(_stands_out(cell, column) for cell, column in zip(first, columns, strict=True)):
        source.warn(
            f"{source.unit} {rows[0][0]}, {brief(first)}, is unlike the rest, and is read as a header."
        )
        return 1
    return 0


def _stands_out(name: str, column: list[str]) -> bool:
    """Check whether the first cell of a column is unlike all the others, in its shape or in being alone."""
    counts = Counter(filter(None, column))
    if len(column) < 2 or not counts or not name or _ID_SHAPE.fullmatch(name):
        return False
    if all(map(_ID_SHAPE.fullmatch, counts)) or (all(map(str.isupper, counts)) and not name.isupper()):
        return True
    return not name.isupper() and min(counts.values()) >= _MIN_EVIDENCE_ROWS


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[cells[i] if i < len(cells) else "" for cells in rows] for i in range(width)]


def _named(header: list[str], keys: set[str]) -> int | None:
    return next((i for i, name in enumerate(header) if _key(name) in keys), None)


def _position(column: Column, option: Remedy, header: list[str], width: int, source: Source) -> int | None:
    """Return the position of a column that the user gave, or raise an error that lists the columns."""
    if column is None:
        return None
    if type(column) is int and -width <= column < width:
        return column % width
    keys = list(map(name_key, header))
    if isinstance(column, str) and name_key(column) in keys:
        return header.index(column) if column in header else keys.index(name_key(column))
    first = next(line for _, line in source.preview() if line.strip()) if source.unit == "line" else ""
    known = f"Its columns are {header}" if header else f"It has {width} columns, and starts {brief(first)}"
    cause = f"{source.name} has no column {column!r}. {known}. Give "
    raise OptionError(cause, option, " a name in its header, or a position from 0.")


def _choose(
    header: list[str], columns: list[list[str]], label: str | None, stated: Columns, source: Source
) -> tuple[int, int | None, int | None]:
    """Return the positions of the terms, labels and ids: as stated, or else as named, or else by content."""
    options = (TERM_COLUMN, LABEL_COLUMN, ID_COLUMN)
    term, own_label, term_id = (
        _position(column, option, header, len(columns), source)
        for column, option in zip(stated, options, strict=True)
    )
    seeks_labels = own_label is None and not (label and term is not None)
    free = [i for i in range(len(columns)) if i not in (term, own_label, term_id)]

    def take(candidates: list[int]) -> int | None:
        if candidates:
            free.remove(candidates[0])
        return candidates[0] if candidates else None

    def named(role: str) -> list[int]:
        return [i for i in free if header and _role(header[i]) == role]

    if term is None:
        term = take(named("term"))
    if term_id is None and (term is not None or len(free) > 1):
        term_id = take(named("id"))
    free[:] = [i for i in free if any(columns[i]) or i in named("label")]
    n_needed = term is None  # One column must be left for the terms.
    if seeks_labels and len(free) > n_needed:
        own_label = take(named("label"))
        if own_label is None and not (label and header):
            labels = [i for i in free if _holds_labels(columns[i], label) and i not in named("id")]
            if n_needed and len(free) == 2 and any(_holds_ids(columns[i]) for i in free):
                # These may be a few terms and their ids, so a label must repeat or be in capitals.
                labels = [i for i in labels if _wordiness(columns[i]) < (len(columns[i]), 1)]
            if sum(not _varies(columns[i]) for i in labels) > 1 and len(free) > 2:
                cause = f"{source.name} has several columns that could hold the labels. Choose with "
                raise OptionError(cause, LABEL_COLUMN, " and a name in its header, or a position from 0.")
            own_label = take(sorted(labels, key=lambda i: (_wordiness(columns[i]), -i)))
            _warn_if_overruled(own_label, columns, label, source)
    if term is None:
        term = take(sorted(free, key=lambda i: (_holds_ids(columns[i]), not _varies(columns[i])))) or 0
    if term_id is None and len(free) == 1 and not (header and _role(header[free[0]])):
        term_id = take([i for i in free if _holds_ids(columns[i])])
    return term, own_label, term_id


def _varies(column: list[str]) -> bool:
    """Check whether over half of the cells are different."""
    cells = list(filter(None, column))
    return 2 * len(set(cells)) > len(cells)


def _holds_ids(column: list[str]) -> bool:
    """Check whether nearly all the cells are single words with a digit."""
    cells = list(filter(None, column))
    return sum(_ID_SHAPE.fullmatch(cell) is not None for cell in cells) > 0.9 * len(cells)


def _holds_labels(column: list[str], label: str | None) -> bool:
    """Check whether a column repeats as labels do. It takes more to overrule the user's `label`."""
    cells = list(filter(None, column))
    n_distinct = len(set(cells))
    repeats = not _varies(cells)
    if label:
        return label in cells or (repeats and n_distinct <= _MIN_EVIDENCE_ROWS and not _holds_ids(cells))
    if _holds_ids(cells):
        return repeats and n_distinct <= _MAX_CODED_LABELS
    return repeats or len(cells) < _MIN_EVIDENCE_ROWS


def _warn_if_overruled(
    position: int | None, columns: list[list[str]], label: str | None, source: Source
) -> None:
    """Warn if a column without a name gives every term a label, so that the user's goes unused."""
    if label and position is not None and label not in columns[position] and all(columns[position]):
        found = f"column {position} is read as labels, such as {brief(columns[position][0])}."
        source.warn(f"{found} To label every term {label}, name the column of terms with ", TERM_COLUMN, ".")


def _wordiness(cells: list[str]) -> tuple[int, int]:
    """Return a sort key that is lower for labels than for terms: labels repeat more, or are in capitals."""
    return len(set(cells) - {""}), sum(not cell.isupper() for cell in cells if cell)


def _fitted(cells: list[str], width: int, number: int, source: Source) -> list[str]:
    """Pad a row to the sheet's width, or raise an error if it is wider."""
    if any(cells[width:]):
        raise source.error(
            number, 'the row has more cells than the rest. Put a term with a comma in "quotes".'
        )
    return cells + [""] * (width - len(cells))


def _truth(cell: str, number: int, source: Source) -> bool | None:
    """Parse a cell of the column case_sensitive. An empty one is None."""
    if cell.lower() not in _TRUTHS:
        raise source.error(number, f"case_sensitive is true, false or empty, not {brief(cell)}.")
    return _TRUTHS[cell.lower()]
