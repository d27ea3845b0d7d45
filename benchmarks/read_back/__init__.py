"""The read-back: what a pipeline's folder and a word list tell of the text that it learned from."""

from .names import read_names
from .sentences import Reading, read_sentences

__all__ = ["Reading", "read_names", "read_sentences"]
