"""A batch of Docs as flat arrays over its words: the tokens that are not whitespace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, ORTH, SENT_START, SPACY
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..hashing import number_values
from .arrays import read_columns
from .digests import digest_runs
from .gaps import NEW_LINE, START, count_line_breaks, find_gaps
from .multiwords import true_forms, unspelled, with_true_forms


class Text(NamedTuple):
    """A Doc without its annotation or its vocabulary."""

    words: tuple[str, ...]
    spaces: bytes  # 0 or 1 a token
    sentence_starts: bytes  # int8 a token: 1 starts a sentence, -1 does not, 0 is unknown
    splits: tuple[int, ...] = ()  # The tokens that a span's edge has cut off from a token of the tokenizer.

    def to_doc(self, vocab: Vocab) -> Doc:
        starts = np.frombuffer(self.sentence_starts, np.int8).tolist()
        return Doc(vocab, words=list(self.words), spaces=list(map(bool, self.spaces)), sent_starts=starts)


def vocabs_of(docs: Sequence[Doc]) -> set[Vocab]:
    """Return the distinct vocabularies of the Docs."""
    return set(map(attrgetter("vocab"), docs))


def _offsets(lengths: list[int]) -> np.ndarray:
    return np.array([0, *accumulate(lengths)])


class Pieces(NamedTuple):
    """How the words of a batch were cut out of those of another."""

    whole: "Tokens"
    owners: np.ndarray  # (piece,) its word in `whole`
    offsets: np.ndarray  # (piece,) its first character in that word

    @property
    def sizes(self) -> np.ndarray:
        """(word,) its number of pieces."""
        return np.bincount(self.owners)

    def find(self, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the pieces that start at these offsets of these words."""
        first, end = self.owners.searchsorted([words[0], words[-1] + 1])
        places = self.owners[first:end] << 32 | self.offsets[first:end]
        return np.asarray(first + places.searchsorted(words << 32 | offsets))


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
    read_gaps: Callable[[], np.ndarray]
    orths: np.ndarray | None = None  # (token,) ORTH ids. None when made from Texts.
    pieces: Pieces | None = None  # Set if some of the words are pieces of tokens.

    def set_sentence_starts(self, sentence_starts: np.ndarray) -> None:
        """Replace the sentence boundaries, given a value for each token as in `Text`."""
        self.breaks = _breaks(sentence_starts, self.kept, self.starts)

    @classmethod
    def of_docs(cls, docs: Sequence[Doc], attributes: Sequence[int] = ()) -> "Tokens":
        """Read a batch of Docs, with these further token attributes in `columns`."""
        table, doc_starts = read_columns(docs, (ORTH, IS_SPACE, SPACY, SENT_START, *attributes))
        [kept] = (table[:, 1] == 0).nonzero()
        hashes, types = number_values(with_true_forms(table[:, 0], docs, doc_starts)[kept])

        has_one_vocab = len(vocabs_of(docs)) == 1

        def spellings(some: np.ndarray | slice) -> list[str]:
            if has_one_vocab:
                return list(map(docs[0].vocab.strings.__getitem__, hashes[some].tolist()))
            known = {get_string_id(form): form for doc in docs for form in true_forms(doc)}
            return [known[orth] for orth in hashes[some].tolist()]

        starts = kept.searchsorted(doc_starts)
        breaks = _breaks(table[:, 3].astype(np.int8), kept, starts)

        def gaps() -> np.ndarray:
            n_breaks = np.zeros(len(table) if len(kept) < len(table) else 0, np.int32)
            if len(n_breaks):
                [blanks] = table[:, 1].nonzero()
                ids, firsts, rows = np.unique(table[blanks, 0], return_index=True, return_inverse=True)
                owners = doc_starts.searchsorted(blanks[firsts], "right") - 1
                texts = (docs[i].vocab.strings[orth] for i, orth in zip(owners, ids.tolist(), strict=True))
                n_breaks[blanks] = np.array(list(map(count_line_breaks, texts)))[rows]
            return find_gaps(kept, starts, table[:, 2], n_breaks)

        return cls(
            docs, doc_starts, kept, starts, breaks, types, hashes, spellings, table[:, 3:], gaps, table[:, 0]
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

        def gaps() -> np.ndarray:
            spaces = np.frombuffer(b"".join(text.spaces for text in texts), np.int8)
            n_breaks = np.array([word.isspace() and count_line_breaks(word) for word in rows], np.int32)
            return find_gaps(kept, starts, spaces, n_breaks[types])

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
            gaps,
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

    @cached_property
    def gaps(self) -> np.ndarray:
        """(word,) int8, the whitespace before it: see `doc.gaps`."""
        return self.read_gaps()

    @cached_property
    def written(self) -> dict[int, str]:
        """By word, the text of the multiword tokens whose words do not spell it. Later words have ""."""
        written: dict[int, str] = {}
        for doc, offset in zip(self.docs, self.doc_starts.tolist(), strict=False):
            for multiword in unspelled(doc) if doc.user_data else ():
                bounds = self.kept.searchsorted([offset + multiword.start, offset + multiword.end])
                written |= dict.fromkeys(range(*bounds), "") | {int(bounds[0]): multiword.text}
        return written

    @property
    def has_line_breaks(self) -> bool:
        has_whitespace = len(self.whole) < self.doc_starts[-1]
        return bool(has_whitespace and ((self.gaps >= NEW_LINE) & (self.gaps != START)).any())

    @property
    def lengths(self) -> np.ndarray:
        """(word,) its number of characters."""
        return np.fromiter(map(len, self.spellings()), np.int64, len(self.hashes))[self.types]

    @property
    def whole(self) -> "Tokens":
        """The same batch with no word cut."""
        return self.pieces.whole if self.pieces else self

    @property
    def owners(self) -> np.ndarray:
        """(word,) the uncut word that it is, or is a piece of."""
        return self.pieces.owners if self.pieces else np.arange(len(self))

    def digests(self, starts: np.ndarray) -> np.ndarray:
        """Hash the sequence of words between each pair of offsets. Whitespace does not count."""
        return digest_runs(self.hashes[self.types], starts)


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
