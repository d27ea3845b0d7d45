"""Reading raw text or corpus files, and tagging them a batch at a time."""

import warnings
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.metadata import is_linked, origin_of, unlinked
from ..errors import Option, OptionError
from ..formats import unannotated
from ..formats.options import check_choice
from ..formats.records import Reading, Record, is_corpus, records_of
from ..formats.sentence import Original
from ..formats.source import Source, suffix_of
from ..formats.text import size_problem
from ..formats.unlabelled import unlabelled_corpus
from ..formats.write.annotation import FIELDS
from ..formats.write.corpus import OUTPUT_FORMATS, Pair
from ..formats.write.suggestions import TASKS
from ..pipeline.lookup import components
from ..targets.registry import TARGETS
from .linking import linked
from .texts import exact_input, is_rule_based, is_warm, zone

Tagged = Generator[Pair, None, None]

BATCH_LENGTH = 100_000  # A batch ends early at this many characters of raw text, or tokens of a corpus.


class Item(NamedTuple):
    """One text to tag."""

    text: Any  # A string, or a Doc with a corpus's tokens.
    origin: Record | Original | None
    has_own_tokens: bool = False  # Whether its file gave the tokens, which must then stay as they are.


@dataclass(frozen=True)
class Task:
    """The options for reading and writing. `tag_files` describes each."""

    to: str = "jsonl"
    format: str | None = None
    encoding: str = "utf-8"
    word_column: int | str | None = None
    text_column: int | str | None = None
    id_column: int | str | None = None
    unit: str | None = None
    paragraphs: bool = False
    targets: Sequence[str] = ()
    fields: Sequence[str] | None = None
    batch_size: int = 1000

    def __post_init__(self) -> None:
        check_choice("to", self.to, OUTPUT_FORMATS)
        self.reading()
        for name in self.fields or ():
            check_choice("fields", name, FIELDS)
        if self.batch_size < 1:
            raise OptionError(Option("batch_size"), f" must be 1 or more, not {self.batch_size}.")

    def reading(self) -> Reading:
        """Return the options for reading. Plain text has a Doc on each line, by default."""
        unit = self.unit or ("paragraph" if self.paragraphs else "line")
        return Reading(self.format, self.encoding, self.text_column, self.id_column, unit, self.word_column)

    def is_docbin(self, source: Source) -> bool:
        """Return whether the input is a .spacy file."""
        suffix = suffix_of(source.origin) if isinstance(source.origin, Path) else ""
        return (self.format or suffix[1:]) == "spacy"

    def writing(self, nlp: Language) -> dict[str, Any]:
        """Return the arguments for `write_corpus`.

        What a base pipeline predicts is left out, unless `fields` asks for it.
        """
        targets = [pipe.target for pipe in components(nlp, self.targets)]
        fields = {name for target in targets for name in TARGETS[target.name].fields}
        keys = [target.spans_key for target in targets if target.spans_key]
        key = None
        if keys and self.to not in ("jsonl", "spacy"):
            if "entity" in fields:
                warnings.warn(
                    f"{self.to} has one column for entities and spans, and the entities take it. "
                    "Write jsonl for both, or choose the target spans.",
                    stacklevel=2,
                )
            else:
                key = keys[0]
                fields = fields | {"entity"}
        if self.to in TASKS and "entity" not in {*fields, *(self.fields or ())}:
            raise ValueError(f"{self.to} takes entities or spans, and the pipeline has neither target.")
        chosen = self.fields or ([name for name in FIELDS if name in fields] if targets else None)
        return {"format": self.to, "fields": chosen, "spans_key": key}


def warn_dropped(name: str, dropped: Counter[str]) -> None:
    """Warn of what was left out, given its counts by reason. Whitespace tokens go unmentioned."""
    if counts := [f"{why}: {n:,}" for why, n in dropped.items() if why != "whitespace tokens"]:
        warnings.warn(f"{name}: left out {', '.join(counts)}.", stacklevel=2)


def read_items(nlp: Language, sources: Sequence[Source], task: Task) -> Iterator[Item]:
    """Yield the texts of records, or Docs with a corpus's tokens and sentences but none of its labels."""
    reading = task.reading()
    for source in sources:
        if is_corpus(source, reading):
            yield from _corpus_items(nlp, source, reading)
            continue
        for record in records_of(source, reading, tidy=True):
            if problem := size_problem(record.text, any_stretch=not is_rule_based(nlp)):
                raise source.error(record.line or 1, f"{problem}. Split it, or use sknn extract.")
            yield Item(record.text, record)


def _corpus_items(nlp: Language, source: Source, reading: Reading) -> Iterator[Item]:
    corpus = unlabelled_corpus(source, reading, nlp.vocab, tokenizer=nlp.tokenizer)

    def pairs() -> Iterator[tuple[Doc, Any]]:
        for doc, original in corpus.with_originals():
            origin = origin_of(doc)
            record = Record(origin.record, doc.text) if origin and origin.record is not None else None
            yield unannotated(doc, keep_sentences=True), (original or record, corpus.files[-1].has_own_tokens)

    by_document = any(pipe.target.marks_spans for pipe in components(nlp))
    for doc, rest in linked(corpus, pairs()) if by_document else pairs():
        yield Item(doc, *rest)


def next_batch(items: Iterator[Item], size: int) -> list[Item]:
    """Take about `size` items, or fewer if they are long. A batch never ends inside a document."""
    batch = []
    length = 0
    for item in items:
        batch.append(item)
        length += len(item.text)
        is_full = len(batch) >= size or length >= BATCH_LENGTH
        if is_full and (isinstance(item.text, str) or not is_linked(item.text)):
            break
    return batch


@contextmanager
def tokens_kept(nlp: Language, *, active: bool = True) -> Iterator[None]:
    """Make the pipeline's components split no token, as the setting `split_tokens = false` does."""
    targets = [pipe.target for pipe in components(nlp) if active and pipe.target.splits_tokens]
    for target in targets:
        target.splits_tokens = False
    try:
        yield
    finally:
        for target in targets:
            target.splits_tokens = True


def tag_items(nlp: Language, items: Iterable[Item]) -> list[Pair]:
    """Tag the items, and return each Doc with its origin."""
    pairs: list[Pair] = []
    for has_own_tokens, group in groupby(items, lambda item: item.has_own_tokens):
        texts, origins, _ = zip(*group, strict=True)
        with tokens_kept(nlp, active=has_own_tokens):
            docs = list(nlp.pipe(exact_input(nlp, text) if isinstance(text, str) else text for text in texts))
        pairs += zip(map(unlinked, docs), origins, strict=True)
    return pairs


def can_free(nlp: Language, sources: Sequence[Source], task: Task) -> bool:
    """Return whether the next batch is to have a memory zone. The .spacy reader keeps Docs across batches."""
    return is_warm(nlp) and not any(map(task.is_docbin, sources))


def tag_stream(nlp: Language, sources: Sequence[Source], task: Task) -> Tagged:
    """Yield each tagged Doc, with its record, or its original lines if it comes from CoNLL-U.

    Use each Doc before asking for the next, which may free its strings. Close the generator afterwards.
    """
    items = read_items(nlp, sources, task)
    while True:
        with zone(nlp, active=can_free(nlp, sources, task)):
            if not (batch := next_batch(items, task.batch_size)):
                return
            yield from tag_items(nlp, batch)
