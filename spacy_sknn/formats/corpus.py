"""`read_corpus`: annotated Docs from files of any supported format."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TextIO

import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from . import columns, conllu, docbin, jsonl, sheets
from .discovery import Input, detect_format, find_inputs
from .labels import apply_labels, decide_types
from .options import Options
from .sentence import Original
from .source import Source

_PARSERS = {"conllu": conllu.parse, "columns": columns.parse, "csv": sheets.parse, "jsonl": jsonl.parse}


class Corpus(Iterator[Doc]):
    """An iterator of Docs. `skipped` counts, by reason, what the finished files hold and no Doc does."""

    def __init__(self, paths: Input | Iterable[Input], vocab: Vocab, options: Options) -> None:
        self.skipped: Counter[str] = Counter()
        self._vocab = vocab
        self._options = options
        self._pairs = self._read_all(find_inputs(paths, self.skipped))
        _warn("Folders", self.skipped)

    def __next__(self) -> Doc:
        return next(self._pairs)[0]

    def with_originals(self) -> Iterator[tuple[Doc, Original | None]]:
        """Each Doc with its CoNLL-U lines, if any, for `nlp.pipe(as_tuples=True)` and `write_corpus`."""
        return self._pairs

    def _read_all(self, inputs: list[Path | TextIO]) -> Iterator[tuple[Doc, Original | None]]:
        for origin in inputs:
            source = Source(origin, self._options.encoding)
            is_empty = True
            for pair in self._read(source):
                is_empty = False
                yield pair
            if is_empty:
                warnings.warn(f"{source.name} holds no sentences.", stacklevel=3)
            self.skipped += source.skipped + source.dropped
            _warn(source.name, +source.dropped)

    def _read(self, source: Source) -> Iterator[tuple[Doc, Original | None]]:
        options = self._options
        format = detect_format(source, options)
        if format == "spacy":
            yield from ((doc, None) for doc in docbin.read(source, self._vocab))
            return
        parse = _PARSERS[format]
        types = None
        for sentence in parse(source.lines(), source, options):
            if sentence.labels:
                if types is None:
                    trial = parse(*source.rehearsal(), options)
                    types = {} if options.label_type else decide_types(trial, source)
                apply_labels(sentence, types, options.label_type, source)
            yield sentence.to_doc(self._vocab), sentence.original


def _warn(name: str, dropped: Counter[str]) -> None:
    if dropped:
        counts = ", ".join(f"{reason}: {n:,}" for reason, n in dropped.items())
        warnings.warn(f"{name}: left out {counts}.", stacklevel=4)


def read_corpus(
    path: Input | Iterable[Input],
    vocab: Vocab,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    word_column: int | str | None = None,
    label_column: int | str | None = None,
    label_type: str | None = None,
    label_names: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    misaligned: str = "error",
    tokenizer: Callable[[str], Doc] | None = None,
) -> Corpus:
    """Stream annotated Docs, one a sentence, with the corpus's own tokens.

    path: a file, a folder, an open text stream, or a list of those.
    format: "conllu", "columns", "csv", "tsv", "jsonl" or "spacy". By default, each file's extension
        or first lines decide.
    word_column, label_column: a position from 0 (negative counts from the end), a header's name or a
        JSON key. By default the first and the last column, or those that a header names.
    label_type: "entities", "tags", "pos" or "none". By default, each file's labels decide.
    label_names: the names of labels that a JSONL file gives as numbers.
    ignore: CoNLL-U fields to leave unread, among "lemma", "upos", "xpos", "feats", "head" and "ner".
    misaligned: "skip" leaves tokens unlabelled where a JSONL offset falls inside one; "error" stops.
    tokenizer: splits JSONL text that comes without tokens. By default, spaCy's for the vocab's language.
    """
    if not isinstance(vocab, Vocab):
        raise ValueError(f"read_corpus needs a Vocab, not {type(vocab).__name__}. Pass nlp.vocab.")
    blank = cache(lambda: spacy.blank(vocab.lang or "xx"))
    tokenizer = tokenizer or (lambda text: blank().tokenizer(text))
    options = Options(
        format, encoding, word_column, label_column, label_type, label_names, ignore, misaligned, tokenizer
    )
    return Corpus(path, vocab, options)
