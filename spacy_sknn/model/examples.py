"""The examples that a component has been given, by id."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..encoding.tokens import Text


@dataclass(slots=True)
class Entry:
    digest: int
    lesson: bool  # It came from `learn`, not `fit`.
    blanks: tuple[int, ...]  # Its whitespace tokens, which positions in memory do not count.
    text: Text | None

    def token_index(self, position: int) -> int:
        for blank in self.blanks:
            position += blank <= position
        return position


@dataclass
class Ledger:
    next_id: int = 0
    entries: dict[int, Entry] = field(default_factory=dict)  # in order of id
    by_digest: dict[int, list[int]] = field(default_factory=dict)
    taught: set[int] = field(default_factory=set)  # the digests of lessons

    def add(self, entries: Iterable[tuple[int, Entry]]) -> None:
        for example_id, entry in entries:
            self.entries[example_id] = entry
            self.by_digest.setdefault(entry.digest, []).append(example_id)
            self.next_id = max(self.next_id, example_id + 1)
            if entry.lesson:
                self.taught.add(entry.digest)

    def remove(self, ids: Iterable[int]) -> set[int]:
        """Returns their digests."""
        digests = {self.entries.pop(example_id).digest for example_id in ids}
        for digest in digests:
            rest = [example_id for example_id in self.by_digest.pop(digest) if example_id in self.entries]
            if rest:
                self.by_digest[digest] = rest
            if not any(self.entries[example_id].lesson for example_id in rest):
                self.taught.discard(digest)
        return digests

    def attach(self, others: Iterable[Entry]) -> int:
        """Copy the text of others to the entries with their digest that lack it. Returns how many matched."""
        n_matched = 0
        for other in others:
            n_matched += other.digest in self.by_digest
            for entry in map(self.entries.__getitem__, self.by_digest.get(other.digest, ())):
                if entry.text is None:
                    entry.text, entry.blanks = other.text, other.blanks
        return n_matched

    @property
    def has_text(self) -> bool:
        return all(entry.text for entry in self.entries.values())

    def texts(self, purpose: str) -> list[Text]:
        texts = [entry.text for entry in self.entries.values() if entry.text]
        if missing := len(self.entries) - len(texts):
            raise ValueError(
                f"{purpose} needs the training sentences, and {missing:,} of {len(self.entries):,} are "
                "missing because the pipeline was saved with keep_text = false. Give them back with "
                "attach(docs), or train with keep_text = true."
            )
        return texts
