"""The reader of sheets with a sentence in each row and lists in the cells, as from pandas or Label Studio."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..labels import is_entity_label
from ..options import Options
from ..sentence import Sentence
from ..source import Source, brief
from ..tables.table import LABEL_NAMES, TEXT_NAMES, WORD_NAMES, Row, Rows, name_key
from .entry import Entry, EntryError, Fields, errors_at
from .sentences import parse_entries
from .tools import to_entry

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"{_STRING}|\d+")
_NUMPY_LIST = re.compile(rf"\[\s*(?:{_STRING}|\d+)(?:\s+(?:{_STRING}|\d+))+\s*\]")
_LIST_START = re.compile(r"""\[\s*(?:['"‘’“”{(\[]|\d+[,\s])""")
_UPPER_PREFIX = re.compile(r"[BIESLU]-.")
_KEYS = {
    **dict.fromkeys(WORD_NAMES, "tokens"),
    **{"text": "text", "sentence": "text", "tag": "tags", "label": "labels", "entity": "entities"},
    **{"ner": "ner_tags", "nertag": "ner_tags", "pos": "pos_tags", "postag": "pos_tags"},
}


def holds_lists(rows: list[list[str]], names: list[str]) -> bool:
    """Check whether the rows are sentences: their cells hold spans, lists or several entity labels."""
    if any('"start":' in cell and _is_list(cell) for cells in rows for cell in cells):
        return True
    n_listing = sum(any(_is_list(cell) or _is_label_run(cell) for cell in cells) for cells in rows)
    if not 0 < len(rows) <= 2 * n_listing:
        return False
    keys = [name_key(name) for name in names]
    for i, cells in enumerate(zip(*rows, strict=False)):  # A row for each word may have a list as well.
        is_single = not any(" " in cell or _is_list(cell) or _is_label_run(cell) for cell in cells)
        is_labels = all(cell != "0" and is_entity_label(cell) for cell in cells)
        if is_single and (is_labels or (i < len(keys) and keys[i] in WORD_NAMES)):
            return False
    return True


def _is_list(cell: str) -> bool:
    return _LIST_START.match(cell) is not None and cell.endswith("]")


def _split_labels(cell: str) -> list[str]:
    return cell.replace(",", " ").split()


def _are_entity_labels(cell: str) -> bool:
    labels = _split_labels(cell)
    return bool(labels) and all(label == "O" or _UPPER_PREFIX.match(label) for label in labels)


def _is_label_run(cell: str) -> bool:
    """Check whether the cell holds the labels of several words.

    Labels separated by commas may be one word's nested entities, so they count only if one is O.
    """
    labels = _split_labels(cell)
    return len(labels) > 1 and ("O" in labels or "," not in cell) and _are_entity_labels(cell)


def parse_rows(
    rows: Rows, preview: Rows, header: Row | None, source: Source, options: Options
) -> Iterator[Sentence]:
    """Yield a sentence for each row. `preview` gives the same rows again."""
    source.choices["rows"] = "a sentence each"
    entries = _entries(rows, header, source, options)
    again = _entries(preview, header, source.dry_run(), options)
    return parse_entries(entries, again, source, options)


def _entries(rows: Rows, header: Row | None, source: Source, options: Options) -> Iterator[Entry]:
    """Yield an entry for each row that is neither blank nor a header."""
    names = header[1] if header else None
    for number, cells in rows:
        if not any(cells) or cells == names:
            continue
        if names is None:
            names = _assumed_names(cells)
            if names is cells:
                continue
        with errors_at(number, source):
            entry = to_entry(number, _fields(names, cells, options), source, options)
        if entry is not None:
            yield entry


def _assumed_names(first: list[str]) -> list[str]:
    """Return the first row if it can be a header. Otherwise, name the last two columns tokens and tags."""
    if not any(_is_list(cell) or _are_entity_labels(cell) for cell in first):
        return first
    return [*(f"column {i}" for i in range(len(first) - 2)), "tokens", "tags"]


def _fields(names: list[str], cells: list[str], options: Options) -> Fields:
    """Convert a row to the fields that a JSON entry would have."""
    if any(cells[len(names) :]):
        raise EntryError(f"the row has {len(cells)} cells under {len(names)} names. Quote each list.")
    stated = {
        _stated_key(names, column): str(column) for column in (options.word_column, options.label_column)
    }
    fields: Fields = {}
    for name, cell in zip(names, cells, strict=False):
        key = name_key(name)
        is_text = key in (*TEXT_NAMES, "sentence") and not (_is_list(cell) and cell[1:2] in "'\"")
        value = _list(cell) if not is_text and (cell == "[]" or cell[:1] + cell[-1:] == "[]") else cell
        is_entities = key not in (*WORD_NAMES, *TEXT_NAMES, "sentence") and _are_entity_labels(cell)
        is_labels = key in LABEL_NAMES or is_entities or key == name_key(str(options.label_column))
        if isinstance(value, str) and is_labels:
            value = _split_labels(cell) or None
        fields[stated.get(key) or _KEYS.get(key, name)] = value
    has_labels = any(
        isinstance(value, list) and value and isinstance(value[0], str | int) for value in fields.values()
    )
    word_key = str(options.word_column or "tokens")
    words = fields.get(word_key, fields.get("text"))
    if isinstance(words, list) or (has_labels and isinstance(words, str)):
        fields[word_key] = words if isinstance(words, list) else words.split()
    return fields


def _stated_key(names: list[str], column: int | str | None) -> str | None:
    """Return the normalised name of the column that the user gave by position or by name."""
    if isinstance(column, int) and -len(names) <= column < len(names):
        return name_key(names[column])
    return None if column is None else name_key(str(column))


def _list(cell: str) -> Any:
    """Parse a list in the notation of JSON, Python or NumPy. Return any other cell as it is."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    literal = f"[{','.join(_ITEM.findall(cell))}]" if _NUMPY_LIST.fullmatch(cell) else cell
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        if isinstance(values := ast.literal_eval(literal), list) and ... not in values:
            return values
    if _is_list(cell):
        raise EntryError(f"{brief(cell)} is not a whole list. Save the table again, or as JSONL.")
    return cell
