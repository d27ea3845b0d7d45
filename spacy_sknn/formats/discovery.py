"""Which files a path stands for."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from .detection import SUFFIX_FORMATS
from .exports.brat import partner
from .exports.tools import holds_annotation
from .options import Options
from .source import Source, is_gzipped, suffix_of, unpacked
from .tables.workbook import has_header

Input = str | os.PathLike | TextIO

# These say only that a file is a corpus. Its first lines tell the format.
_OTHER_SUFFIXES = (
    *(".conll", ".conllx", ".txt", ".tsv", ".tab", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".ner"),
    *(".pos", ".train", ".dev", ".test", ".testa", ".testb"),
)
CORPUS_SUFFIXES = frozenset({*SUFFIX_FORMATS, *_OTHER_SUFFIXES})
_NOT_CORPUS = re.compile(r"(readme|licen[cs]e|changelog)\b", re.IGNORECASE)


def find_inputs(paths: Input | Iterable[Input], passed_over: Counter[str]) -> list[Path | TextIO]:
    """Folders become their corpus files, in order of name. `passed_over` counts their other files."""
    return [origin for _, origin in find_named_inputs(paths, passed_over, Options())]


def find_named_inputs(
    paths: Input | Iterable[Input], passed_over: Counter[str], options: Options
) -> list[tuple[str | None, Path | TextIO]]:
    """The same, each after its path as the user wrote it."""
    is_single = (
        isinstance(paths, str | bytes) or hasattr(paths, "readline") or not isinstance(paths, Iterable)
    )
    found: list[tuple[str | None, Path | TextIO]] = []
    for item in [paths] if is_single else paths:  # type: ignore[union-attr]
        if isinstance(item, str | os.PathLike) and (given := os.fspath(item)):
            path = Path(item).expanduser()
            if not path.exists():
                raise ValueError(
                    f"{path} does not exist. Give the path of a corpus file or of a folder of them."
                )
            if path.is_dir():
                files = _files(path, passed_over, options)
                found += [(os.path.join(given, file.relative_to(path)), file) for file in files]
            else:
                found.append((given, path))
        elif hasattr(item, "readline") and isinstance(item.readline(0), str):
            found.append((None, item))  # type: ignore[arg-type]
        else:
            raise ValueError(f"A corpus is a path or a stream open in text mode, not {item!r}.")
    if not found:
        raise ValueError("The list of corpus files is empty. Give at least one path.")
    named = {origin for _, origin in found if isinstance(origin, Path)}
    return [(name, origin) for name, origin in found if not _is_second_half(origin, named)]


def _is_second_half(origin: Path | TextIO, named: set[Path]) -> bool:
    """A pair of brat files is read once, through its text."""
    return isinstance(origin, Path) and suffix_of(origin) == ".ann" and partner(origin, ".txt") in named


def _files(folder: Path, passed_over: Counter[str], options: Options) -> list[Path]:
    files = []
    for file in sorted(folder.rglob("*")):
        if file.is_dir() or any(part.startswith(".") for part in file.relative_to(folder).parts):
            continue
        suffix = suffix_of(file)
        if is_gzipped(file) and unpacked(file).exists():
            passed_over["gzipped copies of other files"] += 1
        elif suffix not in CORPUS_SUFFIXES or _NOT_CORPUS.match(file.name):
            passed_over[f"files not named like a corpus ({suffix or 'no extension'})"] += 1
        elif suffix in (".json", ".xlsx") and not _holds_corpus(file, options):
            passed_over[f"files that hold no corpus ({suffix})"] += 1
        else:
            files.append(file)
    if not files:
        raise ValueError(
            f"{folder} holds no corpus file, such as *.conllu or *.conll. Name the files themselves."
        )
    return files


def _holds_corpus(file: Path, options: Options) -> bool:
    """JSON files and workbooks beside a corpus are often its settings or its statistics."""
    source = Source(file, options.encoding)
    try:
        return (
            holds_annotation(source, options) if suffix_of(file) == ".json" else has_header(source, options)
        )
    except ValueError:
        return False
