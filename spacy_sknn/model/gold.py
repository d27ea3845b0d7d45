"""Annotated Docs and Examples, reduced to texts and label sequences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from sys import intern
from typing import Any

import numpy as np
from spacy.attrs import ORTH, SENT_START, SPACY
from spacy.tokens import Doc
from spacy.training import Example

from ..encoding.tokens import Text, Tokens
from ..targets.alignment import Alignment
from ..targets.base import Labels, Target
from .examples import Entry

MAX_LABELS = 5_000
MAX_TOKENS = 20_000_000
UNLABELLED, MISALIGNED = "without a label", "misaligned with the gold tokens"


@dataclass
class Gold:
    texts: list[Text]
    labels: list[Labels]  # for each scheme, over the words of all texts
    skipped: Counter[str] = field(default_factory=Counter)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens.of_texts(self.texts)

    def entries(self, *, lesson: bool) -> list[Entry]:
        tokens = self.tokens
        spaced = (np.diff(tokens.doc_starts) > np.diff(tokens.starts)).tolist()
        return [
            Entry(
                digest,
                lesson,
                tuple(i for i, w in enumerate(text.words) if w.isspace()) if blanks else (),
                text,
            )
            for text, digest, blanks in zip(
                self.texts, tokens.digests(tokens.starts).tolist(), spaced, strict=True
            )
        ]

    def select(self, examples: Iterable[int]) -> "Gold":
        """Some of the examples, by place."""
        examples, starts = list(examples), self.tokens.starts.tolist()
        labels = [
            [label for i in examples for label in some[starts[i] : starts[i + 1]]] for some in self.labels
        ]
        return Gold([self.texts[i] for i in examples], labels)


def text_of(doc: Doc) -> Text:
    table = doc.to_array([ORTH, SPACY, SENT_START])
    strings: Any = doc.vocab.strings
    words = tuple(map(intern, map(strings.__getitem__, table[:, 0].tolist())))
    flags = table.astype(np.int8)
    return Text(words, flags[:, 1].tobytes(), flags[:, 2].tobytes())


def align(item: Doc | Example, target: Target) -> tuple[Text, Doc, Alignment]:
    """The text to learn from, with the gold sentence boundaries, and where its annotation is."""
    if not isinstance(item, Doc | Example):
        raise ValueError(
            f"it learns from annotated Docs or Examples, not {type(item).__name__}. "
            "read_corpus(path, nlp.vocab) makes those from a file."
        )
    reference = item.reference if isinstance(item, Example) else item
    text = gold = text_of(reference)
    if isinstance(item, Example) and not target.gold_tokens:
        text = text_of(item.predicted)
    if text.words == gold.words:
        return (
            text._replace(sentence_starts=gold.sentence_starts),
            reference,
            Alignment.create(gold.words, gold.words),
        )
    alignment, theirs, ours = (
        Alignment.create(text.words, gold.words),
        Tokens.of_texts([gold]),
        Tokens.of_texts([text]),
    )
    known = np.full(len(gold.words) + 1, -1, np.int8)  # No sentence starts inside a gold token.
    known[theirs.kept] = theirs.breaks
    starts = np.zeros(len(text.words), np.int8)
    starts[ours.kept] = known[list(alignment.opens)]
    return text._replace(sentence_starts=starts.tobytes()), reference, alignment


def read_gold(items: Iterable[Doc | Example], target: Target) -> Gold:
    if isinstance(items, Doc | Example | str) or not isinstance(items, Iterable):
        raise ValueError(
            f"it learns from a list of annotated Docs or Examples, not from one {type(items).__name__}."
        )
    gold, seen = Gold([], [[] for _ in target.schemes]), set[str | None]()
    for item in items:
        text, reference, alignment = align(item, target)
        sequences = target.read(reference, alignment, gold.skipped)
        if missing := sequences[0].count(None):
            misaligned = sum(
                label is None and not alignment.matches(i) for i, label in enumerate(sequences[0])
            )
            gold.skipped += Counter({MISALIGNED: misaligned, UNLABELLED: missing - misaligned})
        gold.texts.append(text)
        for labels, sequence in zip(gold.labels, sequences, strict=True):
            labels += sequence
        seen.update(sequences[-1])
        check_size(len(seen - {None}) if len(seen) > MAX_LABELS else 0, len(gold.labels[0]))
    _check_not_words(gold, seen)
    return gold


def check_size(n_labels: int, n_tokens: int) -> None:
    if n_labels > MAX_LABELS:
        raise ValueError(
            f"there are more than {MAX_LABELS:,} different labels, which is the limit. Check that the label "
            "column is not the words or the lemmas; read_corpus takes label_column."
        )
    if n_tokens > MAX_TOKENS:
        raise ValueError(
            f"there are more than {MAX_TOKENS:,} tokens to store, which is the limit. Use a sample."
        )


def _check_not_words(gold: Gold, seen: set[str | None]) -> None:
    if len(seen) > 100:
        words = {word for text in gold.texts for word in text.words}
        if len(seen & words) > 0.9 * max(len(seen), len(words)):
            raise ValueError(
                f"the {len(seen):,} labels are the words themselves. Check which column holds the labels; "
                "read_corpus takes label_column."
            )
