"""A batch of Docs as flat arrays over its words: the tokens that are not whitespace."""

from collections.abc import Callable, Mapping, Sequence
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
from ..jit.compile import kernel
from .arrays import read_columns
from .digests import digest_runs
from .gaps import HAS_SPACE, IS_BLANK, NEW_LINE, OPENS_SENTENCE, START, count_line_breaks, find_gaps
from .multiwords import true_forms, unspelled

N_FIXED = 3  # The attributes that are always read first: ORTH, IS_SPACE and SPACY.
_USER_DATA = attrgetter("user_data")
_VOCAB = attrgetter("vocab")
_NO_BLANKS = np.empty(0, np.int32)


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
    return set(map(_VOCAB, docs))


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
    flags: np.ndarray  # (token, 3) int8: it is whitespace, a space follows it, and its sentence start
    table: np.ndarray  # (token, attribute): N_FIXED of them, and then `columns`. Texts have none.
    read_gaps: Callable[[], np.ndarray]
    # By word, the text of the multiword tokens whose words do not spell it. Later words have "".
    written: Mapping[int, str]
    pieces: Pieces | None = None  # Set if some of the words are pieces of tokens.

    def set_sentence_starts(self, sentence_starts: np.ndarray) -> None:
        """Replace the sentence boundaries, given a value for each token as in `Text`."""
        flags = self.flags.copy()
        flags[:, OPENS_SENTENCE] = sentence_starts
        self.breaks = _find_words(flags, self.doc_starts)[2]

    @classmethod
    def of_docs(cls, docs: Sequence[Doc], attributes: Sequence[int] = ()) -> "Tokens":
        """Read a batch of Docs, with these further token attributes in `columns`."""
        table, doc_starts = read_columns(docs, (ORTH, IS_SPACE, SPACY, SENT_START, *attributes))
        orths = table[:, 0]
        flags = table[:, 1:4].astype(np.int8)
        kept, starts, breaks = _find_words(flags, doc_starts)
        written = {}
        forms = orths
        if any(map(_USER_DATA, docs)):
            forms = orths.copy()
            written = _read_multiwords(docs, doc_starts, kept, forms)
        hashes, types = number_values(forms[kept])
        has_one_vocab = len(vocabs_of(docs)) == 1

        def spellings(some: np.ndarray | slice) -> list[str]:
            if has_one_vocab:
                return list(map(docs[0].vocab.strings.__getitem__, hashes[some].tolist()))
            known = {get_string_id(form): form for doc in docs for form in true_forms(doc)}
            return [known[orth] for orth in hashes[some].tolist()]

        def gaps() -> np.ndarray:
            n_breaks = _NO_BLANKS
            if len(kept) < len(flags):
                [blanks] = flags[:, IS_BLANK].nonzero()
                ids: list[int] = orths[blanks].tolist()
                owners = dict(zip(ids, (doc_starts.searchsorted(blanks, "right") - 1).tolist(), strict=True))
                counts = {orth: count_line_breaks(docs[i].vocab.strings[orth]) for orth, i in owners.items()}
                n_breaks = np.fromiter(map(counts.__getitem__, ids), np.int32, len(ids))
            return find_gaps(kept, starts, flags, n_breaks)

        return cls(
            docs, doc_starts, kept, starts, breaks, types, hashes, spellings, flags, table, gaps, written
        )

    @classmethod
    def of_texts(cls, texts: Sequence[Text]) -> "Tokens":
        """Read a batch of Texts."""
        words = list(chain.from_iterable(text.words for text in texts))
        rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        types = np.fromiter(map(rows.__getitem__, words), np.int32, len(words))
        flags = np.empty((len(words), 3), np.int8)
        flags[:, IS_BLANK] = np.fromiter(map(str.isspace, rows), bool, len(rows))[types]
        flags[:, HAS_SPACE] = np.frombuffer(b"".join(text.spaces for text in texts), np.int8)
        flags[:, OPENS_SENTENCE] = np.frombuffer(b"".join(text.sentence_starts for text in texts), np.int8)
        doc_starts = _offsets([len(text.words) for text in texts])
        kept, starts, breaks = _find_words(flags, doc_starts)
        hashes = np.fromiter(map(get_string_id, rows), np.uint64, len(rows))
        table = np.empty((len(words), 0), np.uint64)

        def spellings(some: np.ndarray | slice) -> list[str]:
            return list(np.array(list(rows), object)[some])

        def gaps() -> np.ndarray:
            n_breaks = np.array([word.isspace() and count_line_breaks(word) for word in rows], np.int32)
            return find_gaps(kept, starts, flags, n_breaks[types[flags[:, IS_BLANK] != 0]])

        return cls(
            (), doc_starts, kept, starts, breaks, types[kept], hashes, spellings, flags, table, gaps, {}
        )

    @property
    def columns(self) -> np.ndarray:
        """(token, attribute): SENT_START, and then the attributes that were asked for."""
        return self.table[:, N_FIXED:]

    def spellings(self) -> list[str]:
        """Return the text of every type."""
        return self.spell_some(slice(None))

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def runs(self) -> np.ndarray:
        """The (word,) number of each word's sentence, by the known boundaries."""
        runs = np.empty(len(self.breaks), np.int32)
        _number_runs(self.breaks, runs)
        return runs

    @cached_property
    def gaps(self) -> np.ndarray:
        """(word,) int8, the whitespace before it: see `doc.gaps`."""
        return self.read_gaps()

    @property
    def has_line_breaks(self) -> bool:
        has_whitespace = len(self.whole.kept) < len(self.flags)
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
    is_bound = np.ones(len(breaks) + 1, bool)
    is_bound[:-1] = breaks == 1
    return is_bound.nonzero()[0]


