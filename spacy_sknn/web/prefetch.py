"""Encoding sentences with a transformer before the page needs them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from spacy.util import minibatch

from ..doc.tokens import Text, Tokens
from ..features.sources.encoder import Encoder, passages_of
from .picker import SAMPLE
from .workbench import Workbench

CACHE_BYTES = 1 << 30  # Half is for the sentences to come, and half for the answers and the dev set.
N_FIRST = 50  # The sentences that are encoded before the page opens.
BATCH = 100  # sentences


class Prefetcher:
    """It keeps in the encoder's cache the sentences that may come next, the answers and the dev set."""

    def __init__(self, bench: Workbench, encoder: Encoder, dev: Sequence[Text]) -> None:
        """Load the model, encode the first sentences, and limit the picker to those that are encoded."""
        self._bench = bench
        self._dev = dev
        self._encodings = encoder.encodings
        self._encodings.capacity = CACHE_BYTES
        self._n_words = CACHE_BYTES // 2 // (2 * self._encodings.width)  # A value takes two bytes.
        self._encode_pool(N_FIRST)

    def encode_labelled(self) -> None:
        """Encode the answers and the dev set, or else mark them as recently used."""
        sentences = (example.text for example in reversed(self._bench.model.examples.sentences))
        for batch in minibatch(self._fitting(chain(filter(None, sentences), self._dev)), BATCH):
            if not self._bench.keeper.stopped.is_set():
                self._encode(batch)

    def encode_pool(self) -> None:
        """Encode as many unanswered sentences as one ranking considers."""
        self._encode_pool(SAMPLE)

    def _encode_pool(self, n_sentences: int) -> None:
        picker = self._bench.picker
        known = picker.encoded or {}
        indices = list(islice(picker.open_indices(), n_sentences))
        texts = self._fitting(known.get(index) or self._bench.pool.tokens(index) for index in indices)
        encoded: dict[int, Text] = {}
        for batch in minibatch(zip(indices, texts, strict=False), BATCH):
            if self._bench.keeper.stopped.is_set():
                return
            self._encode([text for _, text in batch])
            encoded.update(batch)
            picker.encoded = known | encoded  # It is replaced whole, as other threads read it.
        picker.encoded = encoded

    def _fitting(self, texts: Iterable[Text]) -> Iterator[Text]:
        """Yield the first texts, as many as fit in half of the cache."""
        room = self._n_words
        for text in texts:
            room -= len(text.words)
            if room < 0:
                return
            yield text

    def _encode(self, texts: list[Text]) -> None:
        self._encodings.get(passages_of(Tokens.of_texts(texts)))
