"""What a model has from raw text, as plain data and back."""

from typing import Any

from ..encoding.word_vectors import WordVectors
from ..model.model import Model
from .container import require

Data = dict[str, Any]


def save_word_vectors(model: Model) -> Data:
    """Those that the metric reads and, only if they are others, those for the next metric."""
    in_use = model.features.word_vectors if model.is_trained else None
    latest = model.examples.word_vectors
    return {"in_use": _save(in_use), "waiting": None if latest is in_use else _save(latest)}


def load_word_vectors(data: Data) -> tuple[WordVectors | None, WordVectors | None]:
    """Those in use, and the latest."""
    in_use = _load(data["in_use"])
    return in_use, _load(data["waiting"]) or in_use


def _save(table: WordVectors | None) -> Data | None:
    return None if table is None else {"keys": table.keys, "vectors": table.vectors, "counts": table.counts}


def _load(data: Data | None) -> WordVectors | None:
    if data is None:
        return None
    table = WordVectors(data["keys"], data["vectors"], data["counts"])
    require(table.is_sound(), "its word vectors are malformed")
    return table
