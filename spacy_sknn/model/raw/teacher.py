"""Distillation: a slower, better model labels raw text for the fast one to learn from."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ... import tuning
from ...doc.tokens import Text
from ...errors import Option, OptionError, OptionWarning
from ...features.pipeline import Features
from ...features.sources import offered_sources
from ...features.sources.base import PipelineContext
from ...features.word_vectors import WordVectors
from ...targets.base import Labels, Scheme, Target
from ..examples import ExampleStore
from ..gold import Gold, align
from ..inspect.select import ranked
from ..model import Model, Progress, Setup
from ..sample import Sample
from ..segmenting import default_segmentation
from ..train.fit import fit
from .checkpoints import Checkpoints, Labeller
from .distant import count_terms, keep_only, label_by_terms
from .hugging_face import EntityTagger
from .self_training import Ensemble

BATCH = 4000  # Tokens whose encoder output is held at once.
MIN_SIZE = 1000  # tokens
MAX_SIZE = 3_000_000
N_PROBES = 50  # Labelled texts that a pipeline is tried on, to see which labels it has.
N_WITNESSES = 10  # A run resumes only if the teacher labels this many passages as it did.


@dataclass(frozen=True)
class Teacher:
    """A pipeline that labels raw text, by itself or through models fitted on its encoders."""

    nlp: Language
    encoders: Sequence[dict[str, Any]]  # The feature sources to fit on, if it lacks the user's labels.
    tagger: EntityTagger | None = None  # A Hugging Face model's own classifier.
    mapping: Mapping[str, str] = field(default_factory=dict)  # The user's name for some of its labels.
    size: int = tuning.TEACHER_SAMPLE_SIZE  # The most tokens that it labels.

    @classmethod
    def create(
        cls,
        given: "str | Path | Language | Teacher",
        mapping: Mapping[str, str] | None = None,
        size: int | None = None,
    ) -> "Teacher":
        """Load a teacher from a pipeline, its name or folder, or a Hugging Face model's name or folder."""
        if mapping is not None and not (
            isinstance(mapping, Mapping)
            and all(isinstance(name, str) and name for name in chain(*mapping.items()))
        ):
            raise OptionError(
                Option("teacher_labels"),
                f" maps its labels to yours, like {{'GPE': 'LOC'}}, not {mapping!r}.",
            )
        check_teacher_tokens(size)
        teacher = given if isinstance(given, Teacher) else cls._load(given)
        return replace(teacher, mapping=dict(mapping or teacher.mapping), size=size or teacher.size)

    @classmethod
    def _load(cls, given: str | Path | Language) -> "Teacher":
        if isinstance(given, str | Path):
            name = str(given)
            if not (spacy.util.is_package(name) or Path(given, "config.cfg").is_file()):
                try:
                    tagger = EntityTagger.find(name)
                except ValueError as error:
                    raise ValueError(f"the teacher {name!r} is no spaCy pipeline. And {error}") from None
                return cls(spacy.blank("xx"), [{"name": "encoder", "model": name}], tagger)
            given = spacy.load(given)
        if not isinstance(given, Language):
            raise OptionError(
                Option("teacher"),
                f" takes a Hugging Face model's name or a spaCy pipeline, not {type(given).__name__}.",
            )
        return cls(given, [{"name": name} for name in offered_sources(given)])

    def n_candidates(self, model: Model) -> int:
        """Return the number of raw tokens from which those that it labels for this model are chosen."""
        return self.size + _may_arrange(model) * tuning.TEACHER_CANDIDATES

    def context(self, model: Model) -> int:
        """Return up to how many tokens of raw text are joined, so that a transformer has more to read."""
        is_frozen = self.tagger is None and any(spec["name"] == "encoder" for spec in self.encoders)
        return tuning.TEACHER_CONTEXT if is_frozen and _may_arrange(model) else 0

    def label(self, target: Target, texts: list[Text]) -> list[Labels]:
        """Return its own labels for each of the target's schemes, under the user's names."""
        scheme = target.schemes[-1]
        if self.tagger and target.marks_spans:
            sequences = [self.tagger.label(scheme, texts)]
        else:
            sequences = _run_pipeline(self.nlp, target, texts)
        if self.mapping:
            renamed = {label: label and self._renamed(scheme, label) for label in set(sequences[-1])}
            sequences[-1] = [renamed[label] for label in sequences[-1]]
        return sequences

    def _renamed(self, scheme: Scheme, label: str) -> str:
        """Return one of its labels under the user's names. A span that is mapped to O goes."""
        layers = []
        for layer in scheme.layers(label):
            old = min(scheme.public([layer]), default="")
            new = self.mapping.get(old, old)
            layers.append(scheme.relabelled(layer, old, None if new == scheme.background else new) or layer)
        return scheme.stack(layers)

    def labels(self, target: Target, texts: list[Text]) -> set[str]:
        """Return the labels that it declares, and those that it gives some of these texts."""
        if self.tagger and target.marks_spans:
            declared = self.tagger.labels
            texts = []
        else:
            declared = {label for _, pipe in self.nlp.pipeline for label in getattr(pipe, "labels", ())}
        probes = next(_batches(texts[:N_PROBES]), [])
        found = {
            kind for _, _, kind in target.schemes[-1].units(self.label(target, probes)[-1] if probes else [])
        }
        return found | {self.mapping.get(label, label) for label in declared or self.mapping}

    @property
    def identity(self) -> object:
        """Its settings and its rules, which tell it from another teacher. Its weights are left out."""
        rules = [getattr(pipe, "patterns", None) for _, pipe in self.nlp.pipeline]
        config = self.nlp.config.to_str(interpolate=False)
        return config, self.nlp.meta["version"], rules, self.encoders, self.mapping


