"""The reader of the user's unlabelled documents, from text files, JSON, sheets and Parquet."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Option, OptionError, OptionWarning
from .discovery import CORPUS_SUFFIXES, Input, find_named_inputs
from .exports.cells import holds_lists
from .exports.values import read_values
from .options import FORMATS, check_choice, check_encoding
from .source import Source, brief, suffix_of
from .tables.headed import Sheet, read_sheets
from .tables.table import ID_NAMES, LABEL_NAMES, WORD_NAMES, name_key
from .text import read_texts

UNITS = ("file", "line", "paragraph")
SHEET_FORMATS = ("csv", "tsv", "xlsx")
RECORD_FORMATS = ("text", "jsonl", "json", *SHEET_FORMATS, "parquet")
_SUFFIX_FORMATS = {
    **{f".{format}": format for format in RECORD_FORMATS},
    **{".txt": "text", ".md": "text", ".ndjson": "jsonl", ".tab": "tsv"},
}
# Columns, by `name_key`. The first is taken if it is there, and another only if it is the only one.
_TEXT_NAMES = ("text", "content", "body", "sentence", "data")
_ID_NAMES = ("id", "docid", "documentid", "recordid", "noteid", "textid", "rowid", "uid", "uuid", "pmid")
_N_SAMPLED = 50  # The number of rows by which a file is judged.
_MAX_WORD_CHARS = 20
_N_SNIFFED_LINES = 5
_CORPUS_LINE = re.compile(r'\{"|-DOCSTART-|# \w+ =|\S+\t\S+(\t|$)|(\S+ ){1,3}(O|[BIESLU]-\S+)$')

Entries = Iterator[tuple[int, Any]]  # Rows or JSON values, each with the line where it starts.


class Record(NamedTuple):
    """One of the user's documents."""

    id: Any  # As the file has it, so a JSON number stays a number.
    text: str  # Exactly as given. It is empty if the record has none.
    fields: Mapping[str, Any] = {}  # The other columns or keys.
    file: str | None = None
    line: int | None = None  # Where it starts.


@dataclass(frozen=True)
class Reading:
    """The options of `read_records`, which describes them."""

    format: str | None = None
    encoding: str = "utf-8"
    text_column: int | str | None = None
    id_column: int | str | None = None
    unit: str | None = None
    word_column: int | str | None = None  # Of a corpus. It names the text if the column turns out to be that.

    def __post_init__(self) -> None:
        check_choice("format", self.format or "text", tuple(dict.fromkeys((*RECORD_FORMATS, *FORMATS))))
        check_choice("unit", self.unit or "file", UNITS)
        check_encoding(self.encoding)

    @property
    def column(self) -> int | str | None:
        """The column that the user has named for the text."""
        return self.word_column if self.text_column is None else self.text_column

    def format_of(self, source: Source) -> str:
        """Return the input's format, or "corpus" for an extension that only corpus files have."""
        suffix = suffix_of(source.origin) if isinstance(source.origin, Path) else ""
        return self.format or _SUFFIX_FORMATS.get(suffix, "corpus" if suffix in CORPUS_SUFFIXES else "text")


def read_records(
    path: Input | Iterable[Input],
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    text_column: int | str | None = None,
    id_column: int | str | None = None,
    unit: str | None = None,
) -> Iterator[Record]:
    """Stream unlabelled documents, each with its id, its exact text and its other fields.

    A text file's id is its path. Any other record without an id gets its row or line number, from 1.
    That follows the file's path and a colon if there are several files.

    path (str | PathLike | TextIO | Iterable): A file, a folder, an open text stream, or a list of those.
    format (str | None): "text", "jsonl", "json", "csv", "tsv", "xlsx" or "parquet". By default, each file's
        extension decides.
    encoding (str): The text encoding of the files.
    text_column (int | str | None): The column of text: a name, a JSON key or a position from 0. By default,
        the one named "text".
    id_column (int | str | None): The column of ids, given in the same way. By default, the one named "id".
    unit (str | None): What makes a record of plain text: "file", "line" or "paragraph". By default, a file
        is one record, and a stream has one on each line.
    RETURNS (Iterator[Record]): The records, in order.
    RAISES (ValueError): If a file is malformed, or its column of text is missing or ambiguous.
    """
    reading = Reading(format, encoding, text_column, id_column, unit)
    sources = find_sources(path, reading)
    return (record for source in sources for record in records_of(source, reading))


