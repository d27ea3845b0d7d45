"""Reading files into a pool of sentences."""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..bulk.stream import UNLABELLED, Origin, Task
from ..doc.metadata import SOURCE_KEY
from ..doc.tokens import Text
from ..errors import Option, OptionWarning
from ..formats import read_corpus
from ..formats.source import Source, suffix_of
from ..formats.tables.sheets import MAX_TITLE_ROWS, split_rows
from ..formats.tables.table import WORD_NAMES, Rows, name_key
from ..formats.tables.workbook import visible_rows
from ..formats.text import size_problem
from .pool import Entry, Pool, Tokenizer, one_sentence, spelled

MAX_SENTENCES = 1_000_000
MAX_CHARS = 700  # A longer sentence is cut, at a space if it has one.
MAX_TOKENS = 300  # A longer tokenized sentence is cut.
MAX_ABBREVIATION = 6  # In characters, with the full stop.
WRAPPED = 0.3  # A file looks hard-wrapped if this share of its lines continue the previous line's sentence.
N_SNIFFED_LINES = 5
TEXT_COLUMNS = ("text", "content", "body", "sentence")
WORD_CHARS = 12  # A column whose cells are longer than this, on average, holds texts and not words.
N_SNIFFED_ROWS = 50

_CLOSERS = "\"'”’»)\\]」』"
_SENTENCE_END = re.compile(rf"[.!?…؟۔।][{_CLOSERS}]* |[。！？]+[{_CLOSERS}]* ?")
_TABLE_ROW = re.compile(r'\{"|-DOCSTART-|\S+\t\S+(\t|$)')


def read_pool(origins: Sequence[Origin], task: Task, tokenizer: Tokenizer) -> Pool:
    """Read the sentences of raw text, or of corpus files without their labels."""
    split = _splitter(tokenizer)
    entries = []
    for origin in origins:
        source = Source(origin, task.encoding)
        file = os.path.abspath(source.name) if source.is_file else source.name
        for line, passage in _passages(source, task):
            if isinstance(passage, str):
                entries += [Entry(text, file, line) for text in split(passage)]
            else:
                entries.append(Entry(spelled(passage), file, line, passage))
            if len(entries) > MAX_SENTENCES:
                raise ValueError(f"there are more than {MAX_SENTENCES:,} sentences, the limit. Use a sample.")
    if not entries:
        raise ValueError(f"there is no text in {Source(origins[0], task.encoding).name}.")
    return Pool(entries, tokenizer)


def _passages(source: Source, task: Task) -> Iterator[tuple[int, str | Text]]:
    """Return the file's raw texts or tokenized sentences, each with its line number."""
    if task.is_text(source.origin):
        return _raw(source, task)
    return _column_of_texts(source, task) or _records(source.origin, task)


def _column_of_texts(source: Source, task: Task) -> Iterator[tuple[int, str]] | None:
    """Return the texts of a sheet that has a whole text in each row, or None for any other file."""
    format = task.format or suffix_of(Path(source.name))[1:]
    if format not in ("csv", "tsv", "xlsx") or not source.is_file:
        return None
    names = [name_key(task.word_column)] if isinstance(task.word_column, str) else TEXT_COLUMNS
    for delimiter in "\t;,":
        rows = visible_rows(source) if format == "xlsx" else split_rows(source.lines(), delimiter, source)
        column = _find_column(rows, names)
        if column is None:
            continue
        texts = ((line, cells[column]) for line, cells in rows if "".join(cells[column : column + 1]).strip())
        first = list(islice(texts, N_SNIFFED_ROWS))
        if sum(len(text) for _, text in first) > WORD_CHARS * len(first):
            return (_checked(source, line, text) for line, text in chain(first, texts))
    return None


def _find_column(rows: Rows, names: Sequence[str]) -> int | None:
    """Consume the rows up to the header, and return the index of the first named column that it has.

    Return None if there is none, or if the header also has a column of words, as a corpus does.
    """
    with suppress(ValueError):  # With the wrong delimiter, the rows need not be well formed.
        for _, cells in islice(rows, MAX_TITLE_ROWS + 1):
            keys = list(map(name_key, cells))
            if found := [keys.index(name) for name in names if name in keys]:
                return None if set(WORD_NAMES) & set(keys) else found[0]
    return None


