"""A morphologizer's features one by one, since most of its bundles are too rare to learn from."""

from functools import lru_cache

import numpy as np
from spacy.strings import get_string_id

from ...doc.tokens import Tokens

# Universal Dependencies' features that say most about a word's place in its sentence.
FEATURES = ("Case", "VerbForm", "Number", "Person", "Person[psor]", "Gender", "PronType", "Mood", "Voice")
CLASS = FEATURES[:2]  # With the part of speech, these make a word's class.


@lru_cache(maxsize=1 << 14)
def _hashes(bundle: str) -> list[int]:
    values = dict(feature.partition("=")[::2] for feature in bundle.split("|"))
    word_class = "|".join(values.get(name, "") for name in CLASS)
    return [get_string_id(f"={value}") for value in (word_class, *(values.get(name) for name in FEATURES))]


def inflection(tokens: Tokens, morphs: np.ndarray) -> np.ndarray:
    """(word, 1 + feature) hashes: its class, and each feature. morphs: (word,) its MORPH attribute."""
    keys, firsts, rows = np.unique(morphs, return_index=True, return_inverse=True)
    owners = tokens.doc_starts.searchsorted(tokens.kept[firsts], "right") - 1
    pairs = zip(keys.tolist(), owners.tolist(), strict=True)
    return np.array([_hashes(tokens.docs[doc].vocab.strings[key]) for key, doc in pairs], np.uint64)[rows]
