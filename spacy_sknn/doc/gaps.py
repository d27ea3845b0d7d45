"""The whitespace between words, and which line breaks end an item rather than wrap a paragraph."""

import numpy as np

# What comes before a word. WIDE is a tab or several spaces, and START the start of a Doc.
JOINED, SPACE, WIDE, NEW_LINE, BLANK_LINE, START = range(6)

# Nobody wraps prose at fewer characters than this, so a shorter line was ended on purpose.
MIN_WRAPPED_LINE = 30
# So was a line that the next word would not have made longer than this part of the line above.
FULL_LINE = 0.75


def count_line_breaks(whitespace: str) -> int:
    """Return the number of line breaks in some whitespace. CRLF is one."""
    return len(f"{whitespace}.".splitlines()) - 1


def find_gaps(kept: np.ndarray, starts: np.ndarray, spaces: np.ndarray, n_breaks: np.ndarray) -> np.ndarray:
    """Return (word,) int8, the gap before each word.

    kept, starts: as in `Tokens`. spaces: (token,) whether a space follows it.
    n_breaks: (token,) its line breaks, or no rows if no token is whitespace.
    """
    gaps = np.empty(len(kept), np.int8)
    gaps[1:] = spaces[kept[:-1]]
    if len(n_breaks):
        gaps[1:][np.diff(kept) > 1] = WIDE
        between = np.diff(n_breaks.cumsum()[kept])
        gaps[1:][between > 0] = NEW_LINE
        gaps[1:][between > 1] = BLANK_LINE
    gaps[starts[: starts.searchsorted(len(kept))]] = START
    return gaps


def find_hard_breaks(gaps: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return (word,) whether a blank line or a short line comes right before it. lengths: in characters."""
    firsts = np.flatnonzero(gaps >= NEW_LINE)
    widths = np.add.reduceat(lengths + (gaps != JOINED), firsts)
    above = np.roll(widths, 1) * (gaps[firsts] == NEW_LINE)
    nexts = firsts[1:]
    is_short = widths[:-1] + lengths[nexts] < np.maximum(MIN_WRAPPED_LINE, FULL_LINE * above[:-1])
    is_hard = gaps == BLANK_LINE
    is_hard[nexts] |= is_short & (gaps[nexts] == NEW_LINE)
    return is_hard
