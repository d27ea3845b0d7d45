"""The function `read_corpus`, which streams annotated Docs from files of any supported format."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TextIO

import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.metadata import LINES_KEY, Origin, set_origin
from ..errors import Option, OptionError
from . import conllu, docbin
from .detection import detect_format
from .discovery import Input, corpus_refusal, find_named_inputs, find_redundant_entries
from .documents import group_documents, join
from .exports import brat, pubtator
from .exports import sentences as json_sentences
from .exports.drift import SpanCounts
from .labels import apply_labels, decide_schemes, report_lookalikes
from .options import Options
from .sentence import Original, Sentence
from .source import Source
from .tables import columns, inline, sheets, workbook

_PARSERS = {
    "conllu": conllu.parse,
    "columns": columns.parse,
    "inline": inline.parse,
    "csv": sheets.parse,
    "xlsx": workbook.parse,
    "json": json_sentences.parse,
    "jsonl": json_sentences.parse,
    "brat": brat.parse,
    "pubtator": pubtator.parse,
}

Pairs = Iterator[tuple[Doc, Original | None]]


@dataclass
class FileReport:
    """A report on how one file was read."""

    name: str
    format: str
    choices: dict[str, str]  # What was decided, such as the column that holds the words.
    n_documents: int = 0  # The number of document starts that the file marks.
    has_own_tokens: bool = True  # Whether the file gave the tokens of its latest Doc, and not only text.


class Corpus(Iterator[Doc]):
    """An iterator over the Docs of some corpus files, with a report on what it has read.

    skipped (Counter[str]): Counts, by reason, of what the finished files hold that is in no Doc.
    files (list[FileReport]): A report on each file opened so far.
    """

    def __init__(self, paths: Input | Iterable[Input], vocab: Vocab, options: Options) -> None:
        self.skipped: Counter[str] = Counter()
        self.files: list[FileReport] = []
        self._vocab = vocab
        self._options = options
        self._span_counts = SpanCounts()
        self._redundant: dict[Path | TextIO, set[int]] = {}  # By file of a Doccano project's member.
        self._pairs = self._read_all(find_named_inputs(paths, self.skipped, partial(corpus_refusal, options)))
        _warn("Folders", self.skipped, Counter())

    def __next__(self) -> Doc:
        return next(self._pairs)[0]

    def with_originals(self) -> Pairs:
        """Iterate over the Docs, each paired with the CoNLL-U lines that it was read from.

        RETURNS (Iterator[tuple[Doc, tuple[str, ...] | None]]): Pairs for `nlp.pipe(as_tuples=True)` and
            `write_corpus`. The lines are None for other formats.
        """
        return self._pairs

    def _read_all(self, inputs: list[tuple[str | None, Path | TextIO]]) -> Pairs:
        """Read the inputs in turn. Then judge their offsets, and warn once of all that was left out."""
        dropped: Counter[str] = Counter()
        changed: Counter[str] = Counter()
        names = []
        self._redundant = find_redundant_entries([origin for _, origin in inputs], self._options)
        for name, origin in inputs:
            source = Source(origin, self._options.encoding, name)
            is_empty = True
            for pair in self._read(source):
                is_empty = False
                _issue_warnings(source)
                yield pair
            _issue_warnings(source)
            if n_redundant := len(self._redundant.get(origin, ())):
                source.skipped["texts that another member's file has too"] += n_redundant
            elif is_empty:
                warnings.warn(f"{source.name} holds no sentences.", stacklevel=3)
            self.skipped += source.skipped + source.dropped + source.changed
            dropped += source.dropped
            changed += source.changed
            if source.dropped + source.changed:
                names.append(source.name)
        if self._options.misaligned == "error" and (problem := self._span_counts.problem()):
            remedy = "Correct the offsets, or leave such spans unlabelled with "
            raise OptionError(f"{problem} {remedy}", Option("misaligned", "skip"), ".")
        if names:
            name = names[0] if len(names) == 1 else f"{len(names):,} files, from {names[0]}"
            _warn(name, dropped, changed, self._span_counts.first_bad)

    def _read(self, source: Source) -> Pairs:
        """Detect the format of one input, and yield its Docs."""
        report = FileReport(source.name, detect_format(source, self._options), source.choices)
        self.files.append(report)
        keeps_documents = self._options.documents
        if report.format == "spacy":
            for number, doc in docbin.read(source, self._vocab, keeps_documents):
                report.n_documents = number
                yield self._with_source(doc, source, [number], Origin()), None
            return
        sentences = self._labelled(source, report)
        if keeps_documents:
            sentences = map(join, group_documents(sentences, source))
        for sentence in sentences:
            report.has_own_tokens = sentence.has_own_tokens
            doc = sentence.to_doc(self._vocab)
            yield self._with_source(doc, source, sentence.numbers, sentence.origin), sentence.original

    def _labelled(self, source: Source, report: FileReport) -> Iterator[Sentence]:
        """Parse the sentences, and turn their label columns into tags or entities."""
        options = self._options
        parse: Callable[[Source, Options], Iterator[Sentence]] = _PARSERS[report.format]
        if parse is json_sentences.parse:
            parse = partial(json_sentences.parse, redundant=self._redundant.get(source.origin, ()))
        schemes = None
        tags: Counter[str] = Counter()
        entities: Counter[str] = Counter()
        for sentence in parse(source, options):
            if sentence.labels:
                if schemes is None:
                    schemes = decide_schemes(parse(source.dry_run(), options), options.label_type, source)
                apply_labels(sentence, schemes, options.label_type, source)
                tags.update(sentence.tags or ())
            if sentence.ents:
                entities.update(sentence.ents)
            if sentence.span_counts:
                self._span_counts.add(
                    sentence.span_counts, f"{source.name}, {source.unit} {sentence.numbers[0]}"
                )
            report.n_documents += sentence.starts_document
            yield sentence
        types = Counter({label[2:]: n for label, n in entities.items() if label[:1] == "B"})
        report_lookalikes(types | tags, source)

    def _with_source(self, doc: Doc, source: Source, numbers: Sequence[int], origin: Origin) -> Doc:
        """Store the Doc's origin in it. `numbers` has the line of each word, or one for all."""
        if source.origin in self._redundant:  # Doccano names each file for its member.
            origin = origin._replace(annotator=Path(source.name).name.partition(".json")[0])
        set_origin(doc, Origin(source.name, numbers[0], *origin[2:]))
        if self._options.documents:
            starts = [token.i for token in doc if token.is_sent_start or token.i == 0]
            doc.user_data[LINES_KEY] = [numbers[min(i, len(numbers) - 1)] for i in starts]
        return doc


