"""The unlabelled sentences. They are kept as strings, and split into tokens only when they are needed."""

import hashlib
import os
import re
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate
from threading import Lock
from typing import NamedTuple

import spacy.tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..bulk.stream import UNLABELLED, Origin, Task
from ..encoding.tokens import Text
from ..errors import Option, OptionWarning
from ..formats import read_corpus
from ..formats.sentence import SOURCE_KEY
from ..formats.source import Source
from ..formats.text import size_problem

MAX_SENTENCES = 1_000_000
MAX_CHARS = 700  # A longer sentence is cut, at a space if it has one.
MAX_TOKENS = 300  # The same for a sentence that comes in tokens.
MAX_ABBREVIATION = 6  # characters, with its full stop
WRAPPED = 0.3  # A file looks wrapped if this share of its lines carry on the sentence of the line above.
N_TELLING_LINES = 5

_CLOSERS = "\"'”’»)\\]」』"
_SENTENCE_END = re.compile(rf"[.!?…؟۔।][{_CLOSERS}]* |[。！？]+[{_CLOSERS}]* ?")
_TABLE_ROW = re.compile(r'\{"|-DOCSTART-|\S+\t\S+(\t|$)')

Tokenizer = Callable[[str], Doc]


class Entry(NamedTuple):
    """A sentence, and where it was read."""

    text: str
    file: str
    line: int
    tokens: Text | None = None  # Those that its file gives it.


def key_of(words: Iterable[str]) -> str:
    """A name for a sentence that does not depend on its spacing, and so not on its tokens."""
    characters = "".join("".join(words).split())
    return hashlib.blake2b(characters.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def one_sentence(words: Sequence[str], spaces: Iterable[bool]) -> Text:
    return Text(tuple(words), bytes(spaces), b"\x01" + b"\xff" * (len(words) - 1))


def spelled(text: Text) -> str:
    return "".join(word + " " * space for word, space in zip(text.words, text.spaces, strict=True)).strip()


class Pool:
    def __init__(self, entries: Sequence[Entry], tokenizer: Tokenizer) -> None:
        self.entries = entries
        self.keys = [key_of([entry.text]) for entry in entries]
        self.index_of: dict[str, int] = {}  # The first place of each different sentence.
        for index, key in enumerate(self.keys):
            self.index_of.setdefault(key, index)
        self._tokenizer = tokenizer
        self._lock = Lock()  # Some languages' tokenizers serve one thread at a time.

    def tokens(self, index: int) -> Text:
        entry = self.entries[index]
        if entry.tokens:
            return entry.tokens
        with self._lock:
            words = [token for token in self._tokenizer(entry.text) if not token.is_space]
        return one_sentence([word.text for word in words], (bool(word.whitespace_) for word in words))

    def raw_texts(self) -> Iterator[str | Doc]:
        """For `learn_raw_text`, which can make a copy of its own only of spaCy's usual tokenizer."""
        vocab = Vocab()
        for index in self.index_of.values():
            entry = self.entries[index]
            is_plain = entry.tokens is None and type(self._tokenizer) is spacy.tokenizer.Tokenizer
            yield entry.text if is_plain else self.tokens(index).to_doc(vocab)

    def around(self, index: int, n: int) -> tuple[str, str]:
        """Up to n sentences of the same file on each side."""
        file = self.entries[index].file
        before = [entry.text for entry in self.entries[max(index - n, 0) : index] if entry.file == file]
        after = [entry.text for entry in self.entries[index + 1 : index + 1 + n] if entry.file == file]
        return " ".join(before), " ".join(after)

    @cached_property
    def _haystack(self) -> tuple[str, list[int], list[int]]:
        """The different sentences as one string in lower case, where each starts, and their indices."""
        indices = list(self.index_of.values())
        texts = [self.entries[index].text.lower() for index in indices]
        return "\n".join(texts), [0, *accumulate(len(text) + 1 for text in texts)], indices

    def find(self, phrase: str) -> Iterator[int]:
        """The sentences that have the phrase, in any letter case. In a cased script it must start a word."""
        haystack, starts, indices = self._haystack
        needle = " ".join(phrase.lower().split())
        is_cased = needle[:1] != needle[:1].upper()
        at = haystack.find(needle) if needle else -1
        while at >= 0:
            if is_cased and at and haystack[at - 1].isalpha():
                at = haystack.find(needle, at + 1)
                continue
            row = bisect_right(starts, at) - 1
            yield indices[row]
            at = haystack.find(needle, starts[row + 1])


def read_pool(origins: Sequence[Origin], task: Task, tokenizer: Tokenizer) -> Pool:
    """Raw text, or corpus files without their labels."""
    split = _splitter(tokenizer)
    entries = []
    for origin in origins:
        source = Source(origin, task.encoding)
        file = os.path.abspath(source.name) if source.is_file else source.name
        for line, passage in _raw(source, task) if task.is_text(origin) else _records(origin, task):
            if isinstance(passage, str):
                entries += [Entry(text, file, line) for text in split(passage)]
            else:
                entries.append(Entry(spelled(passage), file, line, passage))
            if len(entries) > MAX_SENTENCES:
                raise ValueError(f"there are more than {MAX_SENTENCES:,} sentences, the limit. Use a sample.")
    if not entries:
        raise ValueError(f"there is no text in {Source(origins[0], task.encoding).name}.")
    return Pool(entries, tokenizer)


def _raw(source: Source, task: Task) -> Iterator[tuple[int, str]]:
    """Each line or paragraph, after the number of its first line."""
    lines: list[str] = []
    first = n_lines = n_continued = n_rows = 0
    above = ""
    for number, line in source.lines():
        if problem := size_problem(line):
            raise source.error(number, f"{problem}. Split it.")
        line = line.strip()
        if lines and not (task.paragraphs and line):
            yield first, " ".join(lines)
            lines = []
        if line:
            first = first if lines else number
            lines.append(line)
            n_lines += 1
            n_continued += line[0].islower() and above[-1:].isalpha()
            n_rows += n_lines <= N_TELLING_LINES and bool(_TABLE_ROW.match(line))
        above = line
    if lines:
        yield first, " ".join(lines)
    if n_rows == N_TELLING_LINES and not task.format:
        cause = f"{source.name} is read as raw text, but looks like a corpus. Say which with "
        warnings.warn(
            OptionWarning(cause, Option("format", "columns"), ", conllu, jsonl or text."), stacklevel=2
        )
    elif n_continued > WRAPPED * n_lines and not task.paragraphs:
        cause = f"{source.name} seems to break lines inside its sentences. If so, join them with "
        warnings.warn(OptionWarning(cause, Option("paragraphs"), "."), stacklevel=2)


def _records(origin: Origin, task: Task) -> Iterator[tuple[int, str | Text]]:
    """A record without tokens of its own is read as one token, and comes back as raw text."""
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
    """Splits at closing punctuation, much as spaCy's sentencizer does, without tokenising the whole text."""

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
