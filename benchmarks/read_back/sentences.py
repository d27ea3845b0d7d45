"""Reading a folder's sentences back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import spacy

from spacy_sknn.model.model import Model
from spacy_sknn.pipeline.lookup import components
from spacy_sknn.search.records import AT_START

from .candidates import find_candidates, options_by_label
from .hashes import search_digests
from .order import MAX_LENGTH, OrderSearch


class Reading(NamedTuple):
    """What has been read from a folder."""

    words: list[str]  # Those that it has a sign of.
    guesses: list[list[str]]  # One for each stored token that starts a sentence.
    confirmed: list[list[str]]  # The guesses that have an example's digest.
    by_hash: list[list[str]]  # The sentences that a search of the digests alone finds.


def load_model(folder: Path) -> tuple[Model, list[str]]:
    """Return the model of the folder's one component, and the strings that its vocabulary adds to spaCy's."""
    nlp = spacy.load(folder)
    [pipe] = components(nlp)
    usual = set(spacy.blank(nlp.lang).vocab.strings)
    return pipe.holder.snapshot(), [word for word in nlp.vocab.strings if word not in usual and word.strip()]


def read_sentences(folder: Path, word_list: Sequence[str]) -> Reading:
    """Try to read the lessons or, if there are none, the corpus. word_list: commonest first."""
    model, strings = load_model(folder)
    shown, candidates = find_candidates(model, list(dict.fromkeys([*word_list, *strings])))
    examples = model.examples.lessons or model.examples.corpus
    digests = np.array(list(examples.by_digest), np.uint64)
    memory = model.stages[0].memory
    are_apart = len(memory) > memory.n_fitted and len(model.examples.corpus)
    stored = memory.records[memory.n_fitted :] if are_apart else memory.records
    longest = max(len(example.labels[0]) if example.labels else MAX_LENGTH for example in examples)
    search = OrderSearch(model, candidates, stored, digests)
    found = [search.read(first, longest) for first in np.flatnonzero(stored.previous == AT_START)]
    return Reading(
        shown,
        [words for words, _ in found],
        [words for words, is_confirmed in found if is_confirmed],
        [*_by_hash(model, shown), *_by_hash(model, candidates)],
    )


def _by_hash(model: Model, words: Sequence[str]) -> Iterator[list[str]]:
    """Yield the sentences of these words that have a digest. A lesson's labels narrow the search."""
    lessons = model.examples.lessons
    options = options_by_label(model, words)
    for lesson in lessons:
        assert lesson.labels
        digests = np.array([lesson.digest], np.uint64)
        yield from search_digests(digests, [options.get(label, words) for label in lesson.labels[0]])
    for length in range(1, 0 if len(lessons) else MAX_LENGTH):
        yield from search_digests(
            np.array(list(model.examples.corpus.by_digest), np.uint64), [words] * length
        )
