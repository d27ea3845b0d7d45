"""Parts of speech and features together: `token.pos_` and `token.morph`."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from spacy.attrs import MORPH, POS
from spacy.morphology import Morphology as MorphologyTable
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.strings import StringStore
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.arrays import write_columns
from ..doc.tokens import vocabs_of
from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Scheme, Target, Units, string_ids
from .tuning import MORPHOLOGY

NO_FEATURES = "_"


@lru_cache(maxsize=1 << 14)
def join(pos: str, features: str) -> str:
    """Return a label as spaCy's morphologizer spells it, such as "Number=Sing|POS=NOUN"."""
    parts = [*features.split("|"), f"POS={pos}" if pos else ""]
    return "|".join(sorted(set(parts) - {"", NO_FEATURES})) or NO_FEATURES


@lru_cache(maxsize=1 << 14)
def split(label: str) -> tuple[str, str]:
    """Return a label's part of speech and its features."""
    parts = label.split("|")
    pos = next((part for part in parts if part.startswith("POS=")), "")
    return pos[4:], "|".join(part for part in parts if part != pos) or NO_FEATURES


def has_features(docs: Sequence[Doc]) -> bool:
    """Return whether any token has a morphological feature."""
    return any(len(token.morph) for doc in docs for token in doc)


class Bundles(Scheme):
    """Labels that join a part of speech and its features."""

    tuning = MORPHOLOGY

    def parts(self, label: str) -> list[str]:
        pos, features = split(label)
        return [pos, *features.split("|")]


class Morphology(Target):
    """The target of `sknn_morphologizer`."""

    annotation = "morphological features (token.morph)"
    attributes = (POS, MORPH)
    schemes = (Bundles(blank="POS=SPACE"),)
    has_open_labels = True

    def units(self, doc: Doc) -> Units:
        labels = (f"{token.pos_} {token.morph}".strip() if token.has_morph() else "" for token in doc)
        return {(i, i + 1): label for i, label in enumerate(labels) if label}

    def is_annotated(self, doc: Doc) -> bool:
        return doc.has_annotation("MORPH")

    def suits(self, docs: Sequence[Doc]) -> bool:
        return has_features(docs)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return the gold labels. Unset features are unknown, unlike the empty set, "_"."""
        strings = gold.vocab.strings
        rows = gold.to_array([POS, MORPH]).tolist()
        return [alignment.project([join(strings[a], strings[b]) if b else None for a, b in rows])]

    def check_relabelling(self, old: str, new: str | None) -> None:
        if new in (None, NO_FEATURES):
            return
        pos, features = split(new)
        if (
            pos not in UD_TAGS
            or new != join(pos, features)
            or not all("=" in part for part in new.split("|"))
        ):
            raise ValueError(f"a label is like Number=Sing|POS=NOUN, in alphabetical order, and not {new!r}.")

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        words = np.flatnonzero(batch.columns[batch.words].any(axis=1))
        docs = batch.doc_starts.searchsorted(batch.words[words], "right") - 1
        rows = list(map(tuple, batch.columns[batch.words[words]].tolist()))
        options = {
            row: _options([batch.docs[doc].vocab.strings[value] for value in row], names)
            for row, doc in dict(zip(rows, docs.tolist(), strict=True)).items()
        }
        return {word: options[row] for word, row in zip(words.tolist(), rows, strict=True) if options[row]}

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        used, places = np.unique(predictions[0].labels, return_inverse=True)
        labels = [*(predictions[0].names[label] for label in used.tolist()), self.schemes[0].blank]
        pairs = list(map(split, labels))
        # A token's morphology is a key of its Doc's table, which spells the features in its own order.
        for vocab in vocabs_of(batch.docs):
            keys = [_add_morph(vocab, features) for _, features in pairs]
        ids = np.stack([string_ids(batch, [pos for pos, _ in pairs]), np.array(keys, np.uint64)], axis=1)
        columns = np.tile(ids[-1], (len(batch.columns), 1))
        columns[batch.words] = ids[places]
        np.copyto(columns, batch.columns, where=batch.columns != 0)
        write_columns(batch.docs, self.attributes, columns)


def _add_morph(vocab: Vocab, features: str) -> int:
    """Add features to the vocabulary's table, and return their key.

    The table outlives a memory zone, but the strings that first came in one do not, so they are added anew.
    """
    for string in _morph_strings(features):
        vocab.strings.add(string)
    return int(vocab.morphology.add(features))


@lru_cache(maxsize=1 << 14)
def _morph_strings(features: str) -> list[str]:
    """Return the strings that spaCy's table refers to for these features."""
    strings = StringStore()
    MorphologyTable(strings).add(features)
    return list(strings)


def _options(given: list[str], names: Sequence[str]) -> Preset:
    """Return the labels that agree with a token's part of speech and features, where those are set."""
    pos, features = given
    if pos and features:
        return join(pos, features)
    side, wanted = (0, pos) if pos else (1, join("", features))
    return frozenset(name for name in names if name and split(name)[side] == wanted)
