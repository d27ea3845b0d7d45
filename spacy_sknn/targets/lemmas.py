"""Lemmas: `token.lemma_`. A label is the edit that turns the word into its lemma."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from sys import intern

import numpy as np
from spacy.attrs import LEMMA
from spacy.tokens import Doc

from ..doc.arrays import write_columns
from ..doc.multiwords import true_forms
from . import edits
from .alignment import Alignment
from .base import FOREIGN, Batch, Labels, Prediction, Preset, Scheme, Target, Units
from .tuning import LEMMAS

UNCHANGED = "keep"  # The edit that fits every word.
LISTED = "listed"  # Stands for every rare edit. The phrase memory knows which one a word has.
MAX_EDITS = 60_000  # The phrase memory numbers its labels in 16 bits.
MAX_LABELS = 600  # Edits that are labels of their own. Each one adds to the time that a word takes.
MIN_COUNT = 5  # An edit that only one word has is a label if that word is this common.


class Edits(Scheme):
    """Edits as labels. The rare ones are pooled in LISTED."""

    tuning = LEMMAS
    priors = ("phrases", "lemmas")

    def complete(self, labels: Iterable[str]) -> set[str]:
        return {FOREIGN, UNCHANGED, *labels}

    def parts(self, label: str) -> list[str]:
        edit = edits.parse(label)
        return [f"+{edit.new_back}", f"-{edit.old_back}", edit.case] if edit else []

    def unpooled(self, labels: Labels, words: np.ndarray) -> set[str]:
        counts = Counter(filter(None, labels))
        if len(counts) > MAX_EDITS:
            raise ValueError(
                f"the lemmas need more than {MAX_EDITS:,} different edits, which is the limit. Use a sample."
            )
        n_words = Counter(label for label, _ in set(zip(labels, words.tolist(), strict=True)))
        general = [label for label, n in counts.most_common() if n_words[label] > 1 or n >= MIN_COUNT]
        return set(general[:MAX_LABELS])

    def pooled(self, labels: Labels, unpooled: Container[str]) -> Labels:
        return [label if label is None or label in unpooled else LISTED for label in labels]


def _heads_of_split_words(doc: Doc) -> Iterator[int]:
    """Yield the first token of each word that was typed in parts. A treebank gives it the whole word's lemma.

    Without a tree, the sign is a lemma that spells the token and then the next, which has none.
    """
    for token in doc[1:]:
        if token.dep_ == "goeswith":
            yield token.head.i
        elif not token.lemma:
            before = doc[token.i - 1]
            if before.lemma_.lower().startswith(before.lower_ + token.lower_):
                yield before.i


def without_addresses(labels: Labels) -> Labels:
    """Return the labels with None for each edit that spells an e-mail address."""
    addresses = set(filter(edits.spells_address, filter(None, set(labels))))
    return [None if label in addresses else label for label in labels] if addresses else labels


class Lemmas(Target):
    """The target of `sknn_lemmatizer`."""

    annotation = "lemmas (token.lemma_)"
    attributes = (LEMMA,)
    pools_labels = True
    has_open_labels = True
    schemes = (Edits(blank=UNCHANGED),)

    def units(self, doc: Doc) -> Units:
        return {(token.i, token.i + 1): token.lemma_ for token in doc if token.lemma}

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        pairs = zip(true_forms(gold), (token.lemma_ for token in gold), strict=True)
        labels = [intern(edits.find(word, lemma)) if lemma else None for word, lemma in pairs]
        for token in _heads_of_split_words(gold):
            labels[token] = None
        return [alignment.project(without_addresses(labels))]

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        words = np.flatnonzero(batch.columns[batch.words, 0])
        if not len(words):
            return {}
        forms = [form for doc in batch.docs for form in true_forms(doc)]
        lemmas = [token.lemma_ for doc in batch.docs for token in doc]
        places = zip(words.tolist(), batch.words[words].tolist(), strict=True)
        return {word: edits.find(forms[token], lemmas[token]) for word, token in places}

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        [prediction] = predictions
        labels = np.full(len(batch.free), UNCHANGED, object)
        labels[batch.words] = np.array(prediction.names, object)[prediction.labels]
        for word, edit in prediction.listed.items():
            if labels[batch.words[word]] == LISTED:
                labels[batch.words[word]] = edit
        ids = []
        known: dict[tuple[str, str], int] = {}
        vocab = batch.docs[0].vocab
        for doc, start in zip(batch.docs, batch.doc_starts.tolist(), strict=False):
            if doc.vocab is not vocab:
                vocab = doc.vocab
                known = {}
            for pair in zip(labels[start : start + len(doc)], true_forms(doc), strict=True):
                if pair not in known:
                    # Only a preset's label can fail to fit, and the preset stays.
                    known[pair] = vocab.strings.add(edits.apply(*pair) or pair[1])
                ids.append(known[pair])
        given = batch.columns[:, 0]
        write_columns(batch.docs, self.attributes, np.where(given, given, np.array(ids, np.uint64)))
