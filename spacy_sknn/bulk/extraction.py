"""Extracting a row for each entity from the user's records."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spacy.language import Language

from ..doc.found import find_spans
from ..errors import Option, OptionError
from ..formats.records import Record, as_text, is_missing
from ..formats.source import brief
from ..formats.text import MAX_TEXT_CHARS
from ..formats.write.entities import Row
from ..formats.write.jsonl import free_name
from ..pipeline.lookup import components
from .stream import BATCH_LENGTH
from .texts import cut_for, cut_text, exact_input, is_warm, zone

COLUMNS = ("id", "start", "end", "label", "text", "confidence", "entity_id")

_N_CHECKED = 1000  # If so many dicts have no text, its key is taken to be wrong.
_busy = threading.Lock()  # A memory zone frees the strings of every thread.


class Part(NamedTuple):
    """A record's text, or a stretch of a long one."""

    id: Any
    offset: int
    text: str
    kept: tuple[Any, ...] = ()  # The values of the fields that go into each row.


@dataclass(frozen=True)
class Extraction:
    """The options of `extract`, which describes them."""

    keep: Sequence[str] = ()
    min_confidence: float = 0.0
    targets: Sequence[str] = ()
    batch_size: int = 1000

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise OptionError(Option("min_confidence"), f" must be from 0 to 1, not {self.min_confidence}.")
        if self.batch_size < 1:
            raise OptionError(Option("batch_size"), f" must be 1 or more, not {self.batch_size}.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of a row's values."""
        return *COLUMNS, *(free_name(name, COLUMNS) for name in self.keep)

    def batches(self, records: Iterable[Record]) -> Iterator[list[Part]]:
        """Yield the records that have text, in batches of bounded length.

        Raise ValueError if no record of the first batch has a field of `keep`.
        """
        batch: list[Part] = []
        length = 0
        names: dict[str, None] | None = {}  # The fields of the records, until the first batch is full.
        for record in records:
            if names is not None:
                names |= dict.fromkeys(["text", *record.fields])
            kept = tuple(record.text if name == "text" else record.fields.get(name) for name in self.keep)
            for offset, text in cut_text(record.text, MAX_TEXT_CHARS) if record.text else ():
                batch.append(Part(record.id, offset, text, kept))
                length += len(text)
                if len(batch) >= self.batch_size or length >= BATCH_LENGTH:
                    self._check_keep(names)
                    yield batch
                    batch = []
                    length = 0
                    names = None
        self._check_keep(names)
        if batch:
            yield batch

    def _check_keep(self, names: Mapping[str, None] | None) -> None:
        if names and (missing := [name for name in self.keep if name not in names]):
            cause = (
                f" names {missing[0]!r}. Besides their ids, the records have {', '.join(map(brief, names))}."
            )
            raise OptionError(Option("keep"), cause)

    def rows(self, nlp: Language, batch: Sequence[Part]) -> list[Row]:
        """Tag a batch, and return a tuple of the `columns` for each entity. Threads take turns."""
        keys = span_keys(nlp, self.targets)
        pieces = [(part, part.offset + at, text) for part in batch for at, text in cut_for(nlp, part.text)]
        rows = []
        with _busy, zone(nlp, active=is_warm(nlp)):
            docs = nlp.pipe(exact_input(nlp, text) for _, _, text in pieces)
            for (part, offset, text), doc in zip(pieces, docs, strict=True):
                spans = find_spans(doc, keys)
                if self.min_confidence:
                    spans = [span for span in spans if span.reaches(self.min_confidence)]
                rows += [
                    (
                        part.id,
                        offset + start,
                        offset + end,
                        label,
                        text[start:end],
                        confidence,
                        own_id,
                        *part.kept,
                    )
                    for start, end, label, confidence, own_id in spans
                ]
        return rows


def span_keys(nlp: Language, targets: Sequence[str] = ()) -> list[str | None]:
    """Return the span groups that the pipeline's sknn components fill, after None if it sets `doc.ents`."""
    keys = [pipe.target.spans_key for pipe in components(nlp, targets) if pipe.target.marks_spans]
    sets_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    if not (keys := [None] * (sets_entities and not targets) + keys):
        raise ValueError(
            "the pipeline finds no entities or spans. Train the target ner or spans, or use sknn tag."
        )
    return list(dict.fromkeys(keys))


def as_records(items: Any, text_column: str = "text", id_column: str = "id") -> Iterator[Record]:
    """Yield a Record for each string, dict, Record or row of a DataFrame. An id is a position by default."""
    if isinstance(items, str | bytes | os.PathLike | Mapping):
        raise ValueError(f"Give a list of records, not one {type(items).__name__}. read_records reads files.")
    if hasattr(items, "itertuples"):
        names = list(items.columns)
        items = (dict(zip(names, row, strict=True)) for row in items.itertuples(index=False, name=None))
    keys: dict[Any, None] = {}  # Those of the dicts so far, until one has the text.
    for position, item in enumerate(items):
        if isinstance(item, Record):
            yield item
        elif isinstance(item, Mapping):
            fields = dict(item)
            if text_column not in keys:
                keys |= dict.fromkeys(fields)
                if position >= _N_CHECKED:
                    _check_keys(keys, text_column, id_column)
            text = as_text(fields.pop(text_column, None))
            id = fields.pop(id_column, position)
            yield Record(f"row:{position}" if is_missing(id) else id, text, fields)
        elif isinstance(item, list | tuple):
            raise ValueError(f'{brief(item)} is not a record. Give a string, or a dict with "text" and "id".')
        else:
            yield Record(position, as_text(item))
    _check_keys(keys, text_column, id_column)


def _check_keys(keys: Mapping[Any, None], text_column: str, id_column: str) -> None:
    """Raise an error if the dicts have no text, but other keys that could hold it."""
    if text_column not in keys and keys.keys() - {id_column}:
        listed = ", ".join(map(brief, keys))
        cause = f"The records have no {text_column!r}. Their keys are {listed}. Name one with "
        raise OptionError(cause, Option("text_column"), ".")


def extract(
    nlp: Language,
    records: Iterable[Any],
    *,
    text_column: str = "text",
    id_column: str = "id",
    keep: Sequence[str] = (),
    min_confidence: float = 0.0,
    targets: Sequence[str] = (),
    batch_size: int = 1000,
) -> Iterator[dict[str, Any]]:
    """Find the entities and spans of some documents, and stream a row for each, in order.

    A row has the keys "id", "start", "end", "label", "text", "confidence" and "entity_id". Its text is
    `text[start:end]` of its record. A record without text gives no rows.

    nlp (Language): The pipeline. No other thread may call it directly while the rows are being made.
    records (Iterable): Strings, dicts, the Records of `read_records`, or a pandas DataFrame. One without an
        id gets its position, from 0.
    text_column (str): The key of the text in a dict.
    id_column (str): The key of the id in a dict.
    keep (Sequence[str]): Other fields to copy into each row. A name that a row has gets the prefix "record_".
    min_confidence (float): Leave out what has a lower confidence.
    targets (Sequence[str]): Only the entities or spans of these targets or components.
    batch_size (int): The most records to read before any is tagged.
    RETURNS (Iterator[dict[str, Any]]): The rows. `pandas.DataFrame(rows)` makes a table of them.
    RAISES (ValueError): If an option is invalid, the pipeline finds no spans, or the records lack a column.
    """
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    extraction = Extraction(keep, min_confidence, targets, batch_size)
    span_keys(nlp, targets)
    columns = extraction.columns
    batches = extraction.batches(as_records(records, text_column, id_column))
    return (dict(zip(columns, row, strict=True)) for batch in batches for row in extraction.rows(nlp, batch))
