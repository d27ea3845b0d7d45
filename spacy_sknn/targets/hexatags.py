"""Projective dependency trees as labels, after Amini, Liu and Cotterell, arXiv:2306.05477.

A head takes its dependents one at a time, which makes a binary tree with the words as leaves and one
node in each gap between them. A word's label says whether its leaf is a left (`l`) or a right (`r`)
child; whether the node after it is (`L`, `R`); and whether that node's head is on its left (`<`) or its
right (`>`). The last word has a full stop in place of a node. A sequence is a tree exactly when a count
of unfinished subtrees stays in range, so a small automaton keeps the search to trees.

Heads are indices of words, and a root is its own head.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate

LABELS = (*(leaf + node + head for leaf in "lr" for node in "LR" for head in "<>"), "l.", "r.")
MAX_DEPTH = 12  # Unfinished subtrees. They count centre embedding, which speakers keep far lower.
FINAL = "end"


def moves(label: str) -> Iterable[tuple[Hashable, Hashable]]:
    """Return the label's (from, to) transitions. A state is the number of unfinished subtrees."""
    if label not in LABELS:
        return []
    closed = int(label[0] == "r")
    if label[1] == ".":
        return [(closed, FINAL)]
    opened = int(label[1] == "L")
    depths = range(closed + 1 - opened, MAX_DEPTH + 1)
    return [(depth, depth - closed + opened) for depth in depths if depth - closed + opened <= MAX_DEPTH]


def depth(labels: Iterable[str]) -> int:
    """Return the greatest number of subtrees that are unfinished at once."""
    return max(accumulate((label[1] == "L") - (label[0] == "r") for label in labels))


def dependents(heads: Sequence[int]) -> list[list[int]]:
    """Return each word's dependents, from left to right."""
    found: list[list[int]] = [[] for _ in heads]
    for word, head in enumerate(heads):
        if head != word:
            found[head].append(word)
    return found


def top_down(heads: Sequence[int]) -> list[int]:
    """Return the words that a root reaches, in pre-order: each is followed by its descendants."""
    below = dependents(heads)
    order = []
    pending = [word for word, head in enumerate(heads) if head == word]
    while pending:
        order.append(pending.pop())
        pending += below[order[-1]]
    return order


def encode(heads: Sequence[int]) -> list[str]:
    """Return the labels of one projective tree."""
    n = len(heads)
    below = dependents(heads)
    # Word i is node 2i, and the gap after it node 2i + 1.
    sides = ["l"] * (2 * n)
    arrows = [""] * (2 * n)
    tops = list(range(0, 2 * n, 2))
    firsts = list(range(n))
    lasts = list(range(n))
    for head in reversed(top_down(heads)):
        left = [word for word in reversed(below[head]) if word < head]
        right = below[head][len(left) :]
        for word in left + right:
            gap = 2 * lasts[word] + 1 if word < head else 2 * firsts[word] - 1
            sides[tops[max(word, head)]] = "r"
            arrows[gap] = ">" if word < head else "<"
            tops[head] = gap
            firsts[head] = min(firsts[head], firsts[word])
            lasts[head] = max(lasts[head], lasts[word])
    labels = [sides[2 * i] + sides[2 * i + 1].upper() + arrows[2 * i + 1] for i in range(n - 1)]
    return [*labels, sides[2 * n - 2] + "."]


def decode(labels: Sequence[str | None]) -> list[int]:
    """Return the heads of sentences laid end to end. Even illegal labels give one tree a sentence."""
    heads = list(range(len(labels)))
    last = len(labels) - 1
    # An unfinished subtree is its right edge: for each node, the head of its left child and its arrow.
    stack: list[list[tuple[int, str]]] = []
    for word, label in enumerate(labels):
        label = label or "l."
        ends = label[1] == "." or word == last
        head = word
        for _ in range(len(stack) if ends else min(len(stack), label[0] == "r")):
            for other, arrow in reversed(stack.pop()):
                if arrow == "<":
                    heads[head] = other
                    head = other
                else:
                    heads[other] = head
        if not ends:
            if label[1] == "L" or not stack:
                stack.append([])
            stack[-1].append((head, label[2]))
    return heads
