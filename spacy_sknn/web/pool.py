"""The pool of unlabelled sentences."""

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
    tokens: Text | None = None  # Set if the file is already tokenized.


def key_of(words: Iterable[str]) -> str:
    """Return a sentence's key: a hash that ignores whitespace, and so does not depend on tokenization."""
    characters = "".join("".join(words).split())
    return hashlib.blake2b(characters.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def one_sentence(words: Sequence[str], spaces: Iterable[bool]) -> Text:
    """Return the words as a Text in which only the first starts a sentence."""
    return Text(tuple(words), bytes(spaces), b"\x01" + b"\xff" * (len(words) - 1))


def spelled(text: Text) -> str:
    """Join the words with their spaces."""
    return "".join(word + " " * space for word, space in zip(text.words, text.spaces, strict=True)).strip()


class Pool:
    """The unlabelled sentences, kept as strings and tokenized on demand."""

    def __init__(self, entries: Sequence[Entry], tokenizer: Tokenizer) -> None:
        self.entries = entries
        self.keys = [key_of([entry.text]) for entry in entries]
        self.index_of: dict[str, int] = {}  # The first index of each distinct sentence, by key.
        for index, key in enumerate(self.keys):
            self.index_of.setdefault(key, index)
        self._tokenizer = tokenizer
        self._lock = Lock()  # Some languages' tokenizers are not thread-safe.

    def tokens(self, index: int) -> Text:
        """Return a sentence's tokens, without whitespace tokens."""
        entry = self.entries[index]
        if entry.tokens:
            return entry.tokens
        with self._lock:
            words = [token for token in self._tokenizer(entry.text) if not token.is_space]
        return one_sentence([word.text for word in words], (bool(word.whitespace_) for word in words))

    def raw_texts(self) -> Iterator[str | Doc]:
        """Yield the distinct sentences for `learn_raw_text`.

        That method can copy only spaCy's rule-based tokenizer, so with any other it gets Docs.
        """
        vocab = Vocab()
        for index in self.index_of.values():
            entry = self.entries[index]
            is_plain = entry.tokens is None and type(self._tokenizer) is spacy.tokenizer.Tokenizer
            yield entry.text if is_plain else self.tokens(index).to_doc(vocab)

    def around(self, index: int, n: int) -> tuple[str, str]:
        """Return the text of up to n sentences before, and n after, from the same file."""
        file = self.entries[index].file
        before = [entry.text for entry in self.entries[max(index - n, 0) : index] if entry.file == file]
        after = [entry.text for entry in self.entries[index + 1 : index + 1 + n] if entry.file == file]
        return " ".join(before), " ".join(after)

    @cached_property
    def _haystack(self) -> tuple[str, list[int], list[int]]:
        """The distinct sentences as one lowercase string, with each one's offset and pool index."""
        indices = list(self.index_of.values())
        texts = [self.entries[index].text.lower() for index in indices]
        return "\n".join(texts), [0, *accumulate(len(text) + 1 for text in texts)], indices

    def find(self, phrase: str) -> Iterator[int]:
        """Yield the indices of the sentences that contain the phrase, ignoring case.

        In a cased script, the match must start a word.
        """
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
