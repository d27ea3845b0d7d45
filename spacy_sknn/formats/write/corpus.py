"""The function `write_corpus`, which writes Docs to a file or a stream in any supported format."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from spacy.tokens import Doc, DocBin

from ...doc.metadata import LAYOUT_KEY, LINES_KEY, RECORD_KEY, SOURCE_KEY
from ...scratch import scratch_folder
from ..options import WRITTEN_FORMATS, check_choice
from ..sentence import Original
from .annotation import FIELDS, entity_labels
from .conllu import ConlluWriter
from .jsonl import render_jsonl
from .rows import RowWriter

_SOURCE_KEYS = (SOURCE_KEY, RECORD_KEY, LINES_KEY, LAYOUT_KEY)
OUTPUT_FORMATS = ("table", *WRITTEN_FORMATS)
OUTPUT_SUFFIXES = {
    **{f".{format}": format for format in ("conllu", "spacy", "csv", "tsv", "jsonl")},
    ".ndjson": "jsonl",
    **dict.fromkeys((".conll", ".iob", ".bio", ".txt"), "columns"),
}


def write_corpus(
    docs: Iterable[Doc | tuple[Doc, Original | None]],
    destination: str | os.PathLike | TextIO,
    *,
    format: str | None = None,
    fields: Sequence[str] | None = None,
    spans_key: str | None = None,
) -> Counter[str]:
    """Write Docs to a file or a stream, as they come.

    docs (Iterable[Doc | tuple]): The Docs, or the pairs that `Corpus.with_originals` gives. With pairs,
        CoNLL-U output keeps the comments and the other cells of the original lines.
    destination (str | PathLike | TextIO): A path or an open text stream. An existing file is replaced only
        once everything is written.
    format (str | None): "conllu", "columns", "csv", "tsv", "jsonl", "spacy" or "table". By default, the
        path's extension decides.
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
            stream.buffer.write(_docbin(doc for doc, _ in pairs).to_bytes())
        else:
            render = _writer(format, fields, dropped)
            for doc, original in pairs:
                stream.write(render(doc, original, entity_labels(doc, spans_key, dropped)))
    return +dropped


def _docbin(docs: Iterable[Doc]) -> DocBin:
    """Pack the Docs with their user data, except for where they were read."""
    docbin = DocBin(store_user_data=True)
    for doc in docs:
        user_data = doc.user_data
        doc.user_data = {key: value for key, value in user_data.items() if key not in _SOURCE_KEYS}
        try:
            docbin.add(doc)
        finally:
            doc.user_data = user_data
    return docbin


def _writer(
    format: str, fields: Sequence[str] | None, dropped: Counter[str]
) -> Callable[[Doc, Original | None, list[str]], str]:
    """Return a function that renders a Doc as text, given its original lines and its entity labels."""
    if format == "conllu":
        return ConlluWriter(FIELDS if fields is None else fields, dropped)
    if format == "jsonl":
        return lambda doc, _, entities: render_jsonl(doc, entities, FIELDS if fields is None else fields)
    return RowWriter(format, fields, dropped)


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
