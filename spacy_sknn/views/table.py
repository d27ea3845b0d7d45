"""An explanation as lines of text."""

import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import bidirectional

from ..core.results import Mention, Neighbour, TokenExplanation
from . import phrases
from .evidence import (
    BY_TEACHER,
    LOW_CONFIDENCE,
    NO_TEXT,
    context,
    doubtful,
    has_teachers_labels,
    lacks_text,
    margin,
    percent,
)
from .text import clip, display_width, plain, wrap

MIN_WIDTH = 40  # cells, like the next two
MAX_TOKEN = 20
MIN_CONTEXT = 26
WINDOW = 12  # Words on each side of a stored token, before the line is cut to fit.
MAX_EXAMPLES = 2  # for a phrase
GAP = "  "
INDENT = "    "

# The terminal's codes for each style.
BOLD = "1"
FAINT = "2"
YELLOW = "1;33"
CYAN = "36"

HEADINGS = "  token", "label", "sure", "distance", "example"
# What stands in place of a confidence, by reason.
NOTES = {"lesson": "taught", "preset": "preset", "term": "term", "base": "base"}


class Row(NamedTuple):
    """A token's label or its rival, with the nearest stored token."""

    columns: tuple[str, ...]  # as in HEADINGS
    neighbour: Neighbour | None
    style: str


class Layout(NamedTuple):
    """The table's widths, in terminal cells."""

    sizes: list[int]  # of the columns shown
    beside: bool  # Whether the distance, example and sentence fit on the token's line.
    room: int  # for the sentence
    colour: bool

    def paint(self, text: str, style: str) -> str:
        """Wrap the text in a style's ANSI codes, if colour is on."""
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text else text


def explanation_table(
    explanation: Sequence[TokenExplanation], *, width: int | None = None, colour: bool = False
) -> str:
    """Return a table of each token's label and nearest stored token. The width defaults to the terminal's.

    A name also gets its counts, above its tokens. A phrase that `is_remarkable` gets its rival labels too.
    """
    width = max(width or shutil.get_terminal_size((100, 24)).columns, MIN_WIDTH)
    groups = list(phrases.by_phrase(explanation))
    rows = [list(_rows(tokens)) for tokens in groups]
    flat = [row for group in rows for row in group]
    layout = _layout(flat, width, colour)
    lines = _row_lines(Row(HEADINGS, None, BOLD), layout)
    for tokens, group in zip(groups, rows, strict=True):
        if phrases.shows_counts(tokens):
            lines += [layout.paint(line, CYAN) for line in _phrase_lines(tokens, width)]
        for row in group:
            lines += _row_lines(row, layout)
    has_rivals = any(row.style == FAINT for row in flat)
    lines += [layout.paint(line, FAINT) for line in _legend(explanation, has_rivals, width)]
    return "\n".join(lines)


