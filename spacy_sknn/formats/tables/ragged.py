"""Repair of rows that have more or fewer cells than the table has columns."""

from ..labels import PREFIXED, is_entity_label
from .layout import Layout


def fit(cells: list[str], layout: Layout, separator: str) -> list[str] | None:
    """Return the row with each cell in its column, or None if that is ambiguous."""
    width = len(layout.columns)
    if len(cells) > width and not any(cells[width:]):
        return cells[:width]
    if separator == "\t" and layout.header is None:
        cells = [cell for cell in cells if cell]
        if len(cells) == 1 and len(spaced := cells[0].split(" ")) == width and _has_label(spaced, layout):
            return spaced
        if len(cells) == width:
            return cells
    if len(cells) < width:
        return _fit_short(cells, layout)
    return _fit_long(cells, layout, separator)


def _has_label(cells: list[str], layout: Layout) -> bool:
    """Check whether a row of the right width has a plausible label in each label column."""
    if layout.entity is not None:
        return is_entity_label(cells[layout.entity])
    return all(cells[i] in layout.columns[i].counts for i in layout.labels.values())


def _fit_short(cells: list[str], layout: Layout) -> list[str] | None:
    """Pad a short row. It may lack its last cells, its word, or the cells after the word."""
    width = len(layout.columns)
    gap = [""] * (width - len(cells))
    word = layout.word
    at_end = cells + gap
    if layout.labels and _has_label(at_end, layout):
        return at_end
    if len(cells) == width - 1 and layout.labels:
        without_word = [*cells[:word], "", *cells[word:]]
        is_usual = all(cell in c.counts for cell, c in zip(without_word, layout.columns, strict=True) if cell)
        is_word = len(cells) > word and cells[word] in layout.columns[word].counts
        if _has_label(without_word, layout) and (is_usual or width == 2) and (width == 2 or not is_word):
            return without_word
    in_middle = cells[: word + 1] + gap + cells[word + 1 :]
    if layout.labels and _has_label(in_middle, layout):
        return in_middle
    if len(cells) <= word:
        return None
    has_stray_label = layout.entity is not None and any(map(PREFIXED.fullmatch, cells[word + 1 :]))
    return None if has_stray_label else at_end


def _fit_long(cells: list[str], layout: Layout, separator: str) -> list[str] | None:
    """Shorten a long row, by joining a word that contains the separator or by dropping extra cells."""
    width = len(layout.columns)
    word = layout.word
    end = word + 1 + len(cells) - width
    splits_words = separator not in ("\t", "")
    joined = [*cells[:word], separator.join(cells[word:end]), *cells[end:]]
    if splits_words and _has_label(joined, layout):
        is_next_usual = word + 1 < width and cells[word + 1] in layout.columns[word + 1].counts
        if not is_next_usual or word + 1 in layout.labels.values():
            is_label_twice = layout.entity == word + 1 and is_entity_label(cells[word + 1])
            return None if is_label_twice and separator == " " else joined
    at_start = cells[:width]
    if layout.labels and _has_label(at_start, layout):
        # Between spaces, the cells after B-First may be the rest of its type.
        may_go_on = separator == " " and layout.entity == width - 1 and PREFIXED.fullmatch(at_start[-1])
        return None if may_go_on else at_start
    at_end = cells[: word + 1] + cells[end:]
    return at_end if _has_label(at_end, layout) else None
