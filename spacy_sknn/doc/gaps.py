"""The whitespace between words, and which line breaks end an item rather than wrap a paragraph."""

import numpy as np

from ..jit.compile import kernel

IS_BLANK, HAS_SPACE, OPENS_SENTENCE = range(3)  # The columns of `Tokens.flags`.

# What comes before a word. WIDE is a tab or several spaces, and START the start of a Doc.
JOINED, SPACE, WIDE, NEW_LINE, BLANK_LINE, START = range(6)

# Nobody wraps prose at fewer characters than this, so a shorter line was ended on purpose.
MIN_WRAPPED_LINE = 30
# So was a line that the next word would not have made longer than this part of the line above.
FULL_LINE = 0.75


def count_line_breaks(whitespace: str) -> int:
    """Return the number of line breaks in some whitespace. CRLF is one."""
    return len(f"{whitespace}.".splitlines()) - 1


def find_gaps(kept: np.ndarray, starts: np.ndarray, flags: np.ndarray, n_breaks: np.ndarray) -> np.ndarray:
    """Return (word,) int8, the gap before each word.

    kept, starts, flags: as in `Tokens`. n_breaks: int32, the line breaks in each whitespace token, in order.
    """
    gaps = np.empty(len(kept), np.int8)
    _fill_gaps(kept, starts, flags, n_breaks, gaps)
    return gaps


@kernel
def _fill_gaps(
    kept: np.ndarray, starts: np.ndarray, flags: np.ndarray, n_breaks: np.ndarray, out: np.ndarray
) -> None:
    for word in range(1, len(kept)):
        out[word] = SPACE if flags[kept[word - 1], HAS_SPACE] else JOINED
        if kept[word] > kept[word - 1] + 1:
            n = 0
            for blank in range(kept[word - 1] - (word - 1), kept[word] - word):
                n += n_breaks[blank]
            out[word] = min(WIDE + n, BLANK_LINE)
    for start in starts:
        if start < len(kept):
            out[start] = START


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
