"""A batch of Docs as flat arrays over its words: the tokens that are not whitespace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SENT_START
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..hashing import number_values
from .arrays import read_columns
from .multiwords import true_forms, with_true_forms


class Text(NamedTuple):
    """A Doc without its annotation or its vocabulary."""

    words: tuple[str, ...]
    spaces: bytes  # 0 or 1 a token
    sentence_starts: bytes  # int8 a token: 1 starts a sentence, -1 does not, 0 is unknown

    def to_doc(self, vocab: Vocab) -> Doc:
        starts = np.frombuffer(self.sentence_starts, np.int8).tolist()
        return Doc(vocab, words=list(self.words), spaces=list(map(bool, self.spaces)), sent_starts=starts)


def vocabs_of(docs: Sequence[Doc]) -> set[Vocab]:
    """Return the distinct vocabularies of the Docs."""
    return set(map(attrgetter("vocab"), docs))


def _offsets(lengths: list[int]) -> np.ndarray:
    return np.array([0, *accumulate(lengths)])


@dataclass
class Tokens:
    """A batch of Docs or Texts. A word is a token that is not whitespace, and a type is a distinct word."""

    docs: Sequence[Doc]  # Empty when made from Texts.
    doc_starts: np.ndarray  # (doc + 1,) counted in tokens
    kept: np.ndarray  # (word,) each word's index among the tokens
    starts: np.ndarray  # (doc + 1,) counted in words
    breaks: np.ndarray  # (word,) int8, like `Text.sentence_starts`
    types: np.ndarray  # (word,) int32 index of each word's type
    hashes: np.ndarray  # (type,) spaCy's id for the string
    spell_some: Callable[[np.ndarray | slice], list[str]]  # returns the text of the given types
    columns: np.ndarray  # (token, attribute): SENT_START, then those asked for
    orths: np.ndarray | None = None  # (token,) ORTH ids. None when made from Texts.

    def set_sentence_starts(self, sentence_starts: np.ndarray) -> None:
        """Replace the sentence boundaries, given a value for each token as in `Text`."""
        self.breaks = _breaks(sentence_starts, self.kept, self.starts)

    @classmethod
    def of_docs(cls, docs: Sequence[Doc], attributes: Sequence[int] = ()) -> "Tokens":
        """Read a batch of Docs, with these further token attributes in `columns`."""
        table, doc_starts = read_columns(docs, (ORTH, IS_SPACE, SENT_START, *attributes))
        [kept] = (table[:, 1] == 0).nonzero()
        hashes, types = number_values(with_true_forms(table[:, 0], docs, doc_starts)[kept])

        def spellings(some: np.ndarray | slice) -> list[str]:
            if len(vocabs_of(docs)) == 1:
                return list(map(docs[0].vocab.strings.__getitem__, hashes[some].tolist()))
            known = {get_string_id(form): form for doc in docs for form in true_forms(doc)}
            return [known[orth] for orth in hashes[some].tolist()]

        starts = kept.searchsorted(doc_starts)
        breaks = _breaks(table[:, 2].astype(np.int8), kept, starts)
        return cls(
            docs, doc_starts, kept, starts, breaks, types, hashes, spellings, table[:, 2:], table[:, 0]
        )

    @classmethod
    def of_texts(cls, texts: Sequence[Text]) -> "Tokens":
        """Read a batch of Texts."""
        words = list(chain.from_iterable(text.words for text in texts))
        rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        types = np.fromiter(map(rows.__getitem__, words), np.int32, len(words))
        kept = np.flatnonzero(~np.fromiter(map(str.isspace, rows), bool, len(rows))[types])
        doc_starts = _offsets([len(text.words) for text in texts])
        starts = kept.searchsorted(doc_starts)
        breaks = _breaks(
            np.frombuffer(b"".join(text.sentence_starts for text in texts), np.int8), kept, starts
        )
        hashes = np.fromiter(map(get_string_id, rows), np.uint64, len(rows))
        columns = np.empty((len(words), 0), np.uint64)
        return cls(
            (),
            doc_starts,
            kept,
            starts,
            breaks,
            types[kept],
            hashes,
            lambda some: np.array(list(rows), object)[some].tolist(),
            columns,
        )

    def spellings(self) -> list[str]:
        """Return the text of every type."""
        return self.spell_some(slice(None))

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def runs(self) -> np.ndarray:
        """The (word,) number of each word's sentence, by the known boundaries."""
        return np.add.accumulate(self.breaks == 1, dtype=np.int32)

    def digests(self, starts: np.ndarray) -> np.ndarray:
        """Hash the sequence of words between each pair of offsets. Whitespace does not count."""
        ranks = np.arange(len(self)) - np.repeat(starts[:-1], np.diff(starts))
        sums = np.zeros(len(self) + 1, np.uint64)
        np.cumsum(placed_hashes(self.hashes[self.types], ranks), out=sums[1:])
        return np.diff(sums[starts])


def placed_hashes(hashes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Mix each word's hash with its position. The sum of the results is the digest of a sequence."""
    # The constants are SplitMix64's: a step for each position, then two multipliers that mix the bits.
    mixed = hashes + (ranks.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for odd in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(odd)
    return mixed ^ (mixed >> np.uint64(31))


def sentence_bounds(breaks: np.ndarray) -> np.ndarray:
    """Return the (sentence + 1,) word offsets of the known sentences."""
    return np.append(np.flatnonzero(breaks == 1), len(breaks))


def _breaks(sentence_starts: np.ndarray, kept: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Convert sentence starts from tokens to words.

    A sentence that starts on whitespace starts at the next word, and each Doc starts a sentence.
    """
    breaks = sentence_starts[kept]
    if len(kept) < len(sentence_starts):
        opened = np.cumsum(sentence_starts == 1)[kept]
        breaks[1:][opened[1:] > opened[:-1]] = 1
    breaks[starts[: starts.searchsorted(len(kept))]] = 1
    return breaks
