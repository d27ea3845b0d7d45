"""Which files a path stands for, and which format each is in."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TextIO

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
_NOT_CORPUS = re.compile(r"(readme|licen[cs]e|changelog)\b", re.IGNORECASE)
_CONLLU_ROW = re.compile(r"(?:1|1-\d+|0\.1)(?:\t[^\t]*){9}[ \t]*")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')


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
        if (suffix in SUFFIX_FORMATS or suffix in _OTHER_SUFFIXES) and not _NOT_CORPUS.match(file.name):
            files.append(file)
        else:
            passed_over[f"files not named like a corpus ({suffix or 'no extension'})"] += 1
    if not files:
        raise ValueError(
            f"{path} holds no corpus file, such as *.conllu or *.conll. Name the files themselves."
        )
    return files


def detect_format(source: Source) -> str:
    if known := SUFFIX_FORMATS.get(Path(source.name).suffix.lower()):
        return known
    lines = (line for _, line in source.preview() if line.strip() and not line.startswith("#"))
    first = next(islice(lines, 1), "")
    if _CONLLU_ROW.fullmatch(first):
        return "conllu"
    if _JSON.match(first):
        return "jsonl"
    return "columns"
