"""Tests of what a column holds: numbers, ids, entity labels, tags or text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

from spacy.glossary import GLOSSARY

from ..labels import PREFIXED, Scheme, scheme_of
from ..sentence import UD_TAGS

MISSING = ("", "_", "-")
ENOUGH_ROWS = 50  # With fewer, the number of distinct values says little.

_KNOWN_TAGS = UD_TAGS | set(GLOSSARY)  # spaCy's glossary has the Penn, TIGER and dependency labels.
_PHRASE_TYPES = frozenset({"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"})
_NUMBER = re.compile(r"\d+(?:[-.,:_ ]\d+)*(?:[eE]\+\d+)?")
_WHOLE_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?(?:[eE]\+0?\d)?")  # A spreadsheet may write 2.0 or 2E+00.
_DIGIT = re.compile(r"\d")
_LOWER_CASE_WORD = re.compile(r"[^\W\dA-Z_]{3}")
_NEARLY_ALL = 0.8
_MANY_VALUES = 20


def row_number(cell: str) -> int | None:
    """Parse a cell as a row counter, or return None."""
    return int(float(cell)) if _WHOLE_NUMBER.fullmatch(cell) else None


class Column:
    """A sample of one column's values."""

    def __init__(self, position: int, values: Sequence[str]) -> None:
        self.position = position
        self.values = values
        self.counts = Counter(values)

    @property
    def present(self) -> list[str]:
        """The distinct values, without those that mean missing."""
        return [value for value in self.counts if value not in MISSING]

    @property
    def n_distinct(self) -> int:
        """The number of distinct values, without those that mean missing."""
        return len(self.present)

    def fraction(self, test: Callable[[str], object]) -> float:
        """Return the fraction of the filled cells that pass the test."""
        present = self.present
        n_passing = sum(self.counts[value] for value in present if test(value))
        return n_passing / max(sum(self.counts[value] for value in present), 1)

    @property
    def scheme(self) -> Scheme:
        return scheme_of(self.counts)

    @property
    def holds_entities(self) -> bool:
        """Whether the values are entity labels. A column of O alone counts."""
        return bool(self.n_distinct) and self.scheme.type == "entities"

    @property
    def entity_types(self) -> Counter[str]:
        """The number of words of each entity type."""
        types: Counter[str] = Counter()
        for value in set(self.present) - {"O", "o", "0", self.scheme.outside}:
            match = PREFIXED.fullmatch(value)
            types[match[2] if match else value] += self.counts[value]
        return types

    @property
    def holds_names(self) -> bool:
        """Whether there are entity types, and at most half are phrase types such as NP."""
        types = self.entity_types
        return bool(types) and 2 * sum(types[kind] for kind in _PHRASE_TYPES) <= types.total()

    @cached_property
    def holds_numbers(self) -> bool:
        return self.fraction(_NUMBER.fullmatch) > _NEARLY_ALL

    @cached_property
    def holds_ids(self) -> bool:
        """Whether all values have digits, and either never repeat or come in runs."""
        if self.fraction(_DIGIT.search) < 1:
            return False
        return self.has_runs or self.n_distinct == len(self.values) >= ENOUGH_ROWS

    @cached_property
    def has_runs(self) -> bool:
        """Whether most rows are empty or repeat the value above."""
        n_changes = sum(value not in ("", before) for before, value in pairwise(self.values))
        return 2 * n_changes < len(self.values) > 1

    @cached_property
    def counts_rows(self) -> bool:
        """Whether most values are one more than the value above, or restart the count."""
        if not self.holds_numbers:
            return False
        numbers = [number for value in self.values if (number := row_number(value)) is not None]
        n_steps = sum(after == before + 1 or after <= 1 < before for before, after in pairwise(numbers))
        return 2 * n_steps >= len(self.values) > 1

    @cached_property
    def holds_known_tags(self) -> bool:
        has_name = any(value in _KNOWN_TAGS and value[0].isalpha() for value in self.counts)
        return has_name and self.fraction(_KNOWN_TAGS.__contains__) > _NEARLY_ALL

    @cached_property
    def holds_prose(self) -> bool:
        """Whether most cells have several words."""
        return self.fraction(lambda value: value.count(" ") > 2) > 0.5

    @property
    def could_be_words(self) -> bool:
        return self.is_wordy or self.n_distinct >= _MANY_VALUES

    @cached_property
    def is_wordy(self) -> bool:
        """Whether the values look like words, lemmas or remarks. Tags are short or in capitals."""
        is_tags = self.holds_known_tags or self.fraction(lambda value: "=" in value or "|" in value) > 0.5
        return not is_tags and self.fraction(_LOWER_CASE_WORD.search) > 0.5
