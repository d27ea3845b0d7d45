"""The fitting of a target's stages: a metric, a calibration and a memory for each."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ... import tuning
from ...features.inputs import Inputs
from ...metric.encoder import Encoder, raw_vectors
from ...metric.heads import Supervision
from ...metric.hyperparameters import Hyperparameters
from ...metric.trainer import Trainer, continue_training
from ...search.records import TEACHER, Records
from ...search.shortlist import BREAK, MAYBE_BREAK
from ...targets.base import Prediction, Scheme, Target
from ...targets.nesting import has_nesting
from ..calibration import PRIOR, probabilities, regress
from ..decoder import DecoderInput
from ..gold import Gold, check_size
from ..model import Progress, stage_inputs
from ..noise import noise_for, with_noisy_vectors
from ..novelty import usual_rarity
from ..settings import Settings
from ..stage import Stage, make_records
from .drafts import DraftTraining
from .few_shot import simplify_for_few_shot
from .new_types import with_new_types
from .schedule import choose_hyperparameters

MAX_HELD_OUT = 10_000  # The tokens on which confidence is calibrated.
MIN_HELD_OUT = 100
MAX_CALIBRATION_MEMORY = 80_000  # The tokens that are stored for the search that calibrates.
MAX_PIECE = 256  # Text without boundaries is shuffled in pieces of this many tokens.


class _TrainingSet(NamedTuple):
    """The sentences that have any label to train on."""

    inputs: Inputs
    records: Records
    auxiliary_targets: list[np.ndarray]
    pieces: np.ndarray  # (word,) the number of its sentence, or of its piece of a long one

    @classmethod
    def create(
        cls, inputs: Inputs, records: Records, auxiliary_targets: list[np.ndarray], end: int
    ) -> "_TrainingSet":
        """Select the labelled sentences among the words before `end`."""
        kept = np.flatnonzero(np.isin(inputs.runs[:end], inputs.runs[records.alive]))
        if len(kept) < len(inputs):
            inputs = inputs[kept]
            records = records[kept]
        starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1))
        ranks = np.arange(len(inputs)) - np.repeat(starts, np.diff(starts, append=len(inputs)))
        pieces = np.cumsum(ranks % MAX_PIECE == 0, dtype=np.int32) - 1
        return cls(inputs, records, [values[kept] for values in auxiliary_targets], pieces)

    def supervision(self, scheme: Scheme, names: list[str]) -> Supervision:
        """Return what the metric is trained to predict."""
        parts = list(map(scheme.parts, names))
        shared = sorted(part for part, n in Counter(chain.from_iterable(parts)).items() if n > 1)
        return Supervision(
            labels=np.where(self.records.alive, self.records.labels, -1),
            background=np.array([name == scheme.background for name in names]),
            parts=np.array([[part in some for part in shared] for some in map(set, parts)], bool),
            classes=_number([some[0] if some else name for some, name in zip(parts, names, strict=True)]),
            auxiliary_targets=self.auxiliary_targets,
        )


def fit_stages(
    target: Target,
    inputs: Inputs,
    gold: Gold,
    ids: Sequence[int],
    settings: Settings,
    progress: Progress,
    hidden: Sequence[Mapping[int, Set[int]]] = (),
    n_late: int = 0,
    lessons: Sequence[int] = (),
    *,
    is_distant: bool = False,
) -> list[Stage]:
    """Fit a stage for each of the target's schemes.

    ids: the example id of each text, or TEACHER for model-labelled text.
    hidden: for each scheme and example id, the positions whose labels a later lesson overrides.
    n_late: how many of the last words are left out of the main training, and learned in its continuation.
    lessons: the ids that are not the corpus's.
    is_distant: whether most of the labels come from terms.
    """
    stages = []
    tokens = gold.tokens
    starts = dict(zip(ids, tokens.whole.starts.tolist(), strict=False))
    for index, (scheme, labels) in enumerate(zip(target.schemes, gold.labels, strict=True)):
        labels = scheme.pooled(labels, scheme.unpooled(labels, tokens.types))
        names = sorted(scheme.complete(filter(None, set(labels))))
        check_size(len(names) - 1, 0)
        records = make_records(scheme, names, labels, tokens, inputs, ids)
        is_raw = records.example == TEACHER
        records.position[is_raw] = tokens.owners[is_raw]
        is_hidden = np.zeros(len(tokens.whole), bool)
        for example_id, positions in hidden[index].items() if hidden else ():
            if example_id in starts:
                is_hidden[[starts[example_id] + position for position in positions]] = True
        records.alive[is_hidden[tokens.owners]] = False
        if not records.alive.any():
            raise ValueError(
                f"there is nothing to learn: none of the {len(gold.texts):,} examples has "
                f"{target.annotation}. Check the corpus, and that this is the component for its annotation."
            )
        own = stage_inputs(inputs, scheme, index, gold.labels[0])
        completed = records
        if target.marks_spans and lessons and settings.learn_metric:
            is_lesson = np.isin(records.example, lessons)
            guess = partial(_guess, scheme, names, own, records, settings)
            completed = with_new_types(scheme, names, own, records, is_lesson, len(own) - n_late, guess)
        stage = _fit_stage(
            scheme,
            own,
            replace(records, alive=records.alive & (records.labels == completed.labels)),
            completed,
            names,
            scheme.auxiliary_targets(gold.labels),
            settings,
            lambda done: progress(done / len(target.schemes)),
            n_late,
            is_distant,
        )
        stages.append(stage)
    return stages


def _guess(
    scheme: Scheme, names: list[str], inputs: Inputs, records: Records, settings: Settings, chosen: np.ndarray
) -> Prediction:
    """Fit a stage to the chosen words, and label all of them."""
    some = records[chosen]
    stage = _fit_stage(scheme, inputs[chosen], some, some, names, [], settings, lambda _: None, 0)
    return stage.decoder.decode(_by_run(inputs), settings).prediction


def _by_run(inputs: Inputs) -> DecoderInput:
    """Return the words for decoding, with each run as a sequence."""
    starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))
    breaks = np.full(len(inputs), MAYBE_BREAK, np.int8)
    breaks[starts[:-1]] = BREAK
    return DecoderInput(inputs, starts, breaks)


def _fit_stage(
    scheme: Scheme,
    inputs: Inputs,
    records: Records,
    completed: Records,
    names: list[str],
    auxiliary_targets: Sequence[Sequence[Hashable]],
    settings: Settings,
    progress: Progress,
    n_late: int,
    is_distant: bool = False,
) -> Stage:
    """Train the metric, calibrate confidence on held-out sentences, and store the labelled tokens.

    records: one for each word. Those that are labelled but not alive are stored, and train nothing.
    completed: the same with the labels to train on. See `new_types`.
    """
    numbered = list(map(_number, auxiliary_targets))
    end = len(inputs) - n_late
    main = _TrainingSet.create(inputs, completed, numbered, end)
    held_out = _hold_out(main, MAX_HELD_OUT if settings.learn_metric else MAX_HELD_OUT // 8)
    drafting = DraftTraining(end, settings) if "drafts" in scheme.priors and settings.learn_metric else None

    def calibrate(encoder: Encoder) -> np.ndarray:
        is_seen = main.records.alive & ~held_out
        if not held_out.any() or not is_seen.any():
            return PRIOR
        # Margins hardly depend on how many tokens are stored, so a sample of the sentences will do.
        step = 1 + len(main.inputs) // MAX_CALIBRATION_MEMORY
        rest = ~held_out & ((main.pieces - main.pieces[is_seen][0]) % step == 0)
        stored = with_noisy_vectors(encoder, main.inputs[rest], main.records[rest])[is_seen[rest]]
        stage = Stage.create(scheme, encoder, names, stored, PRIOR)
        if drafting:
            return drafting.calibrate(stage, main.inputs, main.records, held_out)
        return _calibrate(stage, main.inputs[held_out], main.records[held_out], settings)

    if settings.learn_metric:
        chosen = choose_hyperparameters(scheme, settings, len(names), main.inputs, has_nesting(names))
        chosen = replace(chosen, **tuning.DISTANT_HYPERPARAMETERS) if is_distant else chosen
        trainer, calibration = _train_metric(
            scheme, names, main, held_out, chosen, settings.seed, calibrate, progress
        )
        if n_late:
            whole = _TrainingSet.create(inputs, completed, numbered, len(inputs))
            trainer = _continue_metric(trainer, scheme, names, whole, settings.seed)
        encoder = Encoder(trainer.metric(), noise=noise_for(scheme, len(inputs)))
        if scheme.background and len(inputs.atoms):
            is_outside = completed.labels == names.index(scheme.background)
            encoder = replace(encoder, rarity=usual_rarity(encoder.is_rare(inputs), is_outside))
        del trainer  # Its optimizer state is large.
    else:
        sample = raw_vectors(main.inputs[:: 1 + len(main.inputs) // 2000]).astype(np.float64)
        encoder = Encoder(None, float(np.sqrt(sample.var(axis=0).sum())) or 1.0)
        calibration = calibrate(encoder)
    stored = with_noisy_vectors(encoder, inputs, records)[records.labels >= 0]
    stage = Stage.create(scheme, encoder, names, stored, calibration, int(np.sum(records.labels[end:] >= 0)))
    return drafting.finish(stage, inputs, records) if drafting else stage


def _train_metric(
    scheme: Scheme,
    names: list[str],
    main: _TrainingSet,
    held_out: np.ndarray,
    hyperparameters: Hyperparameters,
    seed: int,
    calibrate: Callable[[Encoder], np.ndarray],
    progress: Progress,
) -> tuple[Trainer, np.ndarray]:
    """Run the main training, and return the trainer and the calibration.

    The calibration is made after two thirds of the epochs. The held-out sentences then join the training,
    three times an epoch, to make up for the epochs that they missed.
    """
    hyperparameters, supervision = simplify_for_few_shot(
        scheme, names, main.inputs, hyperparameters, main.supervision(scheme, names)
    )
    trainer = Trainer(replace(main.inputs, runs=main.pieces), supervision, hyperparameters, seed)
    n_epochs = hyperparameters.epochs
    calibration = PRIOR
    calibration_epoch = 2 * n_epochs // 3
    everything = np.arange(main.pieces[-1] + 1)
    withheld = np.unique(main.pieces[held_out]) if calibration_epoch else everything[:0]
    pieces = np.setdiff1d(everything, withheld)
    for epoch in range(n_epochs):
        if epoch == calibration_epoch and len(withheld):
            calibration = calibrate(Encoder(trainer.metric(), noise=noise_for(scheme, len(main.inputs))))
            pieces = np.concatenate([everything, withheld, withheld])
        rates = 1 - epoch / n_epochs, 1 - (epoch + 1) / n_epochs
        trainer.epoch(pieces, rates, lambda done: progress(done / n_epochs))
    return trainer, calibration


def _continue_metric(
    earlier: Trainer, scheme: Scheme, names: list[str], whole: _TrainingSet, seed: int
) -> Trainer:
    """Continue the main training on a training set that has late words after the earlier trainer's."""
    supervision = whole.supervision(scheme, names)
    merged = np.append(np.arange(len(names)), -1)  # With few spans, the earlier trainer merged some labels.
    merged[supervision.labels[: len(earlier.labels)]] = earlier.labels
    supervision = supervision._replace(labels=merged[supervision.labels].astype(earlier.labels.dtype))
    hyperparameters = replace(earlier.hyperparameters, boost=1.0)
    trainer = Trainer(replace(whole.inputs, runs=whole.pieces), supervision, hyperparameters, seed)
    continue_training(trainer, earlier)
    return trainer