def _checked(source: Source, line: int, text: str) -> tuple[int, str]:
    """Return the line number and text, or raise ValueError if the text is too long."""
    if problem := size_problem(text):
        raise source.error(line, f"{problem}. Split it.")
    return line, text


def _raw(source: Source, task: Task) -> Iterator[tuple[int, str]]:
    """Yield each line or paragraph with its first line's number. Warn if the file seems to be misread."""
    lines: list[str] = []
    first = n_lines = n_continued = n_rows = 0
    above = ""
    for number, line in source.lines():
        _checked(source, number, line)
        line = line.strip()
        if lines and not (task.paragraphs and line):
            yield first, " ".join(lines)
            lines = []
        if line:
            first = first if lines else number
            lines.append(line)
            n_lines += 1
            n_continued += line[0].islower() and above[-1:].isalpha()
            n_rows += n_lines <= N_SNIFFED_LINES and bool(_TABLE_ROW.match(line))
        above = line
    if lines:
        yield first, " ".join(lines)
    if n_rows == N_SNIFFED_LINES and not task.format:
        cause = f"{source.name} is read as raw text, but looks like a corpus. Say which with "
        warnings.warn(
            OptionWarning(cause, Option("format", "columns"), ", conllu, jsonl or text."), stacklevel=2
        )
    elif n_continued > WRAPPED * n_lines and not task.paragraphs:
        cause = f"{source.name} seems to break lines inside its sentences. If so, join them with "
        warnings.warn(OptionWarning(cause, Option("paragraphs"), "."), stacklevel=2)


def _records(origin: Origin, task: Task) -> Iterator[tuple[int, str | Text]]:
    """Yield the sentences of a corpus file with their line numbers.

    A record without tokens of its own is read as one token, and yielded as raw text.
    """
    vocab = Vocab()
    options = UNLABELLED | {name: getattr(task, name) for name in ("format", "encoding", "word_column")}
    for doc in read_corpus(
        origin, vocab, tokenizer=lambda text: Doc(vocab, [text] if text else []), **options
    ):
        _, line = doc.user_data[SOURCE_KEY]
        if len(doc) == 1:
            yield line, doc.text
            continue
        tokens = [token for token in doc if not token.text.isspace()]
        for start in range(0, len(tokens), MAX_TOKENS):
            some = tokens[start : start + MAX_TOKENS]
            yield line, one_sentence([t.text for t in some], (bool(t.whitespace_) for t in some))


def _splitter(tokenizer: Tokenizer) -> Callable[[str], Iterator[str]]:
    """Return a function that splits text into sentences at final punctuation.

    It works much as spaCy's sentencizer does, but tokenizes only possible abbreviations.
    """

    @cache
    def is_abbreviation(chunk: str) -> bool:
        return tokenizer(chunk)[-1].text.strip(".") != ""

    def ends_sentence(text: str, mark: re.Match) -> bool:
        following = text[mark.end() : mark.end() + 1]
        if following.islower():
            return False
        if mark[0] != ". ":
            return True
        chunk = text[text.rfind(" ", 0, mark.start()) + 1 : mark.start() + 1]
        if len(chunk) > MAX_ABBREVIATION and "." not in chunk[:-1]:
            return True
        return not following.isdigit() and not is_abbreviation(chunk)

    def split(passage: str) -> Iterator[str]:
        text = " ".join(passage.split())
        start = 0
        ends = [mark.end() for mark in _SENTENCE_END.finditer(text) if ends_sentence(text, mark)]
        for end in [*ends, len(text)]:
            while end - start > MAX_CHARS:
                space = text.rfind(" ", start, start + MAX_CHARS)
                cut = space + 1 if space > start else start + MAX_CHARS
                yield text[start:cut].strip()
                start = cut
            if sentence := text[start:end].strip():
                yield sentence
            start = end

    return split