def find_sources(paths: Input | Iterable[Input], reading: Reading) -> list[Source]:
    """Return the inputs, with each folder replaced by its files. Warn of the files that are left out."""
    passed_over: Counter[str] = Counter()
    found = find_named_inputs(paths, passed_over, partial(_refusal, reading))
    _warn_left_out("Folders", passed_over)
    sources = [Source(origin, reading.encoding, name) for name, origin in found]
    for source in sources:
        source.is_alone = len(sources) == 1
    return sources


def _refusal(reading: Reading, file: Path) -> str | None:
    """Return the reason why a file of a folder is not read, or None."""
    suffix = suffix_of(file)
    if suffix not in _SUFFIX_FORMATS and suffix not in CORPUS_SUFFIXES:
        return None if reading.format == "text" else f"files of other kinds ({suffix or 'no extension'})"
    if suffix in (".json", ".xlsx") and not _holds_text(Source(file, reading.encoding), reading):
        return f"files that hold no text ({suffix})"
    return None


def _holds_text(source: Source, reading: Reading) -> bool:
    """Check whether a JSON file or a workbook has records or a corpus, and not settings or statistics."""
    with suppress(ValueError):
        preview = source.dry_run()
        return is_corpus(preview, reading) or any(islice(records_of(preview, reading), 1))
    return False


def _warn_left_out(name: str, counts: Counter[str]) -> None:
    if counts:
        listed = ", ".join(f"{reason}: {n:,}" for reason, n in counts.items())
        warnings.warn(f"{name}: left out {listed}.", stacklevel=3)


def is_corpus(source: Source, reading: Reading) -> bool:
    """Check whether the input has tokens of its own, and so is for `read_corpus`.

    This may use up the start of a stream, so pass `source.replay()` to that function.
    """
    format = reading.format_of(source)
    if format not in RECORD_FORMATS:
        return True
    if format in ("text", "parquet") or reading.text_column is not None or reading.id_column is not None:
        return False
    if format not in SHEET_FORMATS:
        _, entry = next(read_values(source.dry_run()), (0, ""))
        if not isinstance(entry, dict):
            return isinstance(entry, list)
        keys = ("tokens", "words", "tokenized_text", "text") if reading.column is None else [reading.column]
        return any(isinstance(entry.get(key), list) for key in keys)
    try:
        with closing(_sheets(source.dry_run(), reading)) as sheets:
            return any(_has_tokens(sheet, reading) for sheet in islice(sheets, 1))
    except ValueError:  # The reader of records says what is wrong.
        return False


def _has_tokens(sheet: Sheet, reading: Reading) -> bool:
    """Check whether a sheet has a word in each row, or lists of words or of their labels."""
    rows = [[str(cell or "").strip() for cell in cells] for _, cells in islice(sheet.rows, _N_SAMPLED)]
    keys = [name_key(name) for name in sheet.names]

    def column(i: int) -> list[str]:
        return [cells[i] for cells in rows if i < len(cells) and cells[i]]

    def are_words(cells: list[str]) -> bool:
        return 5 * sum(" " in cell or len(cell) > _MAX_WORD_CHARS for cell in cells) <= len(cells)

    if not sheet.has_header:
        is_named = any(name_key(cell) in WORD_NAMES for cells in rows for cell in cells)
        has_ids = any(key in _ID_NAMES for key in keys) and not any(key in LABEL_NAMES for key in keys)
        is_narrow = not has_ids and all(are_words(column(i)) for i in range(len(keys)))
        return bool(rows) and (is_named or is_narrow or holds_lists(rows, []))
    words = [cell for i, key in enumerate(keys) if key in WORD_NAMES for cell in column(i)]
    if reading.column is None and not all(cell.replace(".", "").isdecimal() for cell in words):
        return True
    labels = [cell for i, key in enumerate(keys) if key in LABEL_NAMES for cell in column(i)]
    if holds_lists([[cell] for cell in labels if "{" not in cell], []) and "id" not in keys:
        return True
    text = _matches(sheet.names, reading.column, _TEXT_NAMES)[:1]
    groups = [column(i) for i, key in enumerate(keys) if key in ID_NAMES and i not in text]
    has_runs = any(len(set(ids)) < len(rows) for ids in groups)  # A sentence's words share its id.
    is_claimed = has_runs or any(key in LABEL_NAMES for key in keys) or reading.word_column is not None
    return bool(rows) and is_claimed and all(are_words(column(i)) for i in text)


