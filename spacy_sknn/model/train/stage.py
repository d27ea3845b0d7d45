"""Fitting one stage: train the metric, calibrate on text that it has not seen, and store the tokens."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...features.inputs import Inputs
from ...metric.continuing import continue_training
from ...metric.encoder import Encoder
from ...metric.heads import Supervision
from ...metric.hyperparameters import Hyperparameters
from ...metric.raw import raw_vectors
from ...metric.trainer import Trainer
from ...search.records import TEACHER, Records
from ...search.shortlist import BREAK, MAYBE_BREAK
from ...targets.base import Scheme
from ..calibration import PRIOR, probabilities, regress
from ..settings import Settings
from ..stage import DecoderInput, Stage
from .drafts import DraftTraining
from .few_shot import simplified

MAX_HELD_OUT = 10_000  # tokens
MIN_HELD_OUT = 100
MAX_TRIAL = 80_000  # Tokens stored for the search that calibrates.
MAX_EPOCHS = 30  # A small corpus is repeated for `Tuning.min_passed`, but no more often than this.
MIN_TINY = 20_000  # A few sentences are repeated more often still, or the metric would take too few steps.
LONG_RUN = 256  # tokens
WIDE = 32  # The vectors' width with over a hundred labels, or with a large network.
# Pretrained vectors have more to give to a network that learns slowly, and leans less on spelling.
# Narrower ones get a share of this.
PRETRAINED = Hyperparameters(layer_rate=0.001, layer_dropout=0.15, feature_dropout=0.6, epochs=14)
PRETRAINED_WIDTH = 64


class _Corpus(NamedTuple):
    """The sentences that have any label to train on."""

    inputs: Inputs
    records: Records
    auxiliary_targets: list[np.ndarray]
    pieces: np.ndarray  # (word,) see `_cut_long_runs`

    @classmethod
    def create(
        cls, inputs: Inputs, records: Records, auxiliary_targets: list[np.ndarray], end: int
    ) -> "_Corpus":
        """Of the words before `end`."""
        taught = np.flatnonzero(np.isin(inputs.runs[:end], inputs.runs[records.alive]))
        if len(taught) < len(inputs):
            inputs = inputs[taught]
            records = records[taught]
        return cls(
            inputs, records, [values[taught] for values in auxiliary_targets], _cut_long_runs(inputs.runs)
        )


def fit_stage(
    scheme: Scheme,
    inputs: Inputs,
    records: Records,
    names: list[str],
    auxiliary_targets: Sequence[Sequence[Hashable]],
    settings: Settings,
    progress: Callable[[float], object],
    n_late: int = 0,
) -> Stage:
    """records: one for each word. Those that are not alive are stored if labelled, but train nothing.

    n_late: so many of the last words are left out of the training, and then taught by a short sequel.
    """
    numbered = list(map(_number, auxiliary_targets))
    end = len(inputs) - n_late
    corpus = _Corpus.create(inputs, records, numbered, end)
    held_out = _hold_out_own(corpus, MAX_HELD_OUT if settings.learn_metric else MAX_HELD_OUT // 8)
    drafting = DraftTraining(end, settings) if "drafts" in scheme.priors and settings.learn_metric else None

    def calibrate(encoder: Encoder) -> np.ndarray:
        some, known, _, pieces = corpus
        if not held_out.any() or not (known.alive & ~held_out).any():
            return PRIOR
        # Margins hardly depend on how many tokens are stored, so a sample of the sentences will do.
        rest = ~held_out & ((pieces - pieces[known.alive & ~held_out][0]) % (1 + len(some) // MAX_TRIAL) == 0)
        stored = _encoded(encoder, some[rest], known[rest])[known.alive[rest]]
        stage = Stage.create(scheme, encoder, names, stored, PRIOR)
        if drafting:
            return drafting.calibrate(stage, some, known, held_out)
        return _calibrate(stage, some[held_out], known[held_out], settings)

    if settings.learn_metric:
        trainer, calibration = _train(scheme, names, corpus, held_out, settings, calibrate, progress)
        if n_late:
            whole = _Corpus.create(inputs, records, numbered, len(inputs))
            trainer = _continued(trainer, scheme, names, corpus, whole, settings.seed)
        encoder = Encoder(trainer.metric())
        del trainer
    else:
        sample = raw_vectors(corpus.inputs[:: 1 + len(corpus.inputs) // 2000]).astype(np.float64)
        encoder = Encoder(None, float(np.sqrt(sample.var(axis=0).sum())) or 1.0)
        calibration = calibrate(encoder)
    stored = _encoded(encoder, inputs, records)[records.labels >= 0]
    stage = Stage.create(scheme, encoder, names, stored, calibration, int(np.sum(records.labels[end:] >= 0)))
    return drafting.finish(stage, inputs, records) if drafting else stage


def _encoded(encoder: Encoder, inputs: Inputs, records: Records) -> Records:
    return replace(records, vectors=encoder(inputs).astype(encoder.dtype, copy=False))


def _train(
    scheme: Scheme,
    names: list[str],
    corpus: _Corpus,
    held_out: np.ndarray,
    settings: Settings,
    calibrate: Callable[[Encoder], np.ndarray],
    progress: Callable[[float], object],
) -> tuple[Trainer, np.ndarray]:
    """Also returns the calibration, which is made before the held-out words have been seen."""
    some, known, auxiliary_targets, pieces = corpus
    hyperparameters = _hyperparameters(scheme, settings, len(names), some)
    supervision = _supervision(scheme, names, known, auxiliary_targets)
    hyperparameters, supervision = simplified(scheme, names, some, hyperparameters, supervision)
    trainer = Trainer(replace(some, runs=pieces), supervision, hyperparameters, settings.seed)
    calibration = PRIOR
    # The held-out sentences join for the last epochs, and make up for those that they missed.
    early = 2 * hyperparameters.epochs // 3 if held_out.any() else 0
    everything = np.arange(pieces[-1] + 1)
    late = np.unique(pieces[held_out])
    for epoch in range(hyperparameters.epochs):
        if epoch == early and early:
            calibration = calibrate(Encoder(trainer.metric()))
        sentences = (
            np.setdiff1d(everything, late) if epoch < early else np.concatenate([everything, late, late])
        )
        rates = 1 - epoch / hyperparameters.epochs, 1 - (epoch + 1) / hyperparameters.epochs
        trainer.epoch(
            sentences if early else everything,
            rates,
            lambda share: progress(share / hyperparameters.epochs),
        )
    return trainer, calibration


def _continued(
    earlier: Trainer, scheme: Scheme, names: list[str], first: _Corpus, whole: _Corpus, seed: int
) -> Trainer:
    supervision = _supervision(scheme, names, whole.records, whole.auxiliary_targets)
    merged = np.append(np.arange(len(names)), -1)  # The earlier trainer may take some labels as one.
    merged[supervision.labels[: len(first.records)]] = earlier.labels
    supervision = supervision._replace(labels=merged[supervision.labels].astype(earlier.labels.dtype))
    trainer = Trainer(replace(whole.inputs, runs=whole.pieces), supervision, earlier.hyperparameters, seed)
    continue_training(trainer, earlier)
    return trainer


def _number(values: Sequence[Hashable]) -> np.ndarray:
    numbers = {value: i for i, value in enumerate(dict.fromkeys(values))} | {None: -1}
    return np.fromiter(map(numbers.__getitem__, values), np.int16, len(values))


def _supervision(
    scheme: Scheme, names: list[str], records: Records, auxiliary_targets: list[np.ndarray]
) -> Supervision:
    parts = list(map(scheme.parts, names))
    shared = sorted(part for part, n in Counter(chain.from_iterable(parts)).items() if n > 1)
    return Supervision(
        labels=np.where(records.alive, records.labels, -1),
        background=np.array([name == scheme.background for name in names]),
        parts=np.array([[part in some for part in shared] for some in map(set, parts)], bool),
        classes=_number([some[0] if some else name for some, name in zip(parts, names, strict=True)]),
        auxiliary_targets=auxiliary_targets,
    )


def _hyperparameters(scheme: Scheme, settings: Settings, n_labels: int, inputs: Inputs) -> Hyperparameters:
    hyperparameters = Hyperparameters(**scheme.tuning.hyperparameters)
    n_tokens = len(inputs)
    hyperparameters = replace(hyperparameters, epochs=scheme.tuning.epochs(hyperparameters.epochs, n_tokens))
    hyperparameters = _slowed(hyperparameters, inputs.dense_width - inputs.static.n_optional)
    epochs = min(
        max(hyperparameters.epochs, scheme.tuning.min_passed // n_tokens),
        max(MAX_EPOCHS, hyperparameters.epochs, min(MIN_TINY // n_tokens, 200)),
    )
    width = hyperparameters.width if n_labels <= 100 else max(hyperparameters.width, WIDE)
    if settings.large:
        dilations = *hyperparameters.dilations, 1
        hyperparameters = replace(hyperparameters, hidden=2 * hyperparameters.hidden, dilations=dilations)
        width = max(width, WIDE)
    return replace(hyperparameters, epochs=settings.epochs or epochs, width=settings.width or width)


def _slowed(usual: Hyperparameters, dense_width: int) -> Hyperparameters:
    def blend(a: float, b: float) -> float:
        return float(np.interp(dense_width, [0, PRETRAINED_WIDTH], [a, b]))

    return replace(
        usual,
        layer_rate=blend(usual.layer_rate, PRETRAINED.layer_rate),
        layer_dropout=blend(usual.layer_dropout, PRETRAINED.layer_dropout),
        feature_dropout=blend(usual.feature_dropout, PRETRAINED.feature_dropout),
        epochs=round(blend(usual.epochs, max(usual.epochs, PRETRAINED.epochs))),
    )


def _cut_long_runs(runs: np.ndarray) -> np.ndarray:
    """Number the runs from 0, in pieces where a text without boundaries would be too long to shuffle."""
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    ranks = np.arange(len(runs)) - np.repeat(starts, np.diff(starts, append=len(runs)))
    return np.cumsum(ranks % LONG_RUN == 0, dtype=np.int32) - 1


def _hold_out_own(corpus: _Corpus, most: int) -> np.ndarray:
    """Up to a tenth of the words: the user's own if there are any, since a teacher's labels are no test."""
    size = min(len(corpus.pieces) // 10, most)
    is_own = corpus.records.example != TEACHER
    if not is_own.any():
        return _hold_out(corpus.pieces, size)
    held_out = np.zeros(len(is_own), bool)
    pieces = corpus.pieces[is_own]
    held_out[is_own] = _hold_out(pieces - pieces[0], min(size, len(pieces)))
    return held_out


def _hold_out(pieces: np.ndarray, size: int) -> np.ndarray:
    """About `size` words, in a few stretches: neighbouring sentences share names and topics."""
    n = len(pieces)
    if size < MIN_HELD_OUT:
        return np.zeros(n, bool)
    period = n // 8
    chosen = (np.flatnonzero(np.diff(pieces, prepend=-1)) + period // 2) % period < size // 8
    return chosen[pieces]


def _calibrate(stage: Stage, inputs: Inputs, records: Records, settings: Settings) -> np.ndarray:
    starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))
    breaks = np.full(len(inputs), MAYBE_BREAK, np.int8)
    breaks[starts[:-1]] = BREAK
    search = stage.search(DecoderInput(inputs, starts, breaks), settings)
    terms = stage.calibration_features(search, inputs)
    right = search.decoded.labels == records.labels
    weights = np.stack([regress(terms[records.alive], right[records.alive], PRIOR[0]), PRIOR[1]])
    if stage.scheme.background:
        found = stage.scheme.units([stage.names[label] for label in search.decoded.labels])
        spans = [slice(start, end) for start, end, _ in found if records.alive[start:end].all()]
        confidence = probabilities(weights, terms)[0]
        weakest = [span.start + int(confidence[span].argmin()) for span in spans]
        weights[1] = regress(terms[weakest], np.array([right[span].all() for span in spans]), PRIOR[1])
    return weights