def _may_arrange(model: Model) -> bool:
    """Return whether raw text may be chosen and joined: for spans, unless terms need a random sample."""
    return model.target.marks_spans and not count_terms(model)


def check_teacher_tokens(size: int | None) -> None:
    """Raise ValueError unless this is None, or a number of tokens that a teacher may label."""
    if size is not None and not (type(size) is int and MIN_SIZE <= size <= MAX_SIZE):
        raise OptionError(
            Option("teacher_tokens"),
            f" must be a whole number from {MIN_SIZE:,} to {MAX_SIZE:,}, not {size!r}.",
        )


def label_sample(
    teacher: Teacher,
    setup: Setup,
    model: Model,
    gold: Gold,
    sample: Sample,
    word_vectors: WordVectors | None,
    progress: Progress,
) -> Sample:
    """Label the sample with the teacher, or its most useful passages if it is too long.

    A teacher that has the gold's labels gives them itself. Otherwise an ensemble learns them on its encoders.
    Without gold, the terms' matches stand in for it.

    model: one that holds the terms.
    """
    target = setup.target
    scheme = target.schemes[-1]
    if len(sample.tokens) > teacher.size and teacher.n_candidates(model) > teacher.size:
        sample = replace(sample, texts=_most_useful(setup, gold, sample.texts, word_vectors, teacher.size))
    may_learn_terms = not any(gold.labels[-1]) and sample.uses_terms and bool(teacher.encoders)
    own = teacher.labels(target, sample.texts if may_learn_terms else gold.texts)
    if may_learn_terms and own.isdisjoint(sample.term_counts or ()):
        matched = label_by_terms(setup, model.stages[0].phrases.terms, sample, gold, word_vectors)
        if matched.labels is None:
            return sample
        n_texts = int(sample.tokens.starts[:-1].searchsorted(tuning.DISTANT_TEACHER_SIZE))
        gold = Gold(sample.texts[:n_texts], [matched.labels[0][: sample.tokens.starts[n_texts]]])
        sample = replace(sample, is_taught_by_terms=True)
    wanted = Counter(kind for _, _, kind in scheme.units(gold.labels[-1]))
    labelling = 1.0  # The fraction of the work that goes into labelling the texts.
    labeller: Labeller = partial(teacher.label, target)
    if _needs_ensemble(teacher, scheme, own, wanted):
        labelling = len(sample.tokens) / (len(sample.tokens) + len(gold.tokens))
        ensemble = _fit_on_encoder(teacher, setup, gold, word_vectors)
        labeller = ensemble.label
        sample = replace(sample, confidence=ensemble.mean_confidence(sample.probe))
        progress(1 - labelling)
    identity = teacher.identity, setup.settings, gold.texts, gold.labels, labeller(sample.texts[:N_WITNESSES])
    checkpoints = Checkpoints(labeller, identity)
    labels: list[Labels] = [[] for _ in target.schemes]
    for batch in _batches(sample.texts):
        for sequence, part in zip(labels, checkpoints(batch), strict=True):
            sequence += part
        progress(labelling * sum(len(text.words) for text in batch) / sample.tokens.doc_starts[-1])
        if not any(labels[0]) and not wanted:
            checkpoints.clear()
            raise ValueError(
                f"the teacher gives the raw text no {target.annotation}, and there are no labelled "
                "sentences for it to learn from. Give some."
            )
    checkpoints.clear()
    if wanted:
        labels[-1] = keep_only(scheme, labels[-1], {*wanted, *(sample.term_counts or ())})
    return replace(sample, labels=labels)


