"""Detection of each column's role: from the options, else from the header, else from the values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from ...errors import Option
from ..labels import PREFIXED, is_entity_label
from ..options import Options, either
from ..source import Source, brief
from .choice import choose_entities, choose_labels, choose_words, report_alternatives
from .contents import Column
from .table import (
    DOCUMENT_NAMES,
    ID_NAMES,
    LABEL_NAMES,
    SENTENCE_NAMES,
    TEXT_NAMES,
    WORD_NAMES,
    Row,
    Rows,
    Table,
    is_document_start,
    name_key,
)

LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*:(?=.)")
_SAMPLE_ROWS = 5000
_ENOUGH_GAPS = 5
_BATCH_ROWS = 500
_SAMPLE_CHARS = 1_000_000
# A name in a header, but not a mistyped label such as BPER.
_COLUMN_NAME = re.compile(r"(?!(?!BIO|IOB|BILOU)[BI][A-Z]+$)[^\W\d_][\w ()#/.-]+")


@dataclass
class Layout:
    """The roles of a table's columns, and the way that it marks sentences."""

    columns: list[Column]
    word: int
    labels: dict[str, int]  # The position of each label column, by name.
    header: Row | None
    has_breaks: bool  # The file says where its sentences end.
    min_gap: int = 1  # The blank rows that end a sentence. More than one in a double-spaced file.
    entity: int | None = None  # The label column whose cells are like O or B-PER.
    outside: str = "O"  # That column's label for words outside entities.
    bare_types: set[str] = field(default_factory=set)  # Entity labels that have no prefix.
    sentence_ids: list[int] = field(default_factory=list)
    document_id: int | None = None
    counter: int | None = None  # The column that numbers the words of each sentence.
    has_prefix: bool = False  # Each word follows a language code, as in en:word.


def find_layout(table: Table, source: Source, options: Options) -> Layout | None:
    """Infer the layout from the table's first rows. Return None if it has no words."""
    sample, gaps = _sample(table)
    if not sample and not table.header:
        return None
    width = _width(sample, table)
    fitting = [row for row in sample if len(row[1]) == width]
    header = table.header
    if header is None and _starts_with_header(fitting, table):
        header = fitting.pop(0)
        (source.skipped if table.is_sheet else source.dropped)["first rows taken for a header"] += 1
    columns = _columns(fitting, width)
    if header is None and options.label_column is None and options.label_type != "none":
        _count_later_labels(columns, table.preview)
    number = (header or sample[0])[0]
    names = header[1] if header else []
    chooser = _Chooser(columns, names, number, table.is_sheet, source, options)
    words = chooser.words()
    if words.holds_prose and options.word_column is None:
        raise source.error(
            number,
            f"{chooser.name(words)} holds whole sentences, and no column has a label for each word. Give "
            "a word and its label a row, or confirm with ",
            Option("word_column", chooser.columns.index(words)),
            ".",
        )
    labels = chooser.labels(words)
    layout = Layout(columns, words.position, {chooser.name(c): c.position for c in labels}, header, any(gaps))
    for column in labels:
        if column.scheme.is_bare or column.scheme.has_suffixes:
            layout.bare_types.update(label for label in column.entity_types if label[-2:] not in ("-B", "_B"))
        elif column.holds_entities and layout.entity is None:
            layout.entity = column.position
            layout.outside = column.scheme.outside
    if gaps.total() >= _ENOUGH_GAPS and 0 < min(gaps) < max(gaps) and 2 * gaps[min(gaps)] > gaps.total():
        layout.min_gap = min(gaps) + 1
    layout.has_prefix = words.n_distinct > 1 and words.fraction(LANGUAGE_PREFIX.match) > 0.99
    if layout.entity is None and not header and table.separator == " " and 2 * len(fitting) <= len(sample):
        cause = "the lines have no columns in common, as in running text. Give a word and its label a line."
        raise source.error(number, cause)
    _find_sentence_columns(layout, chooser)
    chooser.report(layout)
    return layout


def _sample(table: Table) -> tuple[list[Row], Counter[int]]:
    """Return the first rows of words, and a histogram of the number of blank rows between them."""
    rows: list[Row] = []
    comments: list[Row] = []  # Read as words only if the file has nothing else.
    gaps: Counter[int] = Counter()
    n_blank = 0
    n_chars = 0
    for row in table.preview:
        cells = row[1]
        if not any(cells) or is_document_start(cells[0]):
            n_blank += 1
        elif not table.header or cells != table.header[1]:
            if rows or comments:
                gaps[n_blank] += 1
            n_blank = 0
            is_hashed = cells[0][:1] == "#" and not (table.is_sheet or PREFIXED.fullmatch(cells[-1]))
            (comments if is_hashed and cells[-1] != "O" else rows).append(row)
            n_chars += sum(map(len, cells)) + len(cells)
            if len(rows) == _SAMPLE_ROWS or n_chars > _SAMPLE_CHARS:
                break
    return rows or comments, gaps


