"""The migration from format 1, which held each token's example, its position and a hash of its word.

It had no phrases. They are counted from the text if that was saved, and otherwise from the hashes.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...doc.digests import sealed
from ...doc.tokens import Text
from ...features.pipeline import Features
from ...model.examples import ExampleStore, StoredExample, checksum_of, padded
from ...model.gold import Gold
from ...model.mentions import by_example, count_corpus, mentions_of, recount_lessons, taught_names
from ...model.model import Model
from ...model.segmenting import default_segmentation
from ...model.stage import Stage
from ...phrases.memory import find_mentions
from ...phrases.table import NO_MENTIONS, Mentions, Table
from ...targets.base import Scheme, Target
from ..container import Data, require
from ..stages import load_stage, save_table
from .format2 import upgrade_stage
from .hashed_names import hashed_spellings

TARGETS = {
    "Tags": "tagger",
    "Pos": "pos",
    "Morphology": "morphologizer",
    "Trees": "parser",
    "Spans": "spans",
    "Entities": "ner",
}
_NO_PHRASES = save_table(Table())


def load(data: Data, target: Target) -> Model:
    """Build a model from format 1 data. `format2.with_assumed_counts` completes it."""
    layers = data["layers"]
    tokens = [_joined(layer["shelves"]) for layer in layers]
    schemes = target.schemes if layers else ()
    stages = [_stage(*parts) for parts in zip(layers, tokens, schemes, strict=True)]

    ids = data["ids"]
    require((np.diff(ids, prepend=-1) > 0).all(), "its example ids are out of order")
    n_schemes = len(target.schemes)
    names = [
        np.array(stage.names, object)[some["labels"]] for stage, some in zip(stages, tokens, strict=True)
    ]
    labels = [_by_example(ids, *pair, None) for pair in zip(tokens, names, strict=True)]
    labels = labels or [[()] * len(ids)] * n_schemes
    hashes = [_by_example(ids, some, some["identity"], 0) for some in tokens]
    examples = []
    for i, example in enumerate(_examples(data, labels)):
        if example.kind == "lesson":
            mentions = (
                _mentions(example, scheme, index, hashes[index][i]) for index, scheme in enumerate(schemes)
            )
            example = example._replace(mentions=tuple(mentions))
        examples.append(example)
    store = ExampleStore(int(data["next_id"])).updated(examples)

    is_readable = all(example.text for example in store.corpus)
    corpus = Gold.of_examples(list(store.corpus), n_schemes) if is_readable else None
    for index, stage in enumerate(stages):
        phrases = recount_lessons(stage.phrases, store, stage.scheme, index)
        if corpus is not None:
            phrases = replace(phrases, corpus=count_corpus(stage.scheme, corpus, index))
        stages[index] = replace(stage, phrases=phrases).with_names(taught_names(store, phrases, index))
    first_late_id = int(layers[0]["shelves"][0]["sequence"].max(initial=-1)) + 1 if layers else 0
    return Model(
        target,
        Features.lexical_only(default_segmentation(target)),
        store,
        stages,
        first_late_id,
        first_late_id,
    )


def _joined(shelves: list[Data]) -> Data:
    """Join a stage's two segments of stored tokens."""
    settled, recent = shelves
    tokens = {name: np.concatenate([settled[name], recent[name]]) for name in settled}
    in_order = (np.diff(tokens["sequence"]) >= 0).all() and (tokens["position"] >= 0).all()
    require(in_order, "its stored tokens are malformed")
    return tokens


def _stage(layer: Data, tokens: Data, scheme: Scheme) -> Stage:
    """Build a stage without phrases, by way of its data in format 2."""
    metric = layer["encoder"]["metric"]
    settled = layer["shelves"][0]
    fitted = settled if settled["alive"].any() else tokens
    labels, sizes = np.unique(fitted["labels"][fitted["alive"]], return_counts=True)
    data = {
        "names": layer["names"],
        "metric": metric and {**metric, "dilations": metric["reaches"]},
        "scale": layer["encoder"]["scale"],
        "calibration": layer["calibration"],
        "fitted_sizes": [(layer["names"][label], size) for label, size in zip(labels, sizes, strict=True)],
        "n_fitted": len(settled["labels"]),
        "has_spelling": metric is not None,
        "tokens": tokens,
        "corpus_phrases": None,
        "lesson_phrases": _NO_PHRASES,
        "terms": _NO_PHRASES,
        "edge_shares": {},
    }
    links = {
        "examples": tokens["sequence"],
        "positions": tokens["position"],
        "inherited_phrases": _NO_PHRASES,
    }
    return load_stage(upgrade_stage(data, scheme), links, scheme)


def _by_example(ids: np.ndarray, tokens: Data, values: np.ndarray, missing: object) -> list[tuple]:
    """Return, for each example, a value for each word up to its last stored one."""
    bounds = np.append(tokens["sequence"].searchsorted(ids), len(values)).tolist()
    pairs = list(zip(tokens["position"].tolist(), values.tolist(), strict=True))
    found = []
    for start, end in pairwise(bounds):
        own = dict(pairs[start:end])
        found.append(tuple(own.get(position, missing) for position in range(max(own, default=-1) + 1)))
    return found


def _examples(data: Data, labels: list[list[tuple]]) -> list[StoredExample]:
    """Return the examples. labels: for each scheme, those of each example."""
    ids = data["ids"].tolist()
    texts = [text and Text(tuple(text[0]), bytes(text[1]), bytes(text[2])) for text in data["texts"]]
    require(all(len(set(map(len, text[:3]))) == 1 for text in texts if text), "its sentences are malformed")
    digests = sealed(data["digests"]).tolist()
    columns = digests, data["lessons"].tolist(), data["blanks"], texts or [None] * len(ids)
    examples = []
    for example_id, digest, is_lesson, blanks, text, *own in zip(ids, *columns, *labels, strict=True):
        sequences = padded(tuple(own), len(text.words) - len(blanks) if text else 0)
        checksum = checksum_of(text.words, sequences) if text else None
        kind: Any = "lesson" if is_lesson else "corpus"
        examples.append(
            StoredExample(example_id, kind, digest, checksum, sequences, text, blanks=tuple(blanks))
        )
    return examples


def _mentions(lesson: StoredExample, scheme: Scheme, index: int, hashes: tuple[int, ...]) -> Mentions:
    """Return a lesson's mentions, from its text or else from its words' hashes.

    Only words that were rare or had a new label have a hash. The others have 0.
    """
    assert lesson.labels
    if lesson.text:
        gold = Gold.of_examples([lesson], len(lesson.labels))
        wrong = np.array([label != scheme.background for label in lesson.labels[index]], bool)
        wrong[: len(hashes)] |= np.array(hashes, bool)
        return by_example(mentions_of(scheme, gold, index, wrong), gold.tokens.starts)[0]
    if "phrases" not in scheme.priors:
        return NO_MENTIONS
    labels = list(lesson.labels[index])
    for start, end, _ in scheme.units(lesson.labels[index]):
        if not all(hashes[start:end]):
            labels[start:end] = [None] * (end - start)
    labels = [label if known else None for label, known in zip(labels, hashes, strict=True)]
    words = np.arange(len(hashes), dtype=np.int32)
    spellings = hashed_spellings(np.array(hashes, np.uint64))
    return find_mentions(scheme, spellings, words, labels, np.ones(len(words), bool))
