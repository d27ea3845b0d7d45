"""Fitting all of a target's stages on one corpus."""

from collections.abc import Mapping, Sequence, Set

import numpy as np

from ...features.inputs import Inputs
from ...search.records import TEACHER
from ...targets.base import Target
from ..gold import Gold, check_size
from ..model import Progress, stage_inputs
from ..settings import Settings
from ..stage import Stage, make_records, number_labels
from .stage import fit_stage


def fit_stages(
    target: Target,
    inputs: Inputs,
    gold: Gold,
    ids: Sequence[int],
    settings: Settings,
    progress: Progress,
    hidden: Sequence[Mapping[int, Set[int]]] = (),
    n_late: int = 0,
) -> list[Stage]:
    """hidden: for each scheme, the positions in each example that a lesson hides. n_late: see `fit_stage`."""
    stages = []
    tokens = gold.tokens
    starts = dict(zip(ids, tokens.starts.tolist(), strict=False))
    for index, (scheme, labels) in enumerate(zip(target.schemes, gold.labels, strict=True)):
        labels = scheme.pooled(labels, scheme.unpooled(labels, tokens.types))
        names = sorted(scheme.complete(filter(None, set(labels))))
        check_size(len(names) - 1, 0)
        records = make_records(number_labels(labels, names), tokens.starts, tokens.breaks, ids)
        is_raw = records.example == TEACHER
        records.position[is_raw] = np.flatnonzero(is_raw)
        for example_id, positions in hidden[index].items() if hidden else ():
            if example_id in starts:
                records.alive[[starts[example_id] + position for position in positions]] = False
        if not records.alive.any():
            raise ValueError(
                f"there is nothing to learn: none of the {len(gold.texts):,} examples has "
                f"{target.annotation}. Check the corpus, and that this is the component for its annotation."
            )
        stage = fit_stage(
            scheme,
            stage_inputs(inputs, scheme, index, gold.labels[0]),
            records,
            names,
            scheme.auxiliary_targets(gold.labels),
            settings,
            lambda share: progress(share / len(target.schemes)),
            n_late,
        )
        stages.append(stage)
    return stages
