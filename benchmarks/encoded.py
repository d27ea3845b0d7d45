"""Frozen transformers' token vectors, kept on the disk between runs.

Only sentences that are not there need torch.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np
import spacy
from spacy.tokens import Doc

from spacy_sknn.features.pipeline import Features
from spacy_sknn.features.sources import encoder
from spacy_sknn.features.sources.base import PipelineContext
from spacy_sknn.features.sources.frozen import Passage
from spacy_sknn.model.raw.teacher import Teacher

from .corpora import tokens_of
from .models import CACHE

BERT, BERT_NER = "google-bert/bert-base-cased", "dslim/bert-base-NER"
ROBERTA = "FacebookAI/roberta-base"
SHARD = 1000  # Sentences a file, so that an interrupted run loses little.

T = TypeVar("T")


class Shelf:
    """A folder of arrays, each under the hash of its sentence."""

    def __init__(self, name: str) -> None:
        self._folder = CACHE / "encoded" / name.replace("/", "--")
        self.arrays: dict[int, np.ndarray] = {}
        for path in sorted(self._folder.glob("*.keys")):
            self._open(path.stem)

    def _open(self, shard: str) -> None:
        keys, lengths = np.fromfile(self._folder / f"{shard}.keys", np.uint64).reshape(2, -1)
        vectors = np.asarray(np.load(self._folder / f"{shard}.npy", mmap_mode="r"))
        self.arrays.update(
            zip(keys.tolist(), np.split(vectors, lengths.astype(int).cumsum()[:-1]), strict=True)
        )

    def fill(self, sentences: Mapping[int, T], compute: Callable[[list[T]], list[np.ndarray]]) -> None:
        """Compute and store the arrays of those sentences that have none."""
        missing = [key for key in sentences if key not in self.arrays]
        for start in range(0, len(missing), SHARD):
            if len(missing) > SHARD:
                print(f"{self._folder.name}: {len(missing) - start:,} sentences to encode", file=sys.stderr)
            keys = missing[start : start + SHARD]
            arrays = compute([sentences[key] for key in keys])
            path = self._folder / f"{keys[0]:016x}-{len(keys)}"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path.with_suffix(".npy"), np.concatenate(arrays, dtype=np.float16))
            # The list of sentences comes last, so a reader never meets half a shard.
            np.array([keys, list(map(len, arrays))], np.uint64).tofile(path.with_suffix(".draft"))
            path.with_suffix(".draft").replace(path.with_suffix(".keys"))
            self._open(path.name)


_shelf = cache(Shelf)


def _key(sentence: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(sentence).encode()).digest()[:8], "big")


# The source `encoder`


class StoredEncodings:
    """A stand-in for `encoder.Encodings`, which loads the real one only for new passages."""

    checksum = 0

    def __init__(self, name: str, layers: Sequence[int] | None) -> None:
        self._load = partial(encoder.Encodings, name, layers)
        self._shelf = _shelf("-".join(["encoder", name, *map(str, layers or ())]))
        self.capacity = encoder.CACHE_BYTES

    @cached_property
    def _real(self) -> encoder.Encodings:
        return self._load()

    @property
    def width(self) -> int:
        return int(self.get([("a",)])[0].shape[1])

    def get(self, passages: Iterable[Passage]) -> list[np.ndarray]:
        keyed = [(_key(passage), passage) for passage in passages]
        self._shelf.fill(dict(keyed), lambda some: self._real.get(some))
        return [self._shelf.arrays[key] for key, _ in keyed]


@contextmanager
def stored_encodings() -> Iterator[None]:
    """Make the source `encoder` keep its vectors on the disk."""
    with patch.object(encoder, "load_encodings", cache(StoredEncodings)):
        yield


def stored_teacher(model: str) -> Teacher:
    """What `teacher=model` makes of a model without a classifier. It needs no torch to read that."""
    return Teacher(spacy.blank("xx"), [{"name": "encoder", "model": model}])


# The source `transformer`


def cached(model: str) -> dict[str, str]:
    """The entry of `features` that stands in for "transformer"."""
    return {"name": "benchmarks.cached_transformer", "model": model}


@spacy.registry.misc("benchmarks.cached_transformer")
def create_source(model: str) -> Callable[[Doc], np.ndarray]:
    def vectors(doc: Doc) -> np.ndarray:
        encode(model, [doc])
        return _shelf(model).arrays[_key(tokens_of([doc]))]

    return vectors


def encode(model: str, docs: Iterable[Doc]) -> None:
    """Add to the cache what the `transformer` source gives for these Docs."""
    by_key = {_key(tokens_of([doc])): doc for doc in sorted(docs, key=len)}
    _shelf(model).fill(by_key, lambda some: _source(model).run(some))


@cache
def _source(model: str) -> Any:
    """The real source, on a transformer that computes in bfloat16 for speed."""
    nlp = spacy.blank("en")
    if not nlp.has_factory("transformer"):
        sys.exit(f"Encoding with {model} needs the extra `transformers`.")
    pipe: Any = nlp.add_pipe("transformer", config={"model": {"name": model}})
    nlp.initialize()
    pipe.model.transformer.bfloat16().register_forward_hook(_to_float32)
    features = Features([{"name": "transformer"}])
    features.bind(PipelineContext(nlp, None, None))
    return features.sources[0]


def _to_float32(module: object, args: object, output: Any) -> None:
    """NumPy has no bfloat16."""
    for name, value in list(output.items()):
        output[name] = tuple(layer.float() for layer in value) if isinstance(value, tuple) else value.float()
