"""Self-training: an ensemble labels raw text, and a student learns the labels that it agrees on.

The student's confidence needs a correction. The ensemble has learned the user's sentences and passes them
on through its labels, so even the sentences that the student holds out make it look better than it is. The
ensemble's own confidence on raw text is a fair estimate of how often either is right.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ... import tuning
from ...doc.pieces import find_cuts
from ...doc.tokens import Text, Tokens
from ...features.inputs import Inputs
from ...features.pipeline import Features
from ...features.segmentation import Segmentation
from ...targets.base import Labels, Scheme
from ..decoder import DecoderInput
from ..gold import Gold
from ..model import Progress, Setup, stage_inputs
from ..sample import Sample
from ..settings import Settings
from ..stage import Stage
from ..train.stage import fit_stages

_SHIFTS = np.linspace(0, -8, 161)  # Candidate shifts of the log odds. The last turns 0.999 into 0.25.


@dataclass(frozen=True)
class Ensemble:
    """Several models of the user's labels, which differ in their seeds and share their features."""

    setup: Setup
    features: Features
    members: Sequence[Sequence[Stage]]  # each model's stages

    @classmethod
    def fit(cls, setup: Setup, features: Features, gold: Gold, progress: Progress) -> "Ensemble":
        """Fit the models on bound features. Trees get one, as their parts cannot be voted on one by one."""
        size = tuning.ENSEMBLE_SIZE if len(setup.target.schemes) == 1 else 1
        inputs = features.of_texts(gold.texts, gold.tokens, setup.context, held_out=True)
        ids = range(len(gold.texts))
        members = []
        for member in range(size):
            settings = replace(setup.settings, seed=setup.settings.seed ^ member)
            stages = fit_stages(setup.target, inputs, gold, ids, settings, lambda done: progress(done / size))
            members.append(stages)
        return cls(setup, features, members)

    def label(self, texts: list[Text]) -> list[Labels]:
        """Return each scheme's labels for the words, with None where no majority is confident of one."""
        tokens = Tokens.of_texts(texts)
        inputs = self.features.of_texts(texts, tokens, self.setup.context, held_out=False)
        votes = [_confident_labels(stages, inputs, tokens, self.setup.settings) for stages in self.members]
        if len(votes) == 1:
            return votes[0]
        return [_majority(self.members[0][0].scheme, [labels for [labels] in votes])]

    def mean_confidence(self, texts: list[Text]) -> list[float] | None:
        """Return the models' mean confidence in the words and in the spans of the texts. Trees get None."""
        if len(self.members[0]) > 1:
            return None
        found = _confidences(self.setup, self.features, [stage for [stage] in self.members], texts)
        means = [[float(values.mean()) if len(values) else 1.0 for values in both] for both in found]
        return np.mean(means, axis=0).tolist()


def self_label(setup: Setup, features: Features, gold: Gold, sample: Sample, progress: Progress) -> Sample:
    """Label the sample with an ensemble that is fitted to the gold."""
    ensemble = Ensemble.fit(setup, features, gold, progress)
    labels = ensemble.label(sample.texts)
    return replace(sample, labels=labels, confidence=ensemble.mean_confidence(sample.probe))


def join_sample(sample: Sample, gold: Gold, scheme: Scheme, segmentation: Segmentation | None) -> Gold:
    """Return the student's training set: the labelled sample, and then the gold.

    The sample loses its labels where it repeats the gold, and on the probe that `limit_confidence` needs.
    It was labelled on whole tokens, so it also loses them at words that are to be cut, and their spans.
    """
    assert sample.labels is not None
    is_unknown = sample.repeats(gold.tokens)
    if sample.confidence is not None:
        is_unknown[: sample.tokens.starts[len(sample.probe)]] = True
    if segmentation and segmentation.cuts:
        is_cut = np.zeros(len(is_unknown), bool)
        is_cut[list(find_cuts(sample.tokens, segmentation.cuts))] = True
        for start, end, _ in scheme.units(sample.labels[0]):
            is_cut[start:end] = is_cut[start] or is_cut[end - 1]
        is_unknown |= is_cut
    labels = [
        [None if unknown else name for name, unknown in zip(theirs, is_unknown.tolist(), strict=True)] + ours
        for theirs, ours in zip(sample.labels, gold.labels, strict=True)
    ]
    return Gold(sample.texts + gold.texts, labels)


