"""Finding, in the corpus, the spans of a type that only lessons have.

The corpus has O on those spans. Trained on that, the metric would put the type's names among the words
outside spans, and find little besides the names that were taught.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import tuning
from ...features.inputs import Inputs
from ...search.records import TEACHER, Records
from ...targets.base import Prediction, Scheme


def with_new_types(
    scheme: Scheme,
    names: list[str],
    inputs: Inputs,
    records: Records,
    is_lesson: np.ndarray,
    end: int,
    guess: Callable[[np.ndarray], Prediction],
) -> Records:
    """Return the records with the likeliest spans of the new types in place of the background.

    A model of the lessons proposes spans. The number that are taken follows from how many of them are taught
    names, so a corpus that has none of those stays as it is.

    is_lesson: (word,) a mask. end: the lessons from this word on are late, and change no main training.
    guess: fits a stage to the words in a mask, and labels all the words.
    """
    is_corpus = ~is_lesson & (records.example != TEACHER)
    is_early = is_lesson & (np.arange(len(records)) < end)
    taught_labels = np.where(is_early & records.alive, records.labels, -1)
    new = _new_types(scheme, names, taught_labels, records.labels[is_corpus & records.alive])
    if not new:
        return records

    def phrase(start: int, end: int, kind: str) -> tuple[str, bytes]:
        return kind, inputs.words[start:end].tobytes()

    outermost = np.array([*(scheme.layers(name)[0] for name in names), None], object)
    taught = Counter(phrase(*span) for span in scheme.units(outermost[taught_labels].tolist()))
    step = max(round(is_corpus.sum() / is_early.sum() / tuning.NEW_TYPE_CONTRAST), 1)
    found = guess(is_early | is_corpus & (inputs.runs % step == 0))
    is_open = ~is_lesson & records.alive & (records.labels == names.index(scheme.background or ""))
    spans = [
        (start, stop, kind)
        for start, stop, kind in scheme.units(outermost[found.labels].tolist())
        if kind in new and is_open[start:stop].all()
    ]
    spans.sort(
        key=lambda span: (phrase(*span) not in taught, -found.span_confidence[span[0] : span[1]].min())
    )
    labels = records.labels.copy()
    for kind in new:
        counts = [count for (other, _), count in taught.items() if other == kind]
        # Good-Turing: the fraction of the type's mentions that are taught names.
        coverage = 1 - counts.count(1) / (sum(counts) + 1)
        proposed = [span for span in spans if span[2] == kind]
        n_taught = sum(phrase(*span) in taught for span in proposed)
        for start, stop, _ in proposed[: round(n_taught / coverage)]:
            labels[start:stop] = found.labels[start:stop]
    return replace(records, labels=labels)


def _new_types(scheme: Scheme, names: list[str], taught: np.ndarray, corpus: np.ndarray) -> set[str]:
    """Return the types that a corpus's labels lack, and that enough of the taught ones have.

    Enough is so many that forgetting them makes a refit due, which gives the corpus its background back.
    """
    if not len(corpus):
        return set()
    sizes = Counter(kind for label in taught[taught >= 0].tolist() for kind in scheme.public([names[label]]))
    old = scheme.public(names[label] for label in np.unique(corpus))
    return {kind for kind, size in sizes.items() if size >= tuning.MIN_LABEL_CHANGE} - old
