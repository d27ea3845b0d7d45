"""A fit from labels, and from raw text and a teacher where those are given."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager

from ...errors import Option, OptionError
from ...features.pipeline import Features
from ...features.word_vectors import WordVectors
from ..examples import ExampleStore
from ..gold import Gold
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..train.fit import fit
from .passages import RawTexts
from .read import MIN_LIKENESS, likeness, read_raw_text
from .teacher import SAMPLE_SIZE, Teacher, teach

# Self-labelled text makes the labelled up to this many tokens. With so many labels it has nothing to add.
SELF_TRAINING_SIZE = 150_000

_UNLIKE = (
    "The raw text is not used, as it lacks the labelled text's commonest words. It may be in another "
    "language, or be split into words in another way."
)

ProgressBar = Callable[[str], AbstractContextManager[Progress]]  # from what is being done


def fit_with(
    setup: Setup,
    gold: Gold,
    raw_text: RawTexts | None,
    teacher: Teacher | None,
    word_vectors: WordVectors | None,
    progress_bar: ProgressBar,
) -> Model:
    """word_vectors: those to use if there is no raw text."""
    if teacher is not None and raw_text is None:
        raise OptionError(Option("teacher"), " needs ", Option("raw_text"), " to label.")
    features = Features(setup.settings.features)
    features.bind(setup.context)  # What is missing is named before any long work.
    sample = None
    if raw_text is not None:
        size = SAMPLE_SIZE if teacher else _self_training_size(setup, features, gold)
        word_vectors, texts = read_raw_text(raw_text, setup.context.nlp, size)
        if texts and teacher:
            with progress_bar("labelling raw text") as progress:
                sample = teach(teacher, setup, gold, texts, word_vectors, progress)
        elif word_vectors is None or likeness(word_vectors, gold.tokens) < MIN_LIKENESS:
            if word_vectors is not None:
                warnings.warn(_UNLIKE, stacklevel=2)
            word_vectors = None
        elif texts:
            sample = Sample(texts)
    with progress_bar("fitting") as progress:
        return fit(setup, gold, ExampleStore(word_vectors=word_vectors, sample=sample), progress, features)


def _self_training_size(setup: Setup, features: Features, gold: Gold) -> int:
    """An encoder that reads context would be slow on so much text, and knows more than that could teach."""
    if len(setup.target.schemes) > 1 or not features.is_static or not setup.settings.learn_metric:
        return 0
    return max(SELF_TRAINING_SIZE - len(gold.tokens), 0)
