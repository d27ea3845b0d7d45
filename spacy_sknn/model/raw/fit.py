"""The entry point of a fit: from labels, and from raw text and a teacher where those are given."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager

from ... import tuning
from ...errors import Option, OptionError
from ...features.pipeline import Features
from ...features.word_vectors import WordVectors
from ..examples import ExampleStore
from ..gold import Gold
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..train.fit import fit
from .read import RawTexts, likeness, read_raw_text
from .teacher import Teacher, label_sample

_UNLIKE = (
    "The raw text is not used, as it lacks the labelled text's commonest words. It may be in another "
    "language, or be split into words in another way."
)

ProgressBar = Callable[[str], AbstractContextManager[Progress]]  # It takes the bar's title.


def fit_with(
    setup: Setup,
    gold: Gold,
    raw_text: RawTexts | None,
    teacher: Teacher | None,
    word_vectors: WordVectors | None,
    progress_bar: ProgressBar,
) -> Model:
    """Fit a model to the gold, after reading any raw text and letting any teacher label a sample of it.

    word_vectors: those to use if there is no raw text.
    """
    if teacher is not None and raw_text is None:
        raise OptionError(Option("teacher"), " needs ", Option("raw_text"), " to label.")
    features = Features(setup.settings.features)
    features.bind(setup.context)  # A missing feature source raises here, before any long work.
    sample = None
    if raw_text is not None:
        size = tuning.TEACHER_SAMPLE_SIZE if teacher else _self_training_size(setup, features, gold)
        word_vectors, texts = read_raw_text(raw_text, setup.context.nlp, size)
        if texts and teacher:
            with progress_bar("labelling raw text") as progress:
                sample = label_sample(teacher, setup, gold, texts, word_vectors, progress)
        elif word_vectors is None or likeness(word_vectors, gold.tokens) < tuning.MIN_LIKENESS:
            if word_vectors is not None:
                warnings.warn(_UNLIKE, stacklevel=2)
            word_vectors = None
        elif texts:
            sample = Sample(texts)
    with progress_bar("fitting") as progress:
        return fit(setup, gold, ExampleStore(word_vectors=word_vectors, sample=sample), progress, features)


def _self_training_size(setup: Setup, features: Features, gold: Gold) -> int:
    """Return how many raw tokens to self-train on.

    Trees get none. Nor do contextual features, which are slow on so much text and gain little from it.
    """
    if len(setup.target.schemes) > 1 or not features.is_static or not setup.settings.learn_metric:
        return 0
    return max(tuning.SELF_TRAINING_SIZE - len(gold.tokens), 0)
