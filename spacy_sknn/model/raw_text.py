"""Reading raw text once, for its word vectors and for a sample that a teacher can label."""

import heapq
import warnings

from spacy.language import Language

from ..encoding.cooccurrence import Cooccurrence
from ..encoding.tokens import Text
from ..encoding.word_vectors import WordVectors
from .passages import RawTexts, read_passages


def read_raw_text(texts: RawTexts, nlp: Language, sample_size: int) -> tuple[WordVectors | None, list[Text]]:
    """The sample has about `sample_size` tokens, and does not depend on the order of the texts."""
    cooccurrence = Cooccurrence()
    sample: list[tuple[int, Text]] = []  # A heap of the passages with the highest digests.
    n_held = 0
    for passages, tokens in read_passages(texts, nlp):
        cooccurrence.add(tokens)
        for entry in zip(tokens.digests(tokens.starts).tolist(), passages, strict=True):
            heapq.heappush(sample, entry)
            n_held += len(entry[1].words)
            while n_held > sample_size:
                n_held -= len(heapq.heappop(sample)[1].words)
    if (word_vectors := cooccurrence.word_vectors()) is None:
        warnings.warn(
            "The raw text is empty or has no word twice, so it gives no word vectors.", stacklevel=3
        )
    return word_vectors, [passage for _, passage in sorted(sample)]