def _width(sample: list[Row], table: Table) -> int:
    """Return the number of columns: that of the header, or else of most rows."""
    if table.header:
        return len(table.header[1])
    wide = [cells for _, cells in sample if len(cells) > 1]
    is_labelled = table.separator != " " or any(PREFIXED.fullmatch(cells[-1]) for cells in wide)
    if not wide or (2 * len(wide) < len(sample) and not is_labelled):
        return 1
    widths = Counter(map(len, wide))
    return max(sorted(widths), key=widths.__getitem__)


def _columns(rows: list[Row], width: int) -> list[Column]:
    return [Column(i, [cells[i] for _, cells in rows]) for i in range(width)]


def _starts_with_header(rows: list[Row], table: Table) -> bool:
    """Check whether the first row has a name, and not a label, above a column of labels."""
    if len(rows) < 2:
        return False
    first = rows[0][1]
    if table.is_sheet and first in ([*map(str, range(len(first)))], ["", *map(str, range(len(first) - 1))]):
        return len(first) > 1  # pandas numbers the columns that have no names.
    if any(map(is_entity_label, first[1:])) or PREFIXED.fullmatch(first[0]) or first[0] == "O":
        return False
    for name, column in zip(first, _columns(rows[1:], len(first)), strict=True):
        if name not in column.counts and _COLUMN_NAME.fullmatch(name):
            if column.holds_entities and any(map(PREFIXED.fullmatch, column.counts)):
                return True
            if table.is_sheet and column.holds_known_tags and not name.isupper():
                return True
    return False


def _count_later_labels(columns: list[Column], rest: Rows) -> None:
    """Count labels further down, since a column that is empty or all O so far may hold the entities."""
    if len(columns) < 3:
        return
    layers = [column for column in columns if not column.n_distinct or column.holds_entities]
    has_blank_layer = any(not column.entity_types for column in layers)
    while has_blank_layer and not any(column.holds_names for column in layers):
        if not (batch := list(islice(rest, _BATCH_ROWS))):
            return
        rows = [cells for _, cells in batch if len(cells) == len(columns) and cells[0][:1] != "#"]
        for column in layers:
            column.counts.update(filter(is_entity_label, (cells[column.position] for cells in rows)))


