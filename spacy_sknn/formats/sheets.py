"""Reading a spreadsheet's CSV or TSV: a token a row, under a header."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from .columns import is_document_start, position
from .options import Options
from .sentence import Sentence
from .source import MAX_TOKENS, Lines, Source, brief

WORD_NAMES = ("word", "token", "form")
LABEL_NAMES = ("tag", "label", "ner", "nertag", "entity", "pos", "postag", "upos", "xpos")
SENTENCE_NAMES = ("sentence", "sentenceid", "sentenceno", "sentencenumber", "sentenceidx", "sent", "sentid")

# A spreadsheet runs a cell that starts like a formula. `write_corpus` puts an apostrophe before one, and
# heads its files so: only there is the apostrophe taken off again, since '-' may be someone's word.
ESCAPED_HEADER = ["sentence", "word_number", "word"]
_FORMULA = re.compile(r"'*[=+\-@]")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_DELIMITERS = "\t,; "
_MAX_TITLE_ROWS = 10


class Header(NamedTuple):
    number: int  # 0 for a file that has none.
    delimiter: str
    cells: list[str]


def escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _key(name: str) -> str:
    """A column's name without its case, punctuation or plural: NER_tags is nertag."""
    key = re.sub(r"[\W_]", "", name.casefold())
    return key[:-1] if key[-1:] == "s" and key[:-1] in (*WORD_NAMES, *LABEL_NAMES) else key


def is_word_name(line: str) -> bool:
    return _key(line) in WORD_NAMES


def find_header(source: Source, options: Options) -> Header | None:
    named = [_key(c) for c in (options.word_column, options.label_column) if isinstance(c, str)]
    known = {*WORD_NAMES, *LABEL_NAMES, *SENTENCE_NAMES, *named}
    words = {*WORD_NAMES, *named}
    for number, line in islice(
        ((n, s) for n, s in source.preview() if s.strip(" \t,;")), _MAX_TITLE_ROWS + 1
    ):
        for delimiter in _DELIMITERS:
            with suppress(ValueError):  # A title need not be a well-formed row.
                _, cells = next(_rows(iter([(number, line[:10_000])]), delimiter, source))
                keys = [_key(cell) for cell in cells]
                is_prose = delimiter == " " and not known.issuperset(keys)
                if words.intersection(keys) and sum(key in known for key in keys) > 1 and not is_prose:
                    return Header(number, delimiter, cells)
    return None


def _assumed_header(source: Source, options: Options) -> Header:
    """Stands in where no header is recognised, if the user has said by position where the words are."""
    number, line = next(((n, s) for n, s in source.preview() if s.strip()), (0, ""))
    if not line:
        return Header(0, ",", [])
    if is_word_name(line):
        return Header(number, "\t", [WORD_NAMES[0]])
    if not isinstance(options.word_column, int):
        raise source.error(
            number,
            f"found {brief(line)} and no header that names a word column (word or token) and a label column "
            "(tag or label). Name yours with word_column and label_column, or give their positions if "
            "there is no header.",
        )
    delimiter = max("\t,;", key=line.count)
    _, cells = next(_rows(iter([(number, line)]), delimiter, source))
    return Header(0, delimiter, [f"column {i}" for i in range(len(cells))])


def _rows(lines: Lines, delimiter: str, source: Source) -> Iterator[tuple[int, list[str]]]:
    if delimiter in "\t ":
        # A bare " is a common word in these, so only a wholly quoted cell is taken as quoted.
        for number, line in lines:
            cells = line.split("\t" if delimiter == "\t" else None)
            yield number, [_unquote(cell.strip(" ")) for cell in cells]
        return
    start = 0

    def texts() -> Iterator[str]:
        nonlocal start
        for number, line in lines:
            start = start or number
            yield line + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True):
            yield start, [cell.strip(" \t") for cell in cells]
            start = 0
    except csv.Error as error:
        cause = f'the row is not valid CSV ({error}). A quotation mark as a word is written """".'
        raise source.error(start, cause) from None


