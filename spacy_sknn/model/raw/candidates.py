"""The phrases of raw text that may be names, and the features that describe each over all its mentions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ... import tuning
from ...doc.tokens import Tokens
from ...features.lexical import LAST_PART, LENGTH, LOWER, PREFIX, SHAPE, SHORT_SHAPE, SUFFIX, spell
from ...features.word_vectors import WordVectors
from ...hashing import mix

_N_COLUMNS = 1 << 19  # Features are hashed into this many.
_LAST_WORD = LOWER, SHAPE, LENGTH, LAST_PART, PREFIX + 2, PREFIX + 3, *range(SUFFIX, SUFFIX + 5)
_FIRST_WORD = LOWER, SHAPE, PREFIX + 3, SUFFIX + 1, SUFFIX + 2


@dataclass(frozen=True)
class MatchedText:
    """The words of a text, with the terms' matches. Each array has a last row for what is past a sentence."""

    tokens: Tokens
    atoms: np.ndarray  # (type + 1, atom): see `lexical.spell`
    types: np.ndarray  # (word + 1,) its row of `atoms`
    counts: np.ndarray  # (word + 1,) how often it occurs, in any letter case
    is_capital: np.ndarray  # (word + 1,) At the start of a sentence, it is as the word mostly is elsewhere.
    kinds: np.ndarray  # (word + 1,) the class of the match that it is in, counted from 1; or 0
    lengths: np.ndarray  # (word + 1,) that of the match that it starts, or 0

    @classmethod
    def create(cls, tokens: Tokens, matches: np.ndarray) -> "MatchedText":
        """Read the text. matches: (match, 3) the start, end and class of each."""
        spellings = tokens.spellings()
        atoms = spell(spellings)
        types = np.append(tokens.types, len(spellings))
        forms = np.unique(atoms[:, LOWER], return_inverse=True)[1][types]
        is_upper = np.array([*(word[0].isupper() for word in spellings), False])[types]
        is_first = np.append(tokens.breaks == 1, False)
        is_mostly_upper = np.bincount(forms, is_upper & ~is_first) >= np.bincount(forms, ~is_upper).clip(1)
        kinds = np.zeros(len(types), np.int64)
        for start, end, kind in matches.tolist():
            kinds[start:end] = kind
        lengths = np.zeros(len(types), np.int64)
        lengths[matches[:, 0]] = matches[:, 1] - matches[:, 0]
        is_capital = np.where(is_first, is_mostly_upper[forms], is_upper)
        return cls(tokens, atoms, types, np.bincount(forms)[forms], is_capital, kinds, lengths)

    def atom(self, words: np.ndarray, atom: int) -> np.ndarray:
        """Return one attribute of these words' spellings."""
        return self.atoms[self.types[words], atom]

    def beside(self, words: np.ndarray, offset: int) -> np.ndarray:
        """Return the word at an offset from each of these, or -1 where that is past its sentence."""
        runs = self.tokens.runs
        others = (words + offset).clip(0, len(runs) - 1)
        return np.where((others == words + offset) & (runs[others] == runs[words]), others, -1)

    def is_stop_word(self, is_in_place: np.ndarray, rate: float) -> np.ndarray:
        """Return (word + 1,) whether it is common, and has some place in a match less often than this."""
        forms = np.unique(self.atoms[:, LOWER], return_inverse=True)[1][self.types]
        least = max(tuning.STOP_WORD_COUNT, tuning.STOP_WORD_FREQUENCY * len(forms))
        return np.asarray(
            (self.counts > least) & (np.bincount(forms, is_in_place)[forms] < rate * self.counts)
        )


