"""An input file or stream as numbered lines, with size limits and errors that give the line."""

import codecs
import copy
import gzip
import io
import reprlib
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, tee
from pathlib import Path
from typing import IO, Any, TextIO

from ..errors import Option, OptionError, OptionWarning, Part
from .options import either

MAX_LINE_CHARS = 5_000_000
MAX_TOKENS = 100_000
MAX_UNPACKED_BYTES = 200_000_000  # Of a workbook, or of a gzipped file that cannot be streamed.
# A stream cannot be read twice, so its format and columns are detected from this much of its start.
PREVIEW_CHARS = 1_000_000
BYTE_ORDER_MARK = "\ufeff"

Lines = Iterator[tuple[int, str]]

_ENCODING_REMEDY = (
    "Save the file as UTF-8, or name its encoding, such as ",
    *either("encoding", "cp1252", "utf-16"),
)

_brief = reprlib.Repr()
_brief.maxstring = 60
brief = _brief.repr


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unpacked(path: Path) -> Path:
    """Return the path without `.gz`."""
    return path.with_suffix("") if is_gzipped(path) else path


def suffix_of(path: Path) -> str:
    """Return the extension in lower case, ignoring `.gz`."""
    return unpacked(path).suffix.lower()


class Source:
    """A file, gzipped or not, or a text stream, with a report on how it was read.

    The preview is the part that can be read more than once: all of a file, or the start of a stream.
    """

    def __init__(self, origin: Path | TextIO, encoding: str, name: str | None = None) -> None:
        self.origin = origin
        self.encoding = encoding
        self.name = name or str(origin if isinstance(origin, Path) else getattr(origin, "name", "<stream>"))
        self.is_file = isinstance(origin, Path) and origin.is_file()
        self.is_alone = True  # Whether it is the only input.
        self.is_dry_run = False
        self.unit = "line"  # What the number in an error message counts.
        self._reset_report()
        self._bytes: list[bytes] = []  # A binary stream's contents, once read. Dry runs share the list.
        self._stream = iter(()) if self.is_file else self._read()
        (self._start,) = tee(_first_pieces(self._stream), 1)  # Never advanced: each preview tees it again.

    def _reset_report(self) -> None:
        self.skipped: Counter[str] = Counter()  # Parts of the format that have no place in a Doc.
        self.dropped: Counter[str] = Counter()  # Words and annotation that the user may expect to get.
        self.changed: Counter[str] = Counter()  # What is read otherwise than it is written.
        self.choices: dict[str, str] = {}  # What was decided, such as the column that holds the words.
        self.warnings: list[OptionWarning] = []  # Not yet issued.

    def pieces(self) -> Iterator[str]:
        """Iterate over the lines with their endings, a long line in parts. This consumes a stream."""
        if self.is_file or self.is_dry_run:
            return self.preview_pieces()
        return chain(self.preview_pieces(), self._stream)

    def preview_pieces(self) -> Iterator[str]:
        """Iterate over the preview as `pieces` does, without consuming it."""
        return self._read() if self.is_file else tee(self._start)[1]

    def lines(self) -> Lines:
        """Iterate over the lines, numbered from 1 and without their endings. This consumes a stream."""
        return self._number(self.pieces())

    def preview(self) -> Lines:
        """Iterate over the numbered lines of the preview, without consuming it."""
        return self._number(self.preview_pieces())

    def dry_run(self) -> "Source":
        """Return a copy that reads only the preview and has its own report, so parsing it has no effect."""
        source = copy.copy(self)
        source.is_dry_run = True
        source._reset_report()
        return source

    def replay(self) -> Any:
        """Return the input for another reader: a file's path, or a stream that starts again at its start."""
        if self.is_file:  # Messages give the path as the user wrote it, if that still leads to the file.
            return self.name if Path(self.name).expanduser() == self.origin else self.origin
        return io.TextIOWrapper(io.BytesIO(self._bytes[0])) if self._bytes else _Replay(self)

    def read_bytes(self) -> bytes:
        """Return the whole contents, unpacked, for a binary format."""
        if not isinstance(self.origin, Path):
            if not hasattr(self.origin, "buffer"):
                raise ValueError(f"{self.name} is text, and the format is binary. Pass the file's path.")
            if not self._bytes:
                self._bytes.append(self.origin.buffer.read())
            return self._bytes[0]
        with self.open("rb") as stream:
            if not is_gzipped(self.origin):
                return stream.read()
            data = stream.read(MAX_UNPACKED_BYTES + 1)
        self.check_unpacked_size(len(data))
        return data

    def check_line(self, number: int, line: str) -> None:
        """Raise an error if the line is longer than MAX_LINE_CHARS."""
        if len(line) > MAX_LINE_CHARS and len(line.rstrip("\r\n")) > MAX_LINE_CHARS:
            limit = f"the limit of {MAX_LINE_CHARS:,} characters"
            raise self.error(number, f"the line is longer than {limit}. Split it.")

    def check_unpacked_size(self, n_bytes: int) -> None:
        """Raise ValueError if the size is over MAX_UNPACKED_BYTES."""
        if n_bytes > MAX_UNPACKED_BYTES:
            limit = f"the limit of {MAX_UNPACKED_BYTES:,} bytes"
            raise ValueError(f"{self.name} unpacks to more than {limit}. Split it, or save it as text.")

    @contextmanager
    def open(self, mode: str, **options: Any) -> Iterator[IO]:
        """Open the file, through gzip if it is packed, and turn read errors into ValueError."""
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
        """Build an error whose message starts with the file's name and the line `number`."""
        return OptionError(f"{self.name}, {self.unit} {number}: ", *cause)

    def warn(self, *parts: Part) -> None:
        """Queue a warning about a guess that may be wrong."""
        self.warnings.append(OptionWarning(f"{self.name}: ", *parts))

    def too_long(self, number: int, remedy: str = "Put a blank line after each sentence.") -> OptionError:
        """Build the error for a sentence of more than MAX_TOKENS tokens."""
        return self.error(number, f"a sentence is longer than the limit of {MAX_TOKENS:,} tokens. {remedy}")

    def not_decodable(self, number: int, encoding: str) -> OptionError:
        """Build the error for bytes that are not valid in the encoding."""
        return self.error(number, f"the text is not valid {encoding}. ", *_ENCODING_REMEDY)

    def _read(self) -> Iterator[str]:
        if not isinstance(self.origin, Path):
            yield from self._decode(self.origin)
            return
        with self.open("rt", encoding=self.encoding, newline="") as stream:
            yield from self._decode(stream)

    def _decode(self, stream: Any) -> Iterator[str]:
        """Yield the stream's lines in pieces of bounded size, and refuse what is not text."""
        number = 1
        try:
            while piece := stream.readline(MAX_LINE_CHARS + 2):
                if "\0" in piece:
                    cause = "a NUL character shows that this is not plain text. "
                    raise self.error(number, cause, *_ENCODING_REMEDY)
                yield piece
                number += piece[-1] in "\r\n"
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Text is decoded a block ahead of the lines.
                number += error.object.count(b"\n", 0, error.start)
                if number == 1 and (marked := _marked_encoding(error.object)):
                    cause = f"the text is {marked.upper()}, as its byte order mark shows. Read it with "
                    raise self.error(1, cause, Option("encoding", marked), ".") from None
            raise self.not_decodable(number, stream.encoding) from None

    def _number(self, pieces: Iterator[str]) -> Lines:
        """Yield numbered lines without endings or byte order marks, and refuse any that is too long."""
        for number, piece in enumerate(pieces, 1):
            line = piece.rstrip("\r\n")
            if len(line) > MAX_LINE_CHARS:
                self.check_line(number, line)
            if piece[0] == BYTE_ORDER_MARK:
                line = line.lstrip(BYTE_ORDER_MARK)
                if number > 1 and line[:1].strip():  # Files were joined here, so a sentence ends.
                    yield number, ""
            yield number, line


class _Replay:
    """A text stream with all the lines of a source, those of its preview included."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.encoding = source.encoding
        self._source = source
        self._pieces = source.pieces()

    @property
    def buffer(self) -> IO[bytes]:
        return io.BytesIO(self._source.read_bytes())

    def readline(self, size: int = -1) -> str:
        return next(self._pieces, "") if size else ""


def _marked_encoding(start: bytes) -> str | None:
    """Return "utf-16" or "utf-32" if the bytes start with that encoding's byte order mark."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None


def _first_pieces(pieces: Iterator[str]) -> Iterator[str]:
    """Yield pieces until they add up to PREVIEW_CHARS, without reading ahead."""
    n_chars = 0
    while n_chars < PREVIEW_CHARS and (piece := next(pieces, None)):
        n_chars += len(piece)
        yield piece
