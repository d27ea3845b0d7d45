"""Expansion of the user's paths into corpus files."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from .detection import SUFFIX_FORMATS
from .exports import doccano
from .exports.brat import sibling_file
from .exports.tools import holds_annotation, read_entries
from .options import Options
from .source import Source, is_gzipped, suffix_of, unpacked
from .tables.workbook import has_header

Input = str | os.PathLike | TextIO
Refusal = Callable[[Path], str | None]

# These extensions mark a corpus file, whose format is then detected from its first lines.
_OTHER_SUFFIXES = (
    *(".conll", ".conllx", ".txt", ".tsv", ".tab", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".ner"),
    *(".pos", ".train", ".dev", ".test", ".testa", ".testb"),
)
CORPUS_SUFFIXES = frozenset({*SUFFIX_FORMATS, *_OTHER_SUFFIXES})
_NOT_CORPUS = re.compile(r"(readme|licen[cs]e|changelog)\b", re.IGNORECASE)


def find_named_inputs(
    paths: Input | Iterable[Input], skipped: Counter[str], refusal: Refusal
) -> list[tuple[str | None, Path | TextIO]]:
    """Return the files and streams to read, each paired with its path as the user wrote it.

    A folder is replaced by its files, sorted. Those that are left out are counted in `skipped`, by reason.

    refusal: gives the reason to leave out a file of a folder, or None.
    """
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
                files = _files(path, skipped, refusal)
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
    return [(name, origin) for name, origin in found if not _is_paired_annotation(origin, named)]


def find_redundant_entries(inputs: list[Path | TextIO], options: Options) -> dict[Path | TextIO, set[int]]:
    """Find the files of Doccano's members, each with the positions of the entries that add nothing.

    Those are the files in one folder that repeat each other's texts and ids.
    """
    folders: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in dict.fromkeys(inputs) if options.label_type != "none" else ():
        if isinstance(file, Path) and suffix_of(file) in (".jsonl", ".json") and file.is_file():
            folders[file.parent].append(file)
    found: dict[Path | TextIO, set[int]] = {}
    for files in folders.values():
        members = [file for file in files if _is_from_doccano(file, options)] if len(files) > 1 else []
        if len(members) > 1:
            entries = (read_entries(Source(file, options.encoding), options) for file in members)
            redundant = doccano.find_redundant(entries)
            found.update(zip(members, redundant, strict=True) if any(redundant) else ())
    return found


def _is_from_doccano(file: Path, options: Options) -> bool:
    source = Source(file, options.encoding)
    with suppress(ValueError):  # It is reported when the file is read.
        next(read_entries(source, options), None)
    return source.choices.get("export of") == doccano.TOOL


def _is_paired_annotation(origin: Path | TextIO, named: set[Path]) -> bool:
    """Check whether this is a brat .ann file that will be read with its .txt file."""
    return isinstance(origin, Path) and suffix_of(origin) == ".ann" and sibling_file(origin, ".txt") in named


def _files(folder: Path, skipped: Counter[str], refusal: Refusal) -> list[Path]:
    """Return the files to read under a folder, and count the others in `skipped`."""
    files = []
    for file in sorted(folder.rglob("*")):
        if file.is_dir() or any(part.startswith(".") for part in file.relative_to(folder).parts):
            continue
        if is_gzipped(file) and unpacked(file).exists():
            skipped["gzipped copies of other files"] += 1
        elif reason := _misnamed(file) if _NOT_CORPUS.match(file.name) else refusal(file):
            skipped[reason] += 1
        else:
            files.append(file)
    if not files:
        raise ValueError(
            f"{folder} holds no corpus file, such as *.conllu or *.txt. Name the files themselves."
        )
    return files


def _misnamed(file: Path) -> str:
    return f"files not named like a corpus ({suffix_of(file) or 'no extension'})"


def corpus_refusal(options: Options, file: Path) -> str | None:
    """Return the reason why a file of a folder is not read as a corpus, or None."""
    suffix = suffix_of(file)
    if suffix not in CORPUS_SUFFIXES:
        return _misnamed(file)
    if suffix in (".json", ".xlsx") and not _holds_corpus(file, options):
        return f"files that hold no corpus ({suffix})"
    return None


def _holds_corpus(file: Path, options: Options) -> bool:
    """Check whether a JSON file or a workbook is a corpus, rather than settings or statistics."""
    source = Source(file, options.encoding)
    try:
        return (
            holds_annotation(source, options) if suffix_of(file) == ".json" else has_header(source, options)
        )
    except ValueError:
        return False
