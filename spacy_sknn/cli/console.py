"""The standard streams: data goes to stdout, and messages and progress go to stderr.

Its heavy imports are inside functions, because a typing mistake is reported through `say`.
"""

import io
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO, TypeVar

from ..errors import Message

T = TypeVar("T")


def in_flags(message: BaseException | str) -> str:
    """Return the text of an error or warning, with options spelled as command-line flags."""
    return message.for_command() if isinstance(message, Message) else str(message)


def set_up_streams() -> None:
    """Make stdout write UTF-8 with Unix line ends on every platform."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")


def standard_input(encoding: str) -> TextIO:
    """Return stdin, set to decode strictly with the given encoding."""
    from ..formats.options import check_encoding

    check_encoding(encoding)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding=encoding, errors="strict", newline="")
    if sys.stdin.isatty():
        say("Reading from the keyboard. Ctrl-D ends.")
    return sys.stdin


def say(message: str) -> None:
    """Print a message as one line on stderr, above any progress bar."""
    from tqdm import tqdm

    from ..views import plain

    tqdm.write(plain(re.sub(r"\s*\n\s*", " ", message.strip())), file=sys.stderr)


def progress(items: Iterable[T], action: str, *, unit: str = "sentences", shown: bool = True) -> Iterable[T]:
    """Wrap the items in a progress counter, which appears on a terminal after one second."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread, so that workers can be forked.
    return tqdm(items, action, unit=f" {unit}", delay=1, leave=False, disable=None if shown else True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table with text aligned left and numbers right. Floats get two decimals."""
    from ..views import display_width, plain

    rows = list(rows)
    is_text = [isinstance(value, str) for value in rows[0]] if rows else [True] * len(header)
    cells = [[f"{v:.2f}" if isinstance(v, float) else plain(str(v)) for v in row] for row in [header, *rows]]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - display_width(cell)) for cell, width in zip(row, widths, strict=True))
        parts = zip(row, gaps, is_text, strict=True)
        print("  ".join(cell + gap if left else gap + cell for cell, gap, left in parts).rstrip())


def print_json(data: Any) -> None:
    """Print JSON. On a terminal, characters outside ASCII are escaped."""
    import json

    print(json.dumps(data, indent=2, ensure_ascii=sys.stdout.isatty()))


class Terminal(io.TextIOBase):
    """A wrapper of stdout that neutralizes control characters, which a terminal would act on."""

    def write(self, text: str) -> int:
        from ..views import plain

        return sys.stdout.write(re.sub(r"[^\t\n]+", lambda match: plain(match[0]), text))
