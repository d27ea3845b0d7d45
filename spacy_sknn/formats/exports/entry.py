"""The entry, which is the common form of every tool's export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import OptionError
from ..source import Source

Fields = dict[str, Any]

WORD_KEYS = ("tokens", "words", "tokenized_text")
TEXT_KEYS = ("text", "data", "content", "sentence", "full_text")
LABEL_KEYS = ("ner_tags", "tags", "labels", "pos_tags", "upos", "xpos")
SPAN_KEYS = ("spans", "entities", "ents", "label", "labels", "ner", "entity_mentions")


class EntryError(OptionError):
    """An error in one entry. `errors_at` adds the file and the line."""


class Version(NamedTuple):
    """How an entry stands to the others that annotate the same text."""

    text: int  # A hash that they all share.
    task: str | None  # A later answer to the same task replaces this one. Other answers add to it.
    time: tuple  # Higher for a later answer.
    is_final: bool = False  # It replaces every earlier answer, as a review does.
    may_overlap: bool = False  # Its spans may overlap those of earlier answers.


@dataclass
class Entry:
    """One annotated text or token list of an export."""

    number: int  # The line where it starts.
    fields: Fields
    is_partial: bool = False  # Nothing is known of the words outside its spans.
    unknown: Sequence[tuple[int, int]] = ()  # Ranges of characters of which nothing is known.
    is_rejected: bool = False
    counts_utf16: bool = False  # The tool that wrote it counts offsets as JavaScript does.
    annotator: Any = None  # Who labelled it, if that is not in its field "annotator".
    version: Version | None = None
    other_texts: Sequence["Entry"] = ()  # The other texts that were annotated in the same task.


@contextmanager
def errors_at(number: int, source: Source) -> Iterator[None]:
    """Add the file's name and the line to any EntryError raised in the block."""
    try:
        yield
    except EntryError as error:
        raise source.error(number, *error.args) from None