def records_of(source: Source, reading: Reading, *, tidy: bool = False) -> Iterator[Record]:
    """Yield the records of one input.

    tidy: strip each line of plain text, and join a paragraph's lines with spaces.
    """
    format = reading.format_of(source)
    if format not in RECORD_FORMATS:
        raise OptionError(
            f"{source.name} is a corpus, and has no records. Use sknn tag, or read it as plain text with ",
            Option("format", "text"),
            ".",
        )
    if format == "text":
        records = _text_records(source, reading, tidy)
    elif format in SHEET_FORMATS:
        records = _sheet_records(source, reading)
    else:
        entries = _parquet_entries(source) if format == "parquet" else read_values(source)
        records = _entry_records(entries, source, reading)
    has_text = False
    for record in records:
        has_text = has_text or bool(record.text.strip())
        yield record
    if not source.is_dry_run:
        _warn_left_out(source.name, source.dropped)
        if not has_text and source.is_alone:
            warnings.warn(f"{source.name} holds no text.", stacklevel=2)


def _numbered(source: Source, number: int, *, among_ids: bool = False) -> int | str:
    """Make an id for a record without one. Among the user's own ids, a bare number could be one of them."""
    return number if source.is_alone and not among_ids else f"{source.name}:{number}"


def _text_records(source: Source, reading: Reading, tidy: bool) -> Iterator[Record]:
    """Yield the records of plain text, and warn if its first lines all look like those of a corpus."""
    unit = reading.unit or ("file" if isinstance(source.origin, Path) else "line")
    opening: list[str] = []
    for number, text in read_texts(source, unit, tidy=tidy):
        if len(opening) < _N_SNIFFED_LINES and not reading.format:
            opening += islice(filter(str.strip, text[:10_000].splitlines()), _N_SNIFFED_LINES - len(opening))
            if sum(bool(_CORPUS_LINE.match(line)) for line in opening) == _N_SNIFFED_LINES:
                cause = f"{source.name} is read as raw text, but looks like a corpus. Say which with "
                choices = (Option("format", "columns"), ", conllu, jsonl, tsv or text.")
                warnings.warn(OptionWarning(cause, *choices), stacklevel=2)
        yield Record(
            source.name if unit == "file" else _numbered(source, number), text, {}, source.name, number
        )


def _matches(names: Sequence[str], wanted: int | str | None, usual: Sequence[str]) -> list[int]:
    """Return the positions of the columns that could be the wanted one, or else one with a usual name."""
    if str(wanted or usual[0]) in names and wanted != 0:
        return [i for i, name in enumerate(names) if name == str(wanted or usual[0])]
    if isinstance(wanted, int):
        return [wanted % len(names)] if -len(names) <= wanted < len(names) else []
    keys = [name_key(name) for name in names]
    best = usual[0] if wanted is None else name_key(wanted)
    found = [i for i, key in enumerate(keys) if key == best]
    return found or [i for i, key in enumerate(keys) if wanted is None and key in usual]


def _choose(names: Sequence[str], source: Source, reading: Reading) -> tuple[int, int | None]:
    """Return the positions of the text and of the id. Raise an error that lists the columns if need be."""
    texts = _matches(names, reading.column, _TEXT_NAMES)
    ids = _matches(names, reading.id_column, _ID_NAMES)
    for what, found, wanted in (("text", texts, reading.column), ("id", ids, reading.id_column)):
        if len(found) == 1 or (what == "id" and wanted is None):
            continue
        problem = "no column" if not found else "several columns"
        named = f"for the {what}" if wanted is None else repr(wanted)
        raise OptionError(
            f"{source.name} has {problem} {named}. Its columns are {', '.join(map(brief, names))}. ",
            "Give the name of one, or its position from 0, with ",
            Option(f"{what}_column"),
            ".",
        )
    return texts[0], ids[0] if len(ids) == 1 else None


