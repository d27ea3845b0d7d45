"""The pool of unlabelled sentences, each with its place in a record."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import spacy.tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..formats.records import Record
from .search import Index

Tokenizer = Callable[[str], Doc]


class Entry(NamedTuple):
    """A sentence of a record, or several in a row."""

    text: str  # Exactly as the record has it.
    record: Record
    offset: int  # That of its first character in the record's text.
    line: int | None
    tokens: Text | None = None  # Set if the file is already tokenized.
    is_sentence: bool = True  # False if it may be several.

    @property
    def origin(self) -> Origin:
        id = self.record.id
        return Origin(self.record.file, self.line, id if isinstance(id, int | None) else str(id), self.offset)

    def through(self, last: "Entry") -> "Entry":
        """Return the stretch of the record from this entry to the end of a later one."""
        return self._replace(text=self.record.text[self.offset : last.offset + len(last.text)])


def _hash(characters: str) -> "hashlib.blake2b":
    return hashlib.blake2b(characters.encode("utf-8", "surrogatepass"), digest_size=8)


def key_of(words: Iterable[str]) -> str:
    """Return a sentence's key: a hash that ignores whitespace, and so does not depend on tokenization."""
    return _hash("".join("".join(words).split())).hexdigest()


def one_sentence(words: Sequence[str], spaces: Iterable[bool]) -> Text:
    """Return the words as a Text in which only the first starts a sentence."""
    return Text(tuple(words), bytes(spaces), b"\x01" + b"\xff" * (len(words) - 1))


class Pool:
    """The unlabelled sentences, kept as strings and tokenized on demand.

    A *place* is the range of indices of one entry, or of several that follow each other in a record.
    """

    def __init__(self, entries: Sequence[Entry], tokenizer: Tokenizer) -> None:
        self.entries = entries
        self.keys = [key_of([entry.text]) for entry in entries]
        self.index_of: dict[str, int] = {}  # The first index of each distinct sentence, by key.
        self._repeats: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            if self.index_of.setdefault(key, index) != index:
                self._repeats.setdefault(key, []).append(index)
        self._tokenizer = tokenizer
        self._lock = Lock()  # Some languages' tokenizers are not thread-safe.

    def tokens(self, index: int) -> Text:
        """Return a sentence's tokens, with its exact whitespace."""
        return self.tokenized(self.entries[index])

    def tokenized(self, entry: Entry) -> Text:
        """Return the tokens of an entry, which may be one that `at` has made."""
        if entry.tokens:
            return entry.tokens
        with self._lock:
            tokens = list(self._tokenizer(entry.text))
        text = one_sentence([token.text for token in tokens], (bool(token.whitespace_) for token in tokens))
        if entry.is_sentence and "\n" not in entry.text:
            return text
        return text._replace(sentence_starts=b"\x01" + bytes(len(tokens) - 1))

    def raw_texts(self) -> Iterator[str | Doc]:
        """Yield the distinct sentences for `learn_raw_text`.

        That method can copy only spaCy's rule-based tokenizer, so with any other it gets Docs.
        """
        vocab = Vocab()
        for index in self.index_of.values():
            entry = self.entries[index]
            is_plain = entry.tokens is None and type(self._tokenizer) is spacy.tokenizer.Tokenizer
            yield entry.text if is_plain else self.tokens(index).to_doc(vocab)

    @cached_property
    def files(self) -> set[str | None]:
        """The files that the records are from."""
        return {entry.record.file for entry in self.entries}

    # Places

    def at(self, place: range) -> Entry:
        """Return the entries of a place, joined."""
        first = self.entries[place[0]]
        return first if len(place) == 1 else first.through(self.entries[place[-1]])

    def indices(self, key: str) -> list[int]:
        """Return the index of each copy of a sentence."""
        return [self.index_of[key], *self._repeats.get(key, ())] if key in self.index_of else []

    def is_place(self, place: range) -> bool:
        """Return whether the entries exist and can be joined."""
        if place.start < 0 or place.stop > len(self.entries):
            return False
        first = self.entries[place[0]]
        return len(place) == 1 or (first.record is self.entries[place[-1]].record and not first.tokens)

    def place_of(self, keys: Sequence[str]) -> range | None:
        """Return the first place where the sentences with these keys follow each other."""
        places = (range(index, index + len(keys)) for index in self.indices(keys[0]))
        return next((p for p in places if self.is_place(p) and self.keys[p.start : p.stop] == keys), None)

    def places(self, string: str) -> list[range]:
        """Return each place that has just this text, whatever its whitespace."""
        characters = "".join(string.split())
        key = key_of([characters])
        places = []
        prefix = _hash("")
        for character in characters:
            prefix.update(character.encode("utf-8", "surrogatepass"))
            for index in self.indices(prefix.hexdigest()):
                place = self._place_from(index, len(characters))
                if place and key_of([self.at(place).text]) == key:
                    places.append(place)
        return sorted(places, key=lambda place: place.start)

    def _place_from(self, index: int, n_characters: int) -> range | None:
        """Return the place that starts at the index, and has this many characters besides whitespace."""
        place = range(index, index + 1)
        while self.is_place(place):
            n_characters -= sum(map(len, self.entries[place[-1]].text.split()))
            if n_characters <= 0:
                return None if n_characters else place
            place = range(index, place.stop + 1)
        return None

    def around(self, place: range, n: int) -> tuple[str, str]:
        """Return up to n sentences before the place, and n after it.

        They are from the same record or, in a tokenized corpus, from the same file.
        """
        own = self.entries[place[0]]

        def near(entries: Sequence[Entry]) -> str:
            if own.tokens:
                return " ".join(entry.text for entry in entries if entry.record.file == own.record.file)
            return " ".join(entry.text for entry in entries if entry.record is own.record)

        before = self.entries[max(place.start - n, 0) : place.start]
        return near(before), near(self.entries[place.stop : place.stop + n])

    # Searching

    @cached_property
    def _index(self) -> tuple[Index, list[int]]:
        indices = list(self.index_of.values())
        return Index(self.entries[index].text for index in indices), indices

    def find(self, phrase: str, *, whole: bool = False) -> Iterator[int]:
        """Yield the indices of the distinct sentences that have the phrase. See `Index.find`."""
        index, indices = self._index
        return (indices[row] for row in index.find(phrase, whole=whole))
