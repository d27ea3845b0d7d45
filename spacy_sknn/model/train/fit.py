"""A new model, with a new metric, from an example store."""

import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

import numpy as np

from ...errors import OptionError, Remedy
from ...features.pipeline import Features
from ...metric.encoder import Encoder
from ...metric.metric import Metric
from ...phrases.memory import PhraseMemory
from ...search.records import TEACHER
from ...targets.base import Target
from ..calibration import PRIOR
from ..examples import ExampleStore, StoredExample
from ..gold import Gold
from ..mentions import count_corpus, recount_lessons, taught_names, with_corrections_absorbed
from ..model import Model, Progress, Setup
from ..priors.short_forms import edge_shares
from ..raw.calibration_shift import confidences, tempered
from ..raw.ensemble import ENSEMBLE_SIZE, Ensemble
from ..sample import Sample
from ..stage import Stage, make_records
from .stages import fit_stages
from .staleness import is_reshaped

# A refit drops the tokens of lessons that lack their text. It may drop this many words, however few are left.
FEW_WORDS = 1000
MAX_CONTINUED = 1.5  # A metric is continued while the memory is at most this many times its main corpus.


_LOST_SAMPLE = (
    "This refit keeps the word vectors from raw text, but not what the text taught once a model had labelled "
    "it, as only the examples file holds that text. Train with the raw text again to have it back."
)
RESTORE = Remedy(
    "Open it with spacy_sknn.load, with its examples file beside it, or give the labelled corpus to "
    "attach(docs).",
    "Put its examples file beside it, or give the labelled corpus with --corpus FILE.",
)


def fit(
    setup: Setup, gold: Gold, raw: ExampleStore, progress: Progress, bound: Features | None = None
) -> Model:
    """raw: a store with nothing but what raw text has given. bound: the features, if they are bound."""
    if not len(gold.tokens) and not (raw.sample and raw.sample.labels):
        raise ValueError(
            "there is nothing to learn: the corpus has no words. Check its path; and read_corpus "
            "returns an iterator, which is empty the second time."
        )
    model = Model(setup.target, Features(setup.settings.features), raw.updated(gold.examples("corpus", 0)))
    return _train(setup, model, gold, progress, bound)


def refit(setup: Setup, model: Model, progress: Progress) -> Model:
    """A lesson without its text loses its tokens, and stays in force through its digest and its phrases."""
    sentences = readable(model.examples, "refit")
    gold = Gold.of_examples(sentences, len(setup.target.schemes))
    lacking = [lesson for lesson in model.examples.lessons if lesson.text is None]
    n_lost = sum(len(lesson.labels[0]) for lesson in lacking if lesson.stored and lesson.labels)
    if lacking and (not sentences or n_lost > max(len(gold.tokens), FEW_WORDS)):
        raise missing_text("refit", len(lacking), len(sentences) + len(lacking))
    if not sentences:
        return model
    if model.lacks_sample:
        warnings.warn(_LOST_SAMPLE, stacklevel=2)
    changes = [lesson._replace(stored=False) for lesson in lacking]
    changes += [example._replace(stored=True) for example in sentences if not example.stored]
    bound = model.features if model.is_trained else None
    return _train(setup, replace(model, examples=model.examples.updated(changes)), gold, progress, bound)


def _train(setup: Setup, model: Model, gold: Gold, progress: Progress, bound: Features | None) -> Model:
    """gold: the model's sentences that have their text."""
    examples = model.examples
    schemes = setup.target.schemes
    features = Features(setup.settings.features, examples.word_vectors)
    features.bind(setup.context, bound)
    features.survey(gold.tokens)
    ids = [example.id for example in examples.sentences if example.text]
    hidden = [examples.hidden(examples.lessons.by_digest, scheme, i) for i, scheme in enumerate(schemes)]
    n_late = _count_late_words(model, gold, ids, hidden)
    if not n_late:
        examples = with_corrections_absorbed(examples)
    sample = examples.sample
    if sample is not None and sample.repeats(gold.tokens).all():
        sample = None
    share = 0.0  # of the work, for labelling the sample
    if sample is not None and sample.labels is None:
        share = (
            ENSEMBLE_SIZE * len(gold.tokens) / (len(sample.tokens) + (ENSEMBLE_SIZE + 1) * len(gold.tokens))
        )
        sample = _self_labelled(setup, features, examples, gold, n_late, lambda x: progress(x * share))
    whole = gold if sample is None else _joined(sample, gold)
    ids = [TEACHER] * (len(whole.texts) - len(gold.texts)) + ids
    inputs = features.of_texts(whole.texts, whole.tokens, setup.context, held_out=True)
    stages = fit_stages(
        setup.target, inputs, whole, ids, setup.settings, lambda x: progress(x * (1 - share)), hidden, n_late
    )
    if sample is not None and sample.confidence is not None:
        inputs_of = partial(features.of_texts, context=setup.context, held_out=False)
        [own] = confidences(stages[:1], sample.probe, inputs_of, setup.settings)
        stages[0] = tempered(stages[0], own, sample.confidence)
    corpus = Gold.of_examples(list(examples.corpus), len(schemes)) if len(examples.lessons) else gold
    for index, stage in enumerate(stages):
        phrases = model.stages[index].phrases if model.stages else PhraseMemory()
        phrases = replace(phrases, corpus=count_corpus(stage.scheme, corpus, index))
        phrases = recount_lessons(phrases, examples, stage.scheme, index)
        shares = edge_shares(stage.scheme, gold.tokens, gold.labels[index])
        stage = replace(stage, phrases=phrases, edge_shares=shares)
        stages[index] = stage.with_names(taught_names(examples, phrases, index))
    return Model(
        setup.target,
        features,
        examples,
        stages,
        model.first_late_id if n_late else examples.next_id,
        examples.next_id,
    )


