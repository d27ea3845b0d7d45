"""The systems under comparison. Each is a spaCy pipeline, so the same code saves, loads and times them."""

from .base import System
from .cnn import Cnn
from .crf import Crf
from .sknn import Sknn

__all__ = ["Cnn", "Crf", "Sknn", "System"]
