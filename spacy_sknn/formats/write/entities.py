"""The writer of tables with an entity in each row: CSV, TSV, JSON Lines and Parquet."""

import csv
import pickle
import re
import tempfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from types import SimpleNamespace
from typing import IO, Any, TextIO

from ..records import import_parquet
from ..tables.table import escape
from .jsonl import to_json

TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?")  # A spreadsheet does not run it.
_PLAIN = {int, float, type(None)}  # A column of these needs no escaping.
_ROW_GROUP_SIZE = 50_000
_KNOWN_TYPES = {"start": "int64", "end": "int64", "confidence": "float64"}

Row = tuple[Any, ...]


def render_rows(rows: list[Row], columns: Sequence[str], format: str) -> Any:
    """Return a batch of rows as `write_table` takes it: as text or, for Parquet, unchanged."""
    if format == "parquet":
        return rows
    if format == "jsonl":
        return "".join([to_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows])
    lines: list[str] = []
    # The writer quotes a cell for the characters of its line ending, so that must have both.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter="," if format == "csv" else "\t")
    columns_of_cells = (
        cells if _PLAIN.issuperset(map(type, cells)) else map(_cell, cells)
        for cells in zip(*rows, strict=True)
    )
    writer.writerows(zip(*columns_of_cells, strict=True))
    return "".join([line[:-2] + "\n" for line in lines])


def _cell(value: Any) -> Any:
    """Return a value for a sheet, escaped if a spreadsheet would run it as a formula."""
    if isinstance(value, str):
        return value if value[:1].isalnum() or _NEGATIVE_NUMBER.fullmatch(value) else escape(value)
    return to_json(value) if isinstance(value, list | dict) else value


def write_table(batches: Iterable[Any], columns: Sequence[str], format: str, stream: TextIO) -> None:
    """Write the batches of `render_rows`, under a header if the format has one."""
    if format == "parquet":
        _write_parquet(batches, columns, stream.buffer)
        return
    header = "" if format == "jsonl" else render_rows([tuple(columns)], columns, format)
    for text in batches:  # The header waits for the first batch, so that a bad input prints nothing.
        stream.write(header + text)
        stream.flush()
        header = ""
    stream.write(header)


def _write_parquet(batches: Iterable[list[Row]], columns: Sequence[str], stream: IO[bytes]) -> None:
    """Write Parquet. The rows wait in a temporary file, since the last of them may decide a column's type."""
    arrow = import_parquet()
    samples: list[dict[type, Any]] = [{} for _ in columns]  # For each column, a value of each type.
    n_batches = 0
    with tempfile.TemporaryFile() as spool:
        for rows in filter(None, batches):
            for sample, values in zip(samples, zip(*rows, strict=True), strict=True):
                sample.update(zip(map(type, values), values, strict=True))
            pickle.dump(rows, spool)
            n_batches += 1
        spool.seek(0)
        kinds = [
            _KNOWN_TYPES.get(name) or _arrow_type(one, arrow)
            for name, one in zip(columns, samples, strict=True)
        ]
        schema = arrow.schema(zip(columns, kinds, strict=True))
        with arrow.parquet.ParquetWriter(stream, schema) as writer:
            group: list[Row] = []
            for i in range(n_batches):
                group += pickle.load(spool)
                if len(group) >= _ROW_GROUP_SIZE or i + 1 == n_batches:
                    typed = zip(zip(*group, strict=True), kinds, strict=True)
                    arrays = [_as_strings(values) if kind == "string" else values for values, kind in typed]
                    writer.write_table(arrow.table(arrays, schema=schema))
                    group = []


def _arrow_type(sample: dict[type, Any], arrow: Any) -> Any:
    """Return the type of a column with these types of value. Mixed and nested values become strings."""
    kinds = sample.keys() - {type(None)}
    if kinds == {int, float}:
        return "float64"
    if len(kinds) != 1 or not kinds.isdisjoint((str, list, dict, Decimal)):
        return "string"
    return arrow.infer_type([sample[kinds.pop()]])


def _as_strings(values: Iterable[Any]) -> list[str | None]:
    return [v if v is None else to_json(v) if isinstance(v, list | dict) else str(v) for v in values]
