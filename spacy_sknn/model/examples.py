"""The example store: every sentence and term that a component has been given, by id."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..features.word_vectors import WordVectors
from ..phrases.table import Mentions
from ..targets.base import Scheme
from .sample import Sample

Kind = Literal["corpus", "lesson", "term"]
KINDS: tuple[Kind, ...] = ("corpus", "lesson", "term")

Sequences = tuple[tuple[str | None, ...], ...]  # For each scheme, a label for each word.


class State(Enum):
    """What a model holds of an example, and whether it knows that this is the example's own.

    A shared pipeline does not record which example a stored token or a phrase count came from. A term is
    always LINKED, because its digest is its row in the table of terms.
    """

    LINKED = auto()  # Its tokens and phrases are known.
    DETACHED = auto()  # Its tokens and phrases are in the model, but not known to be its own.
    UNPAIRED = auto()  # Its text and phrases are known, but its text no longer gives its tokens' vectors.
    PHRASES_ONLY = auto()  # A refit has dropped this lesson's tokens. Its phrases are known.
    DETACHED_PHRASES = auto()  # Likewise, but its phrases are not known to be its own.

    @property
    def has_tokens(self) -> bool:
        return self not in (State.PHRASES_ONLY, State.DETACHED_PHRASES)

    @property
    def is_detached(self) -> bool:
        return self in (State.DETACHED, State.DETACHED_PHRASES)

    @property
    def can_forget(self) -> bool:
        return self in (State.LINKED, State.PHRASES_ONLY)


class Event(Enum):
    """What can change the state of a sentence."""

    SHARE = auto()  # The pipeline is loaded without its examples.
    ATTACH = auto()  # Its text is given back, and any tokens that it has are found.
    MISMATCH = auto()  # Its text is given back, but not all of its tokens are found.
    REFIT = auto()  # The model is refitted with its text.
    REFIT_WITHOUT_TEXT = auto()  # The model is refitted without it, which only a lesson allows.


# Every example starts as LINKED. An event leaves a state that is not listed for it unchanged.
TRANSITIONS: Mapping[Event, Mapping[State, State]] = {
    Event.SHARE: {
        State.LINKED: State.DETACHED,
        State.UNPAIRED: State.DETACHED,
        State.PHRASES_ONLY: State.DETACHED_PHRASES,
    },
    Event.ATTACH: {State.DETACHED: State.LINKED, State.DETACHED_PHRASES: State.PHRASES_ONLY},
    Event.MISMATCH: {State.DETACHED: State.UNPAIRED},
    Event.REFIT: {State.UNPAIRED: State.LINKED, State.PHRASES_ONLY: State.LINKED},
    Event.REFIT_WITHOUT_TEXT: {State.LINKED: State.PHRASES_ONLY, State.DETACHED: State.DETACHED_PHRASES},
}


class Splits(NamedTuple):
    """How a lesson splits the tokenizer's tokens, which is how it is found in new text."""

    digest: int  # That of the tokenizer's tokens.
    places: tuple[tuple[int, int], ...]  # Each word that was cut off, and its offset in its token.
    kinds: tuple[str, ...]  # The kinds of those places.


class StoredExample(NamedTuple):
    """A sentence or a term. A pipeline that was loaded alone knows little of it but its id and hashes."""

    id: int
    kind: Kind
    digest: int  # A hash of its words. For a term, its phrase key.
    checksum: int | None  # A hash of its words and labels. None for a term, or if its words were never known.
    labels: Sequences | None  # Always known for a lesson, and for a term, which has just one.
    text: Text | None = None
    origin: Origin | None = None
    state: State = State.LINKED
    mentions: tuple[Mentions, ...] | None = None  # For each scheme, a lesson's phrases, unless detached.
    blanks: tuple[int, ...] = ()  # The indices of its whitespace tokens, which have no label or position.
    splits: Splits | None = None  # For a lesson with a span that begins or ends inside a token.

    def after(self, event: Event) -> "StoredExample":
        """Return the sentence in the state that the event leads to."""
        state = TRANSITIONS[event].get(self.state)
        return self if state is None else self._replace(state=state)

    def token_index(self, position: int) -> int:
        """Convert a position among the words to an index among all tokens, whitespace included."""
        for blank in self.blanks:
            position += blank <= position
        return position


