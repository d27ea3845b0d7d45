"""Reading files into a pool of sentences."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sentencex import get_sentence_boundaries
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.metadata import Origin, origin_of
from ..errors import Option, OptionWarning
from ..formats.records import Reading, Record, is_corpus, records_of
from ..formats.source import Source
from ..formats.unlabelled import unlabelled_corpus
from .marks import spelled
from .pool import Entry, one_sentence

MAX_SENTENCES = 1_000_000
MAX_CHARS = 700  # A longer sentence is cut, at a space if it has one.
MAX_TOKENS = 300  # A longer tokenized sentence is cut.
MAX_SHOWN_CHARS = 10_000  # The most that the page shows at once, of a whole record or of joined sentences.
MAX_SPLIT_CHARS = 50_000  # The most that the splitter gets at once, since its time grows faster than that.
WRAPPED = 0.3  # A file looks hard-wrapped if this share of its lines continue the previous line's sentence.
N_SNIFFED_CHARS = 20_000

_LINE = re.compile(r"\S[^\r\n]*")
_PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_EVERYTHING = re.compile(r"\S.*", re.DOTALL)
_ITEM_NUMBER = re.compile(r"\s*\d{1,2}\. +")
_LINE_BREAK = re.compile(r"(\w?)\r?\n(\w?)")


@dataclass(frozen=True)
class Splitting:
    """How records are cut into the pool's entries."""

    lang: str
    paragraphs: bool = False  # Whether a blank line ends a text in a plain file, and a line break does not.
    whole: bool = False  # Whether an entry is a whole record or paragraph, and not a sentence.


def read_entries(sources: Iterable[Source], reading: Reading, splitting: Splitting) -> list[Entry]:
    """Read the sentences of records, or of corpus files without their labels."""
    entries = []
    for source in sources:
        for entry in _entries(source, reading, splitting):
            entries.append(entry)
            if len(entries) > MAX_SENTENCES:
                raise ValueError(f"there are more than {MAX_SENTENCES:,} sentences, the limit. Use a sample.")
    return entries


def describe_sources(sources: Iterable[Source], reading: Reading, splitting: Splitting) -> dict[str, Any]:
    """Return, by absolute path, what `read_again` needs to know of each file. It is data for JSON."""
    options = {"reading": asdict(reading), "lang": splitting.lang, "paragraphs": splitting.paragraphs}
    return {
        _path(source): {"name": source.name, "is_alone": source.is_alone, **options}
        for source in sources
        if source.is_file
    }


def read_again(path: str, description: dict[str, Any]) -> list[Entry]:
    """Read the sentences of a file as it is now, with the ids that its records had on the page."""
    reading = Reading(**description["reading"])
    source = Source(Path(path), reading.encoding, description["name"])
    source.is_alone = description["is_alone"]
    return read_entries([source], reading, Splitting(description["lang"], description["paragraphs"]))


def _path(source: Source) -> str:
    return os.path.abspath(source.origin) if isinstance(source.origin, Path) else source.name


def _entries(source: Source, reading: Reading, splitting: Splitting) -> Iterator[Entry]:
    """Yield the entries of one input."""
    has_tokens = is_corpus(source, reading)
    is_plain = not has_tokens and reading.format_of(source) == "text"
    passages = _EVERYTHING
    if is_plain and splitting.paragraphs:
        passages = _PARAGRAPH
    elif is_plain and not splitting.whole:
        passages = _LINE
    path = _path(source)
    for item in _corpus(source, reading) if has_tokens else records_of(source, reading):
        if isinstance(item, Entry):
            yield item
            continue
        record = item._replace(file=path)
        if passages is _LINE:
            _warn_if_wrapped(source, record.text[:N_SNIFFED_CHARS])
        line = record.line
        counted = 0
        for passage in passages.finditer(record.text):
            sentences = []
            for offset, text in _sentences(passage[0], splitting.lang):
                offset += passage.start()
                if is_plain and line:
                    line += record.text.count("\n", counted, offset)
                    counted = offset
                sentences.append(Entry(text, record, offset, line))
            yield from _grouped(sentences) if splitting.whole else sentences


def _warn_if_wrapped(source: Source, text: str) -> None:
    breaks = _LINE_BREAK.findall(text)
    if sum(before.isalpha() and after.islower() for before, after in breaks) > WRAPPED * len(breaks):
        cause = f"{source.name} seems to break lines inside its sentences. If so, join them with "
        warnings.warn(OptionWarning(cause, Option("paragraphs"), "."), stacklevel=2)


def _corpus(source: Source, reading: Reading) -> Iterator[Entry | Record]:
    """Yield the tokenized sentences of a corpus file, and a record for each text without tokens."""
    vocab = Vocab()
    path = _path(source)
    for doc in unlabelled_corpus(
        source, reading, vocab, tokenizer=lambda text: Doc(vocab, [text] if text else [])
    ):
        origin = origin_of(doc) or Origin()
        id = f"{source.name}:{origin.line}" if origin.record is None else origin.record
        record = Record(id, doc.text, {}, path, origin.line)
        if len(doc) == 1:
            yield record
            continue
        for start in range(0, len(doc), MAX_TOKENS):
            some = doc[start : start + MAX_TOKENS]
            text = one_sentence([token.text for token in some], (bool(token.whitespace_) for token in some))
            if some.text.strip():
                yield Entry(spelled(text), record, some.start_char, origin.line, text)


def _sentence_ends(text: str, lang: str) -> Iterator[int]:
    """Yield the end of each sentence. The number of an item in a list is no sentence by itself."""
    start = 0
    while start < len(text):
        window = text[start : start + MAX_SPLIT_CHARS]
        found = get_sentence_boundaries(lang, window)[:-1]  # The last may go on after the window.
        ends = [each["end_index"] for each in found if not _ITEM_NUMBER.fullmatch(each["text"])]
        if not ends or start + len(window) == len(text):
            ends.append(len(window))
        yield from (start + end for end in ends)
        start += ends[-1]


def _sentences(text: str, lang: str) -> Iterator[tuple[int, str]]:
    """Yield each sentence with its offset, and without the whitespace round it."""
    start = 0
    for end in _sentence_ends(text, lang):
        while start < end:
            cut = end
            if end - start > MAX_CHARS:
                space = max(text.rfind(blank, start, start + MAX_CHARS) for blank in " \n")
                cut = space + 1 if space > start else start + MAX_CHARS
            if sentence := text[start:cut].strip():
                yield text.index(sentence, start), sentence
            start = cut


def _grouped(sentences: list[Entry]) -> Iterator[Entry]:
    """Join a passage's sentences into as few entries as the page can show."""
    first = 0
    for i, entry in enumerate(sentences):
        following = sentences[i + 1] if i + 1 < len(sentences) else None
        if (
            not following
            or following.offset + len(following.text) - sentences[first].offset > MAX_SHOWN_CHARS
        ):
            yield sentences[first].through(entry)._replace(is_sentence=False)
            first = i + 1
