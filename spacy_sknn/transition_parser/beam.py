"""Beam search over transitions (Zhang and Clark, 2008)."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel
from .templates import ATTRIBUTES, TEMPLATES, VALUES
from .transitions import (
    ACTION,
    BELOW,
    BREAK,
    FINISH,
    HEAD,
    LEFT_ARC,
    N_ACTIONS,
    N_COLUMNS,
    NEXT,
    PARENT,
    RIGHT_ARC,
    SHIFT,
    START,
    Sequence,
    advance,
    describe,
    find_rows,
    is_legal,
)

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
        states = np.empty((1 + 2 * longest * STRIDE, N_COLUMNS), np.int32)
        states[START] = 0
        states[START, NEXT] = 1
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
def sum_weights(weights: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    """Fill `totals` with each action's score: the sum of these rows of the weights."""
    shift = left = right = finish = np.float32(0)
    for row in rows:
        shift += np.float32(weights[row, SHIFT])
        left += np.float32(weights[row, LEFT_ARC])
        right += np.float32(weights[row, RIGHT_ARC])
        finish += np.float32(weights[row, FINISH])
    totals[SHIFT] = shift
    totals[LEFT_ARC] = left
    totals[RIGHT_ARC] = right
    totals[FINISH] = finish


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


@kernel
def _is_wrong(work: Workspace, state: int, action: int) -> bool:
    """Return whether the action gives a word a head other than its gold one."""
    top = work.states[state, HEAD]
    second = work.states[work.states[state, BELOW], HEAD]
    if action == LEFT_ARC:
        return work.heads[second] != top
    return action != SHIFT and work.heads[top] != second


@kernel
def expand(weights: np.ndarray, sequence: Sequence, step: int, n: int, margin: float, work: Workspace) -> int:
    """Fill a step's beam from the n states of the last one, and return how many it has.

    margin: in training, it is added for each wrong arc, so that the right ones must win by that much.
    """
    states = work.states
    first = max(1 + (step - 1) * STRIDE, START)
    for i in range(n):
        describe(states, first + i, sequence, work.values)
        find_rows(work.templates, work.values, weights, work.rows[i])
    n_kept = 0
    for state in range(first, first + n):
        sum_weights(weights, work.rows[state - first], work.totals)
        for action in range(N_ACTIONS):
            if is_legal(states, state, action, sequence):
                score = work.scores[state] + work.totals[action]
                if margin and _is_wrong(work, state, action):
                    score += margin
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
            top = states[state, HEAD]
            second = states[states[state, BELOW], HEAD]
            if action == LEFT_ARC:
                out[words.starts[index] + second - 1] = top - second
            elif action != SHIFT:
                out[words.starts[index] + top - 1] = second - top if action == RIGHT_ARC else 0
