"""A model as bytes and back.

Its public part is what a pipeline holds. Its private part is the examples' text, and their links to the
stored tokens. That goes to the examples file and, with `keep_text`, into the same bytes too.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from ..features.pipeline import Features
from ..features.segmentation import Segmentation
from ..metric.metric import FEATURE_VERSION
from ..model.examples import ExampleStore, StoredExample
from ..model.mentions import taught_names
from ..model.model import Model, Setup
from ..model.segmenting import default_segmentation
from ..model.settings import Settings
from ..model.teach.reconcile import reconcile
from ..search.records import TEACHER, UNLINKED
from ..targets.base import Scheme, Target
from .container import Data, pack, reading, require, unpack, version_of
from .examples import (
    has_content,
    listed_in,
    load_example,
    load_listing,
    restore,
    save_example,
    save_listing,
    save_states,
)
from .migrations import format1, format2
from .raw_text import load_sample, load_word_vectors, save_sample, save_word_vectors
from .stages import load_stage, save_links, save_stage

MODEL_FILE = "model"  # The one file in a component's folder.


class Private(NamedTuple):
    """The part of a model that a shared pipeline must not hold."""

    links: Data
    examples: Iterable[StoredExample]  # From a file they come one at a time, as there may be millions.


class Saved(NamedTuple):
    """Both parts of one model, ready to be written."""

    packed: bytes
    store: ExampleStore
    private: Private


class Found(NamedTuple):
    """What an examples file has for one component."""

    read: Callable[[], Iterable[StoredExample]]
    is_known: bool  # Whether the file was written for this very model, or while it was in the folder.
    private: Private | None


def save(model: Model, *, keep_text: bool) -> bytes:
    """Return the bytes of the model's public part and, with `keep_text`, of its private part."""
    data = {
        "target": model.target.name,
        "feature_version": FEATURE_VERSION,
        "features": model.features.specs,
        "sources": [source.state for source in model.features.sources] if model.stages else [],
        "segmentation": _save_segmentation(model.features.segmentation),
        "first_late_id": model.first_late_id,
        "first_unseen_id": model.first_unseen_id,
        "examples": save_listing(model.examples),
        "stages": list(map(save_stage, model.stages)),
        "word_vectors": save_word_vectors(model),
    }
    if keep_text:
        links, examples = _private_part(model)
        data["private"] = {"links": links, "examples": list(map(save_example, examples))}
    return pack(data)


def save_both(model: Model, *, keep_text: bool) -> Saved:
    """Return the pipeline's bytes, with what goes to the examples file."""
    return Saved(save(model, keep_text=keep_text), model.examples, _private_part(model))


def _private_part(model: Model) -> Private:
    links = {
        "stages": list(map(save_links, model.stages)),
        "sample": save_sample(model.examples.sample),
        **save_states(model.examples),
    }
    return Private(links, list(filter(has_content, model.examples)))


