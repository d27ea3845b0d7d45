"""The options of `read_corpus`, and their validation."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from ..errors import Option, OptionError, Part

WRITTEN_FORMATS = ("conllu", "columns", "csv", "tsv", "jsonl", "spacy")
FORMATS = (*WRITTEN_FORMATS, "json", "inline", "xlsx", "brat", "pubtator")
LABEL_TYPES = ("entities", "tags", "pos", "none")
CONLLU_FIELDS = ("lemma", "upos", "xpos", "feats", "head", "ner")


@dataclass(frozen=True)
class Options:
    """The validated options of one `read_corpus` call. That function describes each of them."""

    format: str | None = None
    encoding: str = "utf-8"
    word_column: int | str | None = None
    label_column: int | str | None = None
    label_type: str | None = None
    label_names: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    misaligned: str = "error"
    tokenizer: Callable[[str], Doc] | None = None
    documents: bool = False

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.label_type is not None:
            check_choice("label_type", self.label_type, LABEL_TYPES)
        check_choice("misaligned", self.misaligned, ("error", "skip"))
        for name in ("word_column", "label_column"):
            if type(column := getattr(self, name)) not in (int, str, type(None)):
                raise OptionError(
                    Option(name), f" must be a position from 0 or a header's name, not {column!r}."
                )
        for name in ("ignore", "label_names"):
            values = getattr(self, name) or ()
            if not isinstance(values, list | tuple) or not all(isinstance(v, str) for v in values):
                raise OptionError(Option(name), f" must be a list of strings, not {values!r}.")
        for field in self.ignore:
            check_choice("ignore", field, CONLLU_FIELDS)
        check_encoding(self.encoding)


def either(name: str, first: int | str, second: int | str) -> tuple[Part, ...]:
    """Return the end of a message that offers two values of an option."""
    return Option(name, first), " or ", Option(name, second), "."


def check_encoding(name: str) -> None:
    """Raise OptionError unless the name is that of a text encoding."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except (LookupError, TypeError):
        raise OptionError(
            Option("encoding"), f" {name!r} is unknown. Use a name such as 'utf-8', 'cp1252' or 'utf-16'."
        ) from None


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Raise OptionError unless the value of the option `name` is among the choices."""
    if value not in choices:
        raise OptionError(Option(name), f" takes {', '.join(map(repr, choices))}, not {value!r}.")
