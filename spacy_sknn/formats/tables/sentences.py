"""Grouping of a table's rows into sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..conllu import NEW_DOCUMENT
from ..labels import PREFIXED, is_entity_label
from ..options import Options
from ..sentence import Sentence
from ..source import MAX_TOKENS, Source, brief
from .contents import MISSING, row_number
from .layout import LANGUAGE_PREFIX, Layout, find_layout
from .ragged import fit
from .table import ESCAPED_HEADER, Row, Table, is_document_start, name_key, unescape

METADATA = re.compile(r"# ?(?:[\w.-]+(?: \w+)? =(?: |$)|newdoc\b|newpar\b)")
MAX_UNBROKEN = 200  # Tokens that a file without sentence breaks may have in a row.

_SENTENCE_END = re.compile(r"[.!?…。！？؟।]+")
_CLOSING_MARK = re.compile(r"[)\]”»」』）]+|''")
_SEPARATOR_NAMES = {" ": ", split by spaces", "\t": ", split by tabs"}


class Block(NamedTuple):
    """The rows of one sentence."""

    rows: list[Row]
    starts_document: bool


def parse_table(table: Table, source: Source, options: Options) -> Iterator[Sentence]:
    """Find the table's layout, and yield its sentences."""
    layout = find_layout(table, source, options)
    if layout is None:
        return
    is_escaped = layout.header is not None and layout.header[1][: len(ESCAPED_HEADER)] == ESCAPED_HEADER
    names = {str(i): name for i, name in enumerate(options.label_names or ())} | {"_": ""}
    for rows, starts_document in _Blocks(table, layout, source):
        numbers, cells = zip(*rows, strict=True)
        columns: list = list(zip(*cells, strict=True))
        if is_escaped:
            columns = [list(map(unescape, column)) for column in columns]
        sentence = Sentence(columns[layout.word], numbers, starts_document=starts_document)
        if layout.has_prefix:
            sentence.words = [_without_prefix(word) for word in sentence.words]
            source.changed["words stripped of a language prefix (like en:)"] += len(rows)
        for name, i in layout.labels.items():
            sentence.labels[name] = list(map(names.get, columns[i], columns[i]))
        yield sentence


def _without_prefix(word: str) -> str:
    match = LANGUAGE_PREFIX.match(word)
    return word[match.end() :] if match else word