def write_file(path: Path, packed: bytes) -> None:
    """Replace a file atomically, so that a reader never finds a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        temporary.write_bytes(packed)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def unpack_links(packed: bytes) -> Data:
    """Return the links that an examples file holds for a model, in the current format."""
    links: Data = unpack(packed)
    return format2.upgrade_links(links) if version_of(packed) == 2 else links


def load(
    packed: bytes,
    target: Target,
    settings: Settings,
    strings: Iterable[str] = (),
    private: Private | None = None,
) -> Model:
    """Load a model of any format, and raise ValueError if it is damaged or does not fit the settings.

    strings: the pipeline's vocabulary, which only a migration reads.
    private: the private part from an examples file, if there is one.
    """
    with reading("the saved model", "Restore the file, or train again."):
        data = unpack(packed)
        version = version_of(packed)
        is_current = data["feature_version"] == FEATURE_VERSION
        require(is_current, "it has features of a newer release; upgrade spacy-sknn")
        name = format1.TARGETS[data["target"]] if version == 1 else data["target"]
        require(
            name == target.name, f"it is for sknn_{name}, and not sknn_{target.name}; use its own factory"
        )
        if version == 1:
            model = format1.load(data, target)
        else:
            model = _load(format2.upgrade(data, target) if version == 2 else data, target, private)
        _check(model)
        if version <= 2:
            model = format2.with_assumed_counts(model, strings)
        specs = data["features"]
        states = data["sources"]
    if not model.is_trained:
        return replace(model, features=Features([], None, model.features.segmentation))
    features = Features(settings.features, model.features.word_vectors, model.features.segmentation)
    saved = specs, model.stages[0].encoder.learned
    given = features.specs, settings.learn_metric
    if saved != given:
        ours, theirs = ("features = {} and learn_metric = {}".format(*pair) for pair in (given, saved))
        raise ValueError(
            f"the saved model has {theirs}, but the settings are {ours}. "
            "Load it with its own settings; other ones need a new fit."
        )
    for source, state in zip(features.sources, states, strict=True):
        source.state = state
    return replace(model, features=features)


def _load(data: Data, target: Target, private: Private | None) -> Model:
    """Build a model from data in the current format. Its feature sources are left for `load` to set."""
    if private is None and "private" in data:
        private = Private(data["private"]["links"], list(map(load_example, data["private"]["examples"])))
    examples = load_listing(data["examples"])
    links = [None] * len(data["stages"])
    if private is not None:
        examples = restore(examples, target.schemes[-1], private.links, private.examples)
        examples = replace(examples, sample=load_sample(private.links["sample"], len(target.schemes)))
        links = private.links["stages"]
    schemes = target.schemes if data["stages"] else ()
    stages = [load_stage(*parts) for parts in zip(data["stages"], links, schemes, strict=True)]
    in_use, latest = load_word_vectors(data["word_vectors"])
    features = Features([{"name": "lexical"}], in_use, _load_segmentation(data["segmentation"], target))
    examples = replace(examples, word_vectors=latest)
    return Model(target, features, examples, stages, int(data["first_late_id"]), int(data["first_unseen_id"]))


def _save_segmentation(segmentation: Segmentation | None) -> Data | None:
    return {**vars(segmentation), "cuts": sorted(segmentation.cuts)} if segmentation else None


def _load_segmentation(data: Data | None, target: Target) -> Segmentation | None:
    if data is None or not target.marks_spans:
        return default_segmentation(target)
    return Segmentation(frozenset(map(str, data["cuts"])), bool(data["parts_lines"]), int(data["widest_gap"]))


def _check(model: Model) -> None:
    """Raise ValueError unless the examples and the stages fit each other."""
    examples = model.examples
    known = [UNLINKED, TEACHER, *(example.id for example in examples.sentences if example.state.can_forget)]
    require(
        all(len(lesson.labels or ()) == len(model.target.schemes) for lesson in examples.lessons),
        "its lessons are malformed",
    )
    for index, stage in enumerate(model.stages):
        require(taught_names(examples, stage.phrases, index) <= set(stage.names), "its lessons are malformed")
        owners = [segment.records.example for segment in stage.memory.segments]
        require(np.isin(np.concatenate(owners), known).all(), "its stored tokens lack examples")


def with_examples(setup: Setup, model: Model, found: Found) -> Model | None:
    """Complete a model that was loaded with `found.private`, or return None if the file is another model's.

    The file has no links for a model that spaCy alone has saved since. Its tokens are then found by pairing.
    """
    store = model.examples
    scheme = setup.target.schemes[-1]
    if not found.is_known:
        earlier = list(found.read())
        if not _descends(store, scheme, earlier):
            return None
        gone = {(example.id, example.digest) for example in earlier if example.id not in store}
        model = replace(model, examples=replace(store, forgotten=store.forgotten | gone))
    without_text = {example.id for example in store if not example.text}
    lacking = (example for example in found.read() if example.id in without_text) if without_text else ()
    return reconcile(setup, model, [example for example in listed_in(store, scheme, lacking) if example.text])


def _descends(store: ExampleStore, scheme: Scheme, earlier: list[StoredExample]) -> bool:
    """Return whether learning and forgetting could have led from these examples to the store."""
    held = [example for example in earlier if example.id in store]
    return (
        all(example.id < store.next_id for example in earlier)
        and len(listed_in(store, scheme, held)) == len({example.id for example in held})
        and (bool(held) or not earlier)
    )
