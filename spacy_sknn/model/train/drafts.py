"""The training of the parser's draft parsers, and the choice of their weight on held-out trees."""

from dataclasses import replace

import numpy as np

from ... import tuning
from ...features.inputs import Inputs
from ...priors.drafts import attachment_features, offsets_of
from ...search.records import Records
from ...search.shortlist import BREAK, NO_BREAK
from ...transition_parser.drafter import DraftTrainer
from ..calibration import PRIOR, probabilities, regress
from ..decoder import DecoderInput
from ..settings import Settings
from ..stage import Stage


class DraftTraining:
    """Two rounds of training: `calibrate` runs one without the held-out trees, and `finish` one with all."""

    def __init__(self, n_words: int, settings: Settings) -> None:
        self._trainer = DraftTrainer(n_words, settings.seed)
        self._settings = settings
        self._weights = np.multiply(tuning.DRAFT_TOTAL_WEIGHTS[0], tuning.DRAFT_SPLIT)
        self._calibration = np.stack([PRIOR[0], tuning.ATTACHMENT_PRIOR])

    def _train_round(self, stage: Stage, inputs: Inputs, records: Records, chosen: np.ndarray) -> Stage:
        """Train on the trees whose words are all chosen and alive, and give the stage the draft parsers."""
        is_last = np.array([name.endswith(".") for name in stage.names] + [True])[records.labels]
        trees = np.cumsum(is_last) - is_last
        kept = ~np.isin(trees, trees[~(chosen & records.alive)])
        if kept.any():
            starts = np.append(0, np.flatnonzero(is_last[kept]) + 1)
            self._trainer.round(inputs[kept], offsets_of(records.labels[kept], stage.names), starts)
        return replace(stage, drafter=self._trainer.drafter(self._weights))

    def calibrate(self, stage: Stage, inputs: Inputs, records: Records, held_out: np.ndarray) -> np.ndarray:
        """Choose the drafts' weight and fit the confidence of labels and arcs, on the held-out trees.

        The stage must not have seen them.
        """
        stage = self._train_round(stage, inputs, records, ~held_out)
        assert stage.drafter
        inputs = inputs[held_out]
        gold = records[held_out]
        starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))
        breaks = np.full(len(inputs), NO_BREAK, np.int8)
        breaks[starts[:-1]] = BREAK
        wanted = offsets_of(gold.labels, stage.names)
        n_best = -1
        for total in tuning.DRAFT_TOTAL_WEIGHTS:
            weights = np.multiply(total, tuning.DRAFT_SPLIT)
            trial = replace(stage, drafter=replace(stage.drafter, shares=weights))
            found = trial.decoder.decode(DecoderInput(inputs, starts, breaks), self._settings).search
            n_right = np.sum((offsets_of(found.decoded.labels, stage.names) == wanted) & gold.alive)
            if n_right <= n_best:
                break
            n_best = n_right
            search = found
            self._weights = weights

        labels = search.decoded.labels
        features = stage.decoder.calibration_features(search, inputs, stage.encoder.is_rare(inputs))
        is_right = labels == gold.labels
        self._calibration[0] = regress(features[gold.alive], is_right[gold.alive], PRIOR[0])
        offsets = offsets_of(labels, stage.names)
        confidence = probabilities(self._calibration, features)[0]
        features = attachment_features(offsets, stage.drafter(inputs, breaks), confidence)
        is_right = offsets == wanted
        self._calibration[1] = regress(features[gold.alive], is_right[gold.alive], self._calibration[1])
        return self._calibration

    def finish(self, stage: Stage, inputs: Inputs, records: Records) -> Stage:
        """Train on all trees, and return the stage with its draft parsers and its calibration."""
        stage = self._train_round(stage, inputs, records, records.alive)
        return replace(stage, calibration=self._calibration)
