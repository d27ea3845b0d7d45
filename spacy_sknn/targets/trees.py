"""Dependency trees: `token.head` and `token.dep_`. One sequence gives the arcs, a second their relations."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from spacy.attrs import DEP, HEAD, IS_SPACE, SENT_START
from spacy.tokens import Doc

from ..doc.arrays import read_columns, write_columns
from . import hexatags
from .alignment import Alignment
from .base import FOREIGN, Batch, Labels, Prediction, Preset, Scheme, Target, Units, string_ids
from .lifting import MARK, lift, lift_exactly, lower
from .tuning import ARCS, RELATIONS

ROOT = "ROOT"
UNSPECIFIED = "dep"
TOO_DEEP = f"in trees that are nested more than {hexatags.MAX_DEPTH} deep, which the parser cannot write"


def _outermost(heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's first and last dependent, or the word itself where it has none on that side."""
    words = np.arange(len(heads))
    firsts = words.copy()
    lasts = words.copy()
    np.minimum.at(firsts, heads, words)
    np.maximum.at(lasts, heads, words)
    return firsts, lasts


def _bucketed(offsets: np.ndarray) -> np.ndarray:
    """Return each offset's bucket. Short offsets have one each, and long ones share."""
    return np.searchsorted([-17, -12, -9, *range(-7, 7), 8, 11, 16], offsets)


class Arcs(Scheme):
    """Hexatags, which give a tree's unlabelled arcs. See `hexatags`."""

    name = "arcs"
    final = hexatags.FINAL
    tuning = ARCS
    priors = ("drafts",)

    def complete(self, labels: Iterable[str]) -> set[str]:
        return {FOREIGN, *hexatags.LABELS}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        return hexatags.moves(label)

    def claims(self, labels: Sequence[str | None]) -> Iterator[tuple[int, int, str]]:
        for word, (label, head) in enumerate(zip(labels, hexatags.decode(labels), strict=True)):
            if label:
                yield word, word + 1, f"head {head - word:+d}" if head != word else "no head"

    def auxiliary_targets(self, sequences: Sequence[Labels]) -> list[Sequence[Hashable]]:
        """Return each word's relation, its head's, and the offsets of its head and outermost dependents."""
        arcs, relations = sequences
        heads = np.array(hexatags.decode(arcs))
        words = np.arange(len(arcs))
        kinds = [name and name.partition(MARK)[0].partition(":")[0] for name in relations]
        offsets = (_bucketed(other - words).tolist() for other in (heads, *_outermost(heads)))
        return [kinds, [kinds[head] for head in heads.tolist()], *offsets]


class Relations(Scheme):
    """Dependency relations, which are predicted once the arcs are known."""

    name = "relations"
    tuning = RELATIONS

    def public(self, labels: Iterable[str]) -> set[str]:
        return {label.partition(MARK)[0] for label in labels}

    def relabelled(self, label: str, old: str, new: str | None) -> str:
        return MARK.join(new or UNSPECIFIED if part == old else part for part in label.split(MARK))

    def parts(self, label: str) -> list[str]:
        return [label.partition(MARK)[0].partition(":")[0]]

    def context(self, earlier: Sequence[str | None]) -> tuple[np.ndarray, np.ndarray]:
        """Return features of the tree around each word.

        The categories are its arc's length, its numbers of dependents, and whether its head is the root.
        The offsets are those of the word, its head and its outermost dependents.
        """
        heads = np.array(hexatags.decode(earlier))
        words = np.arange(len(earlier))
        n = len(earlier)
        counts = [np.bincount(heads[side], minlength=n).clip(0, 3) for side in (words < heads, words > heads)]
        categories = [_bucketed(heads - words), 4 * counts[0] + counts[1], heads[heads] == heads]
        links = np.stack([words, heads, *_outermost(heads)], axis=1) - words[:, None]
        return np.stack(categories, axis=1).astype(np.uint64), links.astype(np.int32)


def _trees(doc: Doc) -> Iterator[tuple[int, list[int], list[str]]]:
    """Yield (first word, heads, relations) for each sentence that is one whole tree, without whitespace."""
    table = doc.to_array([HEAD, DEP, IS_SPACE, SENT_START])
    heads = table[:, 0].astype(np.int64) + np.arange(len(doc))
    places = np.cumsum(table[:, 2] == 0) - 1
    blank = table[:, 2] != 0
    for _ in range(len(doc).bit_length() if blank.any() else 0):
        heads = np.where(blank[heads], heads[heads], heads)
    for start, end in pairwise(sorted({0, len(doc), *np.flatnonzero(table[:, 3] == 1).tolist()})):
        tokens = start + np.flatnonzero(~blank[start:end])
        if not len(tokens) or not table[tokens, 1].all() or blank[heads[tokens]].any():
            continue
        first = int(places[tokens[0]])
        own = (places[heads[tokens]] - first).tolist()
        roots = [word for word, head in enumerate(own) if head == word]
        if len(roots) == 1 and 0 <= min(own) <= max(own) < len(own) == len(hexatags.top_down(own)):
            relations = [doc.vocab.strings[relation] for relation in table[tokens, 1].tolist()]
            relations[roots[0]] = ROOT
            yield first, own, relations


