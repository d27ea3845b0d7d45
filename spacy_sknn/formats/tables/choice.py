"""Choosing the columns of words and of labels by what they hold."""

from ...errors import Option
from ..source import Source, brief
from .contents import ENOUGH_ROWS, Column

_MIN_WORD_VARIETY = 1 / 3  # Of the most varied column's. Words repeat far less than tags do.
_MAX_NUMBERED_LABELS = 20


def choose_words(columns: list[Column]) -> Column:
    """The first column of text that varies as words do. It takes evidence to pass over the first of all."""
    unlabelled = [column for column in columns if not _is_surely_entities(column)] or columns
    first = unlabelled[0]
    candidates = [column for column in unlabelled if column.variety and not column.holds_prose]
    if len(columns) == 2 and not first.counts_rows:
        if len(first.values) < ENOUGH_ROWS and not first.holds_known_tags:
            return first
    else:
        candidates = [column for column in candidates if not (column.holds_numbers or column.holds_ids)]
    text = [column for column in candidates if not column.holds_known_tags]
    if first.counts_rows and len(columns) > 2:
        first = (text or unlabelled[1:] or unlabelled)[0]
    text = [column for column in text if column is first or column.could_be_words]
    enough = _MIN_WORD_VARIETY * max((column.variety for column in text), default=0)
    return next((column for column in text if column.variety > enough), first)


def _is_surely_entities(column: Column) -> bool:
    """A few words, such as I or other, could pass for entity labels."""
    has_prefixes = any(value[:2] in ("B-", "I-", "S-", "U-") for value in column.counts)
    return column.holds_entities and (has_prefixes or column.counts["O"] > 1)


def choose_labels(columns: list[Column], label_type: str | None, is_numbered: bool) -> list[Column]:
    """The main label column among those that are not the words, and perhaps a column of tags.

    is_numbered: the user has given names for labels that are numbers.
    """
    filled = [column for column in columns if column.variety]
    if not filled:
        return columns[-1:]
    last = filled[-1]
    if label_type == "pos":
        return [next((column for column in reversed(filled) if column.scheme.type == "pos"), last)]
    if label_type == "tags" or (is_numbered and last.holds_numbers):
        return [last]
    if (entities := choose_entities(filled)) is not None:
        has_tags = last.holds_known_tags or not (last.is_wordy or last.holds_numbers or last.holds_ids)
        is_full = last.counts["-"] + last.counts["_"] + last.counts[""] < len(last.values) / 2
        if label_type is None and not last.holds_entities and has_tags and is_full:
            return [entities, last]
        return [entities]
    tags = [column for column in filled if _could_be_tags(column)]
    return [(tags or filled)[-1]]


def _could_be_tags(column: Column) -> bool:
    if column.holds_numbers:
        is_few = column.variety <= min(_MAX_NUMBERED_LABELS, len(column.values) / 2)
        return is_few and not column.counts_rows
    return not column.is_wordy


def choose_entities(columns: list[Column]) -> Column | None:
    """The last column of entity labels, unless it is an empty or an inner layer of an earlier one."""
    layers = [column for column in columns if column.holds_entities]
    names = [column for column in layers if column.entity_types and not column.holds_chunks]
    if any(not column.scheme.is_bare for column in names):
        layers = [column for column in layers if not column.scheme.is_bare]
        names = [column for column in names if not column.scheme.is_bare]
    for layer in reversed(layers):
        if not any(_is_inner_layer(layer, outer) for outer in names):
            return layer
    return None


def _is_inner_layer(layer: Column, outer: Column) -> bool:
    types = layer.entity_types
    outer_types = outer.entity_types
    is_related = not types or bool(types.keys() & outer_types.keys())
    is_sparser = types.total() < (0.75 if outer.position < layer.position else 0.25) * outer_types.total()
    return is_related and is_sparser


def report_rivals(labels: list[Column], words: Column, columns: list[Column], source: Source) -> None:
    """Name another column that could be meant as the labels. Positions count within `columns`."""
    chosen = labels[0]
    others = [column for column in columns if column.variety and column not in (words, *labels)]
    if chosen.holds_entities:
        rivals = [c for c in others if c.holds_entities and c.entity_types and not c.holds_chunks]
        rivals = [column for column in rivals if column.scheme.is_bare <= chosen.scheme.is_bare]
    else:
        rivals = [column for column in others if column.position > max(chosen.position, words.position)]
    if rivals:
        rival = rivals[-1]
        source.doubt(
            f"the labels are read from column {columns.index(chosen)} ({_examples(chosen)}), but column "
            f"{columns.index(rival)} ({_examples(rival)}) could hold them too. Choose with ",
            Option("label_column", columns.index(chosen)),
            " or ",
            Option("label_column", columns.index(rival)),
            ".",
        )
    elif chosen.is_wordy and 2 * chosen.variety > words.variety >= ENOUGH_ROWS:
        source.doubt(
            f"column {columns.index(chosen)} ({_examples(chosen)}) is read as the labels, but varies as "
            "words do. If it is meant, confirm with ",
            Option("label_column", columns.index(chosen)),
            ".",
        )


def _examples(column: Column) -> str:
    values = [value for value in column.present if value != "O"] or column.present
    return ", ".join(map(brief, values[:3]))