def _read_multiwords(
    docs: Sequence[Doc], doc_starts: np.ndarray, kept: np.ndarray, forms: np.ndarray
) -> dict[int, str]:
    """Return `Tokens.written`, and put the ids of those tokens' words in `forms`."""
    written: dict[int, str] = {}
    for doc, offset in zip(docs, doc_starts.tolist(), strict=False):
        for multiword in unspelled(doc) if doc.user_data else ():
            start = offset + multiword.start
            end = offset + multiword.end
            forms[start:end] = list(map(doc.vocab.strings.add, multiword.forms))
            first, last = kept.searchsorted([start, end]).tolist()
            written |= dict.fromkeys(range(first, last), "") | {first: multiword.text}
    return written


def _find_words(flags: np.ndarray, doc_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `kept`, `starts` and `breaks` of `Tokens`.

    A sentence that starts on whitespace starts at the next word, and each Doc starts a sentence.
    """
    kept = np.empty(len(flags), np.int64)
    starts = np.empty(len(doc_starts), np.int64)
    breaks = np.empty(len(flags), np.int8)
    n_words = _fill_words(flags, doc_starts, kept, starts, breaks)
    return kept[:n_words], starts, breaks[:n_words]


@kernel
def _fill_words(
    flags: np.ndarray, doc_starts: np.ndarray, kept: np.ndarray, starts: np.ndarray, breaks: np.ndarray
) -> int:
    n_words = 0
    for doc in range(len(doc_starts) - 1):
        starts[doc] = n_words
        opens = True
        for token in range(doc_starts[doc], doc_starts[doc + 1]):
            opens |= flags[token, OPENS_SENTENCE] == 1
            if not flags[token, IS_BLANK]:
                kept[n_words] = token
                breaks[n_words] = 1 if opens else flags[token, OPENS_SENTENCE]
                n_words += 1
                opens = False
    starts[-1] = n_words
    return n_words


@kernel
def _number_runs(breaks: np.ndarray, out: np.ndarray) -> None:
    run = 0
    for word in range(len(breaks)):
        run += breaks[word] == 1
        out[word] = run
