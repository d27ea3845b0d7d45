"""Reading column files: a word a line, split by tabs or spaces, with a blank line after each sentence."""

import re
from collections.abc import Iterator
from itertools import islice

from .options import Options
from .sentence import Sentence
from .source import MAX_TOKENS, Lines, Source, brief

_DOCSTART = re.compile(r"[ \t]*-DOCSTART-", re.IGNORECASE)
_METADATA = re.compile(r"# ?[\w.-]+(?: \w+)? =(?: |$)")
_LAYOUT_LINES = 200


def parse(lines: Lines, source: Source, options: Options) -> Iterator[Sentence]:
    chosen = None
    for rows, numbers in _blocks(lines, source):
        columns = list(zip(*rows, strict=True))
        word, label = chosen = chosen or _choose(columns, numbers[0], source, options)
        sentence = Sentence(columns[word], numbers)
        if label != word:
            sentence.labels["label"] = ["" if value == "_" else value for value in columns[label]]
        yield sentence


def _blocks(lines: Lines, source: Source) -> Iterator[tuple[list[list[str]], list[int]]]:
    layout = _layout(source)
    rows: list[list[str]] = []
    numbers: list[int] = []
    for number, line in lines:
        is_docstart = "-" in line and is_document_start(line)
        if is_docstart or not line or line.isspace():
            if is_docstart:
                source.skipped["-DOCSTART- lines"] += 1
            if rows:
                yield rows, numbers
                rows, numbers = [], []
            continue
        separator, width = layout = layout or _layout_of(line)
        row = _split(line, separator)
        if line[0] == "#" and not rows and _is_comment(line, len(row) == width):
            source.skipped["comment lines"] += 1
            continue
        if len(row) != width:
            raise source.error(
                number,
                f"{brief(line)} has {len(row)} columns where the file has {width}, split by "
                f"{'spaces' if separator == ' ' else 'tabs'}. Give every row the same columns, "
                "with _ for a missing label.",
            )
        if len(rows) == MAX_TOKENS:
            raise source.too_long(number)
        rows.append(row)
        numbers.append(number)
    if rows:
        yield rows, numbers


def is_document_start(line: str) -> bool:
    return _DOCSTART.match(line) is not None


def _is_comment(line: str, fits: bool) -> bool:
    """`#` is an ordinary word, so only a line that cannot be meant as a row is a comment."""
    return (not fits and line.startswith("# ")) or ("\t" not in line and _METADATA.match(line) is not None)


def _split(line: str, separator: str) -> list[str]:
    cells = line.split(separator)
    if "" in cells or (separator == "\t" and " " in line):
        return [cell for cell in (cell.strip(" \t") for cell in cells) if cell]
    return cells if separator == "\t" or "\t" not in line else _split(line.replace("\t", " "), " ")


def _layout_of(line: str) -> tuple[str, int]:
    separator = "\t" if "\t" in line.strip(" \t") else " "
    return separator, len(_split(line, separator))


def _layout(source: Source) -> tuple[str, int] | None:
    """The separator and the width of most of the first rows, so that the odd row is the one reported."""
    lines = (line for _, line in source.preview() if line.strip() and not is_document_start(line))
    rows = (line for line in lines if not _is_comment(line, "\t" in line))
    layouts = [_layout_of(line) for line in islice(rows, _LAYOUT_LINES)]
    return max(layouts, key=layouts.count, default=None)


def _choose(columns: list[tuple[str, ...]], number: int, source: Source, options: Options) -> tuple[int, int]:
    """The positions of the word and the label, given the first sentence. They are equal in a word list."""
    width, n_words = len(columns), len(columns[0])
    word = position("word_column", options.word_column, 0, width, source, number)
    label = position("label_column", options.label_column, -1, width, source, number)
    if word == label and options.label_type != "none" and (width > 1 or options.label_column is not None):
        cause = f"column {word} is both the word and the label. Set word_column and label_column apart."
        raise source.error(number, cause)
    counting = [tuple(map(str, range(first, first + n_words))) for first in (0, 1)]
    if options.word_column is None and width > 2 and n_words > 1 and columns[0] in counting:
        cause = "the first column numbers the rows. Say which holds the words, such as word_column=1."
        raise source.error(number, cause)
    source.skipped["other columns"] += width - len({word, label})
    return word, label


def position(name: str, column: int | str | None, default: int, width: int, source: Source, line: int) -> int:
    """The position from 0 that the option `name` selects."""
    column = default if column is None else column
    if isinstance(column, str) or not -width <= column < width:
        cause = f"{name} is {column!r}, but the columns here are 0 to {width - 1}. Choose one of those."
        raise source.error(line, cause)
    return column % width
