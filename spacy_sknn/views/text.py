"""Users' text, made safe to show and measured in terminal cells."""

import re
from unicodedata import category, east_asian_width

# Controls, line separators, direction overrides, invisible spaces, and what XML or UTF-8 cannot hold.
# The joiners U+200C and U+200D stay: Persian, Indic scripts and emoji are spelled with them.
_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


def plain(text: str) -> str:
    r"""The text on one line, with its control characters spelled out as `\n`, `\x1b` or `\u202e`."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _cells(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf") or "\u1160" <= character <= "\u11ff":  # Hangul's tails
        return 0
    return 2 if east_asian_width(character) in "WF" else 1


def cells(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


def clip(text: str, room: int, *, keep_end: bool = False) -> str:
    """At most `room` cells of the text, with an ellipsis where it was cut."""
    if cells(text) <= room:
        return text
    kept = []
    used = 1
    for character in reversed(text) if keep_end else text:
        if (used := used + _cells(character)) > room:
            break
        kept.append(character)
    mark = "…" if room > 0 else ""
    return mark + "".join(reversed(kept)) if keep_end else "".join(kept) + mark


def wrap(text: str, room: int) -> list[str]:
    """Lines of at most `room` cells, broken at spaces. `textwrap` would count characters."""
    lines: list[str] = []
    for word in filter(None, text.split(" ")):
        if lines and cells(lines[-1]) + 1 + cells(word) <= room:
            lines[-1] += " " + word
        else:
            lines.append(clip(word, room))
    return lines