def limit_confidence(setup: Setup, features: Features, student: Stage, sample: Sample) -> Stage:
    """Lower the student's log odds until its mean confidence on the probe is no more than the ensemble's.

    After self-training on 200 sentences, this takes the calibration error on dev from 0.130 to 0.085 for
    CoNLL-2003, from 0.154 to 0.085 for BC5CDR, and from 0.050 to 0.025 for EWT UPOS.
    """
    if sample.confidence is None:
        return student
    [own] = _confidences(setup, features, [student], sample.probe)
    calibration = student.calibration.copy()
    for row, (values, limit) in enumerate(zip(own, sample.confidence, strict=True)):
        if len(values):
            scaled = values * np.exp(_SHIFTS)[:, None]
            means = (scaled / (scaled + 1 - values)).mean(axis=1)
            calibration[row, 0] += _SHIFTS[np.abs(means - limit).argmin()]
    return replace(student, calibration=calibration)


def _confidences(
    setup: Setup, features: Features, stages: Sequence[Stage], texts: list[Text]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each stage's confidence in every word of the texts, and in every span that it finds there."""
    tokens = Tokens.of_texts(texts)
    if not len(tokens):
        return [(np.empty(0), np.empty(0))] * len(stages)
    inputs = features.of_texts(texts, tokens, setup.context, held_out=False)
    given = DecoderInput(inputs, tokens.starts, tokens.breaks, documents=tokens.starts)
    found = []
    for stage in stages:
        prediction = stage.decoder.decode(given, setup.settings).prediction
        labels = [stage.names[label] for label in prediction.labels.tolist()]
        spans = stage.scheme.units(labels) if stage.scheme.background else ()
        of_spans = np.array([prediction.span_confidence[start:end].min() for start, end, _ in spans])
        found.append((prediction.confidence, of_spans))
    return found


def _confident_labels(
    stages: Sequence[Stage], inputs: Inputs, tokens: Tokens, settings: Settings
) -> list[Labels]:
    """Return one model's labels for each scheme, with None for doubtful ones. A tree keeps all of its own."""
    sequences: list[Labels] = []
    for index, stage in enumerate(stages):
        own = stage_inputs(inputs, stage.scheme, index, sequences[0] if sequences else ())
        given = DecoderInput(own, tokens.starts, tokens.breaks, documents=tokens.starts)
        prediction = stage.decoder.decode(given, settings).prediction
        labels: Labels = [stage.names[label] for label in prediction.labels.tolist()]
        if len(stages) == 1:
            labels = _drop_doubtful(stage.scheme, labels, prediction.confidence < tuning.MIN_VOTE_CONFIDENCE)
        sequences.append(labels)
    return sequences


def _majority(scheme: Scheme, sequences: Sequence[Labels]) -> Labels:
    """Return the label that most of the sequences give each word, or None where there is no majority."""
    labels = list(sequences[0])
    is_split = np.zeros(len(labels), bool)
    for word, votes in enumerate(zip(*sequences, strict=True)):
        if votes.count(votes[0]) < len(votes):
            [(labels[word], n_votes)] = Counter(votes).most_common(1)
            is_split[word] = 2 * n_votes <= len(votes)
    return _drop_doubtful(scheme, labels, is_split)


def _drop_doubtful(scheme: Scheme, labels: Labels, is_doubtful: np.ndarray) -> Labels:
    """Replace the doubtful labels by None. A span with one goes whole, and so does a fragment of a span."""
    is_kept = ~is_doubtful
    if scheme.background:
        is_kept &= np.array([label == scheme.background for label in labels], bool)
        for start, end, _ in scheme.units(labels):
            moves = (move for label in labels[start:end] for move in scheme.moves(label or ""))
            origins, targets = zip(*moves, strict=True)
            is_whole = (0, *targets) == (*origins, 0)  # An inner span is kept only with the outermost.
            if is_whole and not is_doubtful[start:end].any():
                is_kept[start:end] = True
    return [label if kept else None for label, kept in zip(labels, is_kept.tolist(), strict=True)]
