"""A beam search for the order of words whose vectors lie on the stored ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_sknn.doc.gaps import JOINED, SPACE, START
from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.metric.forward import RADIUS
from spacy_sknn.model.model import Model
from spacy_sknn.search.records import Records

from .candidates import known_pairs
from .hashes import digests_of, word_hashes

N_GUESSES = 100_000  # The guesses at each step, over all sentences. It sets the width of the beam.
MAX_LENGTH = 30  # words
WEIGHTS = np.array([1.0, 1.0, 0.5, 0.2])  # Of the last words, which lack the context that comes after.
N_CONTEXT = 3  # The words before those that are encoded with them.
N_PADS = 3  # Unknown words that come after them, so that they do not seem to end the sentence.
REPEAT_COST = 1.0  # For a word that the guess has already.
PAIR_BONUS = 0.5  # For two words that the metric has a feature for.
_UNKNOWN = "qzxq"  # Stands for the words that are not guessed yet.


class OrderSearch:
    """Builds sentences from the left, so that each word's vector is near a stored token of its own."""

    def __init__(self, model: Model, words: Sequence[str], stored: Records, digests: np.ndarray) -> None:
        self.model = model
        self.words = words
        self.digests = digests
        self.vectors = stored.vectors.astype(np.float32)
        self.squares = (self.vectors**2).sum(axis=1)
        # A squared distance that is smaller than the noise says no more.
        self.floor = 4 + (model.stages[0].encoder.noise * RADIUS) ** 2
        self.is_first = stored.previous == -1
        self.width = max(N_GUESSES // max(int(self.is_first.sum()), 5) // len(words), 2)
        self.hashes = word_hashes(words)
        self.pairs = known_pairs(model, words)
        self.tokens = Tokens.of_docs([Doc(Vocab(), words=[*words, _UNKNOWN])])
        self.gaps = np.array([JOINED if word in ".,:;)?!" else SPACE for word in [*words, _UNKNOWN]], np.int8)

    def _encode(self, guesses: np.ndarray) -> np.ndarray:
        """Return the (guess, word, width) vectors of (guess, word) indices of candidates."""
        types = guesses.astype(np.int32).ravel()
        starts = np.arange(len(guesses) + 1) * guesses.shape[1]
        breaks = np.zeros(len(types), np.int8)
        breaks[starts[:-1]] = 1
        tokens = replace(
            self.tokens,
            doc_starts=starts,
            kept=np.arange(len(types)),
            starts=starts,
            breaks=breaks,
            types=types,
            read_gaps=lambda: np.where(breaks, START, self.gaps[types]).astype(np.int8),
        )
        return self.model.stages[0].encoder(self.model.features.of_tokens(tokens)).reshape(*guesses.shape, -1)

    def _match(self, vectors: np.ndarray, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cost of each vector's nearest stored token, and which that is.

        vectors: (guess, candidate, width). barred: (guess, stored), infinite for a token that it cannot be.
        """
        distances = vectors @ (-2 * self.vectors.T)
        distances += (self.squares + barred)[:, None]
        nearest = distances.argmin(axis=2)
        least = np.take_along_axis(distances, nearest[..., None], axis=2)[..., 0] + (vectors**2).sum(axis=2)
        return np.log(self.floor + least.clip(0, 1e6)), nearest

    def read(self, first: int, max_length: int) -> tuple[list[str], bool]:
        """Return the best sentence from a stored token that starts one, and whether a digest confirms it."""
        n_words = len(self.words)
        beam = np.empty((1, 0), np.int64)
        settled = np.zeros(1)  # The cost of the words whose context is complete.
        barred = np.where(self.is_first, np.float32(np.inf), np.float32(0))[None]
        only_first = np.where(np.arange(len(self.vectors)) == first, np.float32(0), np.float32(np.inf))[None]
        for length in range(1, min(max_length, MAX_LENGTH) + 1):
            guesses = np.column_stack([beam.repeat(n_words, axis=0), np.tile(np.arange(n_words), len(beam))])
            is_confirmed = np.isin(digests_of(self.hashes[guesses]), self.digests)
            if length > 3 and is_confirmed.any():
                return [self.words[word] for word in guesses[is_confirmed.argmax()]], True
            windows = guesses[:, -(N_CONTEXT + len(WEIGHTS)) :]
            vectors = self._encode(np.column_stack([windows, np.full((len(guesses), N_PADS), n_words)]))[
                :, :-N_PADS
            ]
            vectors = vectors.reshape(len(beam), n_words, *vectors.shape[1:])
            done = settled[:, None] - PAIR_BONUS * (
                self.pairs[beam[:, -1]] if length > 1 else np.zeros(n_words)
            )
            done += REPEAT_COST * (beam[:, :, None] == np.arange(n_words)).any(axis=1)
            totals = done.copy()
            taken = np.full(done.shape, first)
            for back in range(1, min(length, len(WEIGHTS)) + 1):
                costs, nearest = self._match(vectors[:, :, -back], only_first if back == length else barred)
                totals += WEIGHTS[-back] * costs
                if back == len(WEIGHTS):
                    done += costs
                    taken = nearest
            best = totals.argsort(axis=None)[: self.width]
            beam = guesses[best]
            settled = done.ravel()[best]
            barred = barred[best // n_words]
            barred[np.arange(len(best)), taken.ravel()[best]] = np.inf
        return [self.words[word] for word in beam[0]], False
