"""The migration from format 1, which held each token's example and position, and a hash of its spelling."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..doc.tokens import Text
from ..features.pipeline import Features
from ..model.examples import ExampleStore, StoredExample, checksum_of, padded
from ..model.gold import Gold
from ..model.mentions import by_example, count_corpus, mentions_of, recount_lessons, taught_names
from ..model.model import Model
from ..model.stage import Stage
from ..phrases.memory import PhraseMemory
from ..phrases.table import NO_MENTIONS, Mentions, Table
from ..targets.base import Scheme, Target
from .container import require
from .stages import load_stage

Data = dict[str, Any]

TARGETS = {
    "Tags": "tagger",
    "Pos": "pos",
    "Morphology": "morphologizer",
    "Trees": "parser",
    "Spans": "spans",
    "Entities": "ner",
}
_NO_PHRASES = {
    "names": [],
    "keys": np.empty(0, np.uint64),
    "counts": np.empty(0, np.int32),
    "latest": np.empty(0, bool),
    "longest": 0,
}


def load(data: Data, target: Target) -> Model:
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
        counts = count_corpus(stage.scheme, corpus, index) if corpus else Table()
        phrases = recount_lessons(PhraseMemory(counts), store, stage.scheme, index)
        stages[index] = replace(stage, phrases=phrases).with_names(taught_names(store, phrases, index))
    first_late_id = int(layers[0]["shelves"][0]["sequence"].max(initial=-1)) + 1 if layers else 0
    return Model(target, Features.lexical_only(), store, stages, first_late_id, first_late_id)


def _joined(shelves: list[Data]) -> Data:
    settled, recent = shelves
    tokens = {name: np.concatenate([settled[name], recent[name]]) for name in settled}
    in_order = (np.diff(tokens["sequence"]) >= 0).all() and (tokens["position"] >= 0).all()
    require(in_order, "its stored tokens are malformed")
    return tokens


def _stage(layer: Data, tokens: Data, scheme: Scheme) -> Stage:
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
        "tokens": tokens | {"vectors": tokens["vectors"][:, : metric and metric["width"]].copy()},
        "corpus_phrases": _NO_PHRASES,
        "lesson_phrases": _NO_PHRASES,
        "terms": _NO_PHRASES,
        "edge_shares": {},
    }
    ties = {"examples": tokens["sequence"], "positions": tokens["position"], "inherited_phrases": _NO_PHRASES}
    return load_stage(data, ties, scheme)


def _by_example(ids: np.ndarray, tokens: Data, values: np.ndarray, missing: object) -> list[tuple]:
    """For each example, a value for each word up to its last stored one."""
    bounds = np.append(tokens["sequence"].searchsorted(ids), len(values)).tolist()
    pairs = list(zip(tokens["position"].tolist(), values.tolist(), strict=True))
    found = []
    for start, end in pairwise(bounds):
        own = dict(pairs[start:end])
        found.append(tuple(own.get(position, missing) for position in range(max(own, default=-1) + 1)))
    return found


def _examples(data: Data, labels: list[list[tuple]]) -> list[StoredExample]:
    ids = data["ids"].tolist()
    texts = [text and Text(tuple(text[0]), bytes(text[1]), bytes(text[2])) for text in data["texts"]]
    require(all(len(set(map(len, text))) == 1 for text in texts if text), "its sentences are malformed")
    columns = data["digests"].tolist(), data["lessons"].tolist(), data["blanks"], texts or [None] * len(ids)
    examples = []
    for example_id, digest, is_lesson, blanks, text, *own in zip(ids, *columns, *labels, strict=True):
        sequences = padded(tuple(own), len(text.words) - len(blanks) if text else 0)
        checksum = checksum_of(text.words, sequences) if text else 0
        kind: Any = "lesson" if is_lesson else "corpus"
        examples.append(
            StoredExample(example_id, kind, digest, checksum, sequences, text, blanks=tuple(blanks))
        )
    return examples


def _mentions(lesson: StoredExample, scheme: Scheme, index: int, hashes: tuple[int, ...]) -> Mentions:
    """Without the text there are only hashes, and only of the words that were rare or had a new label."""
    assert lesson.labels
    if lesson.text:
        gold = Gold.of_examples([lesson], len(lesson.labels))
        return by_example(
            mentions_of(scheme, gold, index, np.ones(len(gold.tokens), bool)), gold.tokens.starts
        )[0]
    return NO_MENTIONS
