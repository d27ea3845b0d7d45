"""Word vectors and the sample of raw text, as plain data and back."""

from itertools import chain, pairwise
from sys import intern

import numpy as np

from ..doc.tokens import Text
from ..features.word_vectors import WordVectors
from ..model.model import Model
from ..model.sample import Sample
from .container import Data, require


def save_word_vectors(model: Model) -> Data:
    """Return the word vectors that the metric reads and, if they differ, those for the next metric."""
    in_use = model.features.word_vectors if model.is_trained else None
    latest = model.examples.word_vectors
    return {"in_use": _save(in_use), "waiting": None if latest is in_use else _save(latest)}


def load_word_vectors(data: Data) -> tuple[WordVectors | None, WordVectors | None]:
    """Return the word vectors that the metric reads, and those for the next metric."""
    in_use = _load(data["in_use"])
    return in_use, _load(data["waiting"]) or in_use


def save_sample(sample: Sample | None) -> Data | None:
    """Return the sample as data. It is the user's text, so it belongs in the private part."""
    if sample is None:
        return None
    return {
        "starts": sample.tokens.doc_starts.astype(np.int64),
        "words": list(chain.from_iterable(text.words for text in sample.texts)),
        "spaces": np.frombuffer(b"".join(text.spaces for text in sample.texts), np.uint8),
        "sentence_starts": np.frombuffer(b"".join(text.sentence_starts for text in sample.texts), np.int8),
        "labels": sample.labels,
        "confidence": sample.confidence,
        "term_counts": sample.term_counts,
        "is_taught_by_terms": sample.is_taught_by_terms,
    }


def load_sample(data: Data | None, n_schemes: int) -> Sample | None:
    if data is None:
        return None
    words = tuple(map(intern, data["words"]))
    spaces = data["spaces"].tobytes()
    sentence_starts = data["sentence_starts"].tobytes()
    require(len(words) == len(spaces) == len(sentence_starts), "its raw text is malformed")
    parts = (slice(*bounds) for bounds in pairwise(data["starts"].tolist()))
    texts = [Text(words[part], spaces[part], sentence_starts[part]) for part in parts]
    is_taught_by_terms = bool(data.get("is_taught_by_terms"))
    sample = Sample(texts, data["labels"], data["confidence"], data.get("term_counts"), is_taught_by_terms)
    if sample.labels is not None:
        lengths = list(map(len, sample.labels))
        require(lengths == [len(sample.tokens)] * n_schemes, "its teacher's labels are malformed")
    return sample


def _save(table: WordVectors | None) -> Data | None:
    return None if table is None else {"keys": table.keys, "vectors": table.vectors, "counts": table.counts}


def _load(data: Data | None) -> WordVectors | None:
    if data is None:
        return None
    table = WordVectors(data["keys"], data["vectors"], data["counts"])
    require(table.is_sound(), "its word vectors are malformed")
    return table