def _labels(heads: list[int], relations: list[str]) -> tuple[list[str], list[str]]:
    """Return one tree's hexatags and relations, after lifting its crossing arcs."""
    heads, relations = lift(heads, relations)
    return hexatags.encode(heads), relations


def _concatenated(trees: Iterable[tuple[int, tuple[list[str], list[str]]]], n_words: int) -> list[Labels]:
    """Return a Doc's arcs and relations, from each tree's first word and its two sequences."""
    sequences: list[Labels] = [[None] * n_words, [None] * n_words]
    for first, tree in trees:
        for sequence, labels in zip(sequences, tree, strict=True):
            sequence[first : first + len(labels)] = labels
    return sequences


class Trees(Target):
    """The target of `sknn_parser`."""

    annotation = "whole dependency trees (token.head and token.dep_)"
    attributes = (DEP,)
    schemes = (Arcs(), Relations(blank=UNSPECIFIED))
    gold_tokens = True  # One word that our tokenizer splits differently would cost the whole tree.
    no_unit = "(another head)"

    def units(self, doc: Doc) -> Units:
        return {(token.i, token.head.i): token.dep_ for token in doc if token.dep}

    def is_judged(self, gold: Doc, start: int, end: int) -> bool:
        return bool(gold[start].dep)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        return _concatenated(
            [(first, _labels(heads, relations)) for first, heads, relations in _trees(gold)], len(alignment)
        )

    def read_lesson(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        trees = []
        for first, heads, relations in _trees(gold):
            lifted, marked = lift_exactly(heads, relations)
            arcs = hexatags.encode(lifted)
            if hexatags.depth(arcs) > hexatags.MAX_DEPTH:
                skipped[TOO_DEEP] += len(heads)
            else:
                trees.append((first, (arcs, marked)))
        return _concatenated(trees, len(alignment))

    def check_relabelling(self, old: str, new: str | None) -> None:
        if ROOT in (old, new) or (old, new) == (UNSPECIFIED, None):
            raise ValueError(f"every tree needs {ROOT}, and an arc without another label is {UNSPECIFIED}.")
        if new and MARK in new:
            raise ValueError(f"a relation cannot contain {MARK}.")

    def _given(self, batch: Batch) -> Iterator[tuple[int, list[int], list[str]]]:
        """Yield the existing trees that may not be overwritten, as `_trees` does, by the batch's words."""
        if batch.columns.any():
            for doc, offset in zip(batch.docs, batch.words.searchsorted(batch.doc_starts), strict=False):
                for first, heads, relations in _trees(doc):
                    if batch.columns[batch.words[offset + first], 0]:
                        yield int(offset + first), heads, relations

    def is_preset(self, batch: Batch) -> np.ndarray:
        kept = np.zeros(len(batch.free), bool)
        for first, heads, _ in self._given(batch):
            kept[batch.words[first : first + len(heads)]] = True
        return kept

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return {
            first + word: label
            for first, heads, relations in self._given(batch)
            for word, label in enumerate(_labels(heads, relations)[stage])
        }

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        arcs, relations = (
            [prediction.names[label] for label in prediction.labels.tolist()] for prediction in predictions
        )
        heads = hexatags.decode(arcs)
        if any(MARK in relation for relation in set(relations)):
            heads = lower(heads, relations)
        names = [name.partition(MARK)[0] for name in predictions[1].names]
        ids = string_ids(
            batch, [*(UNSPECIFIED if name == ROOT else name for name in names), ROOT, UNSPECIFIED]
        )
        deps = ids[predictions[1].labels]
        deps[np.equal(heads, np.arange(len(heads)))] = ids[-2]
        for first, given, _ in self._given(batch):
            words = slice(first, first + len(given))
            heads[words] = [first + head for head in given]
            deps[words] = batch.columns[batch.words[words], 0]
        tokens = np.arange(len(batch.free))
        targets = _whitespace_heads(batch) if len(batch.words) < len(tokens) else tokens.copy()
        columns = np.empty((len(tokens), 2), np.uint64)
        columns[:, 1] = np.where(targets == tokens, ids[-2], ids[-1])
        targets[batch.words] = batch.words[heads]
        columns[batch.words, 1] = deps
        columns[:, 0] = targets - tokens
        write_columns(batch.docs, [HEAD, DEP], columns)


def _whitespace_heads(batch: Batch) -> np.ndarray:
    """Return (token,) the head that each token has if it is whitespace.

    That is the word before it or, at a sentence's start, the word after it. In a sentence without words,
    it is the first token.
    """
    opens = read_columns(batch.docs, [SENT_START])[0][:, 0] == 1
    opens[batch.doc_starts[:-1]] = True
    tokens = np.arange(len(opens))
    sentences = np.cumsum(opens) - 1
    heads = np.flatnonzero(opens)[sentences]
    if len(batch.words):
        after = batch.words.searchsorted(tokens)
        for near in batch.words[after.clip(max=len(batch.words) - 1)], batch.words[(after - 1).clip(0)]:
            heads = np.where(sentences[near] == sentences, near, heads)
    return heads
