"""The reader of Excel workbooks. Each sheet is read like a CSV file."""

import datetime
import io
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import dropwhile, islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from ..options import Options
from ..sentence import Sentence
from ..source import MAX_LINE_CHARS, Source
from .sheets import MAX_TITLE_ROWS, is_header, is_word_name, parse_sheet
from .table import Row, Rows

_MAX_ROWS = 1_048_576  # Excel's own limit.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, LookupError, SyntaxError, TypeError, ValueError)


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Yield the sentences of every visible sheet with a header, or else of the first that is not empty."""
    with closing(_load(source)) as book:
        sheets = [sheet for sheet in book.worksheets if _first_rows(sheet, source)]
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        headed = [(sheet, header) for sheet in visible if (header := _header(sheet, source, options))]
        chosen: list[tuple[Any, Row | None]] = [*headed] or [(sheet, None) for sheet in visible[:1]]
        source.dropped["sheets that are hidden or have no header"] += len(sheets) - len(chosen)
        source.choices["sheets"] = ", ".join(sheet.title for sheet, _ in chosen)
        for sheet, header in chosen:
            source.unit = f"sheet {sheet.title!r}, row"
            rows = _below(sheet, header, source)
            preview = partial(_below, sheet, header, source.dry_run())
            yield from parse_sheet(rows, preview, header, "", source, options)


def has_header(source: Source, options: Options) -> bool:
    """Check whether any sheet has the header of a corpus."""
    with closing(_load(source)) as book:
        return any(_header(sheet, source, options) for sheet in book.worksheets)


def visible_rows(source: Source) -> Rows:
    """Yield the rows of the first visible sheet that is not empty."""
    with closing(_load(source)) as book:
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheets = (sheet for sheet in visible if _first_rows(sheet, source))
        for sheet in islice(sheets, 1):
            source.unit = f"sheet {sheet.title!r}, row"
            yield from _rows(sheet, source)


def exact_sheets(source: Source) -> Iterator[Iterator[tuple[int, list[Any]]]]:
    """Yield the numbered rows of each visible sheet that is not empty, with their values unchanged."""
    from openpyxl.utils.escape import unescape  # Excel writes a carriage return as _x000D_.

    def rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
        for number, values in _values(sheet, source):
            if any(value not in (None, "") for value in values):
                yield number, [unescape(value) if isinstance(value, str) else value for value in values]

    with closing(_load(source)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible" and any(rows(sheet)):
                source.unit = f"sheet {sheet.title!r}, row"
                yield rows(sheet)


def _load(source: Source) -> Any:
    """Open the workbook read-only, after checking its unpacked size."""
    from openpyxl import load_workbook

    data = io.BytesIO(source.read_bytes())
    with _damage_reported(source), ZipFile(data) as archive:
        size = sum(member.file_size for member in archive.infolist())
    source.check_unpacked_size(size)
    with _damage_reported(source):
        return load_workbook(data, read_only=True, data_only=True, keep_links=False)


@contextmanager
def _damage_reported(source: Source) -> Iterator[None]:
    """Turn the many errors that a damaged workbook causes into one ValueError."""
    try:
        yield
    except _DAMAGE:
        remedy = "Save it again, without a password."
        raise ValueError(f"{source.name} is not a whole .xlsx workbook. {remedy}") from None


def _first_rows(sheet: Any, source: Source) -> list[Row]:
    """Return the first rows that are not empty, as far down as a header may be."""
    rows = (row for row in _rows(sheet, source.dry_run()) if any(row[1]))
    return list(islice(rows, MAX_TITLE_ROWS + 1))


def _header(sheet: Any, source: Source, options: Options) -> Row | None:
    rows = _first_rows(sheet, source)
    if rows and len(rows[0][1]) == 1 and is_word_name(rows[0][1][0]):
        return rows[0]
    return next((row for row in rows if is_header(row[1], options)), None)


def _below(sheet: Any, header: Row | None, source: Source) -> Rows:
    """Yield the rows below the header, padded to its width, since a workbook does not store empty cells."""
    number, names = header or (0, [])
    for row_number, cells in dropwhile(lambda row: row[0] <= number, _rows(sheet, source)):
        yield row_number, cells + [""] * (len(names) - len(cells))


def _rows(sheet: Any, source: Source) -> Rows:
    """Yield the sheet's numbered rows as text, without the empty cells at their ends."""
    for number, values in _values(sheet, source):
        cells = [_text(value, source) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if sum(map(len, cells)) > MAX_LINE_CHARS:
            raise source.error(number, f"the row is longer than the limit of {MAX_LINE_CHARS:,} characters.")
        yield number, cells


def _values(sheet: Any, source: Source) -> Iterator[tuple[int, tuple]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    with _damage_reported(source):
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > _MAX_ROWS:
                raise ValueError("too many rows")
            yield number, values


def _text(value: Any, source: Source) -> str:
    """Convert a cell's value to text."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        source.changed["cells that the spreadsheet has turned into dates"] += 1
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip(" \t")