def _most_useful(
    setup: Setup, gold: Gold, texts: list[Text], word_vectors: WordVectors | None, size: int
) -> list[Text]:
    """Choose passages of up to `size` tokens in all by active learning, and return them in their order.

    They have the words that a quick model of the gold is unsure of, which are mostly names that it lacks.
    """
    examples = replace(ExampleStore().updated(gold.examples("corpus", 0)), word_vectors=word_vectors)
    model = Model(setup.target, Features.lexical_only(), examples)
    setup = _with_features(setup, model.features.specs, setup.context)
    if any(gold.labels[0]):
        model = fit(setup, model, gold, lambda _: None)
    chosen = []
    for index in ranked(setup, model, texts):
        size -= len(texts[index].words)
        if size < 0:
            break
        chosen.append(index)
    return [texts[index] for index in sorted(chosen)] or texts[:1]


def _with_features(setup: Setup, specs: list[dict[str, Any]], context: PipelineContext) -> Setup:
    """Return the setup of a helper model, which has these features and the default metric."""
    settings = replace(setup.settings, features=specs, learn_metric=True, width=None, epochs=None)
    return Setup(setup.target, settings, context)


def _needs_ensemble(teacher: Teacher, scheme: Scheme, own: set[str], wanted: Counter[str]) -> bool:
    """Return whether the teacher lacks the wanted labels. Raise ValueError if it cannot learn them either."""
    missing = wanted.keys() - own
    if sum(wanted[kind] for kind in missing) <= (1 - tuning.MIN_TEACHER_COVERAGE) * wanted.total():
        if missing:
            warnings.warn(f"The teacher seems to lack the labels {_list_some(missing)}.", stacklevel=4)
        return False
    advice = "If it has them under other names, give ", Option("teacher_labels"), "."
    if not teacher.encoders:
        raise OptionError(
            f"the teacher lacks the labels {_list_some(missing)}, and has no transformer, tok2vec or word "
            "vectors to learn them with. Give a pipeline that has them, or a Hugging Face model's name. ",
            *advice,
        )
    if teacher.mapping or (teacher.tagger and scheme.background):
        problem = f"The teacher lacks the labels {_list_some(missing)}, so only its encoder is used. "
        warnings.warn(OptionWarning(problem, *advice), stacklevel=4)
    return True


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


def _run_pipeline(nlp: Language, target: Target, texts: list[Text]) -> list[Labels]:
    """Run the pipeline on the texts, and read the target's labels from its output."""
    sequences: list[Labels] = [[] for _ in target.schemes]
    for text, doc in zip(texts, nlp.pipe(text.to_doc(nlp.vocab) for text in texts), strict=True):
        if len(doc) != len(text.words):
            raise ValueError("the teacher merges or splits tokens. Disable the component that does.")
        _, _, alignment = align(doc, target)
        for sequence, part in zip(sequences, target.read(doc, alignment, Counter()), strict=True):
            sequence += part
    return sequences


def _fit_on_encoder(teacher: Teacher, setup: Setup, gold: Gold, word_vectors: WordVectors | None) -> Ensemble:
    """Fit an ensemble to the gold, with the teacher's frozen encoders as features."""
    specs = [{"name": "lexical"}, *teacher.encoders]
    context = PipelineContext(teacher.nlp, None, None)
    features = Features(specs, word_vectors, default_segmentation(setup.target))
    features.bind(context)
    return Ensemble.fit(_with_features(setup, specs, context), features, gold, lambda _: None)
