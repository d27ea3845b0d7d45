"""Conversion of heads to hexatags for a whole batch. `targets.hexatags` has the plain version."""

import numpy as np

from ..jit.compile import kernel

# Places in `hexatags.LABELS`: the leaf, the node and the arrow are a bit each. Then come the last two.
_RIGHT_LEAF = 4
_RIGHT_NODE = 2
_HEAD_ON_RIGHT = 1
_LAST_WORD = 8
_LEFTMOST, _RIGHTMOST, _FIRST, _LAST = range(4)


@kernel
def _find_extents(offsets: np.ndarray, extents: np.ndarray) -> None:
    """Fill in each word's outermost dependents and descendants. Where it has none, that is itself."""
    n = len(offsets)
    for word in range(n):
        extents[word] = word
    for word in range(n):
        head = word + offsets[word]
        extents[head, _LEFTMOST] = min(extents[head, _LEFTMOST], word)
        extents[head, _RIGHTMOST] = max(extents[head, _RIGHTMOST], word)
    for word in range(n):
        extents[word, _FIRST] = extents[extents[word, _LEFTMOST], _FIRST]
    for word in range(n - 1, -1, -1):
        extents[word, _LAST] = extents[extents[word, _RIGHTMOST], _LAST]


@kernel
def _encode(offsets: np.ndarray, extents: np.ndarray, out: np.ndarray) -> None:
    _find_extents(offsets, extents)
    for word in range(len(offsets)):
        has_right = extents[word, _RIGHTMOST] > word
        out[word] = _RIGHT_LEAF * (extents[word, _LEFTMOST] < word or (not has_right and offsets[word] < 0))
    for word in range(len(offsets)):
        head = word + offsets[word]
        if head == word:
            last = extents[word, _LAST]
            out[last] = _LAST_WORD + out[last] // _RIGHT_LEAF
            continue
        # Its arc is a node, whose side is that of the head's subtree once this dependent has joined it.
        is_complete = extents[head, _RIGHTMOST] <= max(word, head)
        is_right = is_complete and offsets[head] < 0
        if word < head:
            is_right = is_right or extents[head, _LEFTMOST] < word
            out[extents[word, _LAST]] += _RIGHT_NODE * is_right + _HEAD_ON_RIGHT
        else:
            out[extents[word, _FIRST] - 1] += _RIGHT_NODE * is_right


def encode(offsets: np.ndarray) -> np.ndarray:
    """Return each word's index in `hexatags.LABELS`, given the head offsets of projective trees."""
    out = np.empty(len(offsets), np.int32)
    _encode(offsets, np.empty((len(offsets), 4), np.int32), out)
    return out
