"""The rows of cells that every tabular format is read into, and the known names of columns."""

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
ID_NAMES = (*SENTENCE_NAMES, *DOCUMENT_NAMES)

# The header of the sheets that `write_corpus` writes, with escaped formulas. Only under this header are
# cells unescaped, since in another file '-' may be a word.
ESCAPED_HEADER = ["sentence", "word_number", "word"]
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_DOCSTART = re.compile(r"[ \t]*-DOCSTART-", re.IGNORECASE)


@dataclass
class Table:
    """The rows of one file or sheet, before the roles of its columns are known."""

    rows: Rows  # The rows below the header.
    preview: Rows  # The same rows again, or only the first ones of a stream.
    separator: str = ""  # What separates the cells in the text, if anything.
    header: Row | None = None
    is_sheet: bool = False  # A header is expected, and empty columns have positions.


def name_key(name: str) -> str:
    """Normalise a column's name by removing case, punctuation and plural: NER_tags becomes nertag."""
    key = re.sub(r"[\W_]", "", name.casefold())
    return key[:-1] if key[-1:] == "s" and key[:-1] in (*WORD_NAMES, *LABEL_NAMES) else key


def is_document_start(text: str) -> bool:
    return _DOCSTART.match(text) is not None


def escape(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    """Remove the apostrophe that `escape` added."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
