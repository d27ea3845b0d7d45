"""The names in format 1 lessons that were saved without their text.

Format 1 kept only a hash of each word. Loading cannot turn that into an ordinary phrase key, because
`sknn learn` kept the lessons' words out of the vocabulary. So such a name is counted under a key made of
its hashes, and converted for each batch of Docs that spells it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spacy.tokens import Doc

from ...doc.tokens import Tokens
from ...features import lexical
from ...model.model import Model
from ...phrases.keys import HASH_SHIFT, MAX_WORDS, Spellings, phrase_keys, spell
from ...phrases.table import LABEL_MASK, Table

_POWER = 0x9E3779B97F4A7C15  # Saved keys depend on it.


def hashed_spellings(hashes: np.ndarray) -> Spellings:
    """Spell each word as a single character without case, which is its hash."""
    n = len(hashes)
    powers = np.full(n, _POWER, np.uint64)
    none = np.zeros(n, np.uint64)
    traits = np.zeros((n, 4), np.uint8)
    return Spellings(hashes.astype(np.uint64), powers, np.ones(n, np.int64), traits, none, none)


def with_names_from(model: Model, docs: Sequence[Doc]) -> Model:
    """Return a model for tagging these Docs, with ordinary keys for the hashed names that they spell."""
    if not model.examples.lessons.has_unknown_words or not any(map(len, docs)):
        return model
    tokens = Tokens.of_docs(list(filter(len, docs)))
    stages = []
    for stage in model.stages:
        lessons = _converted(stage.phrases.lessons, tokens)
        if lessons is not stage.phrases.lessons:
            stage = replace(stage, phrases=replace(stage.phrases, lessons=lessons))
        stages.append(stage)
    return replace(model, stages=stages)


def _converted(table: Table, tokens: Tokens) -> Table:
    """Return the table with the rows of each hashed name in the text copied to its ordinary key."""
    words = tokens.spellings()
    hashed = hashed_spellings(lexical.lower_case_keys(lexical.spell(words)))
    starts, ends = _candidates(table, hashed, tokens.types)
    old_keys, _ = phrase_keys(hashed, tokens.types, starts, ends)
    new_keys, lengths = phrase_keys(spell(words), tokens.types, starts, ends)
    is_wanted = _has(table, old_keys) & ~_has(table, new_keys)  # A newer lesson about the name wins.
    if not is_wanted.any():
        return table
    old_keys = old_keys[is_wanted]
    firsts = table.keys.searchsorted(old_keys)
    lasts = table.keys.searchsorted(old_keys | LABEL_MASK, "right")
    copied = np.concatenate(list(map(np.arange, firsts, lasts)))
    copies = np.repeat(new_keys[is_wanted], lasts - firsts) | (table.keys[copied] & LABEL_MASK)
    keys, places = np.unique(np.concatenate([table.keys, copies]), return_index=True)
    rows = np.concatenate([np.arange(len(table)), copied])[places]
    longest = max(table.longest, int(lengths[is_wanted].max()))
    return replace(table, keys=keys, counts=table.counts[rows], latest=table.latest[rows], longest=longest)


def _candidates(table: Table, hashed: Spellings, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends of the runs of words that the table has, as it has each word of a name."""
    each = np.arange(len(words))
    is_known = np.append(_has(table, phrase_keys(hashed, words, each, each + 1)[0]), False)
    starts = [np.flatnonzero(is_known)]
    while len(starts[-1]) and len(starts) < MAX_WORDS:
        starts.append(starts[-1][is_known[starts[-1] + len(starts)]])
    ends = [some + length for length, some in enumerate(starts, 1)]
    return np.concatenate(starts), np.concatenate(ends)


def _has(table: Table, keys: np.ndarray) -> np.ndarray:
    """Return a mask of the phrases that the table has, with any label and in any letter case."""
    phrases = table.keys >> HASH_SHIFT
    return phrases.searchsorted(keys >> HASH_SHIFT) < phrases.searchsorted(keys >> HASH_SHIFT, "right")
