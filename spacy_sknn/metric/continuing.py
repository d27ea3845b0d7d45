"""Training a metric a little further, on some more sentences.

Two trainings from scratch disagree on many borderline words, however alike their corpora. Going on from
the first changes little besides what the new sentences teach.
"""

import math

import numpy as np

from ..hashing import look_up
from .trainer import Trainer

EPOCH_SHARE = 0.5  # of the epochs of a whole training
N_OLD = 4  # In each epoch, this many old sentences are drawn for each new one, so that none is unlearned.
RATE = 0.2  # of the peak of a whole training
RATE_GROWTH = 0.5  # It rises by this times the ratio of new sentences to old.


def continue_training(trainer: Trainer, earlier: Trainer) -> None:
    """trainer: a new one, with the same labels, whose sentences begin with those of the earlier one."""
    rows = trainer.keys.copy()
    look_up(earlier.table, rows)
    [known] = rows.nonzero()
    trainer.embeddings[:] = 0
    trainer.embeddings[known + 1] = earlier.embeddings[rows[known]]
    trainer.history[known + 1] = earlier.history[rows[known]]
    trainer.centre = earlier.centre
    trainer.gain = earlier.gain
    trainer.dense = earlier.dense
    trainer.layers = earlier.layers
    trainer.output = earlier.output
    trainer.directions = earlier.directions
    if trainer.auxiliary and earlier.auxiliary and trainer.auxiliary.n_classes == earlier.auxiliary.n_classes:
        trainer.auxiliary.weights = earlier.auxiliary.weights
    else:
        trainer.auxiliary = None

    n_old = len(earlier.starts) - 1
    new = np.arange(n_old, len(trainer.starts) - 1)
    n_epochs = math.ceil(EPOCH_SHARE * trainer.hyperparameters.epochs)
    peak = RATE + RATE_GROWTH * len(new) / n_old
    for epoch in range(n_epochs if len(new) else 0):
        old = trainer.rng.choice(n_old, min(N_OLD * len(new), n_old), replace=False)
        rates = peak * (1 - epoch / n_epochs), peak * (1 - (epoch + 1) / n_epochs)
        trainer.epoch(np.concatenate([old, new]), rates, lambda _: None)
