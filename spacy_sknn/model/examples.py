"""The example store: all that a component has been given, by id."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

from ..doc.tokens import Text
from ..features.word_vectors import WordVectors
from ..phrases.table import Mentions
from ..targets.base import Scheme
from .sample import Sample

Kind = Literal["corpus", "lesson", "term"]
KINDS: tuple[Kind, ...] = ("corpus", "lesson", "term")

Sequences = tuple[tuple[str | None, ...], ...]  # for each scheme, a label for each word


class Origin(NamedTuple):
    file: str
    line: int


class StoredExample(NamedTuple):
    """A sentence or a term. A pipeline that was loaded alone knows little of it but its id and hashes."""

    id: int
    kind: Kind
    digest: int  # a hash of its words; for a term, its phrase's key
    checksum: int  # a hash of its words with their labels, or 0 where the words were never at hand
    labels: Sequences | None  # always known for a lesson, and for a term, which has just one
    text: Text | None = None
    origin: Origin | None = None
    linked: bool = True  # Whether it is known which stored tokens and taught phrases are its own.
    stored: bool = True  # False for a lesson whose tokens a refit has dropped, for want of its text.
    mentions: tuple[Mentions, ...] | None = None  # for each scheme, the phrases that a tied lesson teaches
    blanks: tuple[int, ...] = ()  # Its whitespace tokens, which positions in memory do not count.

    def token_index(self, position: int) -> int:
        for blank in self.blanks:
            position += blank <= position
        return position


def checksum_of(words: Sequence[str], labels: Sequences) -> int:
    parts = chain((word for word in words if not word.isspace()), (label or "" for label in chain(*labels)))
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little") | 1


def padded(labels: Sequences, n_words: int) -> Sequences:
    """Format 1 did not keep an example's length, so its labels stop at the last one."""
    return tuple(some + (None,) * (n_words - len(some)) for some in labels)


def blanks_of(words: Sequence[str]) -> tuple[int, ...]:
    return tuple(i for i, word in enumerate(words) if word.isspace()) if any(map(str.isspace, words)) else ()


@dataclass(frozen=True)
class Group:
    """The examples of one kind. A change copies its own group, and shares the others."""

    by_id: Mapping[int, StoredExample] = field(default_factory=dict)  # in order of id
    by_digest: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    concordances: dict[int, Any] = field(default_factory=dict)  # by scheme; a cache for explanations

    def __iter__(self) -> Iterator[StoredExample]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def copies(self, digest: int) -> list[StoredExample]:
        return [self.by_id[example_id] for example_id in self.by_digest.get(digest, ())]

    def updated(self, examples: Sequence[StoredExample]) -> "Group":
        if not examples:
            return self
        by_id = dict(self.by_id)
        new: dict[int, list[int]] = {}
        for example in examples:
            if example.id not in by_id:
                new.setdefault(example.digest, []).append(example.id)
            by_id[example.id] = example
        by_digest = dict(self.by_digest)
        for digest, ids in new.items():
            by_digest[digest] = (*by_digest.get(digest, ()), *ids)
        return Group(by_id, by_digest)

    def without(self, ids: set[int]) -> "Group":
        if self.by_id.keys().isdisjoint(ids):
            return self
        return Group().updated([example for example in self if example.id not in ids])


@dataclass(frozen=True)
class ExampleStore:
    next_id: int = 0
    groups: Mapping[Kind, Group] = field(default_factory=lambda: {kind: Group() for kind in KINDS})
    forgotten: frozenset[tuple[int, int]] = frozenset()  # (id, digest or 0): see `without`
    word_vectors: WordVectors | None = None  # From raw text, for the next metric that is trained.
    sample: Sample | None = None  # From raw text too. A pipeline that was loaded alone lacks it.

    @property
    def corpus(self) -> Group:
        return self.groups["corpus"]

    @property
    def lessons(self) -> Group:
        return self.groups["lesson"]

    @property
    def terms(self) -> Group:
        return self.groups["term"]

    @property
    def sentences(self) -> list[StoredExample]:
        """All but the terms, in order of id."""
        return sorted(chain(self.corpus, self.lessons), key=lambda example: example.id)

    @property
    def has_sentences(self) -> bool:
        return bool(len(self.corpus) or len(self.lessons))

    def __iter__(self) -> Iterator[StoredExample]:
        return chain.from_iterable(self.groups.values())

    def __contains__(self, example_id: int) -> bool:
        return self.get(example_id) is not None

    def get(self, example_id: int) -> StoredExample | None:
        for group in self.groups.values():
            if example_id in group.by_id:
                return group.by_id[example_id]
        return None

    def __getitem__(self, example_id: int) -> StoredExample:
        if (example := self.get(example_id)) is None:
            raise KeyError(example_id)
        return example

    def copies(self, digest: int) -> list[StoredExample]:
        """The sentences with these words. Each lesson outranks all that come before it."""
        return self.corpus.copies(digest) + self.lessons.copies(digest)

    def updated(self, examples: Sequence[StoredExample]) -> "ExampleStore":
        """Each takes the place of the one with its id. New ones have higher ids, and come in order."""
        groups = {
            kind: group.updated([example for example in examples if example.kind == kind])
            for kind, group in self.groups.items()
        }
        next_id = max(self.next_id, max((example.id + 1 for example in examples), default=0))
        return replace(self, next_id=next_id, groups=groups)

    def without(self, ids: Iterable[int], *, for_good: bool = True) -> "ExampleStore":
        """for_good: whether they are to stay out when the corpus is read again."""
        ids = set(ids)
        groups = {kind: group.without(ids) for kind, group in self.groups.items()}
        forgotten = self.forgotten | {(example_id, self[example_id].digest * for_good) for example_id in ids}
        return replace(self, groups=groups, forgotten=forgotten)

    def hidden(self, digests: Iterable[int], scheme: Scheme, stage: int) -> dict[int, set[int]]:
        """For each sentence with one of these digests, the positions that a later lesson has labelled.

        A span goes whole, or what is left of it would contradict the lesson.
        """
        hidden = {}
        for digest in digests:
            covered = set[int]()
            for example in reversed(self.copies(digest)):
                labels = example.labels[stage] if example.labels else ()
                units = (range(start, end) for start, end, _ in scheme.units(labels)) if covered else ()
                hidden[example.id] = covered.union(*(unit for unit in units if not covered.isdisjoint(unit)))
                if example.kind == "lesson":
                    covered.update(i for i, label in enumerate(labels) if label is not None)
        return hidden

    def labels_in_force(
        self, examples: Sequence[StoredExample], scheme: Scheme, stage: int
    ) -> list[str | None]:
        """Those of these sentences, end to end, with None for what is hidden."""
        hidden = self.hidden(
            {example.digest for example in examples} & self.lessons.by_digest.keys(), scheme, stage
        )
        labels: list[str | None] = []
        for example in examples:
            start = len(labels)
            labels += example.labels[stage] if example.labels else ()
            for position in hidden.get(example.id, ()) if example.labels else ():
                labels[start + position] = None
        return labels