@dataclass(frozen=True)
class Candidates:
    """The runs of a few words that cut through no match, and the distinct phrases among them."""

    starts: np.ndarray  # (mention,)
    lasts: np.ndarray  # (mention,) its last word
    phrases: np.ndarray  # (mention,)
    firsts: np.ndarray  # (phrase,) one of its mentions
    counts: np.ndarray  # (phrase,) its number of mentions
    keys: np.ndarray  # (phrase,) uint64 hash of its words in lower case
    kinds: np.ndarray  # (phrase,) its class if it is a term, and otherwise 0

    @classmethod
    def find(cls, text: MatchedText) -> "Candidates":
        """Find them. Each has a letter, and one of several words has no stop word where no term has it."""
        is_start = text.lengths > 0
        is_last = np.zeros_like(is_start)
        is_last[np.flatnonzero(is_start) + text.lengths[is_start] - 1] = True
        cannot_start = text.is_stop_word(is_start, tuning.STOP_WORD_EDGE_RATE)
        cannot_end = text.is_stop_word(is_last, tuning.STOP_WORD_EDGE_RATE)
        cannot_join = text.is_stop_word(text.kinds > 0, tuning.STOP_WORD_INSIDE_RATE)
        has_letter = np.array([any(map(str.isalpha, word)) for word in text.tokens.spellings()])
        starts = np.flatnonzero((is_start | (text.kinds == 0))[:-1])
        keys = np.zeros(len(starts), np.uint64)
        capitals = np.zeros(len(starts), np.int64)
        is_spelled = np.zeros(len(starts), bool)
        found = []
        for offset in range(tuning.MAX_CANDIDATE_WORDS):
            lasts = text.beside(starts, offset)
            goes_on = (lasts >= 0) & ~((cannot_start[starts] | cannot_join[lasts]) & (offset > 0))
            starts = starts[goes_on]
            lasts = lasts[goes_on]
            keys = _joined(keys[goes_on], text.atom(lasts, LOWER))
            capitals = 2 * capitals[goes_on] + text.is_capital[lasts]
            is_spelled = is_spelled[goes_on] | has_letter[text.types[lasts]]
            ends = is_spelled & (is_last | (text.kinds == 0))[lasts] & ~(cannot_end[lasts] & (offset > 0))
            found.append([column[ends] for column in (starts, lasts, keys, capitals)])
        starts, lasts, keys, capitals = map(np.concatenate, zip(*found, strict=True))
        kinds = np.where(text.lengths[starts] == lasts + 1 - starts, text.kinds[starts], 0)
        _, firsts, phrases, counts = np.unique(
            _joined(keys, capitals, kinds), return_index=True, return_inverse=True, return_counts=True
        )
        return cls(starts, lasts, phrases, firsts, counts, keys[firsts], kinds[firsts])


def sparse_features(text: MatchedText, candidates: Candidates) -> sparse.csr_array:
    """Return (phrase, feature): its spelling and statistics, and the contexts of its mentions.

    A feature that only one phrase has is left out.
    """
    shape = len(candidates.firsts), _N_COLUMNS
    own = np.stack([_columns(*pair) for pair in enumerate(_of_phrases(text, candidates))], axis=1)
    around = np.stack(
        [_columns(~i, values) for i, values in enumerate(_of_mentions(text, candidates))], axis=1
    )
    features = _one_hot(own) + _pooling(candidates, tuning.CONTEXT_POOLING) @ _one_hot(around)
    starts = candidates.starts[candidates.firsts]
    lasts = candidates.lasts[candidates.firsts]
    for offset in range(tuning.MAX_CANDIDATE_WORDS):  # The bag of its words.
        rows = np.flatnonzero(starts + offset <= lasts)
        columns = _columns(_N_COLUMNS, text.atom(starts[rows] + offset, LOWER))
        features += sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    return features[:, np.flatnonzero(np.bincount(features.indices) > 1)].tocsr()


def dense_features(text: MatchedText, candidates: Candidates, word_vectors: WordVectors | None) -> np.ndarray:
    """Return (phrase, width) int8: the vectors of its first and last word, and its neighbours' means."""
    if word_vectors is None:
        return np.empty((len(candidates.firsts), 0), np.int8)
    vectors = word_vectors.vectors[word_vectors.rows(text.atoms)]
    mean = _pooling(candidates, 1)
    parts = []
    for words, offset in (candidates.starts, -1), (candidates.lasts, 1):
        neighbours = _one_hot(text.types[text.beside(words, offset), None], len(vectors))
        parts += [
            vectors[text.types[words[candidates.firsts]]],
            (mean @ neighbours @ vectors).astype(np.int8),
        ]
    return np.hstack(parts)