def _layout(rows: list[Row], width: int, colour: bool) -> Layout:
    """Fit the columns to the width."""
    table = [HEADINGS, *(row.columns for row in rows)]
    sizes = [max(map(display_width, column)) for column in zip(*table, strict=True)]
    has_examples = any(row.columns[-1] for row in rows)
    if not has_examples:
        sizes.pop()
    sizes[0] = min(sizes[0], MAX_TOKEN, width // 4)
    spare = width - sum(sizes) - len(GAP) * len(sizes)
    beside = spare >= (MIN_CONTEXT if has_examples else -len(GAP))
    sizes[1] = min(sizes[1], width - sizes[0] - sizes[2] - 2 * len(GAP))
    below = width - len(INDENT) - sum(size + len(GAP) for size in sizes[3:])
    return Layout(sizes, beside, spare if beside else below, colour)


def _row_lines(row: Row, layout: Layout) -> list[str]:
    """Format a row as one line, or as two if the terminal is narrow."""
    columns = [_cell(row.columns[i], size, right=i > 1) for i, size in enumerate(layout.sizes)]
    head = layout.paint(GAP.join(columns[:3]).rstrip(), row.style)
    if row.neighbour:
        before, word, after = _sentence(row.neighbour, layout.room)
        quiet = FAINT if row.style == FAINT else ""
        lead = GAP.join([*columns[3:], before] if word else columns[3:])
        tail = layout.paint(lead, quiet) + layout.paint(word, quiet or BOLD) + layout.paint(after, quiet)
    elif row.columns is HEADINGS:
        titles = [clip("nearest stored token", layout.room)] if len(columns) == len(HEADINGS) else []
        tail = layout.paint(GAP.join([*columns[3:], *titles]), BOLD)
    else:
        return [head]
    return [head + GAP + tail] if layout.beside else [head, INDENT + tail]


def _phrase_lines(tokens: list[TokenExplanation], width: int) -> list[str]:
    """Format a phrase's counts, what decided its label, and examples of it."""
    phrase = tokens[0].phrase
    sentences = [phrases.summary(phrase) if phrase else "", phrases.decision(tokens)]
    sentences += [phrases.link_summary(tokens[0].link)] if tokens[0].link else []
    lines = [GAP + line for line in wrap(" ".join(sentences), width - len(GAP))]
    for count in phrases.examples(phrase, MAX_EXAMPLES) if phrase else ():
        assert count.example
        label = clip(plain(count.label), width // 4)
        lead = clip(f"{INDENT}{label}, example {count.example.example_id}: ", width - MAX_TOKEN // 2)
        lines.append(lead + "".join(_sentence(count.example, width - display_width(lead))))
    return lines


def _row(word: str, label: str, confidence: str, neighbours: list[Neighbour], style: str) -> Row:
    nearest = neighbours[0] if neighbours else None
    distance = f"{nearest.distance:.2f}" if nearest else ""
    example = str(nearest.example_id) if nearest and nearest.example_id is not None else ""
    if nearest and nearest.by_teacher:
        example = "teacher"
    return Row((plain(word), plain(label), confidence, distance, example), nearest, style)


def _rows(tokens: list[TokenExplanation]) -> Iterator[Row]:
    """Yield a row for each token of a phrase and, if the phrase is remarkable, for each rival."""
    with_rivals = phrases.is_remarkable(tokens)
    for token in tokens:
        mark = "? " if doubtful(token) else "  "
        confidence = NOTES.get(token.reason) or percent(token.confidence)
        yield _row(
            mark + token.text, token.label, confidence, token.neighbours, YELLOW if doubtful(token) else ""
        )
        if with_rivals and (rival := token.rival):
            label = f"or {_contrast(rival.label, token.label)}"
            yield _row("", label, margin(rival.margin), rival.neighbours, FAINT)


def _contrast(label: str, other: str) -> str:
    """Shorten a long label of morphological features to those that the other label lacks."""
    parts = label.split("|")
    own = [part for part in parts if part not in other.split("|")]
    return "|".join(["…", *own]) if len(label) > MAX_TOKEN and 0 < len(own) < len(parts) else label


def _cell(text: str, size: int, *, right: bool) -> str:
    """Cut or pad the text to exactly `size` cells."""
    text = clip(text, size)
    padding = " " * (size - display_width(text))
    # Without a left-to-right mark, an Arabic or Hebrew word would draw the next columns into its direction.
    if not text.isascii() and any(bidirectional(character) in ("R", "AL") for character in text):
        text = f"\u200e{text}\u200e"
    return padding + text if right else text + padding


def _sentence(stored: Neighbour | Mention, room: int) -> tuple[str, str, str]:
    """Return the text before a stored token, the token in brackets, and the text after, in `room` cells."""
    before, word, after = context(stored, WINDOW)
    if stored.words is None:
        return "", clip(word, room), ""
    word = f"[{clip(word, room - 2)}]"
    before = before and f"{before} "
    after = after and f" {after}"
    room -= display_width(word)
    before = clip(before, max(room // 2, room - display_width(after)), keep_end=True)
    return before, word, clip(after, room - display_width(before))


def _legend(explanation: Sequence[TokenExplanation], has_rivals: bool, width: int) -> list[str]:
    """Return the lines that explain those marks that the table uses."""
    reasons = {token.reason for token in explanation}
    notes = []
    if any(map(doubtful, explanation)):
        notes.append(f"? marks confidence below {percent(LOW_CONFIDENCE)}.")
    if has_rivals:
        notes.append('"or" gives the best rival label, and how much more its path costs.')
    if "lesson" in reasons:
        notes.append('"taught": a lesson with this very sentence decided the label.')
    if "base" in reasons:
        notes.append('"base": another component decided the label.')
    if has_teachers_labels(explanation):
        notes.append(BY_TEACHER)
    if lacks_text(explanation):
        notes.append(NO_TEXT)
    return ["", *wrap(" ".join(notes), width)] if notes else []
