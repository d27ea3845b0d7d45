"""The function `write_corpus`, which writes Docs to a file or a stream in any supported format."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from spacy.tokens import Doc

from ...scratch import scratch_folder
from ..options import WRITTEN_FORMATS, check_choice
from ..records import Record
from ..sentence import Original
from .annotation import FIELDS, entity_labels, entity_spans
from .conllu import ConlluWriter
from .docbin import write_docbin
from .jsonl import jsonl_entry, to_json
from .rows import RowWriter
from .suggestions import TASKS

Pair = tuple[Doc, Original | Record | None]  # A Doc, with the CoNLL-U lines or the record that it came from.

LINE_FORMATS = ("jsonl", *TASKS)  # Each Doc is a line that depends on no other.
OUTPUT_FORMATS = ("table", *WRITTEN_FORMATS, *TASKS)
OUTPUT_SUFFIXES = {
    **{f".{format}": format for format in ("conllu", "spacy", "csv", "tsv", "jsonl")},
    ".ndjson": "jsonl",
    **dict.fromkeys((".conll", ".iob", ".bio", ".txt"), "columns"),
}


def write_corpus(
    docs: Iterable[Doc | Pair],
    destination: str | os.PathLike | TextIO,
    *,
    format: str | None = None,
    fields: Sequence[str] | None = None,
    spans_key: str | None = None,
) -> Counter[str]:
    """Write Docs to a file or a stream, as they come.

    docs (Iterable[Doc | tuple]): The Docs, or the pairs that `Corpus.with_originals` gives. With pairs,
        CoNLL-U output keeps the comments and the other cells of the original lines. A Doc may also be paired
        with the `Record` of its text, whose id and fields JSON output then keeps.
    destination (str | PathLike | TextIO): A path or an open text stream. An existing file is replaced only
        once everything is written.
    format (str | None): "conllu", "columns", "csv", "tsv", "jsonl", "spacy" or "table". Or "label-studio",
        "prodigy" or "doccano", for suggestions that those import. By default, the path's extension decides.
    fields (Sequence[str] | None): The annotation to write, among "lemma", "pos", "tag", "morph", "head",
        "dep" and "entity". A .spacy file always holds all of it.
    spans_key (str | None): The key of a span group to write in place of the entities.
    RETURNS (Counter[str]): Counts, by reason, of what the format could not hold and was left out.
    RAISES (ValueError): If the format or a field is unknown, the path is not a file in an existing folder, or
        a word or a label would not be read back as it is.
    """
    if format is None:
        name = os.fspath(destination) if isinstance(destination, str | os.PathLike) else "a stream"
        if (format := OUTPUT_SUFFIXES.get(Path(name).suffix.lower())) is None:
            raise ValueError(f"No format goes with {name}. Set format to one of {', '.join(OUTPUT_FORMATS)}.")
    check_choice("format", format, OUTPUT_FORMATS)
    fields = [fields] if isinstance(fields, str) else fields
    for field in fields or ():
        check_choice("fields", field, FIELDS)
    if isinstance(docs, Doc):
        docs = [docs]
    pairs = (item if isinstance(item, tuple) else (item, None) for item in docs)
    dropped: Counter[str] = Counter()
    with opened(destination) as stream:
        if format == "spacy":
            if not hasattr(stream, "buffer"):
                raise ValueError("spacy is a binary format, and the stream takes only text. Give a path.")
            stream.flush()
            write_docbin((doc for doc, _ in pairs), stream.buffer)
        else:
            write_rendered(render(pairs, dropped, format, fields, spans_key), stream, format)
    return +dropped


def render(
    pairs: Iterable[Pair],
    dropped: Counter[str],
    format: str,
    fields: Sequence[str] | None,
    spans_key: str | None,
) -> Iterator[str]:
    """Yield each Doc as text, and count in `dropped` what the format cannot hold."""
    chosen = FIELDS if fields is None else fields
    rows = ConlluWriter(chosen, dropped) if format == "conllu" else RowWriter(format, fields, dropped)
    for doc, origin in pairs:
        record = origin if isinstance(origin, Record) else None
        lines = None if isinstance(origin, Record) else origin
        if format == "jsonl":
            yield to_json(jsonl_entry(doc, record, chosen, spans_key, dropped)) + "\n"
        elif format not in TASKS:
            yield rows(doc, lines, entity_labels(doc, spans_key, dropped))
        elif (record := record or Record(None, doc.text)).text.strip():
            yield to_json(TASKS[format](doc, record, entity_spans(doc, spans_key))) + "\n"
        else:
            dropped["records without text"] += 1


def write_rendered(texts: Iterable[str], stream: TextIO, format: str) -> None:
    """Write what `render` yields. Label Studio does not read JSON Lines, so its tasks become one array."""
    if format != "label-studio":
        stream.writelines(texts)
        return
    stream.write("[")
    for i, line in enumerate(texts):
        stream.write((",\n" if i else "\n") + line[:-1])
    stream.write("\n]\n")


@contextmanager
def opened(destination: str | os.PathLike | TextIO) -> Iterator[TextIO]:
    """Open the destination for writing. A file is written under a temporary name, and renamed on success."""
    if not isinstance(destination, str | os.PathLike):
        yield destination
        return
    path = Path(destination).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    path = path.resolve()
    with scratch_folder(path.parent) as folder:
        temporary = Path(folder, path.name)
        with temporary.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
