"""Heuristics that choose the columns of words and of labels by their values."""

from ...errors import Option
from ..options import either
from ..source import Source, brief
from .contents import ENOUGH_ROWS, Column

_MIN_DISTINCT_RATIO = 1 / 3  # Relative to the most varied column. Words repeat less than tags.
_MAX_NUMBERED_LABELS = 20


def choose_words(columns: list[Column]) -> Column:
    """Return the first column of text that varies as words do, or by default the first column."""
    unlabelled = [column for column in columns if not _is_surely_entities(column)] or columns
    first = unlabelled[0]
    candidates = [column for column in unlabelled if column.n_distinct and not column.holds_prose]
    if len(columns) == 2 and not first.counts_rows:
        if len(first.values) < ENOUGH_ROWS and not first.holds_known_tags:
            return first
    else:
        candidates = [column for column in candidates if not (column.holds_numbers or column.holds_ids)]
    text = [column for column in candidates if not column.holds_known_tags]
    if first.counts_rows and len(columns) > 2:
        first = (text or unlabelled[1:] or unlabelled)[0]
    text = [column for column in text if column is first or column.could_be_words]
    enough = _MIN_DISTINCT_RATIO * max((column.n_distinct for column in text), default=0)
    return next((column for column in text if column.n_distinct > enough), first)


def _is_surely_entities(column: Column) -> bool:
    """Check for entity labels, more strictly than `holds_entities`: words such as I pass that."""
    has_prefixes = any(value[:2] in ("B-", "I-", "S-", "U-") for value in column.counts)
    return column.holds_entities and (has_prefixes or column.counts["O"] > 1)


def choose_labels(columns: list[Column], label_type: str | None, is_numbered: bool) -> list[Column]:
    """Return the main label column, and a column of tags too if one follows the entities.

    `columns` excludes the words. `is_numbered` says that the user gave `label_names`.
    """
    filled = [column for column in columns if column.n_distinct]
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
        is_few = column.n_distinct <= min(_MAX_NUMBERED_LABELS, len(column.values) / 2)
        return is_few and not column.counts_rows
    return not column.is_wordy


def choose_entities(columns: list[Column]) -> Column | None:
    """Return the last column of entity labels that is not an empty or inner layer of another, or None."""
    layers = [column for column in columns if column.holds_entities]
    names = [column for column in layers if column.holds_names]
    if any(not column.scheme.is_bare for column in names):
        layers = [column for column in layers if not column.scheme.is_bare]
        names = [column for column in names if not column.scheme.is_bare]
    for layer in reversed(layers):
        if not any(_is_inner_layer(layer, outer) for outer in names):
            return layer
    return None


def _is_inner_layer(layer: Column, outer: Column) -> bool:
    """Check whether `layer` looks like nested entities: much sparser than `outer`, with shared types."""
    types = layer.entity_types
    outer_types = outer.entity_types
    is_related = not types or bool(types.keys() & outer_types.keys())
    is_sparser = types.total() < (0.75 if outer.position < layer.position else 0.25) * outer_types.total()
    return is_related and is_sparser


def report_alternatives(labels: list[Column], words: Column, columns: list[Column], source: Source) -> None:
    """Warn if another column could be the labels, or if the chosen one looks like words."""
    chosen = labels[0]
    others = [column for column in columns if column.n_distinct and column not in (words, *labels)]
    if chosen.holds_entities:
        alternatives = [column for column in others if column.holds_entities and column.holds_names]
        alternatives = [column for column in alternatives if column.scheme.is_bare <= chosen.scheme.is_bare]
    else:
        alternatives = [column for column in others if column.position > max(chosen.position, words.position)]
    if alternatives:
        other = alternatives[-1]
        source.warn(
            f"the labels are read from column {columns.index(chosen)} ({_examples(chosen)}), but column "
            f"{columns.index(other)} ({_examples(other)}) could hold them too. Choose with ",
            *either("label_column", columns.index(chosen), columns.index(other)),
        )
    elif chosen.is_wordy and 2 * chosen.n_distinct > words.n_distinct >= ENOUGH_ROWS:
        source.warn(
            f"column {columns.index(chosen)} ({_examples(chosen)}) is read as the labels, but varies as "
            "words do. If it is meant, confirm with ",
            Option("label_column", columns.index(chosen)),
            ".",
        )


def _examples(column: Column) -> str:
    """Format up to three of the column's values for a message."""
    values = [value for value in column.present if value != "O"] or column.present
    return ", ".join(map(brief, values[:3]))
