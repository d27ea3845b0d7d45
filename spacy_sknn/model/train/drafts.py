"""Training the parser's drafters beside its metric, and finding on held-out trees how far to trust them."""

from dataclasses import replace

import numpy as np

from ...features.inputs import Inputs
from ...search.records import Records
from ...search.shortlist import BREAK, NO_BREAK
from ...transition_parser.drafter import DraftTrainer
from ..calibration import PRIOR, probabilities, regress
from ..priors.drafts import attachment_features, offsets_of
from ..settings import Settings
from ..stage import DecoderInput, Stage

# What the drafts' hints may add up to. A metric that reads a pretrained encoder needs little of them.
TOTAL_SHARES = (0.65, 0.3, 0.1)
LEAD = 0.01  # A lower total must attach this share of the held-out words better, or it is taken for chance.
# The draft that is right more often gets a share that is larger by this, times its lead, times the total.
TILT = 8.0
MAX_TILT = 0.4
# Weights of the columns of `attachment_features`: what a typical treebank gives.
ATTACHMENT_PRIOR = np.array([-1.0, 1.0, 1.0, 1.0, 1.0, 0.3])


def _shares(total: float, tilt: float) -> np.ndarray:
    return np.array([total * (1 + tilt) / 2, total * (1 - tilt) / 2])


class DraftTraining:
    def __init__(self, n_words: int, settings: Settings) -> None:
        self._trainer = DraftTrainer(n_words, settings.seed)
        self._settings = settings
        self._shares = _shares(TOTAL_SHARES[0], MAX_TILT / 4)  # From the left is more often the better.
        self._calibration = np.stack([PRIOR[0], ATTACHMENT_PRIOR])

    def _trained(self, stage: Stage, inputs: Inputs, records: Records, chosen: np.ndarray) -> Stage:
        """After another round, on the trees all of whose words are chosen and alive."""
        is_last = np.array([name.endswith(".") for name in stage.names] + [True])[records.labels]
        trees = np.cumsum(is_last) - is_last
        kept = ~np.isin(trees, trees[~(chosen & records.alive)])
        if kept.any():
            starts = np.append(0, np.flatnonzero(is_last[kept]) + 1)
            self._trainer.round(inputs[kept], offsets_of(records.labels[kept], stage.names), starts)
        return replace(stage, drafter=self._trainer.drafter(self._shares))

    def calibrate(self, stage: Stage, inputs: Inputs, records: Records, held_out: np.ndarray) -> np.ndarray:
        """stage: one that has not seen the held-out words."""
        stage = self._trained(stage, inputs, records, ~held_out)
        assert stage.drafter
        inputs = inputs[held_out]
        gold = records[held_out]
        starts = np.flatnonzero(np.diff(inputs.runs, prepend=-1, append=-1))
        breaks = np.full(len(inputs), NO_BREAK, np.int8)
        breaks[starts[:-1]] = BREAK
        wanted = offsets_of(gold.labels, stage.names)
        drafts = stage.drafter(inputs, breaks)
        forward, backward = (drafts == wanted)[:, gold.alive].sum(axis=1) / max(gold.alive.sum(), 1)
        tilt = float(np.clip(TILT * (forward - backward), -MAX_TILT, MAX_TILT))
        n_best = -np.inf
        for total in TOTAL_SHARES:
            trial = replace(stage, drafter=replace(stage.drafter, shares=_shares(total, tilt)))
            found = trial.search(DecoderInput(inputs, starts, breaks), self._settings)
            n_right = np.sum((offsets_of(found.decoded.labels, stage.names) == wanted) & gold.alive)
            if n_right <= n_best + LEAD * len(inputs):
                break
            n_best = n_right
            search = found
            self._shares = _shares(total, tilt)

        labels = search.decoded.labels
        features = stage.calibration_features(search, inputs)
        self._calibration[0] = regress(features[gold.alive], (labels == gold.labels)[gold.alive], PRIOR[0])
        offsets = offsets_of(labels, stage.names)
        features = attachment_features(offsets, drafts, probabilities(self._calibration, features)[0])
        self._calibration[1] = regress(
            features[gold.alive], (offsets == wanted)[gold.alive], ATTACHMENT_PRIOR
        )
        return self._calibration

    def finish(self, stage: Stage, inputs: Inputs, records: Records) -> Stage:
        return replace(self._trained(stage, inputs, records, records.alive), calibration=self._calibration)
