"""The whitespace and punctuation around each word, which tell where sentences end.

Its features look past the end of a sentence, so a corpus's sentences are read as one running text.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any
from unicodedata import category

import numpy as np
from spacy.attrs import SPACY
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ...doc.arrays import read_columns
from ...doc.tokens import Text, Tokens
from .base import Annotator, PipelineContext, Source
from .habits import CAPITAL, CLOSES, OPENS, Habits, grades

# Kinds of word. The first three can end a sentence, and the next two cannot start one.
STOP, TERMINAL, ELLIPSIS, CLOSING, COMMA, OPENING, QUOTE, COLON, DASH, NUMBER = range(10)
LOWER_CASE, TITLE_CASE, UPPER_CASE, INITIAL, UNCASED, OTHER, NONE = range(10, 17)
_MARKS = {
    STOP: re.compile(r"\."),
    ELLIPSIS: re.compile(r"[.…]+"),
    TERMINAL: re.compile(r"[.!?…。．！？｡؟۔।॥։።။។]+"),
    COMMA: re.compile(r"[,;،؛、，；]"),
    QUOTE: re.compile(r"""["']+"""),
    COLON: re.compile(r"[:：]"),
}
_CATEGORIES = {"Pe": CLOSING, "Pf": CLOSING, "Ps": OPENING, "Pi": OPENING, "Pd": DASH, "Nd": NUMBER}
JOINED, SPACED, NEW_LINE = range(3)
COUNTS = (2, 10, 50)
MAX_QUOTED = 60  # Words after which an opening mark is taken to have no closing one.
_BASE = np.uint64(0x100000001B3)  # FNV's prime, for hashing a row of small numbers.
_ROWS = "sknn_spacing"  # A key of `user_data`, on the Docs that are made for training.


@lru_cache(maxsize=1 << 16)
def _kind(word: str) -> int:
    """Classify a word by its punctuation or its letter case."""
    if not word[0].isalpha():
        marks = (kind for kind, pattern in _MARKS.items() if pattern.fullmatch(word))
        return next(marks, _CATEGORIES.get(category(word[0]), OTHER))
    if word[0].isupper():
        return INITIAL if len(word) == 1 else UPPER_CASE if word.isupper() else TITLE_CASE
    return LOWER_CASE if word[0].islower() else UNCASED


def _gaps(tokens: Tokens, spaces: np.ndarray, is_line_break: np.ndarray) -> np.ndarray:
    """Return (word,) JOINED, SPACED or NEW_LINE for the gap after each word. The arguments are by token."""
    following = np.append(tokens.kept[1:], len(spaces))
    n_line_breaks = np.append(0, np.cumsum(is_line_break))
    gaps = np.where(spaces[tokens.kept] | (following > tokens.kept + 1), SPACED, JOINED)
    return np.where(n_line_breaks[following] > n_line_breaks[tokens.kept], NEW_LINE, gaps)


def _in_lower_case(tokens: Tokens) -> np.ndarray:
    """Return (type,) the id of each word's lower-case form, or 0 if it is in lower case already."""
    return np.fromiter(map(_lowered, tokens.spellings()), np.uint64)


@lru_cache(maxsize=1 << 16)
def _lowered(word: str) -> int:
    return 0 if word == word.lower() else get_string_id(word.lower())


def _kinds(tokens: Tokens) -> np.ndarray:
    """Return (word,) each word's `_kind`."""
    return np.asarray(np.array(list(map(_kind, tokens.spellings())))[tokens.types])


def _habit_keys(tokens: Tokens) -> np.ndarray:
    """Return (type, habit) the key under which each habit is counted. Only the first keeps letter case."""
    lowered = _in_lower_case(tokens)
    lowered = np.where(lowered, lowered, tokens.hashes)
    return np.stack([tokens.hashes, lowered, lowered], axis=1)


def _habits_seen(tokens: Tokens) -> np.ndarray:
    """Return `seen` for `Habits.create`, from tokens that have their known sentence boundaries."""
    kinds = _kinds(tokens)
    seen = np.ones((len(tokens), 3, 2), bool)
    seen[:, OPENS, 0] = tokens.breaks == 1
    seen[:, OPENS, 1] = tokens.breaks != 0
    seen[:-1, CLOSES, 0] = (tokens.breaks[1:] == 1) | (kinds[1:] <= COMMA) | (kinds[1:] == COLON)
    seen[:, CAPITAL] = (tokens.breaks == -1)[:, None]
    seen[:, CAPITAL, 0] &= np.isin(kinds, (TITLE_CASE, UPPER_CASE))
    return seen


def _counted(tokens: Tokens, habits: Habits) -> np.ndarray:
    """Return what these same sentences added to the counts, so that it can be left out."""
    is_counted = np.isin(tokens.digests(tokens.starts), habits.digests).repeat(np.diff(tokens.starts))
    return np.asarray(_habits_seen(tokens) & is_counted[:, None, None])


