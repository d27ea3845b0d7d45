"""A record, in the one shape to which every tool's export is brought."""

from dataclasses import dataclass
from typing import Any

from ...errors import OptionError

Fields = dict[str, Any]

WORD_KEYS = ("tokens", "words")
TEXT_KEYS = ("text", "data", "content", "sentence")
LABEL_KEYS = ("ner_tags", "tags", "labels", "pos_tags", "upos", "xpos")
SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")


class RecordError(OptionError):
    """A fault in one record. The reader adds the file and the line."""


@dataclass
class Record:
    number: int
    fields: Fields
    is_partial: bool = False  # Nothing is known of the words outside its spans.
    counts_utf16: bool = False  # The tool that wrote it counts offsets as JavaScript does.
    identity: int | None = None  # Shared by the records that annotate one text.
    replaces: bool = False  # It takes the place of an earlier record of that text, and does not add to it.
