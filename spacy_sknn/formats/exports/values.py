"""A streaming reader of the values in JSON Lines, a JSON array or a Python list."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ..source import BYTE_ORDER_MARK, MAX_LINE_CHARS, Source, brief

MAX_LITERAL_CHARS = 2_000_000  # Python's parser takes about 100 bytes for each character.
PYTHON_START = re.compile(r"""\s*(?:#.*\n\s*)*(?:\w+\s*=\s*)?\[\s*(?:\(\s*u?["']|\{\s*'|\[\s*'.*?',\s*\{)""")

_BETWEEN_VALUES = re.compile(rf"[\s,{BYTE_ORDER_MARK}]*")
_COMMENT = re.compile(r"(?:#|//).*")
_ARRAY_OF_ENTRIES = re.compile(r"\[\s*(?:[{\[\]]|null)")
_OPEN_END = re.compile(r"\[\s*n?u?l?\Z")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
_HEAD_CHARS = 10_000

Values = Iterator[tuple[int, Any]]  # Each with the line where it starts.


def read_start(source: Source) -> str:
    """Return the start of the text, up to its fifth line that is neither blank nor a comment."""
    text = ""
    n_lines = 0
    for piece in source.preview_pieces():
        text += piece[:_HEAD_CHARS].lstrip(BYTE_ORDER_MARK)
        n_lines += piece.strip()[:1] not in "#"
        is_object = text.lstrip().startswith('{"')  # A program that feeds a stream may wait after one.
        if is_object or n_lines == 5 or len(text) > _HEAD_CHARS:
            break
    return text


def read_values(source: Source) -> Values:
    """Iterate over the file's values, or the items of its array, each after the line where it starts."""
    return _python_values(source) if PYTHON_START.match(read_start(source)) else iter(_JsonValues(source))


class _JsonValues:
    """A JSON decoder that keeps line numbers, and whose buffer holds little more than one value."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.pieces = source.pieces()
        self.text = ""
        self.at = 0
        self.number = 1

    def __iter__(self) -> Values:
        is_in_array = False
        while self._skip_to_value():
            while not is_in_array and _OPEN_END.match(self.text, self.at) and self._extend():
                pass
            if is_in_array and self.text[self.at] == "]":
                is_in_array = False
                self.at += 1
            elif not is_in_array and _ARRAY_OF_ENTRIES.match(self.text, self.at):
                is_in_array = True
                self.at += 1
            elif (decoded := self._decode()) is None:
                return
            else:
                yield self.number, decoded[0]
                self._advance(decoded[1])
        if is_in_array and not self.source.is_dry_run:
            raise self.source.error(self.number, "the JSON array has no end, so the file is cut short.")

    def _advance(self, end: int) -> None:
        self.number += self.text.count("\n", self.at, end)
        self.at = end

    def _skip_to_value(self) -> bool:
        """Skip whitespace, commas and comments. Return False at the end of the input."""
        while True:
            self._advance(_BETWEEN_VALUES.match(self.text, self.at).end())  # type: ignore[union-attr]
            if comment := _COMMENT.match(self.text, self.at):
                self.source.dropped["comment lines"] += 1
                self.at = comment.end()
            elif self.at < len(self.text):
                return True
            elif not self._extend():
                return False

    def _extend(self) -> bool:
        """Read more text into the buffer. Return False at the end of the input.

        The unread text at least doubles, so that the repeated attempts to decode a long value take linear
        time.
        """
        unread = self.text[self.at :]
        if len(unread) > MAX_LINE_CHARS:
            raise self._too_long()
        added = []
        n_added = 0
        while n_added <= len(unread) and (piece := next(self.pieces, None)):
            added.append(piece)
            n_added += len(piece)
        self.text = unread + "".join(added)
        self.at = 0
        return bool(added)

    def _too_long(self) -> ValueError:
        limit = f"the limit of {MAX_LINE_CHARS:,} characters"
        return self.source.error(self.number, f"the entry is longer than {limit}. Split it.")

    def _decode(self) -> tuple[Any, int] | None:
        """Return the next value and its end offset, or None if a stream's preview ends inside it."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
                break
            except (ValueError, RecursionError) as error:
                # JSON has no line break inside a string, so a fault before the last one is a real fault.
                position = getattr(error, "pos", self.at)
                is_real = bool(self.text[position:].partition("\n")[2].strip())
                fault = self._invalid(error, position)
                if is_real or not self._extend():
                    if not is_real and self.source.is_dry_run and not self.source.is_file:
                        return None
                    raise fault from None
        if end - self.at > MAX_LINE_CHARS:
            raise self._too_long()
        if _ESCAPED_HALF.search(self.text, self.at, end):
            _check_characters(value, self.number, self.source)
        return value, end

    def _invalid(self, error: Exception, position: int) -> ValueError:
        start = brief(self.text[self.at : self.at + 100].partition("\n")[0])
        line = self.number + self.text.count("\n", self.at, position)
        fault = getattr(error, "msg", "it is nested too deeply").removesuffix(" at").removesuffix(" starting")
        place = f" on line {line}" if line > self.number else ""
        return self.source.error(self.number, f"{start} is not valid JSON ({fault}{place}). Correct it.")


_DECODER = json.JSONDecoder()


def _check_characters(value: Any, number: int, source: Source) -> None:
    """Raise an error if a string in the value has half of a surrogate pair."""
    if _HALF_CHARACTER.search(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)):
        cause = "a \\u escape is half of a surrogate pair. Restore the character, or remove it."
        raise source.error(number, cause)


def _python_values(source: Source) -> Values:
    """Yield the items of a Python list, as in spaCy 2's examples. Nothing in the file is run."""
    text = ""
    for piece in source.pieces():
        text += piece
        if len(text) > MAX_LITERAL_CHARS:
            limit = f"the limit of {MAX_LITERAL_CHARS:,} characters"
            raise source.error(1, f"the Python list is longer than {limit}. Save it with json.dump.")
    number = 1
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About backslashes in the user's strings.
            statements = ast.parse(text.lstrip(BYTE_ORDER_MARK)).body
        values = []
        for statement in statements:
            number = statement.lineno
            items = getattr(statement, "value", None)
            if not isinstance(items, ast.List):
                raise ValueError
            values += [(item.lineno, ast.literal_eval(item)) for item in items.elts]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        if source.is_dry_run and not source.is_file:
            return
        cause = "this is not a plain Python list of texts and their entities. Save the list with json.dump."
        raise source.error(getattr(error, "lineno", None) or number, cause) from None
    for number, value in values:
        _check_characters(value, number, source)
        yield number, value
