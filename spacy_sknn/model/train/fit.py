"""The fitting of a new model, with a new metric, to a store of examples."""

import warnings
from dataclasses import replace

import numpy as np

from ... import tuning
from ...errors import OptionError, Remedy
from ...features.pipeline import Features
from ...metric.encoder import Encoder
from ...metric.metric import Metric
from ...phrases.memory import PhraseMemory
from ...priors.short_forms import short_form_rates
from ...search.records import TEACHER, Records
from ...targets.base import Target
from ..calibration import PRIOR
from ..examples import ExampleStore, StoredExample
from ..gold import Gold
from ..mentions import count_corpus, recount_lessons, taught_names, with_corrections_absorbed
from ..model import Model, Progress, Setup
from ..raw.distant import count_terms, following_terms, label_by_terms, relies_on_terms
from ..raw.self_training import join_sample, limit_confidence, self_label
from ..segmenting import default_segmentation, learn_segmentation
from ..stage import Stage
from .schedule import count_dropped_words, count_late_words
from .stage import fit_stages

# A refit drops the stored words of lessons that lack their text. It may always drop this many.
MAX_DROPPED_WORDS = 1000

_LOST_SAMPLE = (
    "This refit keeps the word vectors from raw text, but not what the text taught once a model had labelled "
    "it, as only the examples file holds that text. Train with the raw text again to have it back."
)
RESTORE = Remedy(
    "Open it with spacy_sknn.load, with its examples file beside it, or give the labelled corpus to "
    "attach(docs).",
    "Put its examples file beside it, or give the labelled corpus with --corpus FILE.",
)


def fit(setup: Setup, model: Model, gold: Gold, progress: Progress, bound: Features | None = None) -> Model:
    """Fit a model to a corpus.

    model: an untrained one that holds the corpus, any terms, and what raw text has given.
    bound: features that are bound to the pipeline already, if there are any.
    """
    sample = model.examples.sample
    has_span_terms = setup.target.marks_spans and len(model.examples.terms)
    if not (len(gold.tokens) or has_span_terms or (sample and sample.labels)):
        raise ValueError(
            "there is nothing to learn: the corpus has no words. Check its path; and read_corpus "
            "returns an iterator, which is empty the second time."
        )
    return _train(setup, model, gold, progress, bound)


def refit(setup: Setup, model: Model, progress: Progress) -> Model:
    """Fit a new model to the model's own examples.

    A lesson without its text loses its stored tokens, and stays in force through its digest and its phrases.
    """
    sentences = readable(model.examples, "refit")
    gold = Gold.of_examples(sentences, len(setup.target.schemes))
    lacking = [lesson for lesson in model.examples.lessons if lesson.text is None]
    is_costly = count_dropped_words(model.examples) > max(len(gold.tokens), MAX_DROPPED_WORDS)
    if lacking and (is_costly or not sentences):
        raise _missing_text_error("refit", len(lacking), len(sentences) + len(lacking))
    if not sentences and not (model.examples.sample and model.examples.sample.uses_terms):
        return model
    if model.lacks_sample:
        warnings.warn(_LOST_SAMPLE, stacklevel=2)
    bound = model.features if model.is_trained else None
    return _train(setup, replace(model, examples=model.examples.refitted()), gold, progress, bound)


