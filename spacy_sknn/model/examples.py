"""The example store: every sentence and term that a component has been given, by id."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..features.word_vectors import WordVectors
from ..linking.names import UNOWNED, Link, NameIndex, NameTable, key_names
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


class Relabelling(NamedTuple):
    """The renaming of a label as users know it or, if `new` is None, its removal."""

    old: str
    new: str | None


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
    links: tuple[Link, ...] = ()  # Its spans that have an entity id. A detached sentence's are not known.
    case_sensitive: bool | None = None  # For a term, as it was given. Known only with its text.
    variants: tuple[int, ...] = ()  # For a term, the exact keys of its capitals without their accents.
    checksum_lag: int = 0  # How many of the last relabellings its checksum lacks, for want of its words.

    @property
    def entity_id(self) -> str:
        """A term's entity id, or "" if it has none."""
        return self.links[0].entity_id if self.links else ""

    @property
    def is_settled(self) -> bool:
        """Whether it is a lesson whose phrases count as the corpus's. It still comes back as taught."""
        return self.mentions is not None and not self.mentions

    def name(self, link: Link) -> str:
        """Return the text of one of its spans."""
        assert self.text
        if self.kind == "term":
            return self.text.words[0]
        tokens = slice(self.token_index(link.start), self.token_index(link.end - 1) + 1)
        pairs = zip(self.text.words[tokens], self.text.spaces[tokens], strict=True)
        return " ".join("".join(word + " " * space for word, space in pairs).split())

    def find_name(self, key: np.uint64) -> str | None:
        """Return the text of its linked span with this key, if that is at hand. See `name_keys`."""
        names = map(self.name, self.links if self.text else ())
        return next((name for name in names if key_names([name])[0] == key), None)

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
    parts = list(filterfalse(str.isspace, words))
    for some in labels:
        parts += [label or "" for label in some] if None in some else cast("Sequence[str]", some)
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little") | 1


def term_text(pattern: str) -> Text:
    """Return a term's text, which is one word however many it spells."""
    return Text((pattern,), b"\0", b"\1")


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
    names: NameTable = field(default_factory=NameTable)  # It has the links of detached sentences too.
    concordances: dict[int, Any] = field(default_factory=dict)  # A cache for explanations, by scheme.
    saved_in: dict[Any, bytes] = field(default_factory=dict, compare=False)  # See `ExamplesFile.remember`.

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
        by_digest = dict(self.by_digest)
        repeats: dict[int, list[int]] = {}
        for example in examples:
            if example.id not in by_id:
                if example.digest in by_digest:
                    repeats.setdefault(example.digest, []).append(example.id)
                else:
                    by_digest[example.digest] = (example.id,)
            by_id[example.id] = example
        for digest, ids in repeats.items():
            by_digest[digest] += tuple(ids)
        return Group(by_id, by_digest, self._names_with(examples, by_id.values()))

    def _names_with(self, examples: Sequence[StoredExample], whole: Iterable[StoredExample]) -> NameTable:
        """Return the table of names after an update. whole: all the examples that there then are."""
        new = []
        edited = []
        restored = []
        for example in examples:
            held = self.by_id.get(example.id)
            if example.text is None or not (example.links or (held and held.links)):
                continue
            if held is None:
                new.append(example)
            elif held.text is None and example.kind != "term":
                restored.append(example)
            elif held.links != example.links:
                edited.append(example)
        names = self.names
        if restored:
            names = names.claimed(_names_of(restored))
            if restored[0].kind == "corpus" and all(example.text for example in whole):
                names = names.without([UNOWNED])  # An edit has taken those out.
        if edited:
            names = names.without([example.id for example in edited])
        return names.added(_names_of(edited + new)) if edited or new else names

    def without(self, ids: set[int]) -> "Group":
        if self.by_id.keys().isdisjoint(ids):
            return self
        by_id = dict(self.by_id)
        by_digest = dict(self.by_digest)
        for digest in {by_id.pop(example_id).digest for example_id in ids & by_id.keys()}:
            if left := tuple(example_id for example_id in by_digest.pop(digest) if example_id not in ids):
                by_digest[digest] = left
        return Group(by_id, by_digest, self.names.without(ids) if by_id else NameTable())


def _names_of(examples: Sequence[StoredExample]) -> NameTable:
    """Return the table of the examples' links. They must have their text."""
    return NameTable.create(
        [example.name(link) for example in examples for link in example.links],
        [link for example in examples for link in example.links],
        [example.id for example in examples for _ in example.links],
    )


@dataclass(frozen=True)
class ExampleStore:
    """The corpus, the lessons and the terms, which share one series of ids, and what raw text has given."""

    next_id: int = 0
    groups: Mapping[Kind, Group] = field(default_factory=lambda: {kind: Group() for kind in KINDS})
    forgotten: frozenset[tuple[int, int]] = frozenset()  # Ids with their digests, or 0: see `without`.
    word_vectors: WordVectors | None = None  # From raw text, for the next metric that is trained.
    sample: Sample | None = None  # The raw text for self-training. A pipeline that was loaded alone lacks it.
    relabellings: tuple[Relabelling, ...] = ()  # Oldest first. They are made again in an older corpus file.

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
    def counted_in_corpus(self) -> list[StoredExample]:
        """The sentences whose phrases count as the corpus's, but for settled lessons that lack their text."""
        return [*self.corpus, *(lesson for lesson in self.lessons if lesson.is_settled and lesson.text)]

    @cached_property
    def name_indexes(self) -> dict[Kind, NameIndex]:
        """The indexes of the groups that have entity ids, in order of precedence."""
        kinds: tuple[Kind, ...] = ("lesson", "term", "corpus")
        tables = {kind: self.groups[kind].names for kind in kinds if len(self.groups[kind].names)}
        return {
            kind: table.by_majority if kind == "corpus" else table.by_recency
            for kind, table in tables.items()
        }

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

        for_good: whether they stay out when their file is read again. If not, their digests are negated.
        """
        ids = set(ids)
        groups = {kind: group.without(ids) for kind, group in self.groups.items()}
        sign = 1 if for_good else -1
        forgotten = self.forgotten | {(example_id, sign * self[example_id].digest) for example_id in ids}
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
