"""The settings of a read."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

FORMATS = ("conllu", "columns", "csv", "tsv", "jsonl", "spacy")
LABEL_TYPES = ("entities", "tags", "pos", "none")
CONLLU_FIELDS = ("lemma", "upos", "xpos", "feats", "head", "ner")


@dataclass(frozen=True)
class Options:
    """`read_corpus` describes each."""

    format: str | None
    encoding: str
    word_column: int | str | None
    label_column: int | str | None
    label_type: str | None
    label_names: Sequence[str] | None
    ignore: Sequence[str]
    misaligned: str
    tokenizer: Callable[[str], Doc]

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.label_type is not None:
            check_choice("label_type", self.label_type, LABEL_TYPES)
        check_choice("misaligned", self.misaligned, ("error", "skip"))
        for name in ("word_column", "label_column"):
            if type(column := getattr(self, name)) not in (int, str, type(None)):
                raise ValueError(f"{name} must be a position from 0 or a header's name, not {column!r}.")
        for name in ("ignore", "label_names"):
            values = getattr(self, name) or ()
            if not isinstance(values, list | tuple) or not all(isinstance(v, str) for v in values):
                raise ValueError(f"{name} must be a list of strings, not {values!r}.")
        for field in self.ignore:
            check_choice("ignore", field, CONLLU_FIELDS)
        check_encoding(self.encoding)


def check_encoding(name: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding {name!r} is unknown. Use a name such as 'utf-8', 'cp1252' or 'utf-16'."
        ) from None


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} takes {', '.join(map(repr, choices))}, not {value!r}.")