def _sheets(source: Source, reading: Reading) -> Any:
    """Return a generator of the input's sheets, each under the header that names its text."""

    def is_header(names: list[str]) -> bool:
        if isinstance(reading.column, int) and str(reading.column) not in names:
            named = (*_TEXT_NAMES, *_ID_NAMES, name_key(str(reading.id_column)))
            return any(name_key(name) in named for name in names)
        return bool(_matches(names, reading.column, _TEXT_NAMES))

    return read_sheets(source, reading.format_of(source), is_header)


def _sheet_records(source: Source, reading: Reading) -> Iterator[Record]:
    n_rows = 0
    for names, rows, has_header in _sheets(source, reading):
        if not names:
            continue
        if not has_header and isinstance(reading.column, int):
            names = [str(i) for i in range(len(names))]
        text_at, id_at = _choose(names, source, reading)
        keys = [name if name and name not in names[:i] else f"{name}{i}" for i, name in enumerate(names)]
        others = [(key, i) for i, key in enumerate(keys) if i not in (text_at, id_at)]
        for number, cells in rows:
            if any(cells[len(names) :]):
                cause = f"the row has {len(cells)} cells, and the header has {len(names)}."
                raise source.error(number, f"{cause} Name each column, and put each text in quotation marks.")
            cells += [""] * (len(names) - len(cells))
            n_rows += 1
            id = None if id_at is None else cells[id_at]
            if is_missing(id):
                id = _numbered(source, n_rows, among_ids=id_at is not None)
            fields = {key: cells[i] for key, i in others if names[i] or cells[i]}
            yield Record(id, as_text(cells[text_at]), fields, source.name, number)


def _entry_records(entries: Entries, source: Source, reading: Reading) -> Iterator[Record]:
    """Yield a record for each JSON value or Parquet row. The first that has a text names the keys."""
    entries = ((number, _fields(entry, number, source, reading)) for number, entry in entries)
    first = []
    names: list[str] = []
    for number, entry in islice(entries, _N_SAMPLED):
        first.append((number, entry))
        names += [key for key in entry if key not in names]
        has_id = reading.id_column is None or _matches(names, reading.id_column, _ID_NAMES)
        if has_id and _matches(names, reading.column, _TEXT_NAMES):
            break
    if not names:
        return
    text_at, id_at = _choose(names, source, reading)
    id_key = "id" if id_at is None else names[id_at]
    for row, (number, fields) in enumerate(chain(first, entries), 1):
        text = fields.pop(names[text_at], None)
        if isinstance(text, list | dict):
            raise source.error(number, f"{names[text_at]!r} holds {brief(text)}. Make it a string.")
        id = text if id_at == text_at else fields.pop(id_key, None)
        if is_missing(id):
            id = _numbered(source, row, among_ids=id_at is not None)
        yield Record(id, as_text(text), fields, source.name, number)


def _fields(entry: Any, number: int, source: Source, reading: Reading) -> dict[str, Any]:
    """Return an entry as a dict. A bare string is a text, and Label Studio keeps its fields under "data"."""
    if isinstance(entry, dict):
        inner = entry.pop("data") if isinstance(entry.get("data"), dict) and "text" not in entry else {}
        return entry | inner
    if isinstance(entry, list):
        raise source.error(number, f'{brief(entry)} is not a record. Write it as {{"text": "..."}}.')
    return {str(reading.column or "text"): entry}


def _parquet_entries(source: Source) -> Entries:
    arrow = import_parquet()
    source.unit = "row"
    try:
        data = source.origin if source.is_file else arrow.BufferReader(source.read_bytes())
        with arrow.parquet.ParquetFile(data) as file:
            batches = file.iter_batches(batch_size=256)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except arrow.ArrowException as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None


def import_parquet() -> Any:
    """Return the module pyarrow, with its Parquet support. Raise ImportError if it is not installed."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError(
            'Parquet needs pyarrow. In a clone of spacy-sknn, run: pip install ".[parquet]"'
        ) from None
    return pyarrow


def is_missing(value: Any) -> bool:
    """Check whether a cell is empty: None, an empty string, NaN, or pandas's NA or NaT."""
    if isinstance(value, str):
        return not value
    return value is None or str(value) in ("nan", "<NA>", "NaT")


def as_text(value: Any) -> str:
    """Return a cell as text. A missing value gives an empty string."""
    if isinstance(value, bytes):
        return value.decode()
    return "" if is_missing(value) else str(value)
