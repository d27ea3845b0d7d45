"""Words as code points, and tables of what kernels need to know about each character."""

import sys
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

_N_ASCII = 128


def code_points(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the words' code points end to end, and where each word ends."""
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.fromiter(accumulate(map(len, words)), np.int64, len(words))


class CharacterTable:
    """A row of numbers for each code point, which is worked out when it is first met.

    Threads need no lock: a row is written in one step, and only ever with the same values.
    """

    def __init__(self, describe: Callable[[str], tuple[int, ...]]) -> None:
        """Fill in the rows of ASCII. describe: returns a character's row, whose last number is never 0."""
        self._describe = describe
        known = [describe(chr(code)) for code in range(_N_ASCII)]
        self.rows = np.zeros((sys.maxunicode + 1, len(known[0])), np.uint32)
        self.rows[:_N_ASCII] = known

    def read(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the words' `code_points`, and fill in the rows of any new ones."""
        codes, ends = code_points(words)
        if not all(map(str.isascii, words)):
            for code in set(codes[self.rows[codes, -1] == 0].tolist()):
                self.rows[code] = self._describe(chr(code))
        return codes, ends
