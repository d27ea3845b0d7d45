"""Conversion between a component's labels and the page's marks."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.tokens import Text
from ..pipeline.component import SkNN
from ..targets.base import Labels
from ..targets.bilou import encode
from ..views.evidence import LOW_CONFIDENCE

MAX_LABEL_CHARS = 60


class Mark(NamedTuple):
    """A labelled span of words, with an exclusive end. A tag is a mark of one word."""

    start: int
    end: int
    label: str

    def overlaps(self, other: "Mark") -> bool:
        return self.start < other.end and other.start < self.end


class Suggestion(NamedTuple):
    """The marks that the page proposes for a sentence."""

    marks: list[Mark]
    doubtful: list[int]  # The indices of the words with low confidence.


class Labeller:
    """The component that the page teaches, with the components that run before it."""

    def __init__(self, nlp: Language, pipe: SkNN) -> None:
        self.pipe = pipe
        self.scheme = pipe.target.schemes[0]
        self.has_spans = pipe.target.marks_spans
        self._vocab = nlp.vocab
        self._earlier = [other for _, other in takewhile(lambda pair: pair[1] is not pipe, nlp.pipeline)]

    def check_label(self, label: Any) -> str:
        """Return the label with its whitespace normalized, or raise ValueError if it cannot be used."""
        label = " ".join(label.split()) if isinstance(label, str) else ""
        if not label or len(label) > MAX_LABEL_CHARS or not label.isprintable():
            raise ValueError(
                f"a label must have 1 to {MAX_LABEL_CHARS} printable characters, not {label!r:.80}."
            )
        if label == self.scheme.background:
            raise ValueError(f"{label} stands for the words that have no label. Choose another name.")
        self.pipe.target.term_label(label)
        return label

    def marks_on(self, doc: Doc) -> list[Mark]:
        """Return the Doc's annotation for this target, in order."""
        return sorted(Mark(start, end, label) for (start, end), label in self.pipe.target.units(doc).items())

    def marks_of(self, labels: Sequence[str | None]) -> list[Mark]:
        """Return the marks that a label sequence encodes."""
        return [Mark(*unit) for unit in self.scheme.units(labels)]

    def prepared(self, text: Text) -> Doc:
        """Return the text as a Doc, annotated by the components before this one."""
        doc = text.to_doc(self._vocab)
        for other in self._earlier:
            doc = other(doc)
        return doc

    def tagged(self, texts: Iterable[Text]) -> list[list[Mark]]:
        """Tag the texts, and return only the marks with this component's labels."""
        own = set(self.pipe.labels)
        docs = self.pipe.pipe(map(self.prepared, texts))
        return [[mark for mark in self.marks_on(doc) if mark.label in own] for doc in docs]

    def suggest(self, text: Text, labels: Sequence[str]) -> Suggestion:
        """Predict the marks that have one of the given labels.

        A base pipeline's marks fill in for the labels that the component has not learned yet.
        """
        doc = self.prepared(text)
        own = self.pipe.labels
        theirs = [mark for mark in self.marks_on(doc) if mark.label in labels and mark.label not in own]
        model = self.pipe.holder.model
        if not model.stages:
            return Suggestion(theirs, [])
        doc = self.pipe(doc)
        marks = [mark for mark in self.marks_on(doc) if mark.label in labels]
        marks += [mark for mark in theirs if not any(map(mark.overlaps, marks))]
        doubtful = [token.i for token in doc if token._.sknn_confidence[self.pipe.name] < LOW_CONFIDENCE]
        return Suggestion(sorted(marks), doubtful if model.is_trained else [])

    def labels_for(self, text: Text, marks: Sequence[Mark], shown: Sequence[str]) -> Labels:
        """Encode an answer as a label sequence, with None where it says nothing.

        shown: the labels that the page offers.
        """
        labels: Labels = [self.scheme.background] * len(text.words)
        for start, end, _ in self._hidden_marks(text, marks, shown):
            labels[start:end] = [None] * (end - start)
        for start, end, label in marks:
            labels[start:end] = encode(end - start, label) if self.has_spans else [label]
        return labels

    def _hidden_marks(self, text: Text, marks: Sequence[Mark], shown: Sequence[str]) -> list[Mark]:
        """Return the entities of an extended base that the page hid, and that the lesson must not erase."""
        if not self.pipe.target.extends:
            return []
        theirs = {label for other in self._earlier for label in getattr(other, "labels", ())}
        if marks and theirs.isdisjoint(mark.label for mark in marks):
            return []
        return [mark for mark in self.marks_on(self.prepared(text)) if mark.label not in shown]


def read_marks(given: Any, n_words: int, labels: Sequence[str], *, has_spans: bool) -> list[Mark]:
    """Validate the page's [start, end, label] lists, and return them as sorted marks."""
    if not isinstance(given, list) or not all(
        isinstance(row, list) and list(map(type, row)) == [int, int, str] for row in given
    ):
        raise ValueError("an answer is a list of [start, end, label].")
    marks = sorted(Mark(*row) for row in given)
    end = 0
    for mark in marks:
        if not end <= mark.start < mark.end <= (n_words if has_spans else min(mark.start + 1, n_words)):
            raise ValueError("the spans must lie within the sentence, and must not overlap.")
        if mark.label not in labels:
            raise ValueError(f"there is no label {mark.label!r:.80}. Add it first.")
        end = mark.end
    if not marks and not has_spans:
        raise ValueError("no word has a tag yet. Tag at least one, or skip the sentence.")
    return marks