def _train(setup: Setup, model: Model, gold: Gold, progress: Progress, bound: Features | None) -> Model:
    """Fit the stages and count their phrases. `gold` has the model's sentences whose text is at hand."""
    examples = model.examples
    schemes = setup.target.schemes
    segmentation = learn_segmentation(setup.target, gold.texts, gold.tokens, gold.labels[0])
    needs_terms = examples.sample and examples.sample.uses_terms and examples.sample.labels is None
    is_distant = bool(needs_terms) and relies_on_terms(model)
    # Word vectors would let the metric learn by heart which words the terms lack. That costs 2 F1.
    word_vectors = None if is_distant else examples.word_vectors
    features = Features(setup.settings.features, word_vectors, segmentation)
    features.bind(setup.context, bound)
    features.survey(gold.tokens)
    sentences = [example for example in examples.sentences if example.text]
    ids = [example.id for example in sentences]
    hidden = [examples.hidden(examples.lessons.by_digest, scheme, i) for i, scheme in enumerate(schemes)]
    n_late = count_late_words(model, gold, ids, hidden)
    if not n_late:
        examples = with_corrections_absorbed(examples)
    if examples.sample and examples.sample.uses_terms:
        examples = replace(examples, sample=following_terms(schemes[0], examples.sample, count_terms(model)))
    sample = examples.sample
    if sample is not None and sample.repeats(gold.tokens).all():
        sample = None
    labelling = 0.0  # The fraction of the work that goes into labelling the sample.
    if sample is not None and sample.labels is None and len(gold.tokens):
        n_passed = tuning.ENSEMBLE_SIZE * len(gold.tokens)
        labelling = n_passed / (n_passed + len(sample.tokens) + len(gold.tokens))
        labels = examples.labels_in_force(sentences, schemes[0], 0)
        labels[len(labels) - n_late :] = [None] * n_late  # The main training omits the late words.
        own = Gold(gold.texts, [labels])
        sample = self_label(setup, features, own, sample, lambda done: progress(done * labelling))
    if sample is not None and sample.term_counts:
        sample = label_by_terms(setup, model.stages[0].phrases.terms, sample, gold, examples.word_vectors)
    if sample is not None and sample.labels is None:
        sample = None
    if sample is None and not len(gold.tokens) and not examples.has_sentences:
        return with_phrases_only(model, examples)
    whole = gold if sample is None else join_sample(sample, gold, schemes[0], segmentation)
    whole = whole.cut(schemes[0], segmentation)
    n_late_pieces = int(np.sum(whole.tokens.owners >= len(whole.tokens.whole) - n_late))
    ids = [TEACHER] * (len(whole.texts) - len(gold.texts)) + ids
    inputs = features.of_texts(whole.texts, whole.tokens, setup.context, held_out=True)

    def fitting_progress(done: float) -> None:
        progress(done * (1 - labelling))

    stages = fit_stages(
        setup.target,
        inputs,
        whole,
        ids,
        setup.settings,
        fitting_progress,
        hidden,
        n_late_pieces,
        list(examples.lessons.by_id),
        is_distant=is_distant,
    )
    if sample is not None:
        stages[0] = limit_confidence(setup, features, stages[0], sample)
    corpus = Gold.of_examples(examples.counted_in_corpus, len(schemes)) if len(examples.lessons) else gold
    for index, stage in enumerate(stages):
        phrases = model.stages[index].phrases if model.stages else PhraseMemory()
        phrases = replace(phrases, corpus=count_corpus(stage.scheme, corpus, index))
        phrases = recount_lessons(phrases, examples, stage.scheme, index)
        rates = short_form_rates(stage.scheme, gold.tokens, gold.labels[index])
        stage = replace(stage, phrases=phrases, short_form_rates=rates)
        stages[index] = stage.with_names(taught_names(examples, phrases, index))
    first_late_id = model.first_late_id if n_late else examples.next_id
    return Model(setup.target, features, examples, stages, first_late_id, examples.next_id)


def untrained(target: Target, examples: ExampleStore) -> Model:
    """Return a model that stores no token, and so finds only its terms and phrases."""
    encoder = Encoder(Metric.constant())
    columns = (np.empty(0, kind) for kind in (np.int16, np.int16, bool, bool, np.int64, np.int32))
    records = Records(np.empty((0, encoder.width or 0), encoder.dtype), *columns)
    stages = [
        Stage.create(scheme, encoder, sorted(scheme.complete(())), records, PRIOR)
        for scheme in target.schemes
    ]
    return Model(target, Features([], None, default_segmentation(target)), examples, stages)


def is_orphaned(model: Model) -> bool:
    """Return whether the sample's labels came from sentences and terms that have all been forgotten."""
    sample = model.examples.sample
    if sample is None or sample.has_own_labels or model.examples.has_sentences:
        return False
    return not (sample.uses_terms and count_terms(model))


def with_phrases_only(model: Model, examples: ExampleStore) -> Model:
    """Return an untrained model with these examples, which keeps the model's terms and taught phrases."""
    if not any(stage.phrases.taught_names for stage in model.stages):
        return Model(model.target, model.features, examples)
    blank = untrained(model.target, examples)
    stages = [
        replace(new, phrases=old.phrases).with_names(taught_names(examples, old.phrases, index))
        for index, (new, old) in enumerate(zip(blank.stages, model.stages, strict=True))
    ]
    return replace(blank, stages=stages)


def readable(examples: ExampleStore, purpose: str) -> list[StoredExample]:
    """Return the sentences that have their text, and raise ValueError if any of the corpus lacks it.

    purpose: what needs them, for the message.
    """
    sentences = examples.sentences
    if n_missing := sum(example.text is None for example in examples.corpus):
        raise _missing_text_error(purpose, n_missing, len(sentences))
    return [example for example in sentences if example.text]


def _missing_text_error(purpose: str, n_missing: int, n_all: int) -> ValueError:
    return OptionError(
        f"{purpose} needs the training sentences, and {n_missing:,} of {n_all:,} are missing, as a pipeline "
        "holds none. ",
        RESTORE,
    )