def _issue_warnings(source: Source) -> None:
    """Issue the warnings that the source has queued."""
    while source.warnings:
        warnings.warn(source.warnings.pop(0), stacklevel=4)


def _warn(name: str, dropped: Counter[str], changed: Counter[str], first_bad: str = "") -> None:
    """Issue one warning with the counts of all that was dropped or changed."""
    clauses = [f"{reason}: {n:,}" for reason, n in changed.items()]
    if dropped:
        clauses.insert(0, "left out " + ", ".join(f"{reason}: {n:,}" for reason, n in dropped.items()))
    if clauses:
        example = f" The words of such spans are unlabelled. The first is in {first_bad}" if first_bad else ""
        warnings.warn(f"{name}: {'; '.join(clauses)}.{example}", stacklevel=4)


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
    documents: bool = False,
) -> Corpus:
    """Stream annotated Docs, one for each sentence, with the corpus's own tokens.

    `doc[0]._.sknn_source` is the path and the line where a Doc starts. With `documents`,
    `doc[0]._.sknn_lines` lists the line where each of its sentences starts.
    `doc[0]._.sknn_record` is the record's id, the Doc's offset in it and the annotator, if the file says.

    path (str | PathLike | TextIO | Iterable): A file, a folder, an open text stream, or a list of those.
    vocab (Vocab): The vocabulary of the new Docs.
    format (str | None): "conllu", "columns", "inline", "csv", "tsv", "xlsx", "json", "jsonl", "brat",
        "pubtator" or "spacy". By default, it is detected from each file's extension or first lines.
    encoding (str): The text encoding of the files.
    word_column (int | str | None): The column of words, as a position from 0, a name in the header or a JSON
        key. A negative position counts from the end. By default, it is detected from the header or the
        values.
    label_column (int | str | None): The column of labels, given in the same way.
    label_type (str | None): "entities", "tags", "pos" or "none". By default, it is detected from each file's
        labels.
    label_names (Sequence[str] | None): The names of labels that a file gives as numbers.
    ignore (Sequence[str]): CoNLL-U fields to leave unread, among "lemma", "upos", "xpos", "feats", "head" and
        "ner".
    misaligned (str): What to do if many spans have offsets that do not fit their text. "error" raises an
        error once all is read, and "skip" does not. Either way, their tokens are left unlabelled.
    tokenizer (Callable[[str], Doc] | None): Splits text that comes without tokens. By default, spaCy's
        tokenizer for the vocabulary's language. A token is cut where a span begins or ends inside it.
    documents (bool): Whether to make a Doc of each document that a file marks, with its sentence starts.
    RETURNS (Corpus): An iterator over the Docs. It reads the files as it goes.
    RAISES (ValueError): If an option is invalid or a path has no corpus file. A malformed file raises during
        iteration, and the message gives the file and the line.
    """
    if not isinstance(vocab, Vocab):
        raise ValueError(f"read_corpus needs a Vocab, not {type(vocab).__name__}. Pass nlp.vocab.")
    blank = cache(lambda: spacy.blank(vocab.lang or "xx"))
    tokenizer = tokenizer or (lambda text: blank().tokenizer(text))
    options = Options(
        format=format,
        encoding=encoding,
        word_column=word_column,
        label_column=label_column,
        label_type=label_type,
        label_names=label_names,
        ignore=ignore,
        misaligned=misaligned,
        tokenizer=tokenizer,
        documents=documents,
    )
    return Corpus(path, vocab, options)
