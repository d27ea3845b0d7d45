"""Reading raw text or corpus files, and tagging them a batch at a time."""

import warnings
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.metadata import is_linked, unlinked
from ..errors import Option, OptionError, OptionWarning
from ..formats import read_corpus, unannotated
from ..formats.discovery import CORPUS_SUFFIXES, find_inputs
from ..formats.options import CONLLU_FIELDS, FORMATS, check_choice, check_encoding
from ..formats.sentence import Original
from ..formats.source import Source, suffix_of
from ..formats.text import read_texts
from ..formats.write.annotation import FIELDS
from ..formats.write.corpus import OUTPUT_FORMATS
from ..pipeline.lookup import components
from ..targets.registry import TARGETS
from ..tokenizer import LEARNED
from .linking import linked

Origin = Path | TextIO
Item = tuple[str | Doc, Original | None]
Tagged = Generator[tuple[Doc, Original | None], None, None]

BATCH_LENGTH = 100_000  # A batch ends early at this many characters of raw text, or tokens of a corpus.
UNLABELLED: dict[str, Any] = {"label_type": "none", "ignore": CONLLU_FIELDS}
_N_SNIFFED_LINES = 5  # Warn if this many first lines of raw text all look like rows of a corpus.


@dataclass(frozen=True)
class Task:
    """The options for reading and writing. `tag_files` describes each."""

    to: str = "jsonl"
    format: str | None = None
    encoding: str = "utf-8"
    word_column: int | str | None = None
    paragraphs: bool = False
    targets: Sequence[str] = ()
    fields: Sequence[str] | None = None
    batch_size: int = 1000

    def __post_init__(self) -> None:
        check_choice("to", self.to, OUTPUT_FORMATS)
        check_choice("format", self.format or "text", ("text", *FORMATS))
        check_encoding(self.encoding)
        for name in self.fields or ():
            check_choice("fields", name, FIELDS)
        if self.batch_size < 1:
            raise OptionError(Option("batch_size"), f" must be 1 or more, not {self.batch_size}.")

    def is_text(self, origin: Origin) -> bool:
        """Return whether the input is read as raw text, by `format` or else by its extension."""
        suffix = suffix_of(origin) if isinstance(origin, Path) else ""
        return self.format == "text" if self.format else suffix not in CORPUS_SUFFIXES - {".txt"}

    def is_docbin(self, origin: Origin) -> bool:
        """Return whether the input is a .spacy file."""
        suffix = suffix_of(origin) if isinstance(origin, Path) else ""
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
        chosen = self.fields or ([name for name in FIELDS if name in fields] if targets else None)
        return {"format": self.to, "fields": chosen, "spans_key": key}


def find_origins(paths: Sequence[Any]) -> list[Origin]:
    """Expand folders into their files, and warn of the files that are left out."""
    passed_over: Counter[str] = Counter()
    origins = find_inputs(paths, passed_over)
    warn_dropped("Folders", passed_over)
    return origins


def warn_dropped(name: str, dropped: Counter[str]) -> None:
    """Warn of what was left out, given its counts by reason. Whitespace tokens go unmentioned."""
    if counts := [f"{why}: {n:,}" for why, n in dropped.items() if why != "whitespace tokens"]:
        warnings.warn(f"{name}: left out {', '.join(counts)}.", stacklevel=2)


def read_items(nlp: Language, origins: Sequence[Origin], task: Task) -> Iterator[Item]:
    """Yield raw texts, or Docs with a corpus's tokens and sentences but none of its labels."""
    by_document = any(pipe.target.marks_spans for pipe in components(nlp))
    for origin in origins:
        if task.is_text(origin):
            yield from ((text, None) for text in _texts(Source(origin, task.encoding), task, nlp))
            continue
        options = UNLABELLED | {name: getattr(task, name) for name in ("format", "encoding", "word_column")}
        corpus = read_corpus(origin, nlp.vocab, tokenizer=nlp.tokenizer, **options)
        pairs = (
            (unannotated(doc, keep_sentences=True), original) for doc, original in corpus.with_originals()
        )
        yield from linked(corpus, pairs) if by_document else pairs


def _texts(source: Source, task: Task, nlp: Language) -> Iterator[str]:
    """Yield the texts of a raw file, and warn if it is empty or looks like a corpus."""
    n_rows = 0
    i = -1
    is_learned = nlp.config["nlp"]["tokenizer"].get("@tokenizers") == LEARNED
    for i, text in enumerate(read_texts(source, paragraphs=task.paragraphs, any_stretch=is_learned)):
        n_rows += "\t" in text or text.startswith(('{"', "# ", "-DOCSTART-"))
        if n_rows == i + 1 == _N_SNIFFED_LINES and not task.format:
            cause = f"{source.name} is read as raw text, but looks like a corpus. Say which with "
            choices = (Option("format", "columns"), ", conllu, jsonl or text.")
            warnings.warn(OptionWarning(cause, *choices), stacklevel=2)
        yield text
    if i < 0:
        warnings.warn(f"{source.name} holds no text.", stacklevel=2)


def next_batch(items: Iterator[Item], size: int) -> list[Item]:
    """Take about `size` items, or fewer if they are long. A batch never ends inside a document."""
    batch = []
    length = 0
    for item in items:
        batch.append(item)
        length += len(item[0])
        is_full = len(batch) >= size or length >= BATCH_LENGTH
        if is_full and (isinstance(item[0], str) or not is_linked(item[0])):
            break
    return batch


@contextmanager
def zone(nlp: Language, *, active: bool = True) -> Iterator[None]:
    """Open a memory zone, which frees the strings that are added to the vocabulary inside it.

    Unlike `nlp.memory_zone`, it also cleans up after an exception.
    """
    inner = nlp.memory_zone()
    if active:
        inner.__enter__()
    try:
        yield
    finally:
        if active:
            inner.__exit__(None, None, None)


def can_free(origins: Sequence[Origin], task: Task) -> bool:
    """Return whether each batch may have a memory zone. The .spacy reader keeps Docs across batches."""
    return not any(map(task.is_docbin, origins))


def tag_stream(nlp: Language, origins: Sequence[Origin], task: Task) -> Tagged:
    """Yield each tagged Doc, with its original lines if it comes from a corpus.

    Use each Doc before asking for the next, which may free its strings. Close the generator afterwards.
    """
    items = read_items(nlp, origins, task)
    frees = can_free(origins, task)
    while True:
        with zone(nlp, active=frees):
            if not (batch := next_batch(items, task.batch_size)):
                return
            docs = list(nlp.pipe(item for item, _ in batch))
            yield from zip(map(unlinked, docs), (original for _, original in batch), strict=True)
