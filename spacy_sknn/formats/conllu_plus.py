"""Support for CoNLL-U Plus, whose first comment names its columns: any of the usual ten, and others."""

import re

from ..errors import Option
from .labels import is_entity_label
from .options import Options
from .sentence import Sentence
from .source import Source, brief

COLUMNS_COMMENT = re.compile(r"#\s*global\.columns\s*=")
_STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_ENTITY_NAME = re.compile(r"(?:.*[:_])?(?:NE|NER|ENTITY|ENTITIES|BIO|IOB2?)(?:[_:].*)?", re.IGNORECASE)

Block = list[tuple[int, str]]


class PlusColumns:
    """The columns that a `global.columns` comment declares."""

    def __init__(self, comment: str, number: int, source: Source, options: Options) -> None:
        self.source = source
        self.names = comment.partition("=")[2].split()
        upper = [name.upper() for name in self.names]
        if "FORM" not in upper:
            raise source.error(number, f"the columns {brief(self.names)} have no FORM, so no words. Add it.")
        self.positions = [upper.index(name) if name in upper else None for name in _STANDARD]
        self.label = self._label_column(number, options)
        self.is_stated = options.label_column is not None
        extra = [name for name in self.names if name.upper() not in _STANDARD]
        source.skipped["other columns"] += len(extra) - (self.label is not None and not self.is_stated)

    def _label_column(self, number: int, options: Options) -> int | None:
        """Return the position of the column that the user chose, or of one named for entities."""
        stated = options.label_column
        if options.label_type == "none":
            return None
        if stated is None:
            named = (i for i, name in enumerate(self.names) if _ENTITY_NAME.fullmatch(name))
            return None if "ner" in options.ignore else next(named, None)
        if isinstance(stated, int) and -len(self.names) <= stated < len(self.names):
            return stated % len(self.names)
        upper = [name.upper() for name in self.names]
        if str(stated).upper() not in upper:
            cause = f" is {stated!r}. Choose among {', '.join(self.names)}."
            raise self.source.error(number, Option("label_column"), cause)
        return upper.index(str(stated).upper())

    def standard(self, block: Block) -> Block:
        """Rewrite the lines with the ten usual columns. Lines that start with all ten stay as they are."""
        is_extended = self.positions == list(range(len(_STANDARD)))
        lines = []
        n_rows = 0
        for number, line in block:
            if line[0] != "#":
                n_rows += 1
                cells = self._cells(number, line)
                usual = ["_" if i is None else cells[i] for i in self.positions]
                if self.positions[0] is None:
                    usual[0] = str(n_rows)
                line = line if is_extended else "\t".join(usual)
            elif COLUMNS_COMMENT.match(line) and not is_extended:
                continue
            lines.append((number, line))
        return lines

    def _cells(self, number: int, line: str) -> list[str]:
        """Split a line, and check that it has a cell for each column."""
        cells = line.strip(" \t").split("\t")
        if len(cells) != len(self.names):
            cause = f"{brief(line)} has {len(cells)} columns where global.columns names {len(self.names)}."
            raise self.source.error(number, f"{cause} Split them by tabs, with _ for an empty one.")
        return cells

    def add_labels(self, sentence: Sentence, block: Block) -> None:
        """Add the label column, if there is one, to the sentence. A * in it is read as O."""
        if self.label is None:
            return
        lines = dict(block)
        cells = [self._cells(number, lines[number])[self.label] for number in sentence.numbers]
        labels = [{"_": "", "*": "O"}.get(cell, cell) for cell in cells]
        name = self.names[self.label]
        if not self.is_stated and not all(is_entity_label(label) for label in labels if label):
            labels = self._numbered(labels)
        sentence.labels[name] = labels

    @staticmethod
    def _numbered(labels: list[str]) -> list[str]:
        """Convert spans written as 1:PER on the first word and 1 on the rest to IOB2. Drop inner spans."""
        types: dict[str, str] = {}
        result = []
        for label in labels:
            number, _, kind = label.partition(";")[0].partition(":")
            if number.isdecimal() and (kind or number in types):
                result.append(f"B-{kind}" if kind else f"I-{types[number]}")
                types.setdefault(number, kind)
            else:
                result.append(label)
        return result
