"""Distillation: a slower, better model labels raw text for the fast one to learn from."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ... import tuning
from ...doc.tokens import Text
from ...errors import Option, OptionError
from ...features.pipeline import Features
from ...features.sources import offered_sources
from ...features.sources.base import PipelineContext
from ...features.word_vectors import WordVectors
from ...targets.base import Labels
from ..gold import Gold, align
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..segmenting import default_segmentation
from .distant import keep_only, label_by_terms
from .self_training import Ensemble

BATCH = 4000  # Tokens whose encoder output is held at once.
N_PROBES = 50  # Labelled texts that a pipeline is tried on, to see which labels it has.

Labeller = Callable[[list[Text]], list[Labels]]


@dataclass(frozen=True)
class Teacher:
    """A pipeline that labels raw text, by itself or through models fitted on its encoders."""

    nlp: Language
    encoders: Sequence[dict[str, Any]]  # The feature sources to fit on, if it lacks the user's labels.

    @classmethod
    def create(cls, given: "str | Path | Language | Teacher") -> "Teacher":
        """Load a teacher from a pipeline, its name or folder, or a Hugging Face model's name or folder."""
        if isinstance(given, Teacher):
            return given
        if isinstance(given, str | Path):
            is_pipeline = spacy.util.is_package(str(given)) or Path(given, "config.cfg").is_file()
            given = spacy.load(given) if is_pipeline else _transformer_pipeline(str(given))
        if not isinstance(given, Language):
            raise OptionError(
                Option("teacher"),
                f" takes a Hugging Face model's name or a spaCy pipeline, not {type(given).__name__}.",
            )
        return cls(given, [{"name": name} for name in offered_sources(given)])


def _transformer_pipeline(name: str) -> Language:
    """Return a pipeline that has only this Hugging Face model."""
    nlp = spacy.blank("xx")
    if not nlp.has_factory("transformer"):
        raise ValueError(
            f"the teacher {name!r} is no installed spaCy pipeline, and a Hugging Face model needs "
            'spacy-transformers. In a clone of spacy-sknn, run: pip install ".[transformers]"'
        )
    try:
        nlp.add_pipe("transformer", config={"model": {"name": name}})
        nlp.initialize()
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"cannot get the teacher {name!r}: {reason}. Give the name or folder of a Hugging Face model, or "
            "of a spaCy pipeline."
        ) from None
    return nlp


def label_sample(
    teacher: Teacher,
    setup: Setup,
    model: Model,
    gold: Gold,
    sample: Sample,
    word_vectors: WordVectors | None,
    progress: Progress,
) -> Sample:
    """Label the sample with the teacher.

    A teacher that has the gold's labels gives them itself. Otherwise an ensemble learns them on its encoders.
    Without gold, the terms' matches stand in for it.

    model: an untrained one that holds the terms.
    """
    scheme = setup.target.schemes[-1]
    has_gold = any(gold.labels[-1])
    own = _labels_of(teacher.nlp, setup, gold.texts or sample.texts)
    if not has_gold and sample.term_counts and own.isdisjoint(sample.term_counts) and teacher.encoders:
        matched = label_by_terms(setup, model.stages[0].phrases.terms, sample, gold, word_vectors)
        if matched.labels is None:
            return sample
        n_texts = int(sample.tokens.starts[:-1].searchsorted(tuning.DISTANT_TEACHER_SIZE))
        gold = Gold(sample.texts[:n_texts], [matched.labels[0][: sample.tokens.starts[n_texts]]])
        sample = replace(sample, is_taught_by_terms=True)
    wanted = Counter(kind for _, _, kind in scheme.units(gold.labels[-1]))
    missing = wanted.keys() - own
    n_words = sum(len(text.words) for text in sample.texts)
    labelling = 1.0  # The fraction of the work that goes into labelling the texts.
    confidence = None
    if sum(wanted[kind] for kind in missing) <= (1 - tuning.MIN_TEACHER_COVERAGE) * wanted.total():
        labeller = _pipeline_labeller(teacher.nlp, setup)
        if missing:
            warnings.warn(f"The teacher seems to lack the labels {_list_some(missing)}.", stacklevel=3)
    elif teacher.encoders:
        labelling = n_words / (n_words + len(gold.tokens))
        ensemble = _fit_on_encoder(teacher, setup, gold, word_vectors)
        labeller = ensemble.label
        confidence = ensemble.mean_confidence(sample.probe)
        progress(1 - labelling)
    else:
        raise ValueError(
            f"the teacher lacks the labels {_list_some(missing)}, and has no transformer, tok2vec or word "
            "vectors to learn them with. Give a pipeline that has them, or a Hugging Face model's name."
        )
    labels: list[Labels] = [[] for _ in setup.target.schemes]
    for batch in _batches(sample.texts):
        for sequence, part in zip(labels, labeller(batch), strict=True):
            sequence += part
        progress(labelling * sum(len(text.words) for text in batch) / n_words)
        if not any(labels[0]) and not wanted:
            raise ValueError(
                f"the teacher gives the raw text no {setup.target.annotation}, and there are no labelled "
                "sentences for it to learn from. Give some."
            )
    if wanted:
        labels[-1] = keep_only(scheme, labels[-1], {*wanted, *(sample.term_counts or ())})
    return replace(sample, labels=labels, confidence=confidence)


def _list_some(labels: set[str]) -> str:
    return ", ".join(sorted(labels)[:5]) + ", ..." * (len(labels) > 5)


def _batches(texts: list[Text]) -> Iterator[list[Text]]:
    """Yield lists of texts with about BATCH tokens each."""
    batch = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text.words)
        if size >= BATCH:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _labels_of(nlp: Language, setup: Setup, texts: list[Text]) -> set[str]:
    """Return the labels that the pipeline declares, and those that it gives some of these texts."""
    declared = chain.from_iterable(getattr(pipe, "labels", ()) for _, pipe in nlp.pipeline)
    probes = next(_batches(texts[:N_PROBES]), [])
    found = _pipeline_labeller(nlp, setup)(probes)[-1]
    return {*declared, *(kind for _, _, kind in setup.target.schemes[-1].units(found))}


def _pipeline_labeller(nlp: Language, setup: Setup) -> Labeller:
    """Return a function that runs the pipeline on texts, and reads the target's labels from its output."""
    target = setup.target

    def labeller(texts: list[Text]) -> list[Labels]:
        sequences: list[Labels] = [[] for _ in target.schemes]
        for text, doc in zip(texts, nlp.pipe(text.to_doc(nlp.vocab) for text in texts), strict=True):
            if len(doc) != len(text.words):
                raise ValueError("the teacher merges or splits tokens. Disable the component that does.")
            _, _, alignment = align(doc, target)
            for sequence, part in zip(sequences, target.read(doc, alignment, Counter()), strict=True):
                sequence += part
        return sequences

    return labeller


def _fit_on_encoder(teacher: Teacher, setup: Setup, gold: Gold, word_vectors: WordVectors | None) -> Ensemble:
    """Fit an ensemble to the gold, with the teacher's frozen encoders as features."""
    specs = [{"name": "lexical"}, *teacher.encoders]
    settings = replace(setup.settings, features=specs, learn_metric=True, width=None, epochs=None)
    context = PipelineContext(teacher.nlp, None, None)
    features = Features(specs, word_vectors, default_segmentation(setup.target))
    features.bind(context)
    return Ensemble.fit(Setup(setup.target, settings, context), features, gold, lambda _: None)
