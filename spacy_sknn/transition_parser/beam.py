"""Beam search over transitions (Zhang and Clark, 2008)."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import inlined, kernel
from ..search.shortlist import BREAK
from . import transitions
from .templates import ATTRIBUTES, TEMPLATES, VALUES
from .transitions import ACTION, N_ACTIONS, PARENT, SHIFT, START, Sequence, advance, arc_of, is_legal

BEAM = 8
STRIDE = BEAM + 1  # The states of one step: its beam, best first, and then the gold state in training.


class Words(NamedTuple):
    """Sequences laid end to end."""

    attributes: np.ndarray  # (word, attribute) uint32
    breaks: np.ndarray  # (word,) int8: whether a sentence starts here
    starts: np.ndarray  # (sequence + 1,)


class Workspace(NamedTuple):
    """The buffers of a beam search."""

    templates: np.ndarray
    sequence: Sequence  # a buffer for the longest
    heads: np.ndarray  # (word + 2,) the gold ones, in training
    n_dependents: np.ndarray  # likewise
    states: np.ndarray  # (1 + step * STRIDE, column)
    scores: np.ndarray  # (state,)
    values: np.ndarray  # (value,)
    rows: np.ndarray  # (BEAM, template)
    totals: np.ndarray  # (action,)
    best: np.ndarray  # (BEAM, 2): the state and the action of each of the best successors so far
    best_scores: np.ndarray  # (BEAM,)
    reach: float  # A successor that scores this much less than the best is dropped.

    @classmethod
    def create(cls, words: Words, reach: float = np.inf) -> "Workspace":
        """Allocate buffers for the longest of the sequences."""
        longest = int(np.diff(words.starts).max(initial=0))
        states = transitions.new_states(1 + 2 * longest * STRIDE)
        return cls(
            TEMPLATES,
            Sequence(np.empty((longest + 2, len(ATTRIBUTES)), np.uint32), np.empty(longest + 2, np.int8)),
            np.zeros(longest + 2, np.int32),
            np.zeros(longest + 2, np.int32),
            states,
            np.zeros(len(states)),
            np.empty(len(VALUES), np.uint32),
            np.empty((BEAM, len(TEMPLATES)), np.uint32),
            np.empty(N_ACTIONS, np.float32),
            np.empty((BEAM, 2), np.int32),
            np.empty(BEAM),
            reach,
        )


@kernel
def load_sequence(words: Words, index: int, buffer: Sequence) -> Sequence:
    """Copy one sequence into the buffer, with a blank word at each end, and return the part used."""
    start = words.starts[index]
    n = words.starts[index + 1] - start
    for attribute in range(buffer.attributes.shape[1]):
        buffer.attributes[0, attribute] = buffer.attributes[n + 1, attribute] = 0
        for word in range(n):
            buffer.attributes[word + 1, attribute] = words.attributes[start + word, attribute]
    for word in range(n):
        buffer.breaks[word + 1] = words.breaks[start + word]
    buffer.breaks[n + 1] = BREAK
    return Sequence(buffer.attributes[: n + 2], buffer.breaks[: n + 2])


@kernel
def _offer(work: Workspace, n_kept: int, state: int, action: int, score: float) -> int:
    """Insert a successor among the best, which stay sorted, and return how many they are."""
    place = n_kept
    while place and work.best_scores[place - 1] < score:
        if place < BEAM:
            work.best[place, 0] = work.best[place - 1, 0]
            work.best[place, 1] = work.best[place - 1, 1]
            work.best_scores[place] = work.best_scores[place - 1]
        place -= 1
    if place < BEAM:
        work.best[place, 0] = state
        work.best[place, 1] = action
        work.best_scores[place] = score
    return min(n_kept + 1, BEAM)


@inlined
def find_rows(weights: np.ndarray, sequence: Sequence, state: int, work: Workspace, rows: np.ndarray) -> None:
    """Fill `rows` with the row of the weights for each of the state's features."""
    transitions.describe(work.states, state, sequence, work.values)
    transitions.hash_templates(work.templates, work.values, weights, rows)


@kernel
def expand(weights: np.ndarray, sequence: Sequence, step: int, n: int, margin: float, work: Workspace) -> int:
    """Fill a step's beam from the n states of the last one, and return how many it has.

    margin: in training, it is added for each wrong arc, so that the right ones must win by that much.
    """
    states = work.states
    first = max(1 + (step - 1) * STRIDE, START)
    for i in range(n):
        find_rows(weights, sequence, first + i, work, work.rows[i])
    n_kept = 0
    for state in range(first, first + n):
        transitions.sum_weights(weights, work.rows[state - first], work.totals)
        for action in range(N_ACTIONS):
            if is_legal(states, state, action, sequence):
                score = work.scores[state] + work.totals[action]
                if margin and action != SHIFT:
                    word, head = arc_of(states, state, action)
                    score += margin if work.heads[word] != head else 0.0
                n_kept = _offer(work, n_kept, state, action, score)
    while work.best_scores[n_kept - 1] < work.best_scores[0] - work.reach:
        n_kept -= 1
    for i in range(n_kept):
        advance(states, work.best[i, 0], work.best[i, 1], sequence, 1 + step * STRIDE + i)
        work.scores[1 + step * STRIDE + i] = work.best_scores[i]
    return n_kept


@kernel
def parse(weights: np.ndarray, words: Words, work: Workspace, out: np.ndarray) -> None:
    """Fill `out[word]` with the offset of its head, which is 0 for a root."""
    states = work.states
    for index in range(len(words.starts) - 1):
        sequence = load_sequence(words, index, work.sequence)
        n_steps = 2 * (words.starts[index + 1] - words.starts[index])
        n = 1
        for step in range(n_steps):
            n = expand(weights, sequence, step, n, 0.0, work)
        state = max(1 + (n_steps - 1) * STRIDE, START)
        while state != START:
            action = states[state, ACTION]
            state = states[state, PARENT]
            if action != SHIFT:
                word, head = arc_of(states, state, action)
                out[words.starts[index] + word - 1] = head - word if head else 0