def _joined(sample: Sample, gold: Gold) -> Gold:
    """The sample and then the gold. Whatever the user has labelled is left unknown in the sample."""
    assert sample.labels is not None
    is_unknown = sample.repeats(gold.tokens)
    if sample.confidence is not None:
        is_unknown[: sample.tokens.starts[len(sample.probe)]] = True
    labels = [
        [None if unknown else name for name, unknown in zip(theirs, is_unknown.tolist(), strict=True)] + ours
        for theirs, ours in zip(sample.labels, gold.labels, strict=True)
    ]
    return Gold(sample.texts + gold.texts, labels)


def _self_labelled(
    setup: Setup, features: Features, examples: ExampleStore, gold: Gold, n_late: int, progress: Progress
) -> Sample:
    """With what models of the user's labels agree on. Like the main training, they omit late words."""
    sample = examples.sample
    assert sample is not None
    [scheme] = setup.target.schemes
    labels = examples.labels_in_force([example for example in examples.sentences if example.text], scheme, 0)
    labels[len(labels) - n_late :] = [None] * n_late
    voters = Ensemble.fit(setup, features, Gold(gold.texts, [labels]), progress)
    return Sample(sample.texts, voters.label(sample.texts), voters.confidence(sample.probe))


def _count_late_words(
    model: Model, gold: Gold, ids: Sequence[int], hidden: Sequence[Mapping[int, Set[int]]]
) -> int:
    """Those of the lessons since the metric's main training, if that can be repeated and then continued.

    The result is then much like the model at hand. A new label needs room in the metric, so a new start.
    """
    n_early = bisect_left(ids, model.first_late_id)
    end = int(gold.tokens.starts[n_early])
    if not model.is_trained or model.has_new_raw_text or len(gold.tokens) > MAX_CONTINUED * end:
        return 0
    for scheme, labels, positions in zip(model.target.schemes, gold.labels, hidden, strict=True):
        n_hidden = sum(
            len(some) for example_id, some in positions.items() if example_id < model.first_late_id
        )
        early = Counter(filter(None, labels[:end]))
        whole = Counter(filter(None, labels))
        if (
            scheme.complete(whole) != scheme.complete(early)
            or is_reshaped(scheme, early, whole)
            or n_hidden >= early.total()
        ):
            return 0
    return len(gold.tokens) - end


def untrained(target: Target, examples: ExampleStore) -> Model:
    """A model that stores no token, and so finds only its terms and phrases."""
    encoder = Encoder(Metric.constant())
    records = make_records(np.empty(0, np.int16), np.zeros(1, int), np.empty(0, np.int8), [])
    records = replace(records, vectors=np.empty((0, encoder.width or 0), encoder.dtype))
    stages = [
        Stage.create(scheme, encoder, sorted(scheme.complete(())), records, PRIOR)
        for scheme in target.schemes
    ]
    return Model(target, Features.lexical_only(), examples, stages)


def readable(examples: ExampleStore, purpose: str) -> list[StoredExample]:
    """The sentences that have their text, which must include the whole corpus."""
    sentences = examples.sentences
    if n_missing := sum(example.text is None for example in examples.corpus):
        raise missing_text(purpose, n_missing, len(sentences))
    return [example for example in sentences if example.text]


def missing_text(purpose: str, n_missing: int, n_all: int) -> ValueError:
    return OptionError(
        f"{purpose} needs the training sentences, and {n_missing:,} of {n_all:,} are missing, as a pipeline "
        "holds none. ",
        RESTORE,
    )
