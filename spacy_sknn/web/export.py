"""Exporting a pipeline's labelled sentences, as a corpus or on the records that they are from.

The examples file holds no text but the answered sentences. The records are read again from their files,
so an export always fits those as they are now.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces
from spacy.vocab import Vocab

from ..doc.metadata import Origin, origin_of
from ..formats import write_corpus
from ..formats.exports.entities import SPANS_KEY
from ..formats.records import Record
from ..formats.text import MAX_TEXT_CHARS
from ..formats.write.corpus import opened
from ..formats.write.jsonl import to_json
from ..formats.write.suggestions import TASKS
from ..pipeline.component import SkNN
from ..storage.examples_corpus import Labelled, read_labelled
from ..storage.journal import read_setting
from ..targets.registry import TARGETS
from .marks import spelled
from .pool import Entry, Pool, one_sentence
from .reading import read_again

RECORDS = "records"  # The format that has a line of JSON for each record.


def export(path: Path, pipes: Sequence[SkNN], destination: Path | TextIO, format: str) -> Counter[str]:
    """Write the labelled sentences of an examples file, and count what the format could not hold."""
    if format == RECORDS and not any(pipe.target.marks_spans for pipe in pipes):
        raise ValueError("records hold entities or spans. For tags, jsonl gives each sentence's record.")
    targets = {pipe.name: pipe.target.name for pipe in pipes}
    sentences = read_labelled(path, targets, warn_of_terms=False)
    if not sentences:
        raise ValueError(f"{path.name} holds no labelled sentence yet.")
    vocab = Vocab()
    placed = [(each.to_doc(vocab), entry) for each, entry in _placed(sentences, _read_pool(path))]
    if format == RECORDS:
        with opened(destination) as stream:
            stream.writelines(to_json(line) + "\n" for line in _lines(placed))
        return Counter()
    docs = [doc for doc, _ in placed]
    # The examples file gives spans back as entities, unless a component has entities of its own.
    has_entities = any("entity" in TARGETS[name].fields for name in targets.values() if name in TARGETS)
    keys = [pipe.target.spans_key for pipe in pipes if pipe.target.spans_key and not has_entities]
    for doc in docs:
        spans = list(doc.spans.pop(SPANS_KEY, doc.ents) if keys else ())
        doc.spans.update(dict.fromkeys(keys, spans))
    key = keys[0] if keys and format in TASKS else None
    return write_corpus(((doc, _as_record(doc)) for doc in docs), destination, format=format, spans_key=key)


def download(path: Path, pipe: SkNN, format: str) -> bytes:
    """Return one component's labelled sentences as the contents of a file."""
    data = BytesIO()
    stream = TextIOWrapper(data, encoding="utf-8", newline="\n", write_through=True)
    export(path, [pipe], stream, format)
    return data.getvalue()


def _as_record(doc: Doc) -> Record | None:
    """Return a sentence with the id of its record and its offset there, if those are known."""
    origin = origin_of(doc) or Origin()
    return None if origin.record is None else Record(origin.record, doc.text, {"offset": origin.offset})


def _read_pool(path: Path) -> Pool:
    """Read all the files that the page has been given, and warn of those that cannot be read."""
    sources = {file: own for some in read_setting(path, "sources").values() for file, own in some.items()}
    entries = []
    for file, description in sources.items():
        try:
            with warnings.catch_warnings():  # The page has given these.
                warnings.simplefilter("ignore")
                entries += read_again(file, description)
        except (ValueError, OSError):
            warnings.warn(f"cannot read {file}, so its answers come without their records.", stacklevel=2)
    return Pool(entries, Tokenizer(Vocab()))


def _placed(sentences: Sequence[Labelled], pool: Pool) -> Iterator[tuple[Labelled, Entry | None]]:
    """Yield each sentence once for each place that has it, or once by itself if the pool has none.

    Where two sentences overlap, the later one counts.
    """
    taken = set[int]()
    found: list[list[tuple[Labelled, Entry | None]]] = []
    for sentence in reversed(sentences):
        places = pool.places(spelled(sentence.text)) if pool.entries else []
        fitting = [(place, moved) for place in places if (moved := _moved(sentence, pool.at(place)))]
        found.append([] if fitting else [(_unplaced(sentence, pool), None)])
        for place, moved in fitting:
            if taken.isdisjoint(place):
                taken.update(place)
                found[-1].append((moved, pool.at(place)))
    return (pair for pairs in reversed(found) for pair in pairs)


def _moved(sentence: Labelled, entry: Entry) -> Labelled | None:
    """Return the sentence with the entry's whitespace and origin, or None if that would part a word."""
    if spelled(sentence.text) == entry.text:
        return sentence._replace(origin=entry.origin)
    with suppress(ValueError):
        words, spaces = get_words_and_spaces([w for w in sentence.text.words if not w.isspace()], entry.text)
        return sentence._replace(text=one_sentence(words, spaces), origin=entry.origin)
    return None


def _unplaced(sentence: Labelled, pool: Pool) -> Labelled:
    """Return the sentence, without its record's id if the record is at hand and no longer has it."""
    origin = sentence.origin
    return sentence._replace(origin=Origin(origin.file)) if origin and origin.file in pool.files else sentence


def _lines(placed: Sequence[tuple[Doc, Entry | None]]) -> Iterator[dict[str, Any]]:
    """Yield each record that has an answer, with its spans and the stretches that were answered.

    A sentence comes by itself, with its offset, if its record is not at hand or is too long to read back.
    """
    lines: dict[int, dict[str, Any]] = {}
    for doc, entry in placed:
        if entry and len(entry.record.text) <= MAX_TEXT_CHARS:
            record = entry.record
            head = {"id": record.id, "text": record.text} | ({"meta": record.fields} if record.fields else {})
            line = lines.setdefault(id(record), head | {"spans": [], "answered": []})
            shift = entry.offset
        else:
            origin = origin_of(doc) or Origin()
            head = {"id": origin.record, "offset": origin.offset, "text": doc.text}
            line = lines[id(doc)] = head | {"spans": [], "answered": []}
            shift = 0
        for span in (span for span in doc.spans.get(SPANS_KEY, doc.ents) if span.label):
            bounds = {"start": shift + span.start_char, "end": shift + span.end_char}
            line["spans"].append(bounds | {"label": span.label_, "text": span.text})
        for is_known, run in groupby(doc, key=lambda token: token.ent_iob != 0):
            if is_known:
                tokens = list(run)
                line["answered"].append([shift + tokens[0].idx, shift + tokens[-1].idx + len(tokens[-1])])
    for line in lines.values():
        line["spans"].sort(key=lambda span: span["start"])
        line["answered"].sort()
        yield line
