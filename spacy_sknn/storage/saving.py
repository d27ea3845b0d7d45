"""A model as bytes and back.

Its public part is what a pipeline holds. Its private part ties that to the examples, and goes with
their text: to the examples file or, with `keep_text`, into the same bytes.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from ..features.pipeline import Features
from ..metric.metric import FEATURE_VERSION
from ..model.examples import ExampleStore, StoredExample
from ..model.mentions import taught_names
from ..model.model import Model
from ..model.settings import Settings
from ..search.records import TEACHER, UNLINKED
from ..targets.base import Target
from . import format1
from .container import pack, require, unpack, version_of
from .examples import (
    has_content,
    load_example,
    load_listing,
    restore,
    save_example,
    save_listing,
    save_standing,
)
from .raw_text import load_sample, load_word_vectors, save_sample, save_word_vectors
from .stages import load_stage, save_stage, save_ties

Data = dict[str, Any]


class Private(NamedTuple):
    ties: Data
    examples: Sequence[StoredExample]


def save_both(model: Model, *, keep_text: bool) -> tuple[bytes, Private]:
    """The pipeline's bytes, and what goes with them to the examples file."""
    return save(model, keep_text=keep_text), _private_part(model)


def _private_part(model: Model) -> Private:
    ties = {"stages": list(map(save_ties, model.stages)), **save_standing(model.examples)}
    ties["sample"] = save_sample(model.examples.sample)
    return Private(ties, list(filter(has_content, model.examples)))


def save(model: Model, *, keep_text: bool) -> bytes:
    data = {
        "target": model.target.name,
        "feature_version": FEATURE_VERSION,
        "features": model.features.specs,
        "sources": [source.state for source in model.features.sources] if model.stages else [],
        "first_late_id": model.first_late_id,
        "first_unseen_id": model.first_unseen_id,
        "examples": save_listing(model.examples),
        "stages": list(map(save_stage, model.stages)),
        "word_vectors": save_word_vectors(model),
    }
    if keep_text:
        ties, examples = _private_part(model)
        data["private"] = {"ties": ties, "examples": list(map(save_example, examples))}
    return pack(data)


def write_file(path: Path, packed: bytes) -> None:
    """A reader finds the old file or the new one, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        draft.write_bytes(packed)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def reading(what: str, remedy: str) -> Iterator[None]:
    """Turns whatever malformed data raises into one message."""
    try:
        yield
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, zlib.error) as error:
        reason = str(error) if type(error) is ValueError else f"it is malformed ({error!r})"
        raise ValueError(f"cannot load {what}: {reason}. {remedy}") from None


def load(packed: bytes, target: Target, settings: Settings, private: Private | None = None) -> Model:
    """private: from the examples file."""
    with reading("the saved model", "Restore the file, or train again."):
        data = unpack(packed)
        is_current = data["feature_version"] == FEATURE_VERSION
        require(is_current, "it has features of a newer release; upgrade spacy-sknn")
        is_format1 = version_of(packed) == 1
        name = format1.TARGETS[data["target"]] if is_format1 else data["target"]
        require(
            name == target.name, f"it is for sknn_{name}, and not sknn_{target.name}; use its own factory"
        )
        model = format1.load(data, target) if is_format1 else _load(data, target, private)
        _check(model)
        specs = data["features"]
        states = data["sources"]
    if not model.is_trained:
        return model
    features = Features(settings.features, model.features.word_vectors)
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
    return Model(target, features, model.examples, model.stages, model.first_late_id, model.first_unseen_id)


def _load(data: Data, target: Target, private: Private | None) -> Model:
    if private is None and "private" in data:
        private = Private(data["private"]["ties"], list(map(load_example, data["private"]["examples"])))
    examples = load_listing(data["examples"])
    ties = [None] * len(data["stages"])
    if private is not None:
        examples = restore(examples, private.ties, private.examples)
        examples = replace(examples, sample=load_sample(private.ties["sample"], len(target.schemes)))
        ties = private.ties["stages"]
    schemes = target.schemes if data["stages"] else ()
    stages = [load_stage(*parts) for parts in zip(data["stages"], ties, schemes, strict=True)]
    in_use, latest = load_word_vectors(data["word_vectors"])
    features = Features([{"name": "lexical"}], in_use)
    examples = replace(examples, word_vectors=latest)
    return Model(target, features, examples, stages, int(data["first_late_id"]), int(data["first_unseen_id"]))


def _check(model: Model) -> None:
    """The parts must fit each other."""
    examples: ExampleStore = model.examples
    linked = [UNLINKED, TEACHER, *(example.id for example in examples.sentences if example.linked)]
    require(
        all(len(lesson.labels or ()) == len(model.target.schemes) for lesson in examples.lessons),
        "its lessons are malformed",
    )
    for index, stage in enumerate(model.stages):
        require(taught_names(examples, stage.phrases, index) <= set(stage.names), "its lessons are malformed")
        owners = [segment.records.example for segment in stage.memory.segments]
        require(np.isin(np.concatenate(owners), linked).all(), "its stored tokens lack examples")
