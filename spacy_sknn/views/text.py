"""Users' text, made safe to show and measured in terminal cells."""

import re

# Controls, line separators, direction overrides, invisible spaces, and what XML or UTF-8 cannot hold.
# The joiners U+200C and U+200D stay: Persian, Indic scripts and emoji are spelled with them.
_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


def plain(text: str) -> str:
    r"""Return the text on one line, with its control characters spelled out as `\n`, `\x1b` or `\u202e`."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def display_width(text: str) -> int:
    """Return how many terminal cells the text takes. It must have no control characters: see `plain`."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # Its tables take a while to load, and tagging never needs them.

    return wcswidth(text)


def clip(text: str, room: int, *, keep_end: bool = False) -> str:
    """Cut the text to at most `room` cells, between graphemes, with an ellipsis where it was cut."""
    if display_width(text) <= room:
        return text
    from wcwidth import iter_graphemes

    graphemes = iter_graphemes(text)
    kept = []
    used = 1
    for grapheme in reversed(list(graphemes)) if keep_end else graphemes:
        used += display_width(grapheme)
        if used > room:
            break
        kept.append(grapheme)
    mark = "…" if room > 0 else ""
    return mark + "".join(reversed(kept)) if keep_end else "".join(kept) + mark


def wrap(text: str, room: int) -> list[str]:
    """Break the text at spaces into lines of at most `room` cells. `textwrap` would count characters."""
    lines: list[str] = []
    for word in filter(None, text.split(" ")):
        if lines and display_width(lines[-1]) + 1 + display_width(word) <= room:
            lines[-1] += " " + word
        else:
            lines.append(clip(word, room))
    return lines
