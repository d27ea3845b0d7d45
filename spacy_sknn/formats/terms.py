"""The reader of terms: EntityRuler patterns, a sheet of terms and labels, or a plain list."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ..errors import OptionError, Remedy
from ..phrases.keys import MAX_WORDS
from ..phrases.patterns import is_too_long, spell_token_pattern
from .exports.spans import clean_id, clean_label
from .exports.values import read_start, read_values
from .labels import report_lookalikes
from .options import check_encoding
from .source import Source, brief, suffix_of
from .term_sheets import LABEL_COLUMN, Column, Columns, TermRow, read_sheet

_GIVE_LABEL = Remedy("label=", "--term-label")

Term = dict[str, Any]


def read_terms(
    path: str | os.PathLike | TextIO,
    *,
    label: str | None = None,
    encoding: str = "utf-8",
    term_column: Column = None,
    label_column: Column = None,
    id_column: Column = None,
) -> list[Term]:
    """Read a list of terms for `learn_terms`. Terms that are empty or too long are counted in a warning.

    path (str | PathLike | TextIO): A file or an open text stream. It holds EntityRuler patterns as JSON, a
        sheet of terms with their labels or ids, or one term on each line.
    label (str | None): The label of the terms for which the file gives none. With `term_column` and without
        `label_column`, it is the label of every term in a sheet.
    encoding (str): The text encoding of the file.
    term_column (int | str | None): The column of terms, as a position from 0, a name in the header or a JSON
        key. By default, it is detected from the header or the values.
    label_column (int | str | None): The column of labels, given in the same way.
    id_column (int | str | None): The column of ids, given in the same way.
    RETURNS (list[dict]): The terms. Each has a "label", a "pattern" and a "source", which is the file's name
        and the line. It has an "id" and "case_sensitive" if the file gives them.
    RAISES (ValueError): If the file is unreadable, malformed or empty, or if a term has no label.
    """
    check_encoding(encoding)
    origin = Path(path).expanduser() if isinstance(path, str | os.PathLike) else path
    source = Source(origin, encoding)
    suffix = suffix_of(origin) if isinstance(origin, Path) else ""
    columns = Columns(term_column, label_column, id_column)
    is_json = suffix in (".jsonl", ".json") or (suffix != ".xlsx" and _starts_as_json(source))
    rows = _from_json(source, columns) if is_json else read_sheet(source, suffix, label, columns)
    terms = _to_terms(rows, label, source)
    if not terms:
        raise OptionError(f"there are no terms in {source.name}. {_left_out(source)}".strip())
    report_lookalikes(Counter(term["label"] for term in terms), source)
    for warning in source.warnings:
        warnings.warn(warning, stacklevel=2)
    if note := _left_out(source):
        warnings.warn(f"{source.name}: {note}", stacklevel=2)
    return terms


def _starts_as_json(source: Source) -> bool:
    return "".join(read_start(source).split()).startswith(('{"', '[{"'))


def _left_out(source: Source) -> str:
    """Return a sentence that counts what was left out, or an empty string."""
    counts = ", ".join(f"{reason}: {n:,}" for reason, n in (+source.dropped).items())
    first = f" The first is in {source.choices['first']}." if "first" in source.choices else ""
    return f"Left out {counts}.{first}" if counts else ""


def _to_terms(rows: Iterator[TermRow], label: str | None, source: Source) -> list[Term]:
    """Make a term of each row, and count those that cannot be terms."""
    terms = []
    for number, pattern, own_label, term_id, is_case_sensitive in rows:
        if not pattern or is_too_long(pattern):
            reason = f"terms of over {MAX_WORDS} words and marks" if pattern else "empty terms"
            source.dropped[reason] += 1
            source.choices.setdefault("first", f"{source.unit} {number}")
            continue
        term_label = clean_label(own_label) or label
        if not term_label:
            cause = f"the term {brief(pattern)} has no label. Give one with "
            raise source.error(number, cause, _GIVE_LABEL, ", or name their column with ", LABEL_COLUMN, ".")
        term: Term = {"label": term_label, "pattern": pattern, "source": (source.name, number)}
        if term_id and (term_id := clean_id(term_id)):
            term["id"] = term_id
        if is_case_sensitive is not None:
            term["case_sensitive"] = is_case_sensitive
        terms.append(term)
    return terms


def _from_json(source: Source, columns: Columns) -> Iterator[TermRow]:
    """Yield each term in JSON Lines or a JSON array."""
    defaults = ("pattern", "label", "id")
    pattern_key, label_key, id_key = (str(key or name) for key, name in zip(columns, defaults, strict=True))
    for number, value in read_values(source):
        for term in value if isinstance(value, list) else [value]:
            fields = term if isinstance(term, dict) else {"pattern": term}
            pattern = fields.get(pattern_key, fields)
            label = fields.get(label_key) or ""
            is_case_sensitive = None
            if isinstance(pattern, list):
                try:
                    pattern, is_case_sensitive = spell_token_pattern(pattern)
                except ValueError as error:
                    raise source.error(number, str(error)) from None
            is_case_sensitive = fields.get("case_sensitive", is_case_sensitive)
            if not (isinstance(pattern, str | None) and isinstance(label, str)):
                raise source.error(number, 'a term is like {"label": "DRUG", "pattern": "folic acid"}.')
            if not isinstance(is_case_sensitive, bool | None):
                raise source.error(number, f'"case_sensitive" is true or false, not {is_case_sensitive!r}.')
            term_id = fields.get(id_key)
            term_id = str(term_id) if type(term_id) is int else term_id
            yield number, (pattern or "").strip(), label, term_id, is_case_sensitive