class _Chooser:
    """A finder of the word and label columns, by option, by name or by content."""

    def __init__(
        self,
        columns: list[Column],
        names: list[str],
        number: int,
        is_sheet: bool,
        source: Source,
        options: Options,
    ) -> None:
        # In a column file, several tabs in a row count as one.
        filled = [column for column in columns if any(column.counts)]
        self.columns = columns if is_sheet or names or not filled else filled
        self.names = names
        self.keys = [name_key(name) for name in names]
        self.number = number
        self.is_sheet = is_sheet
        self.source = source
        self.options = options

    def name(self, column: Column) -> str:
        """Return the column's name in the header, or else its position, for messages."""
        name = self.names[column.position] if self.names else ""
        return name or f"column {self.columns.index(column)}"

    def named(self, keys: tuple[str, ...]) -> list[Column]:
        """Return the columns whose normalised names are among the keys."""
        return [column for column, key in zip(self.columns, self.keys, strict=False) if key in keys]

    def stated(self, option: str) -> list[Column]:
        """Return the columns that the user chose with the option, if any."""
        value = getattr(self.options, option)
        if value is None:
            return []
        if isinstance(value, int) and -len(self.columns) <= value < len(self.columns):
            return [self.columns[value]]
        if isinstance(value, str) and (found := self.named((name_key(value),))):
            return found
        choices = f"0 to {len(self.columns) - 1}" + (f", or {brief(self.names)}" if self.names else "")
        cause = f" is {value!r}, but the columns here are {choices}. Choose one of those."
        raise self.source.error(self.number, Option(option), cause)

    def words(self) -> Column:
        """Choose the column of words."""
        found = self.stated("word_column") or self.named(WORD_NAMES) or self.named(TEXT_NAMES)
        if len(found) > 1:
            raise self._choice_error("word_column", found)
        if found:
            return found[0]
        taken = self.stated("label_column") + self.named((*LABEL_NAMES, *ID_NAMES))
        has_labels = any(column.holds_entities or column.holds_known_tags for column in self.columns)
        if self.is_sheet and not self.names and not has_labels:
            raise self.source.error(
                self.number,
                "found no header that names a word column (word or token) and a label column (tag or "
                "label). Name yours with ",
                Option("word_column"),
                " and ",
                Option("label_column"),
                ", or give their positions if there is no header, such as ",
                Option("word_column", 0),
                ".",
            )
        words = choose_words(self.columns)
        free = [column for column in self.columns if column not in taken]
        is_usual_place = words is self.columns[0] and not self.names
        return words if words not in taken or is_usual_place or not free else choose_words(free)

    def labels(self, words: Column) -> list[Column]:
        """Choose the columns of labels."""
        options = self.options
        if options.label_type == "none":
            return []
        stated = self.stated("label_column")
        if stated == [words]:
            cause = f"{self.name(words)} is both the word and the label. Set "
            apart = (Option("word_column"), " and ", Option("label_column"), " apart.")
            raise self.source.error(self.number, cause, *apart)
        found = [column for column in stated or self.named(LABEL_NAMES) if column is not words]
        if len({self.keys[column.position] for column in found if self.keys}) < len(found) > 1:
            raise self._choice_error("label_column", found)
        ids = self.named(ID_NAMES)
        others = [column for column in self.columns if column not in (words, *found, *ids)]
        if found:
            return found if stated else self._with_entities(found, others)
        others = [column for column in others if not column.counts_rows or column.position > words.position]
        chosen = choose_labels(others, options.label_type, is_numbered=bool(options.label_names))
        if self.names and options.label_type is None:  # Under another name, accept only obvious labels.
            chosen = [column for column in chosen if column.holds_entities or column.holds_known_tags]
        if chosen:
            report_alternatives(chosen, words, self.columns, self.source)
        return chosen

    def _with_entities(self, named: list[Column], others: list[Column]) -> list[Column]:
        """Add a column of entity labels with an unknown name, if no named column has entities."""
        if self.options.label_type or any(column.holds_entities for column in named):
            return named
        entities = choose_entities([column for column in others if not column.scheme.is_bare])
        return [*named, entities] if entities and entities.holds_names else named

    def _choice_error(self, option: str, found: list[Column]) -> ValueError:
        cause = f"the header {brief(self.names)} leaves a choice. Set "
        return self.source.error(self.number, cause, *either(option, found[0].position, found[1].position))

    def report(self, layout: Layout) -> None:
        """Add the chosen columns, and the number of unread ones, to the source's report."""
        roles: dict[str, Sequence[int | None]] = {
            "words": [layout.word],
            "sentences": layout.sentence_ids or [layout.counter],
            "documents": [layout.document_id],
        }
        for role, positions in roles.items():
            if names := [self.name(layout.columns[i]) for i in positions if i is not None]:
                self.source.choices[role] = ", ".join(names)
        used = {layout.word, *layout.labels.values(), *layout.sentence_ids, layout.document_id}
        unread = [column for column in self.columns if column.position not in used and column.n_distinct]
        lacks_labels = not layout.labels and self.options.label_type != "none"
        (self.source.dropped if lacks_labels else self.source.skipped)["other columns"] += len(unread)


def _find_sentence_columns(layout: Layout, chooser: _Chooser) -> None:
    """Find the columns of sentence ids, document ids or word counters, and set them in `layout`."""
    used = {layout.word, *layout.labels.values()}
    sentences = [c.position for c in chooser.named(SENTENCE_NAMES) if c.position not in used]
    documents = [c.position for c in chooser.named(DOCUMENT_NAMES) if c.position not in used]
    layout.sentence_ids = sentences[:1]
    layout.document_id = documents[0] if documents else None
    if not sentences and not layout.has_breaks:
        before = [c for c in layout.columns[: layout.word] if c.position not in (*used, *documents)]
        layout.sentence_ids = [column.position for column in before if column.holds_ids and column.has_runs]
        restarting = (c for c in before if c.counts_rows and c.n_distinct < len(c.values))
        layout.counter = next((column.position for column in restarting), None)
    has_ids = any(layout.columns[i].n_distinct > 1 for i in layout.sentence_ids)
    layout.has_breaks = layout.has_breaks or has_ids or bool(sentences) or layout.counter is not None
