"""The reader of terms: EntityRuler patterns, a sheet of terms and labels, or a plain list."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import OptionError, Remedy
from .options import check_encoding
from .source import Source, brief, suffix_of
from .tables.sheets import MAX_TITLE_ROWS, split_rows
from .tables.table import Row, name_key
from .tables.workbook import visible_rows

TERM_NAMES = {"term", "pattern", "phrase", "name", "text", "word"}
LABEL_NAMES = {"label", "type", "tag", "class", "category", "entitytype"}
_DELIMITERS = "\t;,"
_N_PROBE_LINES = 100
_GIVE_LABEL = Remedy("label=", "--term-label")

Term = dict[str, Any]


def read_terms(
    path: str | os.PathLike | TextIO, *, label: str | None = None, encoding: str = "utf-8"
) -> list[Term]:
    """Read a list of terms for `learn_terms`.

    path (str | PathLike | TextIO): A file or an open text stream. It holds EntityRuler patterns as JSON, a
        sheet of terms and labels, or one term on each line.
    label (str | None): The label of the terms for which the file gives none.
    encoding (str): The text encoding of the file.
    RETURNS (list[dict]): The terms. Each has a "label", a "pattern" and a "source", which is the file's name
        and the line.
    RAISES (ValueError): If the file is unreadable, malformed or empty, or if a term has no label.
    """
    check_encoding(encoding)
    origin = Path(path).expanduser() if isinstance(path, str | os.PathLike) else path
    source = Source(origin, encoding)
    suffix = suffix_of(origin) if isinstance(origin, Path) else ""
    if suffix == ".xlsx":
        found = _from_rows(list(visible_rows(source)), source)
    else:
        lines = list(islice((line.strip() for _, line in source.preview() if line.strip()), _N_PROBE_LINES))
        is_json = suffix in (".jsonl", ".json") or (lines and lines[0].startswith('{"'))
        found = _from_json(source) if is_json else _from_rows(_rows(source, lines, suffix, label), source)
    terms = []
    for number, pattern, own_label in found:
        if not (own_label or label):
            raise source.error(
                number, f"the term {brief(pattern)} has no label. Give one with ", _GIVE_LABEL, "."
            )
        terms.append({"label": own_label or label, "pattern": pattern, "source": (source.name, number)})
    if not terms:
        raise OptionError(f"there are no terms in {source.name}.")
    return terms


def _from_json(source: Source) -> Iterator[tuple[int, str, str]]:
    """Yield the line, pattern and label of each term in JSON Lines or a JSON array."""
    lines = [(number, line) for number, line in source.lines() if line.strip()]
    if lines and lines[0][1].lstrip().startswith("["):
        lines = [(1, "\n".join(line for _, line in lines))]
    for number, line in lines:
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise source.error(number, f"this is not valid JSON ({error}).") from None
        for term in value if isinstance(value, list) else [value]:
            pattern = term.get("pattern") if isinstance(term, dict) else None
            if isinstance(pattern, list):
                cause = "this is a token pattern, and terms are plain strings, found in any letter case."
                raise source.error(
                    number, f"{cause} Give its words as one string, or use spaCy's entity_ruler."
                )
            if not (isinstance(pattern, str) and pattern.strip() and isinstance(term.get("label", ""), str)):
                raise source.error(number, 'a term is like {"label": "DRUG", "pattern": "folic acid"}.')
            yield number, pattern, term.get("label", "")


def _rows(source: Source, lines: list[str], suffix: str, label: str | None) -> list[Row]:
    """Split the file into rows of cells, given its first `lines`.

    A comma may be part of a term, so when `label` is given, lines are split only if the file is a sheet.
    """
    delimiter = max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))
    n_split = sum(delimiter in line for line in lines)
    is_named_sheet = suffix in (".csv", ".tsv")
    if label:
        is_sheet = n_split == len(lines) and (is_named_sheet or delimiter == "\t")
    else:
        is_sheet = 2 * n_split > len(lines)
    if is_sheet or any(_names_both(line.split(delimiter)) for line in lines[: MAX_TITLE_ROWS + 1]):
        return list(split_rows(source.lines(), delimiter, source))
    if is_named_sheet:  # One column, in which a spreadsheet quotes some cells.
        return [(number, cells[:1]) for number, cells in split_rows(source.lines(), "\t", source)]
    return [(number, [line.strip()]) for number, line in source.lines()]


def _from_rows(rows: list[Row], source: Source) -> Iterator[tuple[int, str, str]]:
    """Find the columns of terms and of labels, and yield each row's line, term and label."""
    rows = [(number, cells) for number, cells in rows if any(cells)]
    if not rows:
        return
    titled = (i for i, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]) if _names_both(cells))
    rows = rows[next(titled, 0) :]
    keys = _keys(rows[0][1])
    term_column = next((i for i, key in enumerate(keys) if key in TERM_NAMES), None)
    label_column = next((i for i, key in enumerate(keys) if key in LABEL_NAMES), None)
    has_header = term_column is not None and (label_column is not None or len(keys) == 1)
    if len(keys) == 2 and label_column is not None:  # Such as "drug,type". TYPE would be a label.
        has_header |= not rows[0][1][label_column].isupper()
    width = len(keys) if has_header else 2
    rows = rows[has_header:]
    for number, cells in rows:
        if any(cells[width:]):
            raise source.error(
                number,
                'the row has more cells than a term and a label. Put a term with a comma in "quotes", or '
                "add a header that names the columns term and label.",
            )
    table = [cells + [""] * (width - len(cells)) for _, cells in rows]
    if not has_header:
        label_column = min((1, 0), key=lambda column: _wordiness([cells[column] for cells in table]))
    if not has_header or term_column is None:
        term_column = 1 - (label_column or 0)
    for (number, _), cells in zip(rows, table, strict=True):
        if not cells[term_column]:
            raise source.error(number, "the row has a label, and no term.")
        yield number, cells[term_column], "" if label_column is None else cells[label_column]


def _keys(cells: list[str]) -> list[str]:
    """Normalise the cells for comparison with TERM_NAMES and LABEL_NAMES."""
    return [name_key(cell).removesuffix("s") for cell in cells]


def _names_both(cells: list[str]) -> bool:
    """Check whether the row is a header that names both a term column and a label column."""
    return not (TERM_NAMES.isdisjoint(_keys(cells)) or LABEL_NAMES.isdisjoint(_keys(cells)))


def _wordiness(cells: list[str]) -> tuple[int, int]:
    """Return a sort key that is lower for labels than for terms: labels repeat more, or are in capitals."""
    return len(set(cells) - {""}), sum(not cell.isupper() for cell in cells if cell)
