"""A model as plain data and back. Compiled loops trust their indices, so loading checks every one."""

import zlib
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from ..encoding.encoder import Encoder
from ..encoding.features import Features
from ..encoding.metric import FEATURE_VERSION, Metric
from ..encoding.tokens import Text
from ..model.calibration import PRIOR
from ..model.examples import Entry, Ledger
from ..model.gold import MAX_LABELS
from ..model.model import Model
from ..model.settings import Settings
from ..model.stage import Layer
from ..search.memory import Memory
from ..search.records import AT_UNKNOWN, Records
from ..targets.base import Scheme, Target
from .container import pack, unpack

_COLUMNS = {
    "labels": "i2",
    "previous": "i2",
    "ends": "?",
    "sequence": "i8",
    "position": "i4",
    "identity": "u4",
    "alive": "?",
}


def save(model: Model, *, keep_text: bool) -> bytes:
    entries = model.ledger.entries.values()
    texts = [entry.text for entry in entries] if keep_text else []
    return pack(
        {
            "target": type(model.target).__name__,
            "feature_version": FEATURE_VERSION,
            "features": model.features.specs,
            "sources": [source.state for source in model.features.sources] if model.layers else [],
            "next_id": model.ledger.next_id,
            "ids": np.array(list(model.ledger.entries), np.int64),
            "digests": np.array([entry.digest for entry in entries], np.uint64),
            "lessons": np.array([entry.lesson for entry in entries], bool),
            "blanks": [entry.blanks for entry in entries],
            "texts": [text and [text.words, list(text.spaces), list(text.sentence_starts)] for text in texts],
            "layers": list(map(_save_layer, model.layers)),
        }
    )


def _save_layer(layer: Layer) -> dict[str, Any]:
    """Labels that `forget` has emptied are left out."""
    shelves = layer.memory.contents()
    used = layer.scheme.complete(
        layer.names[label] for records in shelves for label in np.unique(records.labels)
    )
    numbers = (np.cumsum([name in used for name in layer.names]) - 1).astype(np.int16)
    renumbered = [
        replace(
            r,
            labels=numbers[r.labels],
            previous=np.where(r.previous < 0, r.previous, numbers[r.previous.clip(0)]),
        )
        for r in shelves
    ]
    return {
        "names": [name for name in layer.names if name in used],
        "encoder": asdict(layer.encoder),
        "calibration": layer.calibration,
        "shelves": [records.columns() for records in renumbered],
    }


def load(packed: bytes, target: Target, settings: Settings) -> Model:
    try:
        data = unpack(packed)
        _require(
            data["feature_version"] == FEATURE_VERSION,
            "it has features of a newer release; upgrade spacy-sknn",
        )
        ledger = _load_ledger(data)
        same = data["target"] == type(target).__name__
        schemes = target.schemes if data["layers"] and same else ()
        layers = [
            _load_layer(*pair, ledger) for pair in zip(data["layers"] if same else (), schemes, strict=True)
        ]
        specs, states = data["features"], data["sources"]
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, zlib.error) as error:
        reason = str(error) if type(error) is ValueError else f"it is malformed ({error!r})"
        raise ValueError(
            f"cannot load the saved model: {reason}. Restore the file, or train again."
        ) from None
    if not same:
        raise ValueError(
            f"the saved model is for {data['target']}, not {type(target).__name__}. Use its own factory."
        )
    features = Features(settings.features)
    if layers:
        saved, given = (specs, layers[0].encoder.learned), (features.specs, settings.learn_metric)
        if saved != given:
            ours, theirs = ("features = {} and learn_metric = {}".format(*pair) for pair in (given, saved))
            raise ValueError(
                f"the saved model has {theirs}, but the settings are {ours}. "
                "Load it with its own settings; other ones need a new fit."
            )
        for source, state in zip(features.sources, states, strict=True):
            source.state = state
    return Model(target, features, ledger, layers)


def _require(valid: object, problem: str) -> None:
    if not valid:
        raise ValueError(problem)


def _load_ledger(data: dict[str, Any]) -> Ledger:
    ids, ledger = data["ids"], Ledger(int(data["next_id"]))
    _require((np.diff(ids, prepend=-1) > 0).all(), "its example ids are out of order")
    texts = [text and Text(tuple(text[0]), bytes(text[1]), bytes(text[2])) for text in data["texts"]] or [
        None
    ] * len(ids)
    _require(all(len(set(map(len, text))) == 1 for text in texts if text), "its sentences are malformed")
    columns = data["digests"].tolist(), data["lessons"].tolist(), map(tuple, data["blanks"]), texts
    ledger.add(zip(ids.tolist(), (Entry(*row) for row in zip(*columns, strict=True)), strict=True))
    return ledger


def _load_layer(data: dict[str, Any], scheme: Scheme, ledger: Ledger) -> Layer:
    names, metric, calibration = data["names"], data["encoder"]["metric"], data["calibration"]
    valid = len(set(names)) == len(names) <= MAX_LABELS + 1 and all(isinstance(name, str) for name in names)
    _require(valid and scheme.complete(filter(None, names)) == set(names), "its labels are malformed")
    encoder = Encoder(**{**data["encoder"], "metric": metric and Metric(**metric)})
    _require(encoder.is_sound(), "its metric is malformed")
    _require(
        (calibration.shape, calibration.dtype) == (PRIOR.shape, PRIOR.dtype)
        and np.isfinite(calibration).all(),
        "its calibration is malformed",
    )
    shelves = [Records(*(shelf[field.name] for field in fields(Records))) for shelf in data["shelves"]]
    settled, recent = shelves
    width = encoder.width or settled.vectors.shape[1]
    for records in shelves:
        n, vectors, columns = len(records), records.vectors, records.columns()
        _require(
            all(
                columns[name].dtype == kind and columns[name].shape == (n,) for name, kind in _COLUMNS.items()
            )
            and vectors.dtype == encoder.dtype
            and vectors.shape == (n, width)
            and (vectors.dtype == np.int8 or (np.abs(vectors) < 1e12).all())
            and ((records.labels >= 0) & (records.labels < len(names)) & (records.position >= 0)).all()
            and ((records.previous >= AT_UNKNOWN) & (records.previous < len(names))).all(),
            "its stored tokens are malformed",
        )
    ids = np.concatenate([settled.sequence, recent.sequence])
    known = (np.diff(ids) >= 0).all() and np.isin(ids, list(ledger.entries)).all()
    _require(
        width and known and (settled.alive.any() or recent.alive.any()), "its stored tokens lack examples"
    )
    memory = Memory(settled, recent, len(names), encoder.unit, clustered=encoder.learned)
    return Layer(scheme, encoder, names, memory, calibration)
