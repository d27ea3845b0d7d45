"""One input as numbered lines, with its limits, its errors and its record of how it was read."""

import copy
import gzip
import reprlib
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import IO, Any, TextIO

from ..errors import Option, OptionError, OptionWarning, Part

MAX_LINE_CHARS = 5_000_000
MAX_TOKENS = 100_000
MAX_UNPACKED_BYTES = 200_000_000  # Of a workbook, or of a gzipped file that cannot be streamed.
# A stream cannot be read twice, so what it holds is judged from this much of its start.
PREVIEW_CHARS = 1_000_000
BYTE_ORDER_MARK = "\ufeff"

Lines = Iterator[tuple[int, str]]

_ENCODING_REMEDY = (
    "Save the file as UTF-8, or name its encoding, such as ",
    Option("encoding", "cp1252"),
    " or ",
    Option("encoding", "utf-16"),
    ".",
)

_brief = reprlib.Repr()
_brief.maxstring = 60
brief = _brief.repr


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unpacked(path: Path) -> Path:
    """The path without `.gz`."""
    return path.with_suffix("") if is_gzipped(path) else path


def suffix_of(path: Path) -> str:
    return unpacked(path).suffix.lower()


class Source:
    """A file, gzipped or not, or a text stream. Lines come without their ending, numbered from 1."""

    def __init__(self, origin: Path | TextIO, encoding: str, name: str | None = None) -> None:
        self.origin = origin
        self.encoding = encoding
        self.name = name or str(origin if isinstance(origin, Path) else getattr(origin, "name", "<stream>"))
        self.is_file = isinstance(origin, Path) and origin.is_file()
        self.is_trial = False
        self.unit = "line"  # What an error's number counts.
        self._start_record()
        self._stream = iter(()) if self.is_file else self._read()
        self._seen: list[str] = []
        self._unseen = _first_pieces(self._stream)

    def _start_record(self) -> None:
        self.skipped: Counter[str] = Counter()  # Parts of the format that have no place in a Doc.
        self.dropped: Counter[str] = Counter()  # Words and annotation that the user may expect to get.
        self.changed: Counter[str] = Counter()  # What is read otherwise than it is written.
        self.choices: dict[str, str] = {}  # What was decided, such as the column that holds the words.
        self.doubts: list[OptionWarning] = []  # Decisions that had a plausible alternative.

    def pieces(self) -> Iterator[str]:
        """The text a line at a time, with its ending, and a long line in parts. This uses a stream up."""
        if self.is_file or self.is_trial:
            return self.preview_pieces()
        return chain(self.preview_pieces(), self._stream)

    def preview_pieces(self) -> Iterator[str]:
        """All of a file, or the start of a stream, leaving it to be read again."""
        return self._read() if self.is_file else self._start_of_stream()

    def _start_of_stream(self) -> Iterator[str]:
        for i in count():
            if i == len(self._seen):
                if (piece := next(self._unseen, None)) is None:
                    return
                self._seen.append(piece)
            yield self._seen[i]

    def lines(self) -> Lines:
        return self._number(self.pieces())

    def preview(self) -> Lines:
        return self._number(self.preview_pieces())

    def for_trial(self) -> "Source":
        """A stand-in that reads only the preview, so that a trial parse uses and counts nothing."""
        twin = copy.copy(self)
        twin.is_trial = True
        twin._start_record()
        return twin

    def read_bytes(self) -> bytes:
        """For a binary format."""
        if not isinstance(self.origin, Path):
            if not hasattr(self.origin, "buffer"):
                raise ValueError(f"{self.name} is text, and the format is binary. Pass the file's path.")
            return self.origin.buffer.read()
        with self.open("rb") as stream:
            if not is_gzipped(self.origin):
                return stream.read()
            data = stream.read(MAX_UNPACKED_BYTES + 1)
        self.check_unpacked_size(len(data))
        return data

    def check_unpacked_size(self, n_bytes: int) -> None:
        if n_bytes > MAX_UNPACKED_BYTES:
            limit = f"the limit of {MAX_UNPACKED_BYTES:,} bytes"
            raise ValueError(f"{self.name} unpacks to more than {limit}. Split it, or save it as text.")

    @contextmanager
    def open(self, mode: str, **options: Any) -> Iterator[IO]:
        assert isinstance(self.origin, Path)
        opener: Any = gzip.open if is_gzipped(self.origin) else open
        try:
            with opener(self.origin, mode, **options) as stream:
                yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise ValueError(f"{self.name} is not a whole gzip file. Copy or pack it again.") from None
        except OSError as error:
            raise ValueError(f"{self.name} cannot be read: {error.strerror}.") from None

    def error(self, number: int, *cause: Part) -> OptionError:
        return OptionError(f"{self.name}, {self.unit} {number}: ", *cause)

    def doubt(self, *parts: Part) -> None:
        self.doubts.append(OptionWarning(f"{self.name}: ", *parts))

    def too_long(self, number: int, remedy: str = "Put a blank line after each sentence.") -> OptionError:
        return self.error(number, f"a sentence is longer than the limit of {MAX_TOKENS:,} tokens. {remedy}")

    def not_decodable(self, number: int, encoding: str) -> OptionError:
        return self.error(number, f"the text is not valid {encoding}. ", *_ENCODING_REMEDY)

    def _read(self) -> Iterator[str]:
        if not isinstance(self.origin, Path):
            yield from self._decode(self.origin)
            return
        with self.open("rt", encoding=self.encoding) as stream:
            yield from self._decode(stream)

    def _decode(self, stream: Any) -> Iterator[str]:
        number = 1
        try:
            while piece := stream.readline(MAX_LINE_CHARS + 2):
                if "\0" in piece:
                    cause = "a NUL character shows that this is not plain text. "
                    raise self.error(number, cause, *_ENCODING_REMEDY)
                yield piece
                number += piece[-1] == "\n"
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Text is decoded a block ahead of the lines.
                number += error.object.count(b"\n", 0, error.start)
            raise self.not_decodable(number, stream.encoding) from None

    def _number(self, pieces: Iterator[str]) -> Lines:
        for number, piece in enumerate(pieces, 1):
            line = piece.rstrip("\r\n")
            if len(line) > MAX_LINE_CHARS:
                limit = f"the limit of {MAX_LINE_CHARS:,} characters"
                raise self.error(number, f"the line is longer than {limit}. Split it.")
            if piece[0] == BYTE_ORDER_MARK:
                line = line.lstrip(BYTE_ORDER_MARK)
                if number > 1 and line[:1].strip():  # Files were joined here, so a sentence ends.
                    yield number, ""
            yield number, line


def _first_pieces(pieces: Iterator[str]) -> Iterator[str]:
    n_chars = 0
    while n_chars < PREVIEW_CHARS and (piece := next(pieces, None)):
        n_chars += len(piece)
        yield piece
