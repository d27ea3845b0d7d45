"""Finding an example's tokens among the stored ones that do not record their example."""

from collections.abc import Sequence

import numpy as np

from ...search.memory import Memory
from ...search.records import UNLINKED, Records
from ..examples import StoredExample
from ..gold import Gold
from ..model import Model, Setup, stage_inputs


def link_tokens(
    setup: Setup, model: Model, sentences: Sequence[StoredExample]
) -> tuple[list[Memory], set[int]]:
    """Return each stage's memory with these sentences' tokens linked, and the ids that could not be paired.

    A token is found by its exact vector and transition. That fails if its features have changed, as an
    earlier component's labels may. A sentence is linked only if all its tokens are found, in every stage.
    """
    gold = Gold.of_examples(sentences, len(model.stages))
    if not len(gold.tokens):
        return [stage.memory for stage in model.stages], set()
    gold = gold.cut(setup.target.schemes[0], model.features.segmentation)
    inputs = model.features.of_texts(gold.texts, gold.tokens, setup.context, held_out=False)
    ids = [example.id for example in sentences]
    pairings = []
    unpaired = set[int]()
    for index, stage in enumerate(model.stages):
        labels = stage.scheme.pooled(gold.labels[index], stage.numbers)
        own_inputs = stage_inputs(inputs, stage.scheme, index, gold.labels[0])
        named = stage.with_names(set(filter(None, labels)))
        wanted = named.records(own_inputs, labels, gold.tokens, ids)
        rows = _find_rows(stage.memory.records, wanted)
        if stage.noise_key:  # Tokens from an older format have other noise.
            older = named.records(own_inputs, labels, gold.tokens, ids, stage.noise_key)
            rows = np.where(rows < 0, _find_rows(stage.memory.records, older), rows)
        unpaired.update(wanted.example[rows < 0].tolist())
        pairings.append((wanted, rows))
    memories = []
    for stage, (wanted, rows) in zip(model.stages, pairings, strict=True):
        is_paired = ~np.isin(wanted.example, list(unpaired))
        memories.append(_linked(stage.memory, rows[is_paired], wanted[is_paired]))
    return memories, unpaired


def _find_rows(stored: Records, wanted: Records) -> np.ndarray:
    """Return, for each wanted token, the row of an equal unlinked token, or -1. No row is given twice."""
    free = np.flatnonzero(stored.example == UNLINKED)
    ours = _keys(wanted)
    theirs = _keys(stored[free])
    our_order = np.argsort(ours, kind="stable")
    their_order = np.argsort(theirs, kind="stable")
    ours = ours[our_order]
    theirs = theirs[their_order]
    rank_among_equals = np.arange(len(ours)) - ours.searchsorted(ours)
    places = theirs.searchsorted(ours) + rank_among_equals
    is_found = places < theirs.searchsorted(ours, "right")
    rows = np.full(len(ours), -1)
    rows[our_order[is_found]] = free[their_order[places[is_found]]]
    return rows


def _keys(records: Records) -> np.ndarray:
    return records.vector_hashes() + records.transitions().astype(np.uint64)


def _linked(memory: Memory, rows: np.ndarray, owners: Records) -> Memory:
    """Return the memory with the examples and positions of `owners` written to these rows."""
    records = memory.records
    records.example[rows] = owners.example
    records.position[rows] = owners.position
    if UNLINKED not in records.example:
        records = records.by_example()
    return Memory.create(memory.space, records, memory.n_fitted, memory.n_labels)
