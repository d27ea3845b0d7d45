"""The reader of raw text, by lines or by paragraphs."""

from collections.abc import Iterator

from .source import Source, brief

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
    if any_stretch:
        return None
    for stretch in (stretch for stretch in text.split() if len(stretch) > MAX_STRETCH_MARKS):
        if len(stretch) > MAX_STRETCH_CHARS or sum(not c.isalnum() for c in stretch) > MAX_STRETCH_MARKS:
            limit = f"{MAX_STRETCH_CHARS:,} characters or {MAX_STRETCH_MARKS:,} punctuation marks"
            return f"{brief(stretch)} is past the limit of {limit} without a space"
    return None


def read_texts(source: Source, *, paragraphs: bool = False, any_stretch: bool = False) -> Iterator[str]:
    """Yield each line that is not blank, stripped. With `paragraphs`, join adjacent lines with spaces."""
    lines: list[str] = []
    size = 0
    for number, line in source.lines():
        if line := line.strip():
            lines.append(line)
            size += len(line) + 1
            text = " ".join(lines) if size > MAX_TEXT_CHARS else line
            if problem := size_problem(text, any_stretch=any_stretch):
                raise source.error(number, f"{problem}. Split it.")
        if lines and not (paragraphs and line):
            yield " ".join(lines)
            lines = []
            size = 0
    if lines:
        yield " ".join(lines)
