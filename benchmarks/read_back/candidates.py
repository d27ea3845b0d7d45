"""The words of a list that a pipeline seems to have met."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.inputs import KEYS_ONLY, Inputs
from spacy_sknn.features.lexical import FORM, LOWER, N_ATOMS, TEMPLATES
from spacy_sknn.features.pipeline import Features
from spacy_sknn.model.model import Model
from spacy_sknn.phrases.keys import word_keys
from spacy_sknn.phrases.table import INSIDE, LABEL_MASK, UNRECORDED, Table

N_COMMON = 60  # The commonest words of the list are tried even without a sign of them.
N_CATEGORIES = 8  # The columns of categories in which a line's feature may be.


def find_candidates(model: Model, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the words of which the folder has a sign, and those together with the commonest.

    words: the word list, commonest first. If lessons were added to a corpus, only theirs are sought.
    """
    stage = model.stages[0]
    assert stage.encoder.metric
    inputs = Features.lexical_only().of_tokens(Tokens.of_docs([Doc(Vocab(), words=list(words))]))
    keys = word_keys(words)
    in_lessons = _has(stage.phrases.lessons, keys)
    in_corpus = _has(stage.phrases.corpus, keys)
    in_metric = _has_features(stage.encoder.metric.keys, inputs)
    if len(model.examples.lessons) and len(model.examples.corpus):
        is_shown = in_lessons | (in_metric & ~in_corpus & (model.first_unseen_id > model.first_late_id))
    else:
        is_shown = in_lessons | in_corpus | in_metric
    shown = [word for word, flag in zip(words, is_shown, strict=True) if flag]
    return shown, list(dict.fromkeys([*shown, *words[:N_COMMON]]))


def _has(table: Table, keys: np.ndarray) -> np.ndarray:
    return np.isin(keys, table.keys & ~LABEL_MASK)


def _has_features(known: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Return a mask of the words that the metric knows: by their form, as a neighbour, or on a line."""
    by_word = np.isin(inputs.by_word(KEYS_ONLY)[inputs.words], known)
    lower = inputs.atoms[inputs.words, LOWER]
    as_field = replace(inputs, categories=np.repeat(lower[:, None], N_CATEGORIES, axis=1)).token_keys()
    is_field = np.isin(as_field[:, len(TEMPLATES.joint) :], known).any(axis=1)
    as_neighbour = by_word[:, N_ATOMS:][:, TEMPLATES.singles[N_ATOMS:, 0] == LOWER].any(axis=1)
    in_some_case = by_word[:, LOWER] | as_neighbour | is_field
    # Where no form is known, the list's commonest stands for them all.
    is_first = np.zeros(len(lower), bool)
    is_first[np.unique(lower, return_index=True)[1]] = True
    return by_word[:, FORM] | (in_some_case & is_first & ~np.isin(lower, lower[by_word[:, FORM]]))


def known_pairs(model: Model, words: Sequence[str]) -> np.ndarray:
    """Return (word, word): whether the metric has a feature for the first followed by the second."""
    assert model.stages[0].encoder.metric
    inputs = Features.lexical_only().of_tokens(Tokens.of_docs([Doc(Vocab(), words=list(words))]))
    pairs = inputs.words[np.indices((len(words), len(words))).reshape(2, -1).T.ravel()]
    categories = np.empty((len(pairs), 0), np.uint64)
    keys = replace(inputs, words=pairs, runs=np.zeros_like(pairs), categories=categories).token_keys()
    return np.isin(keys[1::2, 0], model.stages[0].encoder.metric.keys).reshape(len(words), -1)


def options_by_label(model: Model, words: Sequence[str]) -> dict[str | None, list[str]]:
    """Return the words that each label may be on. Any word that has no count may be in the background."""
    stage = model.stages[0]
    tables = stage.phrases.lessons, stage.phrases.corpus
    known = [
        {label for table in tables for label, _ in table.counts_of(key)} - {UNRECORDED}
        or {stage.scheme.background}
        for key in word_keys(words)
    ]
    options: dict[str | None, list[str]] = {}
    for name in stage.names:
        wanted = name if stage.scheme.spread(name)[0] == name else INSIDE
        options[name] = [word for word, labels in zip(words, known, strict=True) if wanted in labels]
    return options
