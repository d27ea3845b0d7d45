"""What `explain`, `n_best` and `audit` return."""

from dataclasses import dataclass, field
from typing import Literal

from .graph import Labelling, Terminal


@dataclass(frozen=True)
class Neighbour:
    """A stored token: `words[token_index]` of an example. Without the examples, only `distance` is known."""

    example_id: int | None
    token_index: int | None
    distance: float
    words: list[str] | None
    by_teacher: bool = False  # It is of raw text that a model labelled, and has no `example_id`.


@dataclass(frozen=True)
class Mention:
    """Where an example has a phrase: `words[start:end]`."""

    example_id: int
    start: int
    end: int
    words: list[str]


@dataclass(frozen=True)
class LabelCount:
    """How often the corpus, the lessons or the terms give a phrase one label."""

    label: str  # For spans, their type; "O" outside any span; "part of a longer span" inside one.
    count: int
    source: Literal["corpus", "lesson", "term"]
    example: Mention | None = None  # None for a term, and without the examples.


@dataclass(frozen=True)
class Phrase:
    """What the memory knows of tokens `start` to `end` of the Doc, in any letter case."""

    text: str
    start: int
    end: int
    counts: list[LabelCount]  # Terms, then lessons, then the corpus; commonest first. Empty if never seen.


@dataclass(frozen=True)
class Rival:
    label: str
    margin: float  # How much more the best path with this label costs. Infinite if too large to measure.
    neighbours: list[Neighbour]


@dataclass(frozen=True)
class TokenExplanation:
    text: str
    whitespace: str  # What follows it.
    label: str
    confidence: float
    # "lesson": this very sentence was taught. "phrase": a lesson has the same word or name.
    # "document": other mentions in the Doc outvoted the label that it would have had alone.
    reason: Literal["search", "lesson", "phrase", "document", "term", "preset", "base", "whitespace"]
    previous: str | Terminal | None = None  # Where the chosen edge comes from.
    unseen: bool = False  # Training never showed that edge, so it searched the label's other stores.
    cost: float = 0.0  # The neighbours' mean distance, plus any cost of an unseen edge or a new span.
    neighbours: list[Neighbour] = field(default_factory=list)
    rival: Rival | None = None
    phrase: Phrase | None = None  # The token, or the whole name that it is in. None where words say nothing.


@dataclass(frozen=True)
class Tree(Labelling):
    """One parse: each token's relation as its label, and the index of its head."""

    heads: list[int]


@dataclass(frozen=True)
class Suspect:
    """Tokens `start` to `end` of a training example, whose label may be wrong."""

    example_id: int
    start: int
    end: int
    label: str
    suggestion: str
    score: float
    words: list[str]  # The whole example.
    suggested_start: int  # The suggestion's own bounds, which may differ for a span.
    suggested_end: int
    file: str | None = None  # Where the example was read from.
    line: int | None = None
