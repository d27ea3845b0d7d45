"""The arc-standard transition system (Nivre, 2004), and the features of its states.

A state is a row of numbers. It describes the subtree on top of the stack, and points to an earlier state
for the rest of the stack, so that a transition copies one row however deep the stack is.
"""

from typing import NamedTuple

import numpy as np

from ..hashing import ODD
from ..jit.compile import kernel, step
from ..jit.simd import prefetch
from ..search.shortlist import NO_BREAK
from .templates import ATTRIBUTES, MAX_PARTS, NODES, VALUES

SHIFT, LEFT_ARC, RIGHT_ARC, FINISH = range(4)  # FINISH takes a whole sentence off the stack.
N_ACTIONS = 4

# The columns of a state. Words count from 1 within their sequence, and 0 is no word.
PARENT, ACTION, BELOW, NEXT, HEAD, FIRST, LEFT, LEFT2, RIGHT, RIGHT2, N_LEFTS, N_RIGHTS, TAG_SET = range(13)
N_COLUMNS = 16
START = 0  # The row of the first state, whose stack is empty.

WORD, TAG = range(2)
_N_ATTRIBUTES = len(ATTRIBUTES)
_S0, _S2, _B0, _S0_LEFT, _S1_LEFT = map(NODES.index, ("s0", "s2", "b0", "s0l", "s1l"))
_DISTANCE, _LEFTS, _SET, _GAP, _NONE = map(VALUES.index, ("distance", "s0.lefts", "s0.set", "gap", "none"))
_N_SET_BITS = 31
_MAX_COUNT = 4  # More dependents than this all count the same.
_EXACT_DISTANCE = 5  # Longer ones are rounded: 6 to 10, 11 to 15, and more.
_HALF = np.uint64(32)


class Sequence(NamedTuple):
    """Words with no known boundary among them, and one more row at each end for no word."""

    attributes: np.ndarray  # (word + 2, attribute) uint32
    breaks: np.ndarray  # (word + 2,) int8: whether a sentence starts here. The last is BREAK.


def new_states(n: int) -> np.ndarray:
    """Return rows for n states, of which only START is filled in."""
    states = np.empty((n, N_COLUMNS), np.int32)
    states[START] = 0
    states[START, NEXT] = 1
    return states


@step
def arc_of(states: np.ndarray, state: int, action: int) -> tuple[int, int]:
    """Return the word that an action other than SHIFT attaches, and its head, which is 0 for a root."""
    top = states[state, HEAD]
    second = states[states[state, BELOW], HEAD]
    return (second, top) if action == LEFT_ARC else (top, second)


@kernel
def is_legal(states: np.ndarray, state: int, action: int, sequence: Sequence) -> bool:
    """Return whether the action may be taken in this state."""
    has_one = states[state, HEAD] != 0
    has_two = has_one and states[states[state, BELOW], HEAD] != 0
    if action == SHIFT:
        return states[state, NEXT] < len(sequence.breaks) - 1
    if action == FINISH:
        return has_one and not has_two and sequence.breaks[states[state, NEXT]] != NO_BREAK
    # A head takes its left dependents first, so that each tree has one derivation.
    return has_two and (action == RIGHT_ARC or states[state, N_RIGHTS] == 0)


@kernel
def advance(states: np.ndarray, state: int, action: int, sequence: Sequence, new: int) -> None:
    """Fill the row `new` with the state after the action."""
    below = states[state, BELOW]
    kept = START if action in (SHIFT, FINISH) else state if action == LEFT_ARC else below
    for column in range(N_COLUMNS):
        states[new, column] = states[kept, column]
    states[new, PARENT] = state
    states[new, ACTION] = action
    states[new, NEXT] = states[state, NEXT] + (action == SHIFT)
    if action == SHIFT:
        states[new, BELOW] = state
        states[new, HEAD] = states[new, FIRST] = states[state, NEXT]
    elif action != FINISH:
        dependent = states[below if action == LEFT_ARC else state, HEAD]
        outermost = LEFT if action == LEFT_ARC else RIGHT
        states[new, BELOW] = states[below, BELOW]
        states[new, FIRST] = states[below, FIRST]
        states[new, outermost + 1] = states[new, outermost]
        states[new, outermost] = dependent
        states[new, N_LEFTS if action == LEFT_ARC else N_RIGHTS] += 1
        states[new, TAG_SET] |= 1 << (sequence.attributes[dependent, TAG] % _N_SET_BITS)


@kernel
def oracle(states: np.ndarray, state: int, heads: np.ndarray, n_dependents: np.ndarray) -> int:
    """Return the next action towards a projective gold tree. heads: (word + 2,), with 0 for a root."""
    top = states[state, HEAD]
    second = states[states[state, BELOW], HEAD]
    if second and heads[second] == top:
        return LEFT_ARC
    if top and heads[top] == second and states[state, N_LEFTS] + states[state, N_RIGHTS] == n_dependents[top]:
        return RIGHT_ARC if second else FINISH
    return SHIFT


@kernel
def _look_at(sequence: Sequence, word: int, node: int, values: np.ndarray) -> None:
    """Copy a word's attributes into the values of one of `templates.NODES`."""
    for attribute in range(_N_ATTRIBUTES):
        values[node * _N_ATTRIBUTES + attribute] = sequence.attributes[word, attribute]


@kernel
def describe(states: np.ndarray, state: int, sequence: Sequence, values: np.ndarray) -> None:
    """Fill in the state's `templates.VALUES`."""
    below = states[state, BELOW]
    _look_at(sequence, states[states[below, BELOW], HEAD], _S2, values)
    for ahead in range(3):
        _look_at(sequence, min(states[state, NEXT] + ahead, len(sequence.breaks) - 1), _B0 + ahead, values)
    for depth in range(2):
        subtree = below if depth else state
        head = states[subtree, HEAD]
        nodes = _S1_LEFT if depth else _S0_LEFT
        _look_at(sequence, head, _S0 + depth, values)
        for i in range(4):  # LEFT, LEFT2, RIGHT and RIGHT2, and then come the words beside the head.
            _look_at(sequence, states[subtree, LEFT + i], nodes + i, values)
        _look_at(sequence, max(head - 1, 0), nodes + 4, values)
        _look_at(sequence, head + (head > 0), nodes + 5, values)
        values[_LEFTS + 2 * depth] = min(states[subtree, N_LEFTS], _MAX_COUNT)
        values[_LEFTS + 2 * depth + 1] = min(states[subtree, N_RIGHTS], _MAX_COUNT)
        values[_SET + depth] = states[subtree, TAG_SET]
    distance = (states[state, HEAD] - states[below, HEAD]) * (states[below, HEAD] > 0)
    values[_DISTANCE] = min(distance, _EXACT_DISTANCE + min((distance - 1) // _EXACT_DISTANCE, 3))
    values[_GAP] = sequence.attributes[max(states[state, FIRST] - 1, 0), WORD]
    values[_NONE] = 0


@kernel
def hash_templates(templates: np.ndarray, values: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> None:
    """Hash each template's values to a row of the weights, and start to load it."""
    for i in range(len(templates)):
        key = np.uint64(i)
        for part in range(MAX_PARTS):
            key = (key ^ np.uint64(values[templates[i, part]])) * ODD
        rows[i] = ((key >> _HALF) * np.uint64(len(weights))) >> _HALF
        prefetch(weights, rows[i], 0)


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
