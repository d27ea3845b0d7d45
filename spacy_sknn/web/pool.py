"""The unlabelled sentences. They are kept as strings, and split into tokens only when they are needed."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from threading import Lock
from typing import NamedTuple

import spacy.tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.tokens import Text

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
