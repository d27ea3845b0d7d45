"""The benchmark's sections. Each takes a Setup and prints Markdown."""

from collections.abc import Callable

from ..tasks import Setup
from . import accuracy, growth, latency, speed

SECTIONS: dict[str, Callable[[Setup], None]] = {
    "accuracy": accuracy.run,
    "speed": speed.run,
    "latency": latency.run,
    "growth": growth.run,
}
