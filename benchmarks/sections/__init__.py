"""The benchmark's sections. Each takes a Setup and prints Markdown."""

from collections.abc import Callable

from ..tasks import Setup
from . import accuracy, few_shot, growth, latency, pretrained, speed

SECTIONS: dict[str, Callable[[Setup], None]] = {
    "accuracy": accuracy.run,
    "speed": speed.run,
    "latency": latency.run,
    "growth": growth.run,
    "pretrained": pretrained.run,
    "few-shot": few_shot.run,
}
