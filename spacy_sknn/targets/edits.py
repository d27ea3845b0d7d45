"""Edits that turn a word into its lemma, and their spelling as labels.

An edit first sets the letter case, then replaces the front of the word, its back, or both, and keeps
the stem between. "lower …ies>y" turns "Cities" into "city", and "lower ge>… …t>en" turns "gesagt" into
"sagen". Where no stem is left, it replaces the whole word: "lower went>go".
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote, unquote

MAX_FRONT = 6  # The stem starts within this many characters, in the word and in the lemma.
MIN_INNER_STEM = 3  # A shorter match that is not at the front of both is taken for chance.
STEM = "…"
_RESERVED = re.compile(f"[ >%{STEM}]")


def _lower(word: str) -> str:
    return word.replace("İ", "i").lower()  # Python would leave the dot behind, as a character of its own.


CASES: dict[str, Callable[[str], str]] = {
    "lower": _lower,
    "keep": str,
    "title": lambda word: word[:1].upper() + _lower(word[1:]),
    "upper": str.upper,
}


class Edit(NamedTuple):
    """A change of letter case, and replacements of a word's front and back."""

    case: str
    old_front: str = ""
    new_front: str = ""
    old_back: str = ""
    new_back: str = ""
    is_whole: bool = False  # Its back is all of the word.

    @property
    def label(self) -> str:
        """The edit as a string, which `parse` reads."""
        old_front, new_front, old_back, new_back = map(_escape, self[1:5])
        parts = [self.case]
        if old_front or new_front:
            parts.append(f"{old_front}>{new_front}{STEM}")
        if old_back or new_back:
            parts.append(f"{'' if self.is_whole else STEM}{old_back}>{new_back}")
        return " ".join(parts)

    def rewrite(self, cased: str) -> str | None:
        """Return the lemma of a word that is already in this edit's case, or None if it does not fit."""
        stem = cased[len(self.old_front) : max(len(cased) - len(self.old_back), 0)]
        if bool(stem) == self.is_whole or self.old_front + stem + self.old_back != cased:
            return None
        return self.new_front + stem + self.new_back


def _escape(text: str) -> str:
    return _RESERVED.sub(lambda match: quote(match[0]), text)


@lru_cache(maxsize=1 << 16)
def parse(label: str) -> Edit | None:
    """Return the edit that a label spells, or None if it is no edit."""
    case, *parts = label.split(" ")
    if case not in CASES:
        return None
    edit = Edit(case)
    for part in parts:
        old, _, new = map(unquote, part.strip(STEM).partition(">"))
        if part.endswith(STEM):
            edit = edit._replace(old_front=old, new_front=new)
        else:
            edit = edit._replace(old_back=old, new_back=new, is_whole=not part.startswith(STEM))
    return edit


def apply(label: str, word: str) -> str | None:
    """Return the word's lemma, or None if the edit does not fit it."""
    edit = parse(label)
    return edit and edit.rewrite(CASES[edit.case](normalize("NFC", word)))


def spells_address(label: str) -> bool:
    """Return whether an edit adds part of an e-mail address, which is never an inflection."""
    edit = parse(label)
    return bool(
        edit and (edit.new_front + edit.new_back).count("@") > (edit.old_front + edit.old_back).count("@")
    )


def n_shared(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the length of the common prefix."""
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _with_longest_stem(case: str, word: str, lemma: str) -> Edit:
    """Return the edit that keeps the longest substring that the word and the lemma share."""
    size = n_shared(word, lemma)
    fronts = (0, 0)
    for i in range(min(MAX_FRONT + 1, len(word))):
        for j in range(min(MAX_FRONT + 1, len(lemma))):
            longer = max(size + 1, MIN_INNER_STEM)
            if i + longer <= len(word) and lemma.startswith(word[i : i + longer], j):
                size = n_shared(word[i:], lemma[j:])
                fronts = (i, j)
    i, j = fronts
    return Edit(case, word[:i], lemma[:j], word[i + size :], lemma[j + size :], is_whole=not size)


@lru_cache(maxsize=1 << 16)
def find(word: str, lemma: str) -> str:
    """Return the label of the edit that keeps most of the word.

    A lemma in lower case always gets a "lower" edit, so that it serves for capitalised words too.
    """
    word = normalize("NFC", word)
    lemma = normalize("NFC", lemma)
    cases = ["lower"] if lemma == lemma.lower() else ["keep", "title", "upper"]
    edits = (_with_longest_stem(case, CASES[case](word), lemma) for case in cases)
    return min(edits, key=lambda edit: len(edit.new_front + edit.new_back)).label


class EditIndex:
    """An index of edits by ending, to find those that fit a word without trying them all."""

    def __init__(self, labels: Sequence[str]) -> None:
        # By case, by old back, and by the first letter of the old front. Those without one are under each.
        self._by_case: dict[str, dict[str, dict[str, list[tuple[int, Edit]]]]] = {}
        self._endings = {""}  # Every ending of an edit's old back.
        for number, edit in enumerate(map(parse, labels)):
            if edit:
                by_letter = self._by_case.setdefault(edit.case, {}).setdefault(edit.old_back, {"": []})
                letter = edit.old_front[:1]
                own = by_letter.setdefault(letter, by_letter[""].copy())
                for some in [own] if letter else by_letter.values():
                    some.append((number, edit))
                self._endings.update(edit.old_back[start:] for start in range(len(edit.old_back)))

    def lemmas(self, word: str) -> list[tuple[int, str]]:
        """Return the index of each label that fits the word, with the lemma that it gives."""
        word = normalize("NFC", word)
        found = []
        for case, by_back in self._by_case.items():
            cased = CASES[case](word)
            for start in range(len(cased), -1, -1):
                if (back := cased[start:]) not in self._endings:
                    break
                if (by_letter := by_back.get(back)) is None:
                    continue
                candidates = by_letter.get(cased[:1]) or by_letter[""]
                for number, (_, old_front, new_front, _, new_back, is_whole) in candidates:
                    if cased.startswith(old_front, 0, start) and (start > len(old_front)) != is_whole:
                        found.append((number, new_front + cased[len(old_front) : start] + new_back))
        return found
