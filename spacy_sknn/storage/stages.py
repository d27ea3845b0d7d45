"""A stage as plain data and back. Compiled loops trust their indices, so loading checks every one."""

import numpy as np

from ..metric.encoder import Encoder
from ..metric.metric import Metric
from ..model.calibration import PRIOR
from ..model.gold import MAX_LABELS
from ..model.stage import Stage
from ..phrases.memory import PhraseMemory
from ..phrases.table import Table
from ..search.memory import Memory, Space
from ..search.records import AT_UNKNOWN, TEACHER, UNLINKED, Records
from ..targets.base import Scheme
from ..transition_parser.drafter import Drafter
from .container import Data, require

_MAX_VALUE = 1e12  # Larger ones would overflow float32 when squared and summed.


def _saved_records(stage: Stage) -> Records:
    """Return the stored tokens, base and then delta, in an order that does not reveal their examples."""
    base, delta = (segment.records[segment.order] for segment in stage.memory.segments)
    return base + delta


def save_stage(stage: Stage) -> Data:
    """Return the part of a stage that a shared pipeline holds."""
    records = _saved_records(stage)
    phrases = stage.shared_phrases
    return {
        "names": list(stage.names),
        "metric": stage.encoder.metric and _save_metric(stage.encoder.metric),
        "drafter": stage.drafter and [stage.drafter.weights, stage.drafter.shares],
        "scale": stage.encoder.scale,
        "noise": stage.encoder.noise,
        "rarity": stage.encoder.rarity,
        "calibration": stage.calibration,
        "fitted_sizes": sorted(stage.fitted_sizes.items()),
        "n_fitted": stage.memory.n_fitted,
        "tokens": {
            "vectors": records.vectors,
            "labels": records.labels,
            "previous": records.previous,
            "ends": records.ends,
            "alive": records.alive,
            "by_teacher": records.example == TEACHER,
        },
        "corpus_phrases": save_table(phrases.corpus),
        "lesson_phrases": save_table(phrases.lessons),
        "terms": save_table(phrases.terms),
        "short_form_rates": stage.short_form_rates,
    }


def save_links(stage: Stage) -> Data:
    """Return the private part: the example of each stored token, and all the phrase counts."""
    records = _saved_records(stage)
    return {
        "examples": records.example,
        "positions": records.position,
        "corpus_phrases": save_table(stage.phrases.corpus),
        "lesson_phrases": save_table(stage.phrases.lessons),
        "inherited_phrases": save_table(stage.phrases.inherited),
        "noise_key": stage.noise_key and stage.noise_key.hex(),
    }


def _save_metric(metric: Metric) -> Data:
    return {
        "keys": metric.keys,
        "embeddings": metric.embeddings,
        "centre": metric.centre,
        "dense": metric.dense,
        "dilations": metric.dilations,
        "layers": metric.layers,
        "output": metric.output,
        "width": metric.width,
        "n_common": metric.n_common,
    }


def save_table(table: Table) -> Data:
    return {
        "names": table.names,
        "keys": table.keys,
        "counts": table.counts,
        "latest": table.latest,
        "longest": table.longest,
    }


def load_stage(data: Data, links: Data | None, scheme: Scheme) -> Stage:
    """Build a stage, and raise ValueError if its data is malformed. Without links, it is all detached."""
    names = data["names"]
    valid = len(set(names)) == len(names) <= MAX_LABELS + 1 and all(isinstance(name, str) for name in names)
    require(valid and scheme.complete(filter(None, names)) == set(names), "its labels are malformed")

    metric = data["metric"] and _load_metric(data["metric"])
    encoder = Encoder(metric, data["scale"], data["noise"], float(data.get("rarity", 1)))
    require(encoder.is_sound(), "its metric is malformed")
    calibration = data["calibration"]
    valid = (calibration.shape, calibration.dtype) == (PRIOR.shape, PRIOR.dtype)
    require(valid and np.isfinite(calibration).all(), "its calibration is malformed")

    records = _load_records(data["tokens"], links, encoder, len(names))
    n_fitted = data["n_fitted"]
    require(type(n_fitted) is int and 0 <= n_fitted <= len(records), "its stored tokens are miscounted")
    memory = Memory.create(Space(encoder.unit, encoder.learned), records, n_fitted, len(names))

    data = data | (links or {})  # The private part has fuller counts.
    lessons = load_table(data["lesson_phrases"])
    phrases = PhraseMemory(
        corpus=load_table(data["corpus_phrases"]),
        lessons=lessons,
        inherited=load_table(data["inherited_phrases"]) if links else lessons,
        terms=load_table(data["terms"]),
    )
    require(phrases.taught_names <= set(names), "its phrases have unknown labels")
    fitted_sizes = {str(name): int(size) for name, size in data["fitted_sizes"]}
    shares = {kind: [float(first), float(last)] for kind, (first, last) in data["short_form_rates"].items()}
    drafter = None if data.get("drafter") is None else Drafter(*data["drafter"])
    require(
        drafter is None or ("drafts" in scheme.priors and drafter.is_sound()),
        "its draft parsers are malformed",
    )
    key = bytes.fromhex(data["noise_key"]) if data.get("noise_key") else None
    return Stage(scheme, encoder, names, memory, calibration, fitted_sizes, phrases, shares, drafter, key)


def _load_metric(data: Data) -> Metric:
    return Metric(
        keys=data["keys"],
        embeddings=data["embeddings"],
        centre=data["centre"],
        dense=data["dense"],
        dilations=data["dilations"],
        layers=data["layers"],
        output=data["output"],
        width=data["width"],
        n_common=data["n_common"],
    )


def load_table(data: Data) -> Table:
    table = Table(tuple(data["names"]), data["keys"], data["counts"], data["latest"], data["longest"])
    require(table.is_sound(), "its phrases are malformed")
    return table


def _load_records(data: Data, links: Data | None, encoder: Encoder, n_labels: int) -> Records:
    n = len(data["labels"])
    records = Records(
        vectors=data["vectors"],
        labels=data["labels"],
        previous=data["previous"],
        ends=data["ends"],
        alive=data["alive"],
        example=links["examples"] if links else np.where(data["by_teacher"], np.int64(TEACHER), UNLINKED),
        position=links["positions"] if links else np.full(n, UNLINKED, np.int32),
    )
    columns = [
        (records.labels, np.int16),
        (records.previous, np.int16),
        (records.ends, bool),
        (records.alive, bool),
        (records.example, np.int64),
        (records.position, np.int32),
    ]
    vectors = records.vectors
    require(
        all(column.dtype == kind and column.shape == (n,) for column, kind in columns)
        and vectors.dtype == encoder.dtype
        and vectors.shape == (n, encoder.width or max(vectors.shape[1], 1))
        and (vectors.dtype == np.int8 or (np.abs(vectors) < _MAX_VALUE).all())
        and ((records.labels >= 0) & (records.labels < n_labels)).all()
        and ((records.previous >= AT_UNKNOWN) & (records.previous < n_labels)).all(),
        "its stored tokens are malformed",
    )
    return records