def _number(values: Sequence[Hashable]) -> np.ndarray:
    """Map the distinct values to numbers in order of appearance, and None to -1."""
    numbers = {value: i for i, value in enumerate(dict.fromkeys(values))} | {None: -1}
    return np.fromiter(map(numbers.__getitem__, values), np.int16, len(values))


def _hold_out(main: _TrainingSet, limit: int) -> np.ndarray:
    """Choose up to a tenth of the words to calibrate on, and return their mask.

    They are the user's own if there are any, since a model's labels are no test. They come in eight
    stretches, since neighbouring sentences share names and topics.
    """
    is_own = main.records.example != TEACHER
    candidates = np.flatnonzero(is_own) if is_own.any() else np.arange(len(is_own))
    size = min(len(is_own) // 10, limit, len(candidates))
    held_out = np.zeros(len(is_own), bool)
    if size >= MIN_HELD_OUT:
        pieces = main.pieces[candidates] - main.pieces[candidates[0]]
        starts = np.flatnonzero(np.diff(pieces, prepend=-1))
        period = len(pieces) // 8
        is_chosen = (starts + period // 2) % period < size // 8
        held_out[candidates] = is_chosen[pieces]
    return held_out


def _calibrate(stage: Stage, inputs: Inputs, records: Records, settings: Settings) -> np.ndarray:
    """Fit the confidence weights on words that the stage has not seen: a row for words, and one for spans."""
    search = stage.decoder.decode(_by_run(inputs), settings).search
    features = stage.decoder.calibration_features(search, inputs, stage.encoder.is_rare(inputs))
    right = search.decoded.labels == records.labels
    weights = np.stack([regress(features[records.alive], right[records.alive], PRIOR[0]), PRIOR[1]])
    if stage.scheme.background:
        found = stage.scheme.units([stage.names[label] for label in search.decoded.labels])
        spans = [slice(start, end) for start, end, _ in found if records.alive[start:end].all()]
        confidence = probabilities(weights, features)[0]
        weakest = [span.start + int(confidence[span].argmin()) for span in spans]
        weights[1] = regress(features[weakest], np.array([right[span].all() for span in spans]), PRIOR[1])
    return weights
