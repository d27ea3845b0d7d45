"""Sentence boundaries: `token.is_sent_start`. A label says whether a sentence ends with the word."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import SENT_START
from spacy.tokens import Doc

from ..doc.metadata import layout_of
from ..doc.tokens import Text
from .alignment import Alignment
from .base import FOREIGN, Batch, Labels, Prediction, Preset, Scheme, Target, by_doc
from .tuning import SENTENCES

INSIDE = "inside"
END = "end"


class Ends(Scheme):
    """Labels for whether a sentence ends with a word.

    Only END leads to the final state, so the search keeps every known boundary without presets.
    """

    final = END
    runs_on = True
    tuning = SENTENCES

    def complete(self, labels: Iterable[str]) -> set[str]:
        return {FOREIGN, INSIDE, END}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        return [(0, label), (INSIDE, label)] if label else []


class Sentences(Target):
    """The target of `sknn_senter`."""

    annotation = "sentence boundaries (token.is_sent_start)"
    attributes = (SENT_START,)
    schemes = (Ends(blank=INSIDE),)
    splits_text = True

    def suits(self, docs: Sequence[Doc]) -> bool:
        return any(len(doc) > 1 and doc[1].is_sent_start is not None for doc in docs)

    def text_to_learn(self, text: Text, gold: Doc) -> Text:
        """Return the sentence with the whitespace that it would have around it in running text."""
        if not text.words:
            return text
        is_spaced = 2 * sum(text.spaces) >= len(text.spaces) - 1
        starts_paragraph, space_after = layout_of(gold) or (False, is_spaced)
        spaces = text.spaces[:-1] + bytes([space_after or text.spaces[-1]])
        if not starts_paragraph:
            return text._replace(spaces=spaces)
        return Text(("\n", *text.words), b"\0" + spaces, b"\0" + text.sentence_starts)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return the gold labels. If any boundary is marked or ruled out, the Doc's end is one too."""
        starts = gold.to_array(SENT_START).astype(np.int8).tolist()
        following = 1 if len(starts) == 1 or any(starts[1:]) else 0
        labels: Labels = [None] * len(gold)
        for token in reversed(gold):
            labels[token.i] = {1: END, -1: INSIDE, 0: None}[following]
            if not token.is_space or starts[token.i] == 1:
                following = starts[token.i]
        # No sentence ends inside a gold token.
        return [[labels[token] if token >= 0 else INSIDE for token in alignment.closes]]

    def ends_lesson(self, last: str, following: str, follows_lesson: bool) -> bool:
        """Return whether what follows looks like a start, and punctuation or another lesson backs that up."""
        may_start = following[0].isalnum() and not following[0].islower()
        return may_start and (follows_lesson or not last[-1].isalnum())

    def is_preset(self, batch: Batch) -> np.ndarray:
        return np.append(batch.columns[1:, 0] != 0, False)

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return {}

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        """Set the sentence starts. Whitespace stays with the sentence before it."""
        [prediction] = predictions
        ends = prediction.labels == prediction.names.index(END)
        given = batch.columns[:, 0].astype(np.int8)
        starts = np.full(len(given), -1, np.int64)
        is_marked = np.diff(np.cumsum(given == 1)[batch.words]) > 0  # on the word, or on whitespace before it
        starts[batch.words[1:][ends[:-1] & ~is_marked]] = 1
        firsts = batch.words.searchsorted(batch.doc_starts[:-1])
        starts[batch.words[firsts[firsts < len(batch.words)]]] = -1
        starts[batch.doc_starts[:-1]] = 1
        np.copyto(starts, given, where=given != 0)
        attributes: Any = [int(SENT_START)]
        for doc, values in by_doc(batch, starts.view(np.uint64)):
            if not doc.has_annotation("DEP"):  # The trees of a parsed Doc are its sentences.
                doc.from_array(attributes, values)  # type: ignore[arg-type]
