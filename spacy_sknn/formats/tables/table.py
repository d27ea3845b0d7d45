"""Rows of cells, as every tabular format gives them, and the names that a header may use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Row = tuple[int, list[str]]  # The line, and its cells.
Rows = Iterator[Row]

WORD_NAMES = ("word", "token", "form")
TEXT_NAMES = ("text",)  # The words, unless another column is named for them.
LABEL_NAMES = ("tag", "label", "ner", "nertag", "entity", "pos", "postag", "upos", "xpos")
SENTENCE_NAMES = (
    *("sentence", "sentenceid", "sentenceno", "sentencenumber", "sentenceidx", "sentenceindex"),
    *("sent", "sentid"),
)
DOCUMENT_NAMES = (
    *("doc", "docid", "docidx", "docno", "document", "documentid", "documentno", "documentnumber"),
    *("file", "fileid", "filename"),
)

# A spreadsheet runs a cell that starts like a formula. `write_corpus` puts an apostrophe before one, and
# heads its files so: only there is the apostrophe taken off again, since '-' may be someone's word.
ESCAPED_HEADER = ["sentence", "word_number", "word"]
_FORMULA = re.compile(r"'*[=+\-@]")
_DOCSTART = re.compile(r"[ \t]*-DOCSTART-", re.IGNORECASE)


@dataclass
class Table:
    rows: Rows  # Those below the header.
    preview: Rows  # The same again, or the first of a stream's.
    separator: str = ""  # What parts the cells in the text, if anything.
    header: Row | None = None
    is_sheet: bool = False  # A header is expected, and empty columns have positions.


def name_key(name: str) -> str:
    """A column's name without its case, punctuation or plural: NER_tags is nertag."""
    key = re.sub(r"[\W_]", "", name.casefold())
    return key[:-1] if key[-1:] == "s" and key[:-1] in (*WORD_NAMES, *LABEL_NAMES) else key


def is_document_start(text: str) -> bool:
    return _DOCSTART.match(text) is not None


def escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
