"""The benchmark's sections. Each takes a Setup and prints Markdown."""

from collections.abc import Callable

from ..tasks import Setup
from . import (
    accuracy,
    annotating,
    answering,
    distant,
    documents,
    end_to_end,
    few_shot,
    growth,
    interfaces,
    latency,
    pretrained,
    privacy,
    raw_text,
    serving,
    speed,
    structures,
    teaching,
    terms,
    transformer,
    trust,
)

SECTIONS: dict[str, Callable[[Setup], None]] = {
    "accuracy": accuracy.run,
    "documents": documents.run,
    "speed": speed.run,
    "interfaces": interfaces.run,
    "latency": latency.run,
    "growth": growth.run,
    "teaching": teaching.run,
    "terms": terms.run,
    "annotating": annotating.run,
    "annotating-transformer": annotating.run_with_transformer,
    "answering": answering.run,
    "answering-transformer": answering.run_with_transformer,
    "serving": serving.run,
    "trust": trust.run,
    "privacy": privacy.run,
    "structures": structures.run,
    "end-to-end": end_to_end.run,
    "pretrained": pretrained.run,
    "transformer": transformer.run,
    "encoders": transformer.encoders,
    "crossner": transformer.crossner,
    "raw-text": raw_text.run,
    "distant": distant.run,
    "few-shot": few_shot.run,
}