def _features(
    tokens: Tokens, gaps: np.ndarray, starts: np.ndarray, state: dict[str, Any], *, labelled: bool = False
) -> np.ndarray:
    """Return the features as (word, feature) hashes.

    starts: (text + 1,) where each text starts, in words. No feature looks into another text.
    state: "common" has, for each of COUNTS, the ids of the words that occur so often in the corpus.
    labelled: the tokens may be from the corpus. A word's habits then leave this occurrence out.
    """
    words = np.arange(len(gaps))
    firsts = np.repeat(starts[:-1], np.diff(starts))
    ends = np.repeat(starts[1:], np.diff(starts))

    def at(values: np.ndarray, offset: int) -> np.ndarray:
        """Return (word,) the value at an offset from each word, or NONE beyond its text."""
        others = words + offset
        return np.where((firsts <= others) & (others < ends), values[others.clip(0, len(words) - 1)], NONE)

    def latest(chosen: np.ndarray) -> np.ndarray:
        """Return (word,) the last chosen word up to each word, or else the first of its text."""
        return np.maximum(np.maximum.accumulate(np.where(chosen, words, 0)), firsts)

    gaps = np.where(words + 1 == ends, SPACED, gaps)
    kinds = _kinds(tokens)
    # A straight quote opens or closes by the side that it touches.
    touches_left = at(gaps, -1) == JOINED
    is_sided = (kinds == QUOTE) & (touches_left != (gaps == JOINED))
    kinds = np.where(is_sided, np.where(touches_left, CLOSING, OPENING), kinds)
    following = at(kinds, 1)
    # As in Unicode's rules for sentence breaks: a terminal mark, any closing ones, and then something new.
    mark = kinds[latest(~np.isin(kinds, (CLOSING, QUOTE)))]
    may_end = (mark <= ELLIPSIS) & (following > COMMA)
    bracket = latest(np.isin(kinds, (OPENING, CLOSING)))
    is_quoted = (kinds[bracket] == OPENING) & (words - bracket < MAX_QUOTED)
    # A capital on a word that is common without one is likely to start a sentence.
    lowered = _in_lower_case(tokens)
    commonness = [ids.searchsorted(lowered, "right") - ids.searchsorted(lowered) for ids in state["common"]]
    capital = at(np.sum(commonness, axis=0)[tokens.types], 1)
    own = tokens.hashes[tokens.types]
    before = np.where(words > firsts, np.roll(own, 1), 0)
    features = [
        (gaps,),
        (may_end,),
        (may_end, following == LOWER_CASE),
        (may_end, gaps, following),
        (may_end, is_quoted),
        (kinds, gaps, following),
        (at(kinds, -1), kinds, following),
        (kinds, following, at(gaps, 1), at(kinds, 2)),
        (own, following),
        (following, capital),
        (may_end, following, capital),
        (kinds, following, capital),
        (before, kinds),
    ]
    if state.get("gap_runs"):  # A saved model may have been fitted without these, or the next.
        features.append((kinds, at(gaps, -1), gaps, at(gaps, 1), following))
    if "habits" in state:
        habits = Habits(*state["habits"])
        counts = habits.counts_of(_habit_keys(tokens))[tokens.types]
        graded = grades(counts - _counted(tokens, habits) if labelled else counts)
        place = kinds >= NUMBER, np.isin(following, (TITLE_CASE, UPPER_CASE, INITIAL))
        for habit, offset in (CLOSES, 0), (OPENS, 1), (CAPITAL, 1):
            features.append((at(graded[:, habit], offset), *place))
    hashes = np.zeros((len(words), len(features)), np.uint64)
    for column, parts in zip(hashes.T, features, strict=True):
        for part in parts:
            column[:] = (column + part.astype(np.uint64)) * _BASE
    return hashes


class Spacing(Source):
    """The source `spacing`."""

    name = "spacing"
    categorical = True

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        return {"gap_runs": True}

    def survey(self, labelled: Tokens) -> None:
        if len(labelled):
            keys = _habit_keys(labelled)[labelled.types]
            habits = Habits.create(keys, _habits_seen(labelled), labelled.digests(labelled.starts))
            self.state["habits"] = list(habits)

    def annotator(self, context: PipelineContext, texts: Sequence[Text], held_out: bool) -> Annotator:
        tokens = Tokens.of_texts(texts)
        if not len(tokens):
            return lambda docs: None
        spaces = np.frombuffer(b"".join(text.spaces for text in texts), bool)
        is_line_break = np.array(["\n" in word for word in chain.from_iterable(text.words for text in texts)])
        counts = np.bincount(tokens.types, minlength=len(tokens.hashes))
        self.state.setdefault("common", [np.sort(tokens.hashes[counts >= n]) for n in COUNTS])
        gaps = _gaps(tokens, spaces, is_line_break)
        rows = _features(tokens, gaps, np.array([0, len(tokens)]), self.state, labelled=True)
        bounds = pairwise(tokens.starts.tolist())

        def annotate(docs: list[Doc]) -> None:
            for doc, (start, end) in zip(docs, bounds, strict=False):
                doc.user_data[_ROWS] = rows[start:end]

        return annotate

    def __call__(self, tokens: Tokens) -> np.ndarray:
        if _ROWS in tokens.docs[0].user_data:
            return np.concatenate([doc.user_data[_ROWS] for doc in tokens.docs])
        spaces = read_columns(tokens.docs, [SPACY])[0][:, 0].astype(bool)
        is_line_break = np.ones(len(spaces), bool)
        is_line_break[tokens.kept] = False
        blanks = np.flatnonzero(is_line_break)
        owners = tokens.doc_starts.searchsorted(blanks, "right") - 1
        for blank, owner in zip(blanks.tolist(), owners.tolist(), strict=True):
            is_line_break[blank] = "\n" in tokens.docs[owner][blank - int(tokens.doc_starts[owner])].text
        return _features(tokens, _gaps(tokens, spaces, is_line_break), tokens.starts, self.state)
