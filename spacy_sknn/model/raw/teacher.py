"""A teacher: a slower, better model that labels raw text for the fast one to learn from."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ...doc.tokens import Text
from ...errors import Option, OptionError
from ...features.pipeline import Features
from ...features.sources import offered_sources
from ...features.sources.base import PipelineContext
from ...features.word_vectors import WordVectors
from ...targets.base import Labels, Scheme
from ..gold import Gold, align
from ..model import Progress, Setup
from ..sample import Sample
from .ensemble import Ensemble

SAMPLE_SIZE = 300_000  # Tokens of raw text that a teacher labels.
BATCH = 4000  # Tokens whose encoder output is held at once.
N_PROBES = 50  # Labelled texts that a pipeline is tried on, to see which labels it has.
MIN_COVERAGE = 0.95  # It has the labels if it has those of this share of the user's annotation.

Labeller = Callable[[list[Text]], list[Labels]]


@dataclass(frozen=True)
class Teacher:
    nlp: Language
    encoders: Sequence[dict[str, Any]]  # The feature sources to fit on, if it lacks the user's labels.

    @classmethod
    def create(cls, given: "str | Path | Language | Teacher") -> "Teacher":
        """given: a pipeline, its name or folder, or the name or folder of a Hugging Face model."""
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


def teach(
    teacher: Teacher,
    setup: Setup,
    gold: Gold,
    texts: list[Text],
    word_vectors: WordVectors | None,
    progress: Progress,
) -> Sample:
    """The texts with the teacher's labels. gold: the user's own."""
    scheme = setup.target.schemes[-1]
    wanted = Counter(kind for _, _, kind in scheme.units(gold.labels[-1]))
    missing = wanted.keys() - _labels_of(teacher.nlp, setup, gold)
    n_words = sum(len(text.words) for text in texts)
    share = 1.0
    confidence = None
    if sum(wanted[kind] for kind in missing) <= (1 - MIN_COVERAGE) * wanted.total():
        labeller = _by_pipeline(teacher.nlp, setup)
        if missing:
            warnings.warn(f"The teacher seems to lack the labels {_some(missing)}.", stacklevel=3)
    elif teacher.encoders:
        share = n_words / (n_words + len(gold.tokens))
        voters = _by_encoder(teacher, setup, gold, word_vectors)
        labeller = voters.label
        confidence = voters.confidence(Sample(texts).probe)
        progress(1 - share)
    else:
        raise ValueError(
            f"the teacher lacks the labels {_some(missing)}, and has no transformer, tok2vec or word vectors "
            "to learn them with. Give a pipeline that has them, or a Hugging Face model's name."
        )
    labels: list[Labels] = [[] for _ in setup.target.schemes]
    for batch in _batches(texts):
        for sequence, part in zip(labels, labeller(batch), strict=True):
            sequence += part
        progress(share * sum(len(text.words) for text in batch) / n_words)
        if not any(labels[0]) and not wanted:
            raise ValueError(
                f"the teacher gives the raw text no {setup.target.annotation}, and there are no labelled "
                "sentences for it to learn from. Give some."
            )
    if wanted:
        labels[-1] = _only(scheme, labels[-1], set(wanted))
    return Sample(texts, labels, confidence)


def _some(labels: set[str]) -> str:
    return ", ".join(sorted(labels)[:5]) + ", ..." * (len(labels) > 5)


def _batches(texts: list[Text]) -> Iterator[list[Text]]:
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


def _labels_of(nlp: Language, setup: Setup, gold: Gold) -> set[str]:
    """Those that its components declare, and those that it gives some of the user's text."""
    declared = chain.from_iterable(getattr(pipe, "labels", ()) for _, pipe in nlp.pipeline)
    probes = next(_batches(gold.texts[:N_PROBES]), [])
    found = _by_pipeline(nlp, setup)(probes)[-1]
    return {*declared, *(kind for _, _, kind in setup.target.schemes[-1].units(found))}


def _by_pipeline(nlp: Language, setup: Setup) -> Labeller:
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


def _by_encoder(teacher: Teacher, setup: Setup, gold: Gold, word_vectors: WordVectors | None) -> Ensemble:
    """Models of our own on the teacher's frozen encoder. Its pipeline stays as it is."""
    specs = [{"name": "lexical"}, *teacher.encoders]
    settings = replace(setup.settings, features=specs, learn_metric=True, width=None, epochs=None)
    context = PipelineContext(teacher.nlp, None, None)
    features = Features(specs, word_vectors)
    features.bind(context)
    return Ensemble.fit(Setup(setup.target, settings, context), features, gold, lambda _: None)


def _only(scheme: Scheme, labels: Labels, wanted: set[str]) -> Labels:
    """A label that the user never gives may be one of theirs by another name, so is left unknown."""
    for start, end, kind in list(scheme.units(labels)):
        if kind not in wanted:
            labels[start:end] = [None] * (end - start)
    return labels
