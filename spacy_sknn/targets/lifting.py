"""Crossing arcs, by the pseudo-projective method of Nivre and Nilsson (2005).

A crossing arc is lifted to an ancestor, and its relation notes the relation of its true head:
"acl||obj". Lowering looks below the ancestor for the nearest word with that relation. Where that
would find another word, a lesson's relation notes how far off its head is: "acl||@-3".
"""

import re
from collections import deque
from collections.abc import Sequence

from .hexatags import dependents, top_down

MARK = "||"
_OFFSET = re.compile(r"@[+-]\d+")


def _crossing(heads: Sequence[int]) -> list[int]:
    """Return the words whose arc passes over a word that is no descendant of their head."""
    order = top_down(heads)
    ranks = [0] * len(heads)
    sizes = [1] * len(heads)
    for rank, word in reversed(list(enumerate(order))):
        ranks[word] = rank
        sizes[heads[word]] += sizes[word] * (heads[word] != word)
    return [
        word
        for word, head in enumerate(heads)
        if (between := ranks[min(word, head) + 1 : max(word, head)])
        and not (ranks[head] < min(between) and max(between) < ranks[head] + sizes[head])
    ]


def lift(heads: Sequence[int], relations: Sequence[str]) -> tuple[list[int], list[str]]:
    """Return the heads and the marked relations of one tree, made projective."""
    lifted = list(heads)
    while words := _crossing(lifted):
        # A short crossing arc often makes longer ones cross, so the shorter half goes first.
        words.sort(key=lambda word: abs(word - lifted[word]))
        for word in words[: (len(words) + 1) // 2]:
            lifted[word] = lifted[lifted[word]]
    marks = ("" if old == new else MARK + relations[old] for old, new in zip(heads, lifted, strict=True))
    return lifted, [relation + mark for relation, mark in zip(relations, marks, strict=True)]


def lift_exactly(heads: Sequence[int], relations: Sequence[str]) -> tuple[list[int], list[str]]:
    """Lift a tree as `lift` does, marking offsets if `lower` would not otherwise restore it."""
    lifted, marked = lift(heads, relations)
    if lower(lifted, marked) != list(heads):
        for word, head in enumerate(heads):
            if head != lifted[word]:
                marked[word] = f"{relations[word]}{MARK}@{head - word:+d}"
    return lifted, marked


def _follow_offsets(heads: Sequence[int], relations: Sequence[str]) -> list[int]:
    """Return the heads after moving each word whose relation is marked with an offset.

    A tree is left as it is if following all of its offsets would make a cycle.
    """
    marks = (relation.partition(MARK)[2] for relation in relations)
    wanted = {word: word + int(mark[1:]) for word, mark in enumerate(marks) if _OFFSET.fullmatch(mark)}
    if not wanted:
        return list(heads)
    roots = list(heads)
    for word in top_down(heads):
        roots[word] = roots[heads[word]]
    moved = list(heads)
    for word, head in wanted.items():
        if 0 <= head < len(heads) and roots[head] == roots[word] and word not in (head, heads[word]):
            moved[word] = head
    broken = {roots[word] for word in set(range(len(heads))).difference(top_down(moved))}
    return [heads[word] if roots[word] in broken else head for word, head in enumerate(moved)]


def lower(heads: Sequence[int], relations: Sequence[str]) -> list[int]:
    """Return the heads with the lifted arcs put back. No word moves below itself, so trees stay trees."""
    heads = _follow_offsets(heads, relations)
    lowered = list(heads)
    below = dependents(heads)
    for word in top_down(heads):
        if (wanted := relations[word].partition(MARK)[2]) and heads[word] != word:
            pending = deque(other for other in below[heads[word]] if other != word)
            while pending and relations[pending[0]].partition(MARK)[0] != wanted:
                pending += below[pending.popleft()]
            if pending:
                below[heads[word]].remove(word)
                below[pending[0]].append(word)
                lowered[word] = pending[0]
    return lowered
