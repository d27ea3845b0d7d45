"""Detection of a file's format from its extension and its first lines."""

import re
from itertools import islice
from pathlib import Path

from ..errors import Option
from .conllu_plus import COLUMNS_COMMENT
from .exports.brat import sibling_file
from .exports.pubtator import TITLE_LINE
from .exports.tools import CONVERT_TO_SPANS
from .exports.values import PYTHON_START, read_start
from .options import Options
from .source import Source, suffix_of
from .tables.inline import is_inline
from .tables.sheets import find_header, is_word_name

SUFFIX_FORMATS = {
    **dict.fromkeys((".conllu", ".conllup"), "conllu"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **{".spacy": "spacy", ".csv": "csv", ".json": "json", ".xlsx": "xlsx", ".ann": "brat"},
    ".pubtator": "pubtator",
}

_CONLLU_ROW = re.compile(r"(?:1|1-\d+|0\.1)(?:\t[^\t]*){9}[ \t]*")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\t]*"\s*:|\s*(?:\[\s*){1,2}"(?:[^"\\\t]|\\.)*"\s*,\s*\{')
_MAX_COMMENT_LINES = 1000

# Unsupported formats, by first line or by extension, each with its name and a remedy.
_UNSUPPORTED_STARTS = (
    (re.compile(r"#FORMAT=WebAnno"), "WebAnno TSV", "Export it as CoNLL 2002 or CoNLL-U instead."),
    (re.compile(r"\s*<.*?(?:BioC\.dtd|<collection>)", re.DOTALL), "BioC", "Export it as PubTator instead."),
    (re.compile(r"(?:.*\n)*?(?:nlu:\n|- intent: |## intent:)"), "Rasa's training data", CONVERT_TO_SPANS),
    (re.compile(r"(?:.*\n)*?type: (?:intent|entity)\s*\nname: "), "a Snips dataset", CONVERT_TO_SPANS),
    (re.compile(r"\s*<\?xml "), "XML", "Export it as CoNLL, CoNLL-U or JSONL instead."),
)
_UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), ("a kind of workbook", "Save it as .xlsx or CSV.")),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z"), ("a kind of archive", "Unpack it.")),
    **dict.fromkeys((".parquet", ".arrow"), ("Arrow data", "Save it as JSONL, as to_json does.")),
}


def detect_format(source: Source, options: Options) -> str:
    """Return the name of the format. TSV is "csv" if it has a header, and "columns" otherwise."""
    path = Path(source.name)
    suffix = suffix_of(path)
    if not options.format and suffix in _UNSUPPORTED_SUFFIXES:
        name, remedy = _UNSUPPORTED_SUFFIXES[suffix]
        raise ValueError(f"{source.name} is {name} that is not read. {remedy}")
    format = options.format or SUFFIX_FORMATS.get(suffix)
    if format is not None and format != "tsv":
        return format
    if not format and (format := _by_content(source, options)):
        return format
    first = _first_row(source)
    is_word_list = (options.format or suffix == ".tsv") and is_word_name(first)
    if is_word_list or find_header(source, options):
        return "csv"
    return "inline" if not options.format and is_inline(source) else "columns"


def _first_row(source: Source) -> str:
    """Return the first line that is neither blank nor a comment."""
    return next((line for _, line in source.preview() if line.strip() and not line.startswith("#")), "")


def _by_content(source: Source, options: Options) -> str | None:
    """Recognise brat, JSON, PubTator or CoNLL-U without an extension to go by, or return None."""
    origin = source.origin
    if isinstance(origin, Path) and suffix_of(origin) == ".txt" and sibling_file(origin, ".ann"):
        return "brat"
    start = read_start(source)
    if _JSON.match(start) or PYTHON_START.match(start):
        return "json"
    if TITLE_LINE.match(start.lstrip()):
        return "pubtator"
    _refuse_unsupported(start, source, options)
    lines = (line for _, line in islice(source.preview(), _MAX_COMMENT_LINES) if line.strip())
    if COLUMNS_COMMENT.match(next(lines, "")):
        return "conllu"
    is_unchosen = options.word_column is None and options.label_column is None
    return "conllu" if is_unchosen and _CONLLU_ROW.fullmatch(_first_row(source)) else None


def _refuse_unsupported(start: str, source: Source, options: Options) -> None:
    """Raise an error if the text starts like a known format that is not supported."""
    for pattern, name, remedy in _UNSUPPORTED_STARTS:
        if pattern.match(start):
            raise source.error(1, f"this is {name}, which is not read. {remedy}")
    if start.startswith("#begin document") and options.word_column is None:
        raise source.error(
            1,
            "this is CoNLL-2012, whose bracketed entities are not read. Convert them to IOB labels, "
            "or read its tags with ",
            Option("word_column", 3),
            " and ",
            Option("label_column", 4),
            ".",
        )
