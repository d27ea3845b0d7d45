"""The draft parser's feature templates. Changing them changes the meaning of saved weights."""

import numpy as np

# The top three subtrees on the stack and the next three words. For the top two subtrees: their outermost
# and second outermost dependents on the left and on the right, and the words beside their heads.
NODES = (
    *("s0", "s1", "s2", "b0", "b1", "b2"),
    *("s0l", "s0ll", "s0r", "s0rr", "s0-", "s0+"),
    *("s1l", "s1ll", "s1r", "s1rr", "s1-", "s1+"),
)
ATTRIBUTES = ("word", "tag", "fine", "full", "suffix")  # Three tags, from the coarsest up.
# The distance between the top two heads, their numbers of dependents, and their dependents' sets of tags;
# the word before the top subtree; and a constant that pads the templates.
COUNTS = ("distance", "s0.lefts", "s0.rights", "s1.lefts", "s1.rights", "s0.set", "s1.set", "gap", "none")
VALUES = (*(f"{node}.{attribute}" for node in NODES for attribute in ATTRIBUTES), *COUNTS)
MAX_PARTS = 4

_TEMPLATES = """
    s0.word, s0.tag, s0.fine, s0.suffix, s1.word, s1.tag, s1.fine, s1.suffix, b0.word, b0.tag, b0.fine,

    s0.tag s1.tag, s0.word s1.word, s0.word s1.tag, s0.tag s1.word, s0.fine s1.fine, s0.fine s1.tag,
    s0.tag s1.fine, s0.suffix s1.suffix, s0.suffix s1.tag s0.tag, s1.suffix s1.tag s0.tag,
    s0.word s1.fine, s0.fine s1.word, s0.word s1.suffix,

    s0.tag b0.tag, s0.word b0.tag, s0.tag b0.word, s0.word b0.word, s0.fine b0.tag, s0.tag b0.fine,
    s0.fine b0.fine, s0.suffix b0.suffix,

    s1.tag s0.tag b0.tag, s1.tag s0.word b0.tag, s1.word s0.tag b0.tag, s1.tag s0.tag b0.word,
    s1.fine s0.tag b0.tag, s1.tag s0.fine b0.tag, s1.tag s0.tag b0.fine,
    s0.tag b0.tag b1.tag, s0.tag b0.word b1.tag, s0.tag b0.tag b1.word, s0.fine b0.tag b1.tag,
    b0.tag b1.tag b2.tag, s1.tag s0.tag b0.tag b1.tag, s0.tag b0.tag b1.tag b2.tag,
    s2.tag s1.tag s0.tag, s2.word s1.tag s0.tag, s2.fine s1.tag s0.tag, s2.tag s1.tag s0.tag b0.tag,

    s1.tag s0.tag s0l.tag, s1.tag s0.tag s0r.tag, s1.tag s0.tag s1l.tag, s1.tag s0.tag s1r.tag,
    s1.tag s0.tag s0l.word, s1.tag s0.tag s0r.word, s1.tag s0.tag s1l.word, s1.tag s0.tag s1r.word,
    s1.word s0l.word, s0.word s0l.word s1.tag, s0.word s1l.word, s0.word s1r.word, s1.suffix s0l.word,
    s1.fine s0.tag s0l.word, s1.tag s0.fine s0l.word, s1.tag s0.tag s1l.word s0l.word,
    s1.tag s0.tag s0ll.word, s1.tag s0.tag s1ll.word, s0.tag s0l.word b0.word, s0.tag s0l.tag b0.tag,
    s0.tag s0r.tag b0.tag, s1.tag s0.tag s1r.tag s0l.tag, s1.tag s0.tag s1l.tag s0l.tag,
    s1.tag s0.tag s0l.tag s0ll.tag, s1.tag s0.tag s0r.tag s0rr.tag,
    s1.tag s0.tag s1l.tag s1ll.tag, s1.tag s0.tag s1r.tag s1rr.tag,
    s1.fine s0.tag s0l.fine, s1.tag s0.fine s1r.fine,

    s1.tag s1+.tag s0-.tag s0.tag, s1.tag s0-.tag s0.tag, s1.tag s1+.tag s0.tag, s1-.tag s1.tag s0.tag,
    s1.tag s0.tag s0+.tag, s1.tag s0.tag s0-.word, s1.tag s0.tag s1+.word, s1.tag s0.tag gap,

    s0.full, s1.full, b0.full, s0.full s1.full, s0.full s1.tag, s0.tag s1.full, s0.full b0.full,
    s0.full s1.fine, s0.fine s1.full, s1.fine s0.fine b0.fine, s1.fine s0.fine distance,

    distance, s1.tag s0.tag distance, s1.word distance, s0.word distance, s1.fine s0.tag distance,
    s1.tag s0.fine distance, s0.tag s0.lefts s0.rights, s1.tag s1.lefts s1.rights, s0.word s0.lefts,
    s1.word s1.rights, s1.tag s0.tag s0.lefts, s1.tag s0.tag s1.rights, s1.tag s0.tag s0.set,
    s1.tag s0.tag s1.set, s0.tag s0.set b0.tag
"""


def _numbered(template: str) -> list[int]:
    parts = template.split()
    return list(map(VALUES.index, parts + ["none"] * (MAX_PARTS - len(parts))))


TEMPLATES = np.array(list(map(_numbered, _TEMPLATES.split(","))), np.uint8)  # (template, part)
