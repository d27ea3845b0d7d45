"""The bodies of the service's own requests and replies. They validate requests, and describe the API."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 10_000_000
MAX_EXPLAINED_CHARS = 10_000


class Refusal(ValueError):
    """The error for a bad request, with a message that quotes no text and so may be logged."""


class Body(BaseModel):
    """A JSON object whose values must have the right types. Other keys are ignored."""

    model_config = ConfigDict(strict=True)


class ClosedBody(Body):
    """A JSON object that may have no other keys, because a misspelt one would be lost."""

    model_config = ConfigDict(extra="forbid")


class Document(Body):
    """A document. Without an id, it gets its position from 0. It may have other fields."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = None
    text: str | None


class Records(ClosedBody):
    """Documents to tag."""

    records: list[Document]


class ExtractRequest(Records):
    """Documents whose entities are wanted."""

    min_confidence: float = Field(0.0, ge=0, le=1)


class Span(Body):
    """A labelled span. Offsets count Unicode code points. If it has a text, that must be what they cover."""

    start: int
    end: int
    label: str
    text: str | None = None
    kb_id: str | int | None = Field(None, validation_alias=AliasChoices("kb_id", "entity_id"))


class Example(Body):
    """A text with all of its spans. The other words are learned as outside any span."""

    id: str | int | None = None
    text: str
    spans: list[Span]


class Term(ClosedBody):
    """A phrase with its label, and perhaps an entity id."""

    label: str
    pattern: str
    id: str | int | None = None
    case_sensitive: bool | None = None


class LearnRequest(ClosedBody):
    """Lessons and terms. All of them are learned, or none."""

    examples: list[Example] = []
    terms: list[Term] = []


class Ids(ClosedBody):
    """Ids of lessons, terms or training sentences."""

    ids: list[int]


class Entity(Body):
    """An entity or a span, with the id of its record."""

    id: str | int
    start: int
    end: int
    label: str
    text: str
    confidence: float | None
    entity_id: str | None


class Entities(Body):
    """The entities, in the order of the records and then of the text."""

    entities: list[Entity]


class TaggedRecords(Body):
    """Each record as a line of `sknn tag --to jsonl` has it."""

    records: list[dict[str, Any]]


class Explanation(Body):
    """One component's evidence for one record. A token has the fields of a `TokenExplanation`."""

    id: str | int
    component: str
    tokens: list[dict[str, Any]]


class Explanations(Body):
    """An explanation for each record and component."""

    explanations: list[Explanation]


class Health(Body):
    """The sign that the server answers."""

    status: Literal["UP"]
    refitting: bool


class Problem(Body):
    """The reason why a request was refused."""

    error: str
