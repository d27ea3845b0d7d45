"""What the benchmark needs from a system."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import spacy
from spacy.language import Language

from ..tasks import Task


class System(ABC):
    """Subclasses are dataclasses, whose settings name their trained models through `repr`."""

    name: ClassVar[str]
    is_peer: ClassVar[bool] = True

    @abstractmethod
    def train(self, task: Task) -> tuple[Language, float]:
        """A pipeline, and the CPU seconds from annotated Docs in memory to a usable model."""

    def load(self, path: Path) -> Language:
        return spacy.load(path)
