"""A frozen transformer's token vectors, kept between runs and served as a feature source.

Only sentences that are not in the cache need torch and spacy-transformers.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.tokens import Doc

from spacy_sknn.features.pipeline import Features
from spacy_sknn.features.sources.base import PipelineContext

from .corpora import tokens_of
from .models import CACHE

BERT, BERT_NER = "google-bert/bert-base-cased", "dslim/bert-base-NER"
SHARD = 1000  # Sentences a file, so that an interrupted run loses little.


def cached(model: str) -> dict[str, str]:
    """The entry of `features` that stands in for "transformer"."""
    return {"name": "benchmarks.cached_transformer", "model": model}


@spacy.registry.misc("benchmarks.cached_transformer")
def create_source(model: str) -> Callable[[Doc], np.ndarray]:
    def vectors(doc: Doc) -> np.ndarray:
        if _key(doc) not in _index(model):
            encode(model, [doc])
        return _index(model)[_key(doc)]

    return vectors


def encode(model: str, docs: Iterable[Doc]) -> None:
    """Add to the cache what the `transformer` source gives for these Docs."""
    _index.cache_clear()
    missing = {key: doc for doc in docs if (key := _key(doc)) not in _index(model)}
    keys = sorted(missing, key=lambda key: len(missing[key].text))
    for start in range(0, len(keys), SHARD):
        print(f"Encoding with {model}: {len(keys) - start:,} sentences to go", file=sys.stderr, flush=True)
        some = keys[start : start + SHARD]
        arrays = _source(model).run([missing[key] for key in some])
        path = _folder(model) / f"{some[0]:016x}-{len(some)}"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".npy"), np.concatenate(arrays, dtype=np.float16))
        # The list of sentences comes last, so a reader never meets half a shard.
        np.array([some, list(map(len, arrays))], np.uint64).tofile(path.with_suffix(".draft"))
        path.with_suffix(".draft").replace(path.with_suffix(".keys"))
    _index.cache_clear()


def _folder(model: str) -> Path:
    return CACHE / "encoded" / model.replace("/", "--")


def _key(doc: Doc) -> int:
    return int.from_bytes(hashlib.sha256(repr(tokens_of([doc])).encode()).digest()[:8], "big")


@cache
def _index(model: str) -> dict[int, np.ndarray]:
    index: dict[int, np.ndarray] = {}
    for path in sorted(_folder(model).glob("*.keys")):
        keys, lengths = np.fromfile(path, np.uint64).reshape(2, -1)
        vectors = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
        index.update(zip(keys.tolist(), np.split(vectors, lengths.astype(int).cumsum()[:-1]), strict=True))
    return index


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