def checksum_of(words: Sequence[str], labels: Sequences) -> int:
    """Return a 64-bit hash of a sentence's words and labels. It is never 0."""
    parts = chain((word for word in words if not word.isspace()), (label or "" for label in chain(*labels)))
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little") | 1


def padded(labels: Sequences, n_words: int) -> Sequences:
    """Extend each sequence to `n_words` with None, which stands for an unknown label."""
    return tuple(some + (None,) * (n_words - len(some)) for some in labels)


def blanks_of(words: Sequence[str]) -> tuple[int, ...]:
    """Return the indices of the whitespace tokens."""
    return tuple(i for i, word in enumerate(words) if word.isspace())


@dataclass(frozen=True)
class Group:
    """The examples of one kind. A change to the store copies one group, and shares the others."""

    by_id: Mapping[int, StoredExample] = field(default_factory=dict)  # In order of id.
    by_digest: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    concordances: dict[int, Any] = field(default_factory=dict)  # A cache for explanations, by scheme.

    def __iter__(self) -> Iterator[StoredExample]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    @cached_property
    def has_unknown_words(self) -> bool:
        """Whether some example's words have never been known."""
        return any(example.checksum is None for example in self)

    @cached_property
    def by_unsplit_digest(self) -> Mapping[int, list[int]]:
        """The ids of the lessons that split tokens, by `Splits.digest`."""
        ids: dict[int, list[int]] = {}
        for example in self:
            if example.splits:
                ids.setdefault(example.splits.digest, []).append(example.id)
        return ids

    @cached_property
    def split_kinds(self) -> frozenset[str]:
        """The kinds of place at which the lessons split tokens."""
        splitting = (self.by_id[i].splits for ids in self.by_unsplit_digest.values() for i in ids)
        return frozenset(kind for splits in splitting if splits for kind in splits.kinds)

    def copies(self, digest: int) -> list[StoredExample]:
        """Return the examples with this digest, oldest first."""
        return [self.by_id[example_id] for example_id in self.by_digest.get(digest, ())]

    def updated(self, examples: Sequence[StoredExample]) -> "Group":
        """Return a group with these examples added, each in place of any with its id."""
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
    """The corpus, the lessons and the terms, which share one series of ids, and what raw text has given."""

    next_id: int = 0
    groups: Mapping[Kind, Group] = field(default_factory=lambda: {kind: Group() for kind in KINDS})
    forgotten: frozenset[tuple[int, int]] = frozenset()  # Pairs of an id and a digest or 0: see `without`.
    word_vectors: WordVectors | None = None  # From raw text, for the next metric that is trained.
    sample: Sample | None = None  # The raw text for self-training. A pipeline that was loaded alone lacks it.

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
        """The corpus and the lessons, in order of id."""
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
        """Return the sentences with these words. Each lesson overrides all that come before it."""
        return self.corpus.copies(digest) + self.lessons.copies(digest)

    def updated(self, examples: Sequence[StoredExample]) -> "ExampleStore":
        """Return a store with these examples added, each in place of any with its id.

        New examples must have higher ids than the others of their kind, and come in order.
        """
        groups = {
            kind: group.updated([example for example in examples if example.kind == kind])
            for kind, group in self.groups.items()
        }
        next_id = max(self.next_id, max((example.id + 1 for example in examples), default=0))
        return replace(self, next_id=next_id, groups=groups)

    def without(self, ids: Iterable[int], *, for_good: bool = True) -> "ExampleStore":
        """Return a store without these examples, which it records as forgotten.

        for_good: whether to record their digests too, which keeps them out when the corpus is read again.
        """
        ids = set(ids)
        groups = {kind: group.without(ids) for kind, group in self.groups.items()}
        forgotten = self.forgotten | {(example_id, self[example_id].digest * for_good) for example_id in ids}
        return replace(self, groups=groups, forgotten=forgotten)

    def refitted(self) -> "ExampleStore":
        """Return the store with its sentences in the states that a refit leaves them in."""
        return self.updated(
            [
                example.after(Event.REFIT if example.text else Event.REFIT_WITHOUT_TEXT)
                for example in self.sentences
            ]
        )

    def hidden(self, digests: Iterable[int], scheme: Scheme, stage: int) -> dict[int, set[int]]:
        """Return, by id, the positions that a later lesson overrides in each sentence with such a digest.

        A span is hidden whole, since what was left of it would contradict the lesson.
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
        """Return the labels of these sentences, end to end, with None where a later lesson overrides one."""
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