def _unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell) if cell[:1] == '"' else None
    return match[1].replace('""', '"') if match else cell


def _choose(header: Header, source: Source, options: Options) -> tuple[int, dict[str, int], int | None]:
    """The positions of the word, of each label column by name, and of the sentence's id."""
    keys = [_key(cell) for cell in header.cells]
    number = header.number or 1

    def select(option: str, column: int | str | None, names: tuple[str, ...]) -> list[int]:
        if isinstance(column, int):
            return [position(option, column, 0, len(keys), source, number)]
        found = [i for i, key in enumerate(keys) if key in (names if column is None else [_key(column)])]
        if column is not None and not found:
            raise source.error(number, f"{option} is {column!r}. Choose among {brief(header.cells)}.")
        return found

    words = select("word_column", options.word_column, WORD_NAMES)
    label_column = -1 if options.label_column is None and not header.number else options.label_column
    labels = [i for i in select("label_column", label_column, LABEL_NAMES) if i not in words]
    if len(words) != 1 or len({keys[i] for i in labels}) < len(labels):
        cause = f"the header {brief(header.cells)} leaves a choice. Set word_column and label_column."
        raise source.error(number, cause)
    sentence = next((i for i in select("", None, SENTENCE_NAMES) if i not in words + labels), None)
    unread = {i for i, key in enumerate(keys) if key} - {*words, *labels, sentence}
    (source.skipped if labels else source.dropped)["other columns"] += len(unread)
    return words[0], {header.cells[i]: i for i in labels}, sentence


def parse(lines: Lines, source: Source, options: Options) -> Iterator[Sentence]:
    header = find_header(source, options) or _assumed_header(source, options)
    if not header.cells:
        return
    word, labels, sentence = _choose(header, source, options)
    is_escaped = header.cells[: len(ESCAPED_HEADER)] == ESCAPED_HEADER
    source.skipped["lines above the header"] += max(header.number - 1, 0)
    rows = _rows(dropwhile(lambda line: line[0] <= header.number, lines), header.delimiter, source)
    for block in _blocks(rows, header, word, sentence, source):
        cells = [[_unescape(cell) for cell in row] if is_escaped else row for _, row in block]
        yield Sentence(
            [row[word] for row in cells],
            [number for number, _ in block],
            labels={name: ["" if row[i] == "_" else row[i] for row in cells] for name, i in labels.items()},
        )


def _blocks(
    rows: Iterator[tuple[int, list[str]]], header: Header, word: int, sentence: int | None, source: Source
) -> Iterator[list[tuple[int, list[str]]]]:
    """A new id starts a sentence. So does an empty row, until an id has been seen."""
    width = max(word + 1, *(i + 1 for i, cell in enumerate(header.cells) if cell))
    block: list[tuple[int, list[str]]] = []
    current_id = ""
    for number, row in rows:
        if row == header.cells:
            source.skipped["repeated headers"] += 1
            continue
        is_docstart = any(map(is_document_start, row[word : word + 1]))
        source.skipped["-DOCSTART- lines"] += is_docstart
        if is_docstart or not any(row):
            if block and (is_docstart or not current_id):
                yield block
                block = []
            continue
        if len(row) < width or any(row[len(header.cells) :]):
            cause = f"{brief(row)} has {len(row)} cells where the file has {width}."
            raise source.error(
                number, f'{cause} Give every row the same cells, and quote a word such as ",".'
            )
        if not row[word] or "\n" in row[word]:
            cause = f"the word is {brief(row[word])}. Fill it in on one line, and close any quotation mark."
            raise source.error(number, cause)
        if sentence is not None and row[sentence] not in ("", current_id):
            current_id = row[sentence]
            if block:
                yield block
                block = []
        if len(block) == MAX_TOKENS:
            raise source.too_long(number, "Add a sentence column, or an empty row after each sentence.")
        block.append((number, row))
    if block:
        yield block
