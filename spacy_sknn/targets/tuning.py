"""The tuned settings of search and training, for every kind of label sequence.

They were chosen on the dev sets of docs/benchmarks.md. Each comment gives the commits that tuned a group,
and the reason that they record. None records the corpus or the scores behind a single value, so the corpora
named here are those that the benchmarks score the target on, and a value may have been chosen on just one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Tuning:
    """How one kind of label sequence is searched, and how its metric is trained."""

    # Search
    beam: float | None = None  # A fixed beam. With None it widens with the number of labels,
    least_beam: float = 0.35  # starting from this.
    slack: float = 1.5  # A tree's cell is skipped unless it may be nearer by this factor. 1 is exact.
    budget: int = 64  # How many cells of a tree one pruned search may visit.
    # Neighbours within this distance are near enough. Stored vectors have about as much noise.
    tolerance: float = 0.0
    clear_gap: float = 0.75  # Outliers are not sought for a word that is this much nearer to one centre.
    backoff: float = 0.0  # At 1, a transition with few stored tokens searches all those of its label.
    smoothing: float = 2.0  # Additive smoothing of the phrase prior: high where context decides the label.

    # Training
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)  # overrides of `Hyperparameters`
    running_text: Mapping[str, Any] = field(default_factory=dict)  # further ones, where spacing is a feature
    nested: Mapping[str, Any] = field(default_factory=dict)  # and where spans lie inside others
    # Overrides with a value for a small and for a large corpus, and further ones for the source `vectors`.
    by_size: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    with_vectors: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    min_passed: int = 250_000  # A small corpus is repeated until about this many tokens have been seen.
    epochs_by_size: Mapping[int, int] = field(default_factory=dict)  # by the corpus's number of tokens

    def epochs(self, usual: int, n_tokens: int) -> int:
        """Return the number of epochs for a corpus: `usual`, or else `epochs_by_size` interpolated."""
        if not self.epochs_by_size:
            return usual
        sizes = np.log(list(self.epochs_by_size))
        return round(float(np.interp(np.log(n_tokens), sizes, list(self.epochs_by_size.values()))))


# UPOS and XPOS on EWT. Each tag lies close round its centre, so a narrow beam will do: alone, this one leaves
# 99.8% of labels as in the exact search (13274ea). The others halve the time of the search, and leave
# the scores on EWT, Turkish and Vietnamese as they are.
TAGS = Tuning(least_beam=0.25, slack=3.0, budget=32, tolerance=0.2, clear_gap=0.4)

# EWT (d1430bd). Labels that share features lie close together, so the beam need not widen with them.
MORPHOLOGY = Tuning(
    beam=0.35,
    hyperparameters={"hidden": 128, "epochs": 7, "layer_rate": 0.0015, "sharpness": 14.0},
)

# The UD treebanks (6500919, 718c0c3). A word nearly always has the same lemma, so smoothing is low.
LEMMAS = Tuning(
    beam=0.35,
    smoothing=0.5,
    hyperparameters={"width": 32, "hidden": 96, "epochs": 8, "feature_dropout": 0.2},
)

# CoNLL-2003, BC5CDR and WNUT-17 (e1eeb57, dad53c5, 381b28e). Most words are in the one large store of O,
# and one wrong label spoils a whole span, so the search is more thorough. BC5CDR needs the wide `clear_gap`.
ENTITIES = Tuning(
    slack=2.0,
    tolerance=0.2,
    smoothing=0.7,
    hyperparameters={
        "swapping": 0.25,
        "feature_dropout": 0.35,
        "layer_dropout": 0.15,
        "neighbour_weight": 0.6,
    },
    # Whole documents have longer names, and repeat them more. These gain 0.4 on MEDDOCAN and 0.7 on CDR.
    # Three layers need the usual rate: a higher one costs 0.6 on 20 documents of MEDDOCAN.
    running_text={
        "dilations": (1, 2, 4),
        "epochs": 10,
        "feature_dropout": 0.25,
        "swapping": 0.1,
        "boost": 1.0,
    },
    # A small corpus gives the layers few steps. The higher rate gains about 0.5 on generated addresses and
    # contracts, 0.7 on 200 sentences of BC5CDR, and nothing on those of CoNLL-2003.
    by_size={"boost": (3.5, 1.0)},
    # With en_core_web_md on CoNLL-2003, these gain 1.0 at 200 sentences and 0.5 on all of it.
    with_vectors={
        "hidden": (64, 128),
        "swapping": (0.5, 0.1),
        "dense_dropout": (0.6, 0.45),
        "feature_dropout": (0.45, 0.6),
        "layer_dropout": (0.15, 0.05),
    },
)

# CoNLL-2000 (e1eeb57). Unlike names, chunks may be long, and hold words that cannot stand in for each other.
SPANS = replace(
    ENTITIES,
    running_text={},
    by_size={},
    with_vectors={},
    # Spans that nest are mostly names, and are trained like entities. That gains about 1 on GENIA.
    nested={"swapping": 0.3, "layer_rate": 0.002},
    hyperparameters={
        **ENTITIES.hyperparameters,
        "swapping": 0.0,
        "hidden": 128,
        "dilations": (1, 2, 1),
        "epochs": 10,
        "layer_rate": 0.001,
    },
)

# EWT (d1430bd, 6500919). There is no phrase prior to smooth.
ARCS = Tuning(
    smoothing=0.0,
    hyperparameters={
        "hidden": 128,
        "dilations": (1, 2, 4, 1),
        "epochs": 6,
        "feature_dropout": 0.35,
        "layer_dropout": 0.1,
        "layer_rate": 0.001,
        "decay": 0.05,
        "easy": 0.3,
    },
)

# EWT (d1430bd). A word's relation is mostly a matter of its sentence, so smoothing is high.
RELATIONS = Tuning(
    beam=0.35,
    smoothing=50.0,
    hyperparameters={"hidden": 96, "dilations": (1, 0), "width": 32, "neighbour_weight": 0.0},
)

# The UD treebanks (718c0c3, 65e743a, d506b7b). A small corpus has few boundaries, and long training
# overfitted the words around them.
SENTENCES = Tuning(
    smoothing=4.0,
    min_passed=30_000,
    epochs_by_size={12_000: 3, 30_000: 10},
    hyperparameters={
        "width": 48,
        "dilations": (1,),
        "joining": 1.0,
        "rarity": 10.0,
        "margin": 0.0,
        "sharpness": 5.0,
        "neighbour_weight": 0.0,
    },
)

# The UD treebanks (6500919, 718c0c3). A label says little of the next, hence the full back-off.
TOKENS = Tuning(
    beam=0.4,
    budget=32,
    backoff=1.0,
    smoothing=0.5,
    min_passed=600_000,
    hyperparameters={"dilations": (1,), "epochs": 4, "feature_dropout": 0.4, "joining": 0.8},
)
