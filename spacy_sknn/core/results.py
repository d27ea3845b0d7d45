"""The result types of `explain`, `n_best`, `audit`, `examples` and `merge`."""

from dataclasses import dataclass, field
from typing import Literal

from .graph import Labelling, Terminal

PART_OF_A_SPAN = "part of a longer span"
JOINT = " ⊃ "  # It comes between the labels of a word in nested spans, outermost first.


@dataclass(frozen=True)
class Neighbour:
    """A stored token near the one being explained: `words[token_index]` of an example.

    If the pipeline was loaded without its examples, only `distance` is known.
    """

    example_id: int | None
    token_index: int | None
    distance: float
    words: list[str] | None
    by_teacher: bool = False  # Whether it comes from model-labelled raw text. It then has no `example_id`.


@dataclass(frozen=True)
class Mention:
    """An occurrence of a phrase in an example: `words[start:end]`."""

    example_id: int
    start: int
    end: int
    words: list[str]


@dataclass(frozen=True)
class LabelCount:
    """The number of times that the corpus, the lessons or the terms give a phrase one label."""

    label: str  # For spans, their type; "O" outside any span; "part of a longer span" inside one.
    count: int
    source: Literal["corpus", "lesson", "term"]
    example: Mention | None = None  # None for a term, and without the examples.
    term_ids: tuple[int, ...] = ()  # For terms, their example ids, which `forget` takes.


@dataclass(frozen=True)
class Phrase:
    """The label counts of the phrase `doc[start:end]`, in any letter case."""

    text: str
    start: int
    end: int
    counts: list[LabelCount]  # Terms, then lessons, then the corpus; commonest first. Empty if never seen.


@dataclass(frozen=True)
class Rival:
    """The second-best label of a token."""

    label: str
    margin: float  # How much more the best path with this label costs. Infinite if too large to measure.
    neighbours: list[Neighbour]


@dataclass(frozen=True)
class EntityLink:
    """A span's entity id, and the known name that it comes from."""

    entity_id: str
    source: Literal["corpus", "lesson", "term"]
    example_id: int | None  # None for a sentence, if the pipeline was loaded without its examples.
    name: str | None  # None without the examples.
    similarity: float  # Of the two names' character trigrams. 1 for the same name.
    long_form: str | None = None  # For an abbreviation, the span whose id it follows.


@dataclass(frozen=True)
class TokenExplanation:
    """A token's label, with the reason for it and the evidence."""

    text: str
    whitespace: str  # The whitespace after the token.
    label: str
    confidence: float
    # "lesson": this very sentence was taught. "phrase": a lesson has the same word or name.
    # "document": other mentions in the Doc outvoted the label that it would have had alone, or it is an
    # abbreviation that follows its long form.
    reason: Literal["search", "lesson", "phrase", "document", "term", "preset", "base", "whitespace"]
    previous: str | Terminal | None = None  # The source node of the chosen edge.
    unseen: bool = False  # Training never showed that edge, so all the label's tokens were searched.
    cost: float = 0.0  # The neighbours' mean distance, plus any cost of an unseen edge or a new span.
    neighbours: list[Neighbour] = field(default_factory=list)
    rival: Rival | None = None
    phrase: Phrase | None = None  # The token, or the whole name around it. None if phrases are not used.
    link: EntityLink | None = None  # The id that the component has for the token's span.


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
    file: str | None = None  # The file and line that the example was read from.
    line: int | None = None


@dataclass(frozen=True)
class LearnedExample:
    """A training sentence, a lesson or a term that a component holds."""

    id: int
    kind: Literal["corpus", "lesson", "term"]
    text: str | None  # None if the pipeline was loaded without its examples.
    labels: list[str]  # The distinct ones, sorted. Without its text, a training sentence's are not known.
    source: str | None  # The file and the line that it was read from, as "train.conll:12".
    spans: list[tuple[int, int, str]]  # Each labelled span or word: its offsets in `text`, and its label.
    entity_id: str | None = None  # For a term.
    case_sensitive: bool | None = None  # For a term, as it was given.


@dataclass(frozen=True)
class Disagreement:
    """A sentence or a term that each side of a merge has given its own labels or ids."""

    ours: LearnedExample
    theirs: LearnedExample
    kept: Literal["ours", "theirs"]


@dataclass(frozen=True)
class MergeReport:
    """What a merge has done."""

    added: list[int]  # The new ids of the examples that came from the other component.
    removed: list[int]  # The ids of our examples that the other had removed.
    disagreements: list[Disagreement]
