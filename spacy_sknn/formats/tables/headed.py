"""The rows of a sheet of records, with each cell exactly as it is written, under the sheet's header."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from ..source import BYTE_ORDER_MARK, MAX_LINE_CHARS, Source
from .sheets import MAX_TITLE_ROWS
from .workbook import exact_sheets

Cells = Iterator[tuple[int, list[Any]]]  # Each row that is not empty, with the line where it starts.
IsHeader = Callable[[list[str]], bool]

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_MAX_HEADER_CHARS = 100_000


class Sheet(NamedTuple):
    """A sheet's column names, and its rows below them."""

    names: list[str]
    rows: Cells
    has_header: bool  # If not, `names` holds the cells of the first row, which `rows` has too.


def read_sheets(source: Source, format: str, is_header: IsHeader) -> Iterator[Sheet]:
    """Yield the one sheet of a "csv" or "tsv" file, or those of an "xlsx" workbook that have a header.

    If none of a workbook's sheets has a header, the first is yielded.
    """
    if format != "xlsx":
        yield _headed(_split(source, *_dialect(source, format, is_header)), is_header)
        return
    has_header = [_headed(rows, is_header).has_header for rows in exact_sheets(source.dry_run())]
    for i, rows in enumerate(exact_sheets(source)):
        if has_header[i] or (i == 0 and not any(has_header)):
            yield _headed(rows, is_header)
        else:
            source.dropped["sheets without the column of text"] += 1


def _headed(rows: Cells, is_header: IsHeader) -> Sheet:
    """Find the header among the first rows, below any title."""
    above = []
    for number, cells in islice(rows, MAX_TITLE_ROWS + 1):
        if is_header(names := _names(cells)):
            return Sheet(names, rows, True)
        above.append((number, cells))
    widest = max((cells for _, cells in above), key=lambda cells: sum(map(bool, _names(cells))), default=[])
    return Sheet(_names(widest), chain(above, rows), False)


def _names(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _dialect(source: Source, format: str, is_header: IsHeader) -> tuple[str, bool]:
    """Return the delimiter, and whether the header has a space after each, which is then not text.

    It is the delimiter that gives the widest header, or else the commonest in the first lines.
    """
    delimiters = _DELIMITERS[format]
    n_lines = dict.fromkeys(delimiters, 0)
    pieces = (piece[:_MAX_HEADER_CHARS].lstrip(BYTE_ORDER_MARK) for piece in source.preview_pieces())
    for line in islice(filter(str.strip, pieces), MAX_TITLE_ROWS + 1):
        split = {mark: _names(next(csv.reader([line], delimiter=mark))) for mark in delimiters}
        if fitting := [mark for mark in delimiters if is_header(split[mark])]:
            mark = max(fitting, key=lambda mark: len(split[mark]))
            return mark, line.count(f"{mark} ") == line.count(mark) > 0
        for mark in delimiters:
            n_lines[mark] += len(split[mark]) > 1
    return max(delimiters, key=n_lines.__getitem__), False


def _split(source: Source, delimiter: str, is_padded: bool) -> Cells:
    """Parse the text as CSV. Between tabs, a row that is not well quoted has no quoting."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    pieces = source.pieces()
    again: list[str] = []  # Lines to parse once more, last first.
    taken: list[str] = []  # The lines of the current row.
    number = 1

    def lines() -> Iterator[str]:
        while line := again.pop() if again else next(pieces, ""):
            source.check_line(number + len(taken), line)
            taken.append(line)
            yield line if len(taken) > 1 else line.lstrip(BYTE_ORDER_MARK)

    parse = partial(csv.reader, delimiter=delimiter, strict=True, skipinitialspace=is_padded)
    reader = parse(lines())
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter != "\t":
                remedy = 'Put each text in quotation marks, and write one inside it as "".'
                raise source.error(number, f"the row is not valid CSV ({error}). {remedy}") from None
            again += taken[:0:-1]
            del taken[1:]
            cells = taken[0].rstrip("\r\n").split(delimiter)
            reader = parse(lines())
        if any(cell and not cell.isspace() for cell in cells):
            yield number, cells
        number += len(taken)
        taken.clear()
