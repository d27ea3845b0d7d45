"""The reader of plain text, and the limits on what a tokenizer is given."""

from collections.abc import Iterator
from itertools import chain

from .source import BYTE_ORDER_MARK, Source, brief

MAX_TEXT_CHARS = 1_000_000
# spaCy's tokenizer rescans a stretch without whitespace for each mark that it splits off.
MAX_STRETCH_CHARS = 10_000
MAX_STRETCH_MARKS = 1000


def size_problem(text: str, *, any_stretch: bool = False) -> str | None:
    """Return the reason why the text is too long to tokenize, or None.

    `any_stretch` lifts the limit on text without whitespace, which the learned tokenizer does not need.
    """
    if len(text) > MAX_TEXT_CHARS:
        return f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters"
    if any_stretch or len(text) <= MAX_STRETCH_MARKS:
        return None
    for stretch in (stretch for stretch in text.split() if len(stretch) > MAX_STRETCH_MARKS):
        if len(stretch) > MAX_STRETCH_CHARS or sum(not c.isalnum() for c in stretch) > MAX_STRETCH_MARKS:
            limit = f"{MAX_STRETCH_CHARS:,} characters or {MAX_STRETCH_MARKS:,} punctuation marks"
            return f"{brief(stretch)} is past the limit of {limit} without a space"
    return None


def read_texts(source: Source, unit: str, *, tidy: bool = False) -> Iterator[tuple[int, str]]:
    """Yield the whole "file", or each "line" or "paragraph" that is not blank, with its first line's number.

    A line or a paragraph has no line break at its end.

    tidy: strip each line, and join a paragraph's lines with spaces. A line past the limit comes in parts.
    """
    if unit == "file":
        yield 1, "".join(source.pieces()).removeprefix(BYTE_ORDER_MARK)
        return
    lines: list[str] = []
    first = 0
    for number, piece in enumerate(chain(source.pieces(), [""]), 1):
        if not tidy:
            source.check_line(number, piece)
        line = piece.lstrip(BYTE_ORDER_MARK)
        if has_text := bool(line.strip()):
            first = first if lines else number
            lines.append(line)
        if lines and not (has_text and unit == "paragraph"):
            yield first, " ".join(map(str.strip, lines)) if tidy else "".join(lines).rstrip("\r\n")
            lines = []
