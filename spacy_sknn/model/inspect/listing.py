"""A model's examples as users see them."""

from ...core.results import LearnedExample
from ...doc.metadata import Origin
from ...targets.base import LEFT_TO_BASE, Scheme
from ..examples import KINDS, StoredExample
from ..model import Model


def list_examples(model: Model, kind: str | None) -> list[LearnedExample]:
    """Return the examples of one kind, or all of them, in order of id."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"there is no kind of example called {kind!r}. Choose from {', '.join(KINDS)}.")
    examples = (example for example in model.examples if kind in (None, example.kind))
    scheme = model.target.schemes[-1]
    return [describe_example(example, scheme) for example in sorted(examples, key=lambda example: example.id)]


def describe_example(example: StoredExample, scheme: Scheme) -> LearnedExample:
    """Return an example with its text and its labels as users know them."""
    own = example.labels[-1] if example.labels else ()
    labels = sorted(scheme.public(filter(None, own)) - {LEFT_TO_BASE})
    text = None
    spans = []
    if example.text:
        text = ""
        bounds = []
        for word, space in zip(example.text.words, example.text.spaces, strict=True):
            if not word.isspace():
                bounds.append((len(text), len(text) + len(word)))
            text += word + " " * space
        text = text.rstrip()
        units = (unit for unit in scheme.units(own) if unit[2] != LEFT_TO_BASE)
        spans = [(bounds[start][0], bounds[end - 1][1], label) for start, end, label in units]
    is_term = example.kind == "term"
    return LearnedExample(
        id=example.id,
        kind=example.kind,
        text=text,
        labels=labels or [label for label in own if label and is_term],  # A term may be labelled "O".
        source=_source(example.origin),
        spans=spans,
        entity_id=example.entity_id or None if is_term else None,
        case_sensitive=example.case_sensitive,
    )


def _source(origin: Origin | None) -> str | None:
    """Return a place such as "train.conll:12", or else the id of the record."""
    if origin is None or origin.file is None:
        return None if origin is None or origin.record is None else str(origin.record)
    return origin.file if origin.line is None else f"{origin.file}:{origin.line}"
