"""The averaged perceptron that trains the beam search, with max-violation updates (Huang et al., 2012)."""

from typing import NamedTuple

import numpy as np

from ..jit.compile import kernel
from ..search.shortlist import NO_BREAK
from .beam import STRIDE, Words, Workspace, expand, find_rows, load_sequence
from .transitions import ACTION, N_ACTIONS, PARENT, START, Sequence, advance, oracle, sum_weights

MARGIN = 100.0  # For each wrong arc. One update moves a state's score by about as much.
JOINING = 0.15  # The chance that a sentence runs on from another, as in a paragraph.
DROPOUT = (0.15, 0.03, 0.1, 0.15, 0.15)  # For each attribute, the chance that a word's is hidden.
_HIDDEN = 1


class Weights(NamedTuple):
    """The perceptron's weights, and what is needed to average them."""

    current: np.ndarray  # (row, action) float32
    timed: np.ndarray  # The sum of each change times the number of sequences before it. It gives the mean.


@kernel
def _follow_gold(weights: np.ndarray, sequence: Sequence, state: int, new: int, work: Workspace) -> None:
    """Apply the oracle's action to the gold state, and score the result in the row `new`."""
    action = oracle(work.states, state, work.heads, work.n_dependents)
    find_rows(weights, sequence, state, work, work.rows[0])
    sum_weights(weights, work.rows[0], work.totals)
    advance(work.states, state, action, sequence, new)
    work.scores[new] = work.scores[state] + work.totals[action]


@kernel
def _change(
    weights: Weights, sequence: Sequence, state: int, change: int, time: int, work: Workspace
) -> None:
    """Change the weights of the transition that led to the state."""
    find_rows(weights.current, sequence, work.states[state, PARENT], work, work.rows[0])
    action = work.states[state, ACTION]
    for row in work.rows[0]:
        weights.current[row, action] += change
        weights.timed[row, action] += change * time


@kernel
def _update(weights: Weights, sequence: Sequence, found: int, time: int, work: Workspace) -> None:
    """Update towards the gold path and away from the path to `found`, from the step where they part."""
    states = work.states
    n_steps = 0
    n_differing = 0
    state = found
    gold = found + STRIDE - 1
    while state != START:
        n_steps += 1
        if states[state, ACTION] != states[gold, ACTION]:
            n_differing = n_steps
        state = states[state, PARENT]
        gold = states[gold, PARENT]
    state = found
    gold = found + STRIDE - 1
    for _ in range(n_differing):
        _change(weights, sequence, state, -1, time, work)
        _change(weights, sequence, gold, 1, time, work)
        state = states[state, PARENT]
        gold = states[gold, PARENT]


@kernel
def _epoch(weights: Weights, words: Words, offsets: np.ndarray, time: int, work: Workspace) -> None:
    """Parse each sequence, and update at the step where the best state most outscores the gold one."""
    for index in range(len(words.starts) - 1):
        sequence = load_sequence(words, index, work.sequence)
        n_words = words.starts[index + 1] - words.starts[index]
        work.n_dependents[: n_words + 2] = 0
        for word in range(1, n_words + 1):
            offset = offsets[words.starts[index] + word - 1]
            work.heads[word] = word + offset if offset else 0
            work.n_dependents[work.heads[word]] += 1
        n = 1
        gold = worst = START
        violation = 0.0
        for step in range(2 * n_words):
            n = expand(weights.current, sequence, step, n, MARGIN, work)
            best = 1 + step * STRIDE
            _follow_gold(weights.current, sequence, gold, best + STRIDE - 1, work)
            gold = best + STRIDE - 1
            if work.scores[best] - work.scores[gold] >= violation:
                violation = work.scores[best] - work.scores[gold]
                worst = best
        _update(weights, sequence, worst, time + index, work)


def _shuffled(words: Words, rng: np.random.Generator) -> tuple[Words, np.ndarray]:
    """Shuffle the sentences, join some, and drop some attributes. Also return the new order of the words."""
    order = rng.permutation(len(words.starts) - 1)
    lengths = np.diff(words.starts)[order]
    starts = np.append(0, np.cumsum(lengths))
    rows = np.repeat(words.starts[order] - starts[:-1], lengths) + np.arange(starts[-1])
    attributes = words.attributes[rows]
    attributes[rng.random(attributes.shape, np.float32) < np.array(DROPOUT)] = _HIDDEN
    is_apart = rng.random(len(starts)) >= JOINING
    is_apart[[0, -1]] = True
    starts = starts[is_apart]
    # Where sentences are joined, any word may start one.
    is_joined = np.diff(np.flatnonzero(is_apart)) > 1
    breaks = np.repeat(np.where(is_joined, 0, NO_BREAK), np.diff(starts)).astype(np.int8)
    return Words(attributes, breaks, starts), rows


def train(
    words: Words, offsets: np.ndarray, n_rows: int, epochs: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the averaged (row, action) weights. Each sequence is a projective tree of head offsets."""
    weights = Weights(np.zeros((n_rows, N_ACTIONS), np.float32), np.zeros((n_rows, N_ACTIONS), np.float32))
    time = 0
    for _ in range(epochs):
        shown, rows = _shuffled(words, rng)
        _epoch(weights, shown, offsets[rows], time, Workspace.create(shown))
        time += len(shown.starts) - 1
    return weights.current - weights.timed / np.float32(time)
