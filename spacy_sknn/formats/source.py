"""One input as numbered lines, with its limits, its errors and its count of what was left out."""

import copy
import reprlib
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TextIO

MAX_LINE_CHARS = 5_000_000
MAX_TOKENS = 100_000
# A stream cannot be read twice, so what it holds is judged from this much of its start.
PREVIEW_CHARS = 1_000_000

Lines = Iterator[tuple[int, str]]

_brief = reprlib.Repr()
_brief.maxstring = 60
brief = _brief.repr


class Source:
    """A file or a text stream. Lines come without their ending, numbered from 1."""

    def __init__(self, origin: Path | TextIO, encoding: str) -> None:
        self.origin = origin
        self.encoding = encoding
        self.name = str(origin if isinstance(origin, Path) else getattr(origin, "name", "<stream>"))
        self.skipped: Counter[str] = Counter()  # Parts of the format that have no place in a Doc.
        self.dropped: Counter[str] = Counter()  # Words and annotation that the user may expect to get.
        is_file = isinstance(origin, Path) and origin.is_file()
        self._stream = None if is_file else self._read()
        self._seen: list[tuple[int, str]] = []
        self._unseen = _first_lines(self._stream or iter(()))

    def lines(self) -> Lines:
        """Every line. This uses a stream up."""
        if self._stream is None:
            yield from self._read()
            return
        yield from self.preview()
        yield from self._stream

    def preview(self) -> Lines:
        """Every line of a file, or the first lines of a stream, leaving them to be read again."""
        if self._stream is None:
            yield from self._read()
            return
        for i in count():
            if i == len(self._seen):
                if (line := next(self._unseen, None)) is None:
                    return
                self._seen.append(line)
            yield self._seen[i]

    def rehearsal(self) -> tuple[Lines, "Source"]:
        """The preview, and a stand-in for this source, so that a trial parse counts nothing twice."""
        twin = copy.copy(self)
        twin.skipped, twin.dropped = Counter(), Counter()
        return self.preview(), twin

    def error(self, number: int, cause: str) -> ValueError:
        return ValueError(f"{self.name}, line {number}: {cause}")

    def too_long(self, number: int, remedy: str = "Put a blank line after each sentence.") -> ValueError:
        return self.error(number, f"a sentence is longer than the limit of {MAX_TOKENS:,} tokens. {remedy}")

    def _read(self) -> Lines:
        if not isinstance(self.origin, Path):
            yield from self._number(self.origin)
            return
        try:
            with self.origin.open(encoding=self.encoding) as stream:
                yield from self._number(stream)
        except OSError as error:
            raise ValueError(f"{self.name} cannot be read: {error.strerror}.") from None

    def _number(self, stream: TextIO) -> Lines:
        number = 0
        remedy = "Save the file as UTF-8, or name its encoding, such as encoding='cp1252' or 'utf-16'."
        try:
            while line := stream.readline(MAX_LINE_CHARS + 2):
                number += 1
                line = line.rstrip("\r\n")
                if len(line) > MAX_LINE_CHARS:
                    limit = f"the limit of {MAX_LINE_CHARS:,} characters"
                    raise self.error(number, f"the line is longer than {limit}. Split it.")
                if "\0" in line:
                    raise self.error(number, f"a NUL character shows that this is not plain text. {remedy}")
                yield number, line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Text is decoded a block ahead of the lines.
                number += error.object.count(b"\n", 0, error.start)
            raise self.error(number + 1, f"the text is not valid {stream.encoding}. {remedy}") from None


def _first_lines(lines: Lines) -> Lines:
    n_chars = 0
    while n_chars < PREVIEW_CHARS and (line := next(lines, None)):
        n_chars += len(line[1]) + 1
        yield line
