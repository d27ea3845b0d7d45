"""Several models of the user's labels, with different seeds, which label raw text together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...doc.tokens import Text, Tokens
from ...features.pipeline import Features
from ...targets.base import Labels
from ..gold import Gold
from ..model import Progress, Setup
from ..settings import Settings
from ..stage import Stage
from ..train.stages import fit_stages
from .calibration_shift import InputsOf, confidences, means
from .labelling import agreed, label

ENSEMBLE_SIZE = 3


@dataclass(frozen=True)
class Ensemble:
    stages: Sequence[Sequence[Stage]]  # each voter's
    settings: Settings
    inputs_of: InputsOf  # They share these, which may be slow to make.

    @classmethod
    def fit(cls, setup: Setup, features: Features, gold: Gold, progress: Progress) -> "Ensemble":
        """features: bound ones. The parts of a tree cannot be voted on one by one, so trees get one voter."""
        n_voters = ENSEMBLE_SIZE if len(setup.target.schemes) == 1 else 1
        inputs = features.of_texts(gold.texts, gold.tokens, setup.context, held_out=True)
        ids = range(len(gold.texts))
        stages = []
        for voter in range(n_voters):
            settings = replace(setup.settings, seed=setup.settings.seed ^ voter)
            stages.append(
                fit_stages(setup.target, inputs, gold, ids, settings, lambda x: progress(x / n_voters))
            )
        return cls(stages, setup.settings, partial(features.of_texts, context=setup.context, held_out=False))

    def label(self, texts: list[Text]) -> list[Labels]:
        """For each scheme, what most of them are sure of."""
        tokens = Tokens.of_texts(texts)
        inputs = self.inputs_of(texts, tokens)
        opinions = [label(stages, inputs, tokens, self.settings) for stages in self.stages]
        if len(opinions) == 1:
            return opinions[0]
        return [agreed(self.stages[0][0].scheme, [labels for [labels] in opinions])]

    def confidence(self, texts: list[Text]) -> list[float] | None:
        """Their mean confidence on these texts: see `tempering`. None for trees."""
        if len(self.stages[0]) > 1:
            return None
        found = confidences([stage for [stage] in self.stages], texts, self.inputs_of, self.settings)
        return list(map(float, np.mean(list(map(means, found)), axis=0)))
