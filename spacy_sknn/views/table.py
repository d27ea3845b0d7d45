"""An explanation as lines of text."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import bidirectional

from ..core.explanation import Neighbour, TokenExplanation
from .evidence import DOUBT, NO_TEXT, context, doubtful, lacks_text, margin, percent
from .text import cells, clip, plain

MIN_WIDTH, MAX_TOKEN, MIN_CONTEXT, REACH = 40, 20, 26, 12
BOLD, FAINT, YELLOW = "1", "2", "1;33"
HEADINGS = "  token", "label", "sure", "distance", "example"
NOTES = {"lesson": "taught", "preset": "preset"}


class Row(NamedTuple):
    columns: tuple[str, ...]  # as in HEADINGS
    neighbour: Neighbour | None
    style: str


def explanation_table(
    explanation: Sequence[TokenExplanation], *, width: int | None = None, colour: bool = False
) -> str:
    """Each token's label and nearest stored token, then its rival's. The width defaults to the terminal's."""
    width = max(width or shutil.get_terminal_size((100, 24)).columns, MIN_WIDTH)
    rows = [Row(HEADINGS, None, BOLD), *_rows(explanation)]
    sizes = [max(cells(row.columns[i]) for row in rows) for i in range(len(HEADINGS))]
    sizes[0] = min(sizes[0], MAX_TOKEN, width // 4)
    # The distance and the example go with their sentence, on a line of its own if it has no room.
    beside = width - sum(sizes) - 2 * len(sizes) >= MIN_CONTEXT
    sizes[1] = min(sizes[1], width - sizes[0] - sizes[2] - 4)
    room = width - (sum(sizes) + 10 if beside else sum(sizes[3:]) + 8)

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour and style and text else text

    lines = []
    for row in rows:
        columns = [
            _cell(text, size, right=i > 1)
            for i, (text, size) in enumerate(zip(row.columns, sizes, strict=True))
        ]
        head, tail = paint("  ".join(columns[:3]).rstrip(), row.style), ""
        if row.neighbour:
            before, word, after = _sentence(row.neighbour, room)
            quiet = FAINT if row.style == FAINT else ""
            tail = paint("  ".join([*columns[3:], before]), quiet) + paint(word, quiet or BOLD)
            tail += paint(after, quiet)
        elif row is rows[0]:
            tail = paint("  ".join([*columns[3:], clip("nearest stored token", room)]), BOLD)
        lines += [f"{head}  {tail}"] if beside and tail else [head, f"    {tail}"] if tail else [head]
    return "\n".join([*lines, *(paint(line, FAINT) for line in _key(explanation, width))])


def _rows(explanation: Sequence[TokenExplanation]) -> Iterator[Row]:
    def row(word: str, label: str, sure: str, neighbours: list[Neighbour], style: str) -> Row:
        nearest = neighbours[0] if neighbours else None
        found = (f"{nearest.distance:.2f}", str(nearest.example_id)) if nearest else ("", "")
        return Row((plain(word), plain(label), sure, *found), nearest, style)

    for token in explanation:
        if token.reason != "whitespace":
            mark, style = ("? ", YELLOW) if doubtful(token) else ("  ", "")
            sure = NOTES.get(token.reason) or percent(token.confidence)
            yield row(mark + token.text, token.label, sure, token.neighbours, style)
            if rival := token.rival:
                yield row(
                    "",
                    f"or {_contrast(rival.label, token.label)}",
                    margin(rival.margin),
                    rival.neighbours,
                    FAINT,
                )


def _contrast(label: str, other: str) -> str:
    """A long bundle of features, less those that the other has too."""
    parts = label.split("|")
    own = [part for part in parts if part not in other.split("|")]
    return "|".join(["…", *own]) if len(label) > MAX_TOKEN and 0 < len(own) < len(parts) else label


def _cell(text: str, size: int, *, right: bool) -> str:
    text = clip(text, size)
    padding = " " * (size - cells(text))
    # Without a left-to-right mark, an Arabic or Hebrew word would draw the next columns into its direction.
    if not text.isascii() and any(bidirectional(character) in ("R", "AL") for character in text):
        text = f"\u200e{text}\u200e"
    return padding + text if right else text + padding


def _sentence(neighbour: Neighbour, room: int) -> tuple[str, str, str]:
    before, word, after = context(neighbour, REACH)
    if neighbour.words is None:
        return "", clip(word, room), ""
    word = f"[{clip(word, room - 2)}]"
    before, after, room = before and f"{before} ", after and f" {after}", room - cells(word)
    before = clip(before, max(room // 2, room - cells(after)), keep_end=True)
    return before, word, clip(after, room - cells(before))


def _key(explanation: Sequence[TokenExplanation], width: int) -> list[str]:
    notes = []
    if any(map(doubtful, explanation)):
        notes.append(f"? marks confidence below {percent(DOUBT)}.")
    if any(token.rival for token in explanation):
        notes.append('"or" gives the best rival label, and how much more its path costs.')
    if lacks_text(explanation):
        notes.append(NO_TEXT)
    return ["", *textwrap.wrap(" ".join(notes), width)] if notes else []
