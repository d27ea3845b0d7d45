"""Reading raw text once, for its word vectors and for a sample that a teacher can label."""

import heapq
import warnings

import numpy as np
from spacy.language import Language

from ...doc.tokens import Text, Tokens
from ...features.lexical import lower_case_keys, spell
from ...features.word_vectors import WordVectors
from .passages import RawTexts, read_passages

# Raw text is like the labelled text if it has enough of that one's common words, often enough.
COMMON = 5  # occurrences
MIN_FREQUENCY_RATIO = 0.1
MIN_LIKENESS = 0.3


def read_raw_text(texts: RawTexts, nlp: Language, sample_size: int) -> tuple[WordVectors | None, list[Text]]:
    """The sample has about `sample_size` tokens, and does not depend on the order of the texts."""
    from ...features.cooccurrence import Cooccurrence  # Tagging need not wait for SciPy.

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


def likeness(word_vectors: WordVectors, labelled: Tokens) -> float:
    """The share of the labelled text's common words that are common in the raw text too.

    Two kinds of text in one language have most of them in common, and two languages hardly any.
    """
    spellings = labelled.spellings()
    atoms = spell(spellings)[:-1]
    _, firsts, words = np.unique(lower_case_keys(atoms), return_index=True, return_inverse=True)
    counts = np.bincount(words[labelled.types], minlength=len(firsts))
    is_common = (counts >= COMMON) & np.array([spellings[i].isalpha() for i in firsts.tolist()], bool)
    if not is_common.any():
        return 1.0
    theirs = word_vectors.counts[word_vectors.rows(atoms[firsts])] / word_vectors.counts.sum()
    is_shared = theirs >= MIN_FREQUENCY_RATIO * counts / len(labelled)
    return float(counts[is_common & is_shared].sum() / counts[is_common].sum())
