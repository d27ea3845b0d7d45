"""The entry point of a fit: from labels, and from terms, raw text and a teacher where those are given."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from ... import tuning
from ...doc.tokens import Text
from ...errors import Option, OptionError
from ...features.pipeline import Features
from ...features.word_vectors import WordVectors
from ..examples import ExampleStore
from ..gold import Gold
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..teach.terms import Term, learn_terms
from ..train.fit import fit
from .distant import count_terms, relies_on_terms
from .read import RawTexts, likeness, read_raw_text
from .teacher import Teacher, label_sample

_UNLIKE = (
    "The raw text is not used, as it lacks the labelled text's commonest words. It may be in another "
    "language, or be split into words in another way."
)
_NO_MATCH = "No term occurs in the raw text, or that is too short. So only the terms themselves are found."

ProgressBar = Callable[[str], AbstractContextManager[Progress]]  # It takes the bar's title.


def fit_with(
    setup: Setup,
    gold: Gold,
    terms: Sequence[Term],
    raw_text: RawTexts | None,
    teacher: Teacher | None,
    word_vectors: WordVectors | None,
    progress_bar: ProgressBar,
) -> Model:
    """Fit a model to the gold and the terms, after reading any raw text and letting any teacher label it.

    word_vectors: those to use if there is no raw text.
    """
    if teacher is not None and raw_text is None:
        raise OptionError(Option("teacher"), " needs ", Option("raw_text"), " to label.")
    features = Features(setup.settings.features)
    features.bind(setup.context)  # A missing feature source raises here, before any long work.
    corpus = ExampleStore().updated(gold.examples("corpus", 0))
    model = learn_terms(Model(setup.target, Features(setup.settings.features), corpus), terms)
    counts = count_terms(model)
    sample = None
    if raw_text is not None:
        size = teacher.n_candidates(model) if teacher else _sample_size(setup, model)
        context = teacher.context(model) if teacher else 0
        word_vectors, texts = read_raw_text(raw_text, setup.context.nlp, size, context)
        sample = Sample(texts, term_counts=counts or None) if texts else None
        if sample and teacher:
            with progress_bar("labelling raw text") as progress:
                sample = label_sample(teacher, setup, model, gold, sample, word_vectors, progress)
        elif not relies_on_terms(model) and not _is_like(word_vectors, gold):
            word_vectors = None
            sample = None
    model = replace(model, examples=replace(model.examples, word_vectors=word_vectors, sample=sample))
    with progress_bar("fitting") as progress:
        model = fit(setup, model, gold, progress, features)
    if sample and not model.is_trained:
        warnings.warn(_NO_MATCH, stacklevel=2)
    return model


def _is_like(word_vectors: WordVectors | None, gold: Gold) -> bool:
    """Return whether the raw text is like the gold's, and warn if its word vectors show that it is not."""
    if word_vectors is None:
        return False
    if is_unlike := likeness(word_vectors, gold.tokens) < tuning.MIN_LIKENESS:
        warnings.warn(_UNLIKE, stacklevel=3)
    return not is_unlike


def draw_sample(setup: Setup, model: Model, draw: Callable[[int], list[Text]]) -> Sample | None:
    """Return a sample for the model's next fit, which its sentences and its terms will label.

    draw: returns passages of raw text, with about so many tokens in all.
    """
    texts = draw(_sample_size(setup, model)) if model.features.is_static else []
    return Sample(texts, term_counts=count_terms(model) or None) if texts else None


def _sample_size(setup: Setup, model: Model) -> int:
    """Return how many raw tokens to label without a teacher. The more are labelled already, the fewer.

    Trees get none. Nor do contextual features without terms, as they are slow and gain little from it.
    """
    if len(setup.target.schemes) > 1 or not setup.settings.learn_metric:
        return 0
    n_labelled = sum(len(each.labels[0]) for each in model.examples.sentences if each.text and each.labels)
    size = max(tuning.SELF_TRAINING_SIZE - n_labelled, 0)
    if count_terms(model):
        return size * tuning.DISTANT_SAMPLE_SIZE // tuning.SELF_TRAINING_SIZE
    return size if model.features.is_static else 0
