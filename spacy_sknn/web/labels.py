"""The labels that the page offers, and the terms: listing, adding, renaming and removing them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..model.examples import Group, StoredExample
from ..phrases.keys import MAX_WORDS
from ..phrases.patterns import is_too_long
from ..server.keeper import Keeper
from ..storage.journal import read_setting
from .labelling import Labeller
from .pool import key_of
from .search import Index

# Of a target's standard labels, these get the digit keys.
COMMONEST = ("NOUN", "VERB", "ADJ", "ADV", "PROPN", "PRON", "DET", "ADP", "PUNCT")


class Term(NamedTuple):
    """A term as the page shows it."""

    id: int
    pattern: str
    label: str | None  # None if it says that the phrase is no name.


class Corrections(NamedTuple):
    """What the page has renamed and removed, so that the same command does not bring it back."""

    renamed: dict[str, str | None]  # None for a label that was removed.
    removed_terms: Sequence[str]  # Hashes of their patterns.

    @classmethod
    def read(cls, path: Path, component: str) -> "Corrections":
        """Read a component's corrections from an examples file, which need not exist."""
        return cls(*read_setting(path, "corrections").get(component, ({}, [])))

    def of_labels(self, names: Iterable[str]) -> list[str]:
        """Return the labels by their new names, without those that were removed."""
        return [new for name in names if (new := self.renamed.get(name, name))]

    def of_terms(self, terms: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the terms with their new labels, without those that were removed."""
        renamed = (term | {"label": new} for term in terms for new in self.of_labels([term["label"].strip()]))
        removed = set(self.removed_terms)
        return [term for term in renamed if not (removed and key_of([term["pattern"]]) in removed)]


class Labels:
    """The labels in the order of their keys, which is the same in every run, and the model's terms."""

    def __init__(self, keeper: Keeper, labeller: Labeller, given: Sequence[str]) -> None:
        self._keeper = keeper
        self._labeller = labeller
        self._terms: tuple[Group | None, list[Term], Index] = None, [], Index(())
        standard = keeper.pipe.target.standard_labels
        with keeper.journal() as journal:
            first = [*given, *journal.labels()] or [*filter(standard.__contains__, COMMONEST), *standard]
        self._corrections = Corrections.read(keeper.path, keeper.pipe.name)
        self.names: list[str] = []
        self._write([*first, *keeper.pipe.labels], self._corrections)

    def _write(self, names: Iterable[str], corrections: Corrections) -> None:
        names = list(dict.fromkeys(names))
        with self._keeper.journal() as journal:
            journal.set_labels(names)
            journal.set_setting("corrections", corrections)
        self.names = names
        self._corrections = corrections

    def add(self, name: Any) -> str:
        """Offer another label, now and in later runs, and return it as it will be spelled."""
        label = self._labeller.check_label(name)
        renamed = {old: new for old, new in self._corrections.renamed.items() if old != label}
        self._write([*self.names, label], self._corrections._replace(renamed=renamed))
        return label

    @property
    def renamed(self) -> dict[str, str | None]:
        """The new name of each label that was renamed, and None for each that was removed."""
        return self._corrections.renamed

    def replace(self, old: Any, name: Any) -> None:
        """Rename a label in all answers and terms, or remove it from them if `name` is None.

        It keeps its key. Renaming it to another label merges the two.
        """
        if old not in self.names:
            raise ValueError(f"there is no label {old!r:.80}.")
        new = None if name is None else self._labeller.check_label(name)
        if new == old:
            return
        pipe = self._keeper.pipe
        if old in pipe.labels:
            if new is None:
                pipe.remove_label(old)
            else:
                pipe.rename_label(old, new)
        self._keeper.save_soon()
        renamed = {
            first: new if last == old else last for first, last in self.renamed.items() if first != new
        }
        names = (new if label == old and new not in self.names else label for label in self.names)
        kept = (label for label in names if label and label != old)
        self._write(kept, self._corrections._replace(renamed=renamed | {old: new}))

    def terms(self, query: str = "") -> Iterator[Term]:
        """Yield the terms, or those that contain the query."""
        group = self._keeper.model.examples.terms
        if self._terms[0] is not group:
            public = self._labeller.scheme.public
            terms = [
                Term(term.id, term.text.words[0], next(iter(public(filter(None, term.labels[0]))), None))
                for term in group
                if term.text and term.labels
            ]
            self._terms = group, terms, Index(term.pattern for term in terms)
        _, terms, index = self._terms
        return (terms[row] for row in index.find(query)) if query.strip() else iter(terms)

    def change_term(self, id: Any, pattern: Any, label: Any) -> None:
        """Give a term another spelling or label. It keeps its entity id."""
        old = self._term(id)
        if label not in self.names:
            raise ValueError(f"there is no label {label!r:.80}. Add it first.")
        if not isinstance(pattern, str) or not pattern.strip() or is_too_long(pattern):
            raise ValueError(f"a term has 1 to {MAX_WORDS} words and marks.")
        new = {"pattern": pattern, "label": label, "id": old.entity_id or None}
        self._keeper.pipe.learn_terms([new | {"case_sensitive": old.case_sensitive}])
        self.remove_term(id)

    def remove_term(self, id: Any) -> None:
        """Forget a term, and keep it out when its file is read again."""
        term = self._term(id)
        self._keeper.pipe.forget([term.id], refit=False)
        self._keeper.save_soon()
        removed = [*self._corrections.removed_terms, key_of(term.text.words if term.text else ())]
        self._write(self.names, self._corrections._replace(removed_terms=removed))

    def _term(self, id: Any) -> StoredExample:
        terms = self._keeper.model.examples.terms.by_id
        if not isinstance(id, int) or id not in terms:
            raise ValueError("that term has been changed or removed already.")
        return terms[id]
