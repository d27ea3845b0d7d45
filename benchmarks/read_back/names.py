"""Reading back the names that have an entity id, from their signatures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spacy_sknn.linking.names import key_names
from spacy_sknn.linking.signatures import sign

from .sentences import load_model

N_PARTS = 60  # The words that are most like a name are tried as its parts.
WIDTH = 20  # of the beam
MAX_WORDS = 6


def read_names(folder: Path, word_list: Sequence[str]) -> set[str]:
    """Return the names that can be built from the list, by climbing towards each signature."""
    model, _ = load_model(folder)
    picks = _picks(sign(word_list))
    names = set()
    for group in model.examples.groups.values():
        keys, rows = np.unique(group.names.keys, return_index=True)
        for key, wanted in zip(keys, _picks(group.names.signatures[rows]), strict=True):
            parts = [word_list[word] for word in _nearest(picks, wanted, N_PARTS)]
            names.update(_climb(parts, wanted, key))
    return names


def _climb(parts: list[str], wanted: np.ndarray, key: np.uint64) -> list[str]:
    """Add parts to either end of the nearest guesses, and return any guess that has the key."""
    guesses = parts
    for _ in range(MAX_WORDS):
        if found := [guesses[i] for i in np.flatnonzero(key_names(guesses) == key)]:
            return found[:1]
        beam = [guesses[i] for i in _nearest(_picks(sign(guesses)), wanted, WIDTH)]
        guesses = [name for best in beam for part in parts for name in (f"{best} {part}", f"{part} {best}")]
    return []


def _picks(signatures: np.ndarray) -> np.ndarray:
    """Return (name, pick) the four-bit picks of the signatures."""
    pairs = signatures.view(np.uint8)
    return np.hstack([pairs & 15, pairs >> 4])


def _nearest(picks: np.ndarray, wanted: np.ndarray, n: int) -> list[int]:
    return list((picks != wanted).sum(axis=1).argsort(kind="stable")[:n])
