"""Active learning: which unlabelled sentences are worth labelling next.

A word's value comes from the model's uncertainty, how new the word is, and how often the texts use it.
A sentence's value is that of its words, divided by its length. Sentences are chosen greedily. Once one is
chosen, its words count a tenth as much, so that the batch is varied.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from ...doc.tokens import Text, Tokens
from ..decoder import DecoderInput
from ..gold import text_of
from ..model import Model, Setup

CHUNK = 400  # Texts searched at once.
OVERHEAD = 5  # What taking in a new sentence costs, in words.
NOVELTY = 0.05  # The uncertainty that is added for a word that no example has.
COVERED = 0.1  # The share of a word's value that is left each time that a chosen sentence has it.
LIKELY_NAME = 0.3  # Before any training, the uncertainty of a term, or of a capital inside a sentence.


class WordCounts(NamedTuple):
    """How often each word occurs, in lower case."""

    unlabelled: Counter[str]
    labelled: Counter[str]


class Guess(NamedTuple):
    """What a model makes of the words of some texts, end to end."""

    labels: list[str]
    confidence: np.ndarray  # For a word in a span, that the whole span is right.


def texts_of(docs: Iterable[Doc]) -> list[Text]:
    """Return the Docs' texts, without their annotation."""
    given = list(docs) if isinstance(docs, Iterable) and not isinstance(docs, Doc | str) else None
    if given is None or not all(isinstance(doc, Doc) for doc in given):
        raise ValueError("it selects from a list of Docs. Make each with nlp.make_doc(text).")
    return list(map(text_of, given))


def count_words(texts: Iterable[Text]) -> Counter[str]:
    """Count the words in lower case."""
    counts = Counter[str]()
    for word, n in Counter(chain.from_iterable(text.words for text in texts)).items():
        counts[word.lower()] += n
    return counts


def labelled_words(model: Model) -> Counter[str]:
    """Count the words of the model's examples in lower case."""
    return count_words(example.text for example in model.examples.sentences if example.text)


def guess(setup: Setup, model: Model, texts: Sequence[Text]) -> Guess:
    """Predict the first stage's labels. With no stage they are the background, with confidence 0."""
    labels: list[str] = []
    confidence = [np.empty(0, np.float32)]
    for start in range(0, len(texts), CHUNK):
        some = texts[start : start + CHUNK]
        tokens = Tokens.of_texts(some)
        if not model.stages or not len(tokens):
            labels += [model.target.schemes[0].background or ""] * len(tokens)
            confidence.append(np.zeros(len(tokens), np.float32))
            continue
        stage = model.stages[0]
        inputs = model.features.of_texts(some, tokens, setup.context, held_out=False)
        prediction = stage.decoder.decode(DecoderInput.of(tokens, inputs), setup.settings).prediction
        labels += [stage.names[label] for label in prediction.labels.tolist()]
        in_span = np.array([stage.scheme.background not in (None, name) for name in stage.names])
        confidence.append(
            np.where(in_span[prediction.labels], prediction.span_confidence, prediction.confidence)
        )
    return Guess(labels, np.concatenate(confidence))


def select(
    setup: Setup, model: Model, texts: Sequence[Text], n: int, counts: WordCounts | None = None
) -> list[int]:
    """Return the indices of up to n texts, best first.

    Empty texts, repeats and the model's own examples are left out.
    counts: those of a larger pool, where the texts are only a part of it.
    """
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"n must be a whole number from 1 up, not {n!r}.")
    return list(islice(ranked(setup, model, texts, counts), n))


def ranked(
    setup: Setup, model: Model, texts: Sequence[Text], counts: WordCounts | None = None
) -> Iterator[int]:
    """Yield the indices that `select` returns, for as long as they are wanted."""
    tokens = Tokens.of_texts(texts)
    if not len(tokens):
        return
    counts = counts or WordCounts(count_words(texts), labelled_words(model))
    numbers: dict[str, int] = {}
    lower = np.array([numbers.setdefault(word.lower(), len(numbers)) for word in tokens.spellings()])
    words = lower[tokens.types]
    frequency = np.array([counts.unlabelled[word] for word in numbers]).clip(1)
    is_new = np.array([word not in counts.labelled for word in numbers])
    uncertainty = _uncertainty(setup, model, texts, tokens)
    value = (uncertainty + NOVELTY * is_new[words]) * np.log1p(frequency[words])
    yield from _greedy(_candidates(model, tokens), words, value)


def _uncertainty(setup: Setup, model: Model, texts: Sequence[Text], tokens: Tokens) -> np.ndarray:
    """Return (word,) the chance that its label is wrong."""
    labels, confidence = guess(setup, model, texts)
    if model.is_trained:
        return 1 - confidence
    background = model.target.schemes[0].background
    if background is None:
        return np.zeros(len(tokens))
    is_term = np.array([label != background for label in labels])
    is_capitalised = np.array([word.istitle() for word in tokens.spellings()])[tokens.types]
    return LIKELY_NAME * (is_term + 1.0 * (is_capitalised & (tokens.breaks != 1)))


def _candidates(model: Model, tokens: Tokens) -> dict[int, slice]:
    """Return the words of each text that may be chosen, by its index."""
    digests = tokens.digests(tokens.starts).tolist()
    seen = set()
    candidates = {}
    for index, (start, end) in enumerate(pairwise(tokens.starts.tolist())):
        if start < end and digests[index] not in seen and not model.examples.copies(digests[index]):
            candidates[index] = slice(start, end)
        seen.add(digests[index])
    return candidates


def _greedy(candidates: dict[int, slice], words: np.ndarray, value: np.ndarray) -> Iterator[int]:
    """Yield the candidates by lazy greedy maximisation.

    A gain only ever falls, so one that is still the best when it is worked out again is chosen.
    """
    left = [1.0] * (int(words.max()) + 1)

    def gain(index: int) -> float:
        span = candidates[index]
        best: dict[int, float] = {}  # A word that a sentence repeats counts once.
        for word, own in zip(words[span].tolist(), value[span].tolist(), strict=True):
            best[word] = max(own, best.get(word, 0.0))
        return sum(own * left[word] for word, own in best.items()) / (span.stop - span.start + OVERHEAD)

    sums = np.concatenate([[0.0], np.cumsum(value)]).tolist()
    heap = [
        ((sums[span.start] - sums[span.stop]) / (span.stop - span.start + OVERHEAD), index)
        for index, span in candidates.items()
    ]
    heapq.heapify(heap)
    while heap:
        _, index = heapq.heappop(heap)
        renewed = (-gain(index), index)
        if heap and renewed > heap[0]:
            heapq.heappush(heap, renewed)
            continue
        for word in set(words[candidates[index]].tolist()):
            left[word] *= COVERED
        yield index
