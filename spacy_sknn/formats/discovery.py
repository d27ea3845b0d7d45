"""Which files a path stands for, and which format each is in."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from .options import Options
from .sheets import find_header, is_word_name
from .source import Source

Input = str | os.PathLike | TextIO

SUFFIX_FORMATS = {
    **{".conllu": "conllu", ".spacy": "spacy", ".csv": "csv"},
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
}
# These say only that a file is a corpus. Its first lines tell the format.
_OTHER_SUFFIXES = (
    *(".conll", ".conllx", ".txt", ".tsv", ".tab", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".ner"),
    *(".pos", ".train", ".dev", ".test", ".testa", ".testb"),
)
CORPUS_SUFFIXES = frozenset({*SUFFIX_FORMATS, *_OTHER_SUFFIXES})
_NOT_CORPUS = re.compile(r"(readme|licen[cs]e|changelog)\b", re.IGNORECASE)
_CONLLU_ROW = re.compile(r"(?:1|1-\d+|0\.1)(?:\t[^\t]*){9}[ \t]*")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\t]*"\s*:')


def find_inputs(paths: Input | Iterable[Input], passed_over: Counter[str]) -> list[Path | TextIO]:
    """Folders become their corpus files, in order of name. `passed_over` counts their other files."""
    is_single = (
        isinstance(paths, str | bytes) or hasattr(paths, "readline") or not isinstance(paths, Iterable)
    )
    found: list[Path | TextIO] = []
    for item in [paths] if is_single else paths:  # type: ignore[union-attr]
        if isinstance(item, str | os.PathLike) and os.fspath(item):
            found += _files(Path(item).expanduser(), passed_over)
        elif hasattr(item, "readline") and isinstance(item.readline(0), str):
            found.append(item)  # type: ignore[arg-type]
        else:
            raise ValueError(f"A corpus is a path or a stream open in text mode, not {item!r}.")
    if not found:
        raise ValueError("The list of corpus files is empty. Give at least one path.")
    return found


def _files(path: Path, passed_over: Counter[str]) -> list[Path]:
    if not path.exists():
        raise ValueError(f"{path} does not exist. Give the path of a corpus file or of a folder of them.")
    if not path.is_dir():
        return [path]
    files = []
    for file in sorted(path.rglob("*")):
        if file.is_dir() or any(part.startswith(".") for part in file.relative_to(path).parts):
            continue
        suffix = file.suffix.lower()
        if suffix in CORPUS_SUFFIXES and not _NOT_CORPUS.match(file.name):
            files.append(file)
        else:
            passed_over[f"files not named like a corpus ({suffix or 'no extension'})"] += 1
    if not files:
        raise ValueError(
            f"{path} holds no corpus file, such as *.conllu or *.conll. Name the files themselves."
        )
    return files


def detect_format(source: Source, options: Options) -> str:
    """TSV is read as "csv" under a header, and otherwise as "columns"."""
    suffix = Path(source.name).suffix.lower()
    format = options.format or SUFFIX_FORMATS.get(suffix)
    if format is not None and format != "tsv":
        return format
    first = next((line for _, line in source.preview() if line.strip() and not line.startswith("#")), "")
    if not format and _CONLLU_ROW.fullmatch(first) and options.word_column is options.label_column is None:
        return "conllu"
    if not format and _JSON.match(first):
        return "jsonl"
    is_word_list = (format or suffix == ".tsv") and is_word_name(first)
    return "csv" if is_word_list or find_header(source, options) else "columns"