def _of_phrases(text: MatchedText, candidates: Candidates) -> Iterator[np.ndarray]:
    """Yield (phrase,) the values of each feature that a phrase has once."""
    starts = candidates.starts[candidates.firsts]
    lasts = candidates.lasts[candidates.firsts]
    is_long = lasts > starts
    yield from (text.atom(lasts, atom) for atom in _LAST_WORD)
    yield from (_joined(text.atom(lasts, atom), is_long) for atom in (LOWER, SUFFIX + 2))
    yield from (_joined(text.atom(starts, atom), is_long) for atom in _FIRST_WORD)
    yield lasts - starts
    shapes = np.zeros(len(starts), np.uint64)
    for offset in range(tuning.MAX_CANDIDATE_WORDS):
        words = np.minimum(starts + offset, lasts)
        own = text.atom(words, SHORT_SHAPE) * (text.tokens.breaks[words] != 1)
        shapes = np.where(starts + offset <= lasts, _joined(shapes, own, text.is_capital[words]), shapes)
    yield shapes
    yield from (_joined(kinds, is_long) for kinds in _terms_inside(text, candidates))

    # A name's words keep together, and its neighbours vary.
    counts = candidates.counts
    support = _magnitude(counts).clip(max=3)
    yield _joined(_magnitude(counts), is_long)
    for words in starts, lasts:
        yield _joined(_magnitude(text.counts[words]), is_long)
        yield _joined(_magnitude(text.counts[words] / counts), support, is_long)
    for words, offset in (candidates.starts, -1), (candidates.lasts, 1):
        pairs = _joined(candidates.phrases, text.atom(text.beside(words, offset), LOWER))
        _, mentions, n_pairs = np.unique(pairs, return_index=True, return_counts=True)
        commonest = np.zeros(len(counts), np.int64)
        np.maximum.at(commonest, candidates.phrases[mentions], n_pairs)
        yield _joined(4 * commonest // counts, support)


def _terms_inside(text: MatchedText, candidates: Candidates) -> np.ndarray:
    """Return (3, phrase): the class of a shorter term at its start, at its end and in between, or 0."""
    starts = candidates.starts[candidates.firsts]
    lasts = candidates.lasts[candidates.firsts]
    terms = np.flatnonzero(candidates.kinds)
    terms = terms[candidates.keys[terms].argsort()]
    listed = candidates.keys[terms]
    found = np.zeros((3, len(starts)), np.int64)
    for first in range(tuning.MAX_CANDIDATE_WORDS):
        keys = np.zeros(len(starts), np.uint64)
        for last in range(first, tuning.MAX_CANDIDATE_WORDS):
            keys = _joined(keys, text.atom(np.minimum(starts + last, lasts), LOWER))
            rows = listed.searchsorted(keys).clip(max=len(listed) - 1)
            n_after = lasts - starts - last
            [hits] = ((listed[rows] == keys) & (n_after >= (first == 0))).nonzero()
            places = 1 + (n_after[hits] > 0) if first else 0
            found[places, hits] = candidates.kinds[terms[rows[hits]]]
    return found


def _of_mentions(text: MatchedText, candidates: Candidates) -> Iterator[np.ndarray]:
    """Yield (mention,) the values of each feature of its context."""
    neighbours = []
    for words, offset in (candidates.starts, -1), (candidates.lasts, 1):
        near = text.beside(words, offset)
        far = text.beside(words, 2 * offset)
        neighbours.append(text.atom(near, LOWER))
        yield text.atom(near, LOWER)
        yield text.atom(near, SUFFIX + 2)
        yield _joined(text.atom(near, SHORT_SHAPE), text.is_capital[words])
        yield _magnitude(text.counts[near])
        yield text.kinds[near]
        yield text.atom(far, LOWER)
        yield _joined(text.atom(near, LOWER), text.kinds[far])
    yield _joined(*neighbours)


def _pooling(candidates: Candidates, power: float) -> sparse.csr_array:
    """Return the (phrase, mention) matrix that adds up its mentions, over their number to this power."""
    weights = candidates.counts[candidates.phrases].astype(np.float32) ** np.float32(-power)
    return sparse.csr_array((weights, (candidates.phrases, np.arange(len(weights)))))


def _one_hot(columns: np.ndarray, width: int = _N_COLUMNS) -> sparse.csr_array:
    """Return a matrix with a one in each of these columns. columns: (row, n)."""
    bounds = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_array(
        (np.ones(columns.size, np.float32), columns.ravel(), bounds), (len(columns), width)
    )


def _columns(feature: int, values: np.ndarray) -> np.ndarray:
    """Hash the values of one feature to columns."""
    return (_joined(values, np.full(len(values), feature)) % np.uint64(_N_COLUMNS)).astype(np.int32)


def _joined(*parts: np.ndarray) -> np.ndarray:
    """Hash arrays of whole numbers, element by element."""
    hashes = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        hashes = mix(hashes, part.astype(np.uint64))  # type: ignore[arg-type,assignment]
    return hashes


def _magnitude(values: np.ndarray) -> np.ndarray:
    return np.log2(values).astype(np.int64)