class _Blocks:
    """An iterator over the rows of each sentence.

    A new id starts a sentence. So does an empty row, until a sentence id has been seen.
    """

    def __init__(self, table: Table, layout: Layout, source: Source) -> None:
        self.table = table
        self.layout = layout
        self.source = source
        self.rows: list[Row] = []
        self.starts_document = False
        self.has_words = False
        self.ids: dict[int, str] = {}
        self.count = -1
        self._stop_cutting()
        self.header_keys = [name_key(name) for name in layout.header[1]] if layout.header else []

    def __iter__(self) -> Iterator[Block]:
        layout = self.layout
        width = len(layout.columns)
        word = layout.word
        first_number = layout.header[0] + 1 if layout.header else 0
        has_ids = bool(layout.sentence_ids) or layout.document_id is not None or layout.counter is not None
        header_words = {name.lower() for name in layout.header[1] if name} if layout.header else set()
        n_blank = 0
        for row in self.table.rows:
            number, cells = row
            if number < first_number:
                continue
            if not any(cells):
                n_blank += 1
                if self.rows and n_blank >= layout.min_gap and not self._has_sentence_id():
                    yield from self._finish()
                continue
            n_blank = 0
            is_plain = len(cells) == width and cells[0][:1] != "#" and cells[word][:1] not in "-"
            if not (is_plain and self.has_words) or (header_words and cells[word].lower() in header_words):
                is_document = self._marks_document(cells)
                if is_document or self._repeats_header(number, cells):
                    if is_document or not self._has_sentence_id():
                        yield from self._finish()
                    self.starts_document = self.starts_document or is_document
                    continue
                if (fitted := self._unusual_row(number, cells)) is None:
                    continue
                cells = fitted
                row = number, cells
            if has_ids:
                is_document, is_sentence = self._new_ids(cells)
                if is_document or is_sentence:
                    yield from self._finish()
                self.starts_document = self.starts_document or is_document
            if not cells[word] or "\n" in cells[word]:
                self._skip_blank_word(number, cells[word])
                continue
            self.rows.append(row)
            self.has_words = True
            if len(self.rows) > self.limit:
                yield from self._cut()
        yield from self._finish()

    def _has_sentence_id(self) -> bool:
        return any(i in self.ids for i in self.layout.sentence_ids)

    def _take(self, rows: list[Row]) -> Block:
        """Make a block of the rows, and clear the pending document start."""
        block = Block(rows, self.starts_document)
        self.starts_document = False
        return block

    def _finish(self) -> Iterator[Block]:
        """Yield the pending rows, as several blocks if they are the end of a run that is being cut."""
        if self.is_cutting:
            yield from self._cut()
            self._stop_cutting()
        if self.rows:
            yield self._take(self.rows)
            self.rows = []

    def _stop_cutting(self) -> None:
        self.is_cutting = False
        self.limit = MAX_TOKENS if self.layout.has_breaks else MAX_UNBROKEN

    def _cut(self) -> Iterator[Block]:
        """Split a long run of rows after each full stop, or at a fixed length, but never in an entity."""
        rows = self.rows
        word = self.layout.word
        start = 0
        has_ended = False
        for i, (_, cells) in enumerate(rows):
            if has_ended and _CLOSING_MARK.fullmatch(cells[word]):
                continue
            is_end = _SENTENCE_END.fullmatch(cells[word]) is not None
            is_due = (has_ended and not is_end) or i - start >= MAX_UNBROKEN
            if is_due and not self._continues_entity(rows[i - 1][1], cells):
                self.source.changed["sentence breaks added where there were none"] += 1
                yield self._take(rows[start:i])
                start = i
            has_ended = is_end
        self.rows = rows[start:]
        self.is_cutting = True
        self.limit = min(2 * max(len(self.rows), MAX_UNBROKEN), MAX_TOKENS)  # Doubling keeps this linear.
        if len(self.rows) > MAX_TOKENS:
            raise self.source.too_long(self.rows[MAX_TOKENS][0])

    def _continues_entity(self, before: list[str], cells: list[str]) -> bool:
        for i in self.layout.labels.values():
            if match := PREFIXED.fullmatch(cells[i]):
                if match[1].upper() in "IMEL" and before[i][2:] == match[2]:
                    return True
            elif cells[i] == "I" or (cells[i] in self.layout.bare_types and before[i][:-1] == cells[i][:-1]):
                return True
        return False

    def _new_ids(self, cells: list[str]) -> tuple[bool, bool]:
        """Return whether the row starts a document, and whether a sentence. An empty id changes nothing."""
        layout = self.layout
        changed = set()
        for i in (layout.document_id, *layout.sentence_ids):
            if i is not None and cells[i] and cells[i] != self.ids.get(i):
                self.ids[i] = cells[i]
                changed.add(i)
        restarts = False
        if layout.counter is not None and (count := row_number(cells[layout.counter])) is not None:
            restarts = count <= self.count
            self.count = count
        return layout.document_id in changed, bool(changed) or restarts

    def _marks_document(self, cells: list[str]) -> bool:
        """Check whether the row is a -DOCSTART- line or a newdoc comment, and count it if so."""
        if any(map(is_document_start, (cells[0], *cells[self.layout.word :][:1]))):
            self.source.skipped["-DOCSTART- lines"] += 1
        elif len(cells) == 1 and NEW_DOCUMENT.match(cells[0]):
            self.source.skipped["comment lines"] += 1
        else:
            return False
        return True

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Check whether the row repeats the header. Raise an error if it reorders the columns."""
        keys = [name_key(cell) for cell in cells]
        if not self.header_keys or sorted(keys) != sorted(self.header_keys):
            return False
        if keys != self.header_keys:
            cause = f"the header {brief(cells)} puts the columns in another order. Keep such files apart."
            raise self.source.error(number, cause)
        self.source.skipped["repeated headers"] += 1
        return True

    def _unusual_row(self, number: int, cells: list[str]) -> list[str] | None:
        """Return the cells fitted to the columns, or None for a comment or a title."""
        layout = self.layout
        source = self.source
        if len(cells) == 1 and METADATA.match(cells[0]):
            source.skipped["comment lines"] += 1
            return None
        if cells[0][:1] == "#" and self._is_comment(cells):
            source.dropped["comment lines"] += 1
            return None
        fits = len(cells) == len(layout.columns)
        fitted = cells if fits else fit(cells, layout, self.table.separator)
        labels = layout.labels.values()
        is_unlabelled = fitted is None or bool(labels and not any(fitted[i] for i in labels))
        if is_unlabelled and self._is_title(cells):
            source.dropped["title lines"] += 1
            return None
        if fits:
            return cells
        if fitted is None:
            raise self._ragged_error(number, cells)
        if not is_unlabelled:
            source.skipped["rows of another width, read all the same"] += 1
        elif fitted[layout.word]:
            source.dropped["labels of rows that end too soon"] += 1
        return fitted

    def _is_title(self, cells: list[str]) -> bool:
        """Check whether a row without labels is a phrase above all the words."""
        is_phrase = " " in " ".join(cells).strip() and not any(map(is_entity_label, cells))
        return is_phrase and not self.has_words and self.layout.header is None

    def _is_comment(self, cells: list[str]) -> bool:
        """Check whether a row that starts with # is a comment, and not the word # or a hashtag."""
        layout = self.layout
        width = len(layout.columns)
        if layout.word > 0 and layout.columns[0].holds_numbers:
            return True
        if len(cells) != width:
            cells = [cell for cell in cells if cell]
        is_spaced = cells[0].strip("#") == "" or " " in cells[0]  # Unlike a hashtag.
        if len(cells) != width:
            has_label = layout.entity is not None and is_entity_label(cells[-1]) and cells[-1] != "0"
            return not has_label and (is_spaced or not (self.rows or width == 1))
        if layout.entity is None:
            return False
        label = cells[layout.entity]
        is_label = is_entity_label(label) or label in (*MISSING, layout.outside)
        return not is_label and (is_spaced or not (self.rows or label.isupper()))

    def _skip_blank_word(self, number: int, word: str) -> None:
        """Count a blank word as dropped. Raise an error for a word with a line break in it."""
        if word.strip():
            cause = f"the word is {brief(word)}. Write it on one line, and close any quotation mark."
            raise self.source.error(number, cause)
        self.source.dropped["blank words"] += 1

    def _ragged_error(self, number: int, cells: list[str]) -> ValueError:
        separator = self.table.separator
        split = _SEPARATOR_NAMES.get(separator, "")
        cause = (
            f"{brief(cells)} has {len(cells)} cells where the file has {len(self.layout.columns)}{split}. "
        )
        if separator == " ":
            remedy = "Where a word or a label holds a space, split the columns by tabs."
        else:
            remedy = 'Give the row the same cells, with _ for a missing label, and quote a word such as ",".'
        return self.source.error(number, cause, remedy)
