"""The writer of formats with one token in each row: column files, spreadsheets and a table for a terminal."""

import csv
import io
from collections import Counter
from collections.abc import Sequence

from spacy.tokens import Doc

from ...doc.multiwords import true_forms
from ...views import display_width, plain
from ..sentence import Original
from ..tables.table import ESCAPED_HEADER, escape, is_document_start
from .annotation import FIELDS, Columns, check_cells, columns_of, sentences

_LABEL_FIELDS = ("pos", "tag", "entity")
_MAX_PADDING = 80


class RowWriter:
    """A callable that renders each Doc as rows.

    Every row has the same columns: `fields`, or else the annotation that the first sentence has.
    """

    def __init__(self, format: str, fields: Sequence[str] | None, dropped: Counter[str]) -> None:
        self.format = format
        self.fields = fields
        self.is_inferred = fields is None
        self.dropped = dropped
        self.n_sentences = 0

    def __call__(self, doc: Doc, original: Original | None, entities: list[str]) -> str:
        forms = true_forms(doc)
        return "".join(
            self._block(columns_of(tokens, entities) | {"word": [forms[token.i] for token in tokens]})
            for tokens in sentences(doc, self.dropped)
        )

    def _block(self, columns: Columns) -> str:
        """Render one sentence."""
        self.n_sentences += 1
        present = [field for field in FIELDS if any(columns[field])]
        if self.fields is None:
            usual = FIELDS if self.format == "table" else _LABEL_FIELDS
            self.fields = [field for field in present if field in usual] or ["tag"]
        if self.is_inferred:
            self.dropped.update(f"sentences' {field}" for field in present if field not in self.fields)
        columns = {name: columns[name] for name in ("word", *self.fields)}
        if self.format == "table":
            return _table(columns)
        check_cells(columns, self.format)
        if marker := next(filter(is_document_start, columns["word"]), None):
            raise ValueError(f"The word {marker!r} marks a document in {self.format}. Write conllu instead.")
        rows = list(zip(*columns.values(), strict=True))
        if self.format == "columns":
            return "".join("\t".join(cell or "_" for cell in row) + "\n" for row in rows) + "\n"
        text = io.StringIO()
        writer = csv.writer(text, delimiter="," if self.format == "csv" else "\t", lineterminator="\n")
        if self.n_sentences == 1:
            writer.writerow([*ESCAPED_HEADER, *self.fields])
        writer.writerows([self.n_sentences, i, *map(escape, row)] for i, row in enumerate(rows, 1))
        return text.getvalue()


def _table(columns: Columns) -> str:
    """Render one sentence as aligned columns under a header."""
    if "head" in columns:
        columns = {"id": [str(i + 1) for i in range(len(columns["head"]))], **columns}
    padded = []
    for name, values in columns.items():
        cells = [name.upper(), *(plain(value) or "_" for value in values)]
        width = min(max(map(display_width, cells)), _MAX_PADDING)
        padded.append([cell + " " * (width - display_width(cell)) for cell in cells])
    return "".join("  ".join(row).rstrip(" ") + "\n" for row in zip(*padded, strict=True)) + "\n"
