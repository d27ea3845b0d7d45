"""Conversion between a component's labels and the page's marks."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..model.examples import StoredExample
from ..model.gold import Gold
from ..model.model import Model
from ..model.segmenting import with_splits
from ..model.tagging import decode
from ..pipeline.component import SkNN
from ..targets.base import LEFT_TO_BASE, Labels
from ..targets.bilou import Extent, encode
from ..targets.nesting import arrange, stack_layers
from ..views.evidence import LOW_CONFIDENCE
from .marks import Bounds, Mark, cut_at, outer_and_inner, word_bounds

MAX_LABEL_CHARS = 60


class Suggestion(NamedTuple):
    """The marks that the page proposes for a sentence."""

    marks: list[Mark]
    doubtful: Sequence[Bounds] = ()  # The words with low confidence.
    inherited: Sequence[Mark] = ()  # Those of the marks that come from a base pipeline.
    inner: Sequence[Mark] = ()  # The spans that lie inside the marks.


class Labeller:
    """The component that the page teaches, with the components that run before it."""

    def __init__(self, nlp: Language, pipe: SkNN) -> None:
        self.pipe = pipe
        self.scheme = pipe.target.schemes[0]
        self.has_spans = pipe.target.marks_spans
        self.lang = nlp.lang
        self.direction = nlp.vocab.writing_system.get("direction", "ltr")
        self._nlp = nlp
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

    # From labels to marks

    def marks_on(self, doc: Doc, *, inner: bool = False) -> list[Mark]:
        """Return the Doc's annotation for this target, in order: the outermost marks, or else the others."""
        spans = ((doc[start:end], label) for (start, end), label in self.pipe.target.units(doc).items())
        marks = (Mark(span.start_char, span.end_char, label) for span, label in spans if span.text.strip())
        return outer_and_inner(marks)[inner]

    def marks_of(self, text: Text, labels: Sequence[str | None], *, inner: bool = False) -> list[Mark]:
        """Return the marks that the labels of a text's words encode: the outermost, or else the others."""
        words = word_bounds(text)
        marks = (Mark(words[a][0], words[b - 1][1], name) for a, b, name in self.scheme.units(labels))
        return outer_and_inner(marks)[inner]

    def prepared(self, text: Text) -> Doc:
        """Return the text as a Doc, annotated by the components before this one."""
        doc = text.to_doc(self._nlp.vocab)
        for other in self._earlier:
            doc = other(doc)
        return doc

    def base_marks(self, text: Text) -> list[Mark]:
        """Return the entities of the pipeline that this component extends, or none if it extends none."""
        return self.marks_on(self.prepared(text)) if self.pipe.target.extends else []

    def tagged(self, docs: Iterable[Doc], model: Model) -> list[list[Mark]]:
        """Tag prepared Docs with a model, and return only the marks with its labels."""
        docs = list(docs)
        if model.stages:
            decode(model, self.pipe.settings, docs, lambda batch: batch.write(self.pipe.name))
        own = model.labels
        return [[mark for mark in self.marks_on(doc) if mark.label in own] for doc in docs]

    def suggest(self, text: Text, labels: Collection[str]) -> Suggestion:
        """Predict the marks that have one of the given labels, and all those of an extended base.

        A base that is being replaced fills in for the labels that the component has not learned yet. The
        component overrules it only where it is confident.
        """
        doc = self.prepared(text)
        model = self.pipe.holder.model
        extends = self.pipe.target.extends
        unused = set(labels).difference(model.labels)
        theirs = [mark for mark in self.marks_on(doc) if extends or mark.label in unused]
        if not model.stages:
            return Suggestion(theirs, (), theirs)
        doc = self.pipe(doc)
        marks = [mark for mark in self.marks_on(doc) if mark.label in labels or mark in theirs]
        unsure = (token for token in doc if token._.sknn_confidence[self.pipe.name] < LOW_CONFIDENCE)
        doubtful = [(token.idx, token.idx + len(token)) for token in unsure if model.is_trained]
        if not extends:
            sure = [mark for mark in marks if not any(map(mark.overlaps, doubtful))]
            theirs = [mark for mark in theirs if not any(map(mark.overlaps, sure))]
            marks = sorted(theirs + [mark for mark in marks if not any(map(mark.overlaps, theirs))])
        inherited = [mark for mark in marks if mark in theirs]
        doubtful = [word for word in doubtful if not any(mark.overlaps(word) for mark in inherited)]
        inner = [mark for mark in self.marks_on(doc, inner=True) if mark.label in labels]
        return Suggestion(marks, doubtful, inherited, inner)

    # From marks to labels

    def lesson(
        self, text: Text, marks: Sequence[Mark], theirs: Sequence[Mark] = (), origin: Origin | None = None
    ) -> StoredExample:
        """Encode an answer as a lesson, or raise ValueError if the marks do not suit the target.

        theirs: marks that only confirm an extended base. The component has priority, so it must not learn
            their types: it would override the base with what a few examples have shown it.
        """
        if self.pipe.target.splits_tokens:
            text = cut_at(text, marks)
        layers, _ = arrange(marks)
        words = word_bounds(text)
        labels = stack_layers(self.scheme, [self._encode(words, layer, theirs) for layer in layers])
        if not marks and not self.has_spans:
            raise ValueError("no word has a tag yet. Tag at least one, or skip the sentence.")
        if self.pipe.target.splits_tokens:
            text = with_splits(text, self.scheme, labels, self._nlp.tokenizer)
        return Gold([text], [labels], origins=[origin]).examples("lesson", 0)[0]

    def _encode(self, words: Sequence[Bounds], marks: Iterable[Extent], theirs: Sequence[Mark]) -> Labels:
        """Return the words' labels for marks that do not overlap."""
        firsts = {start: i for i, (start, _) in enumerate(words)}
        ends = {end: i + 1 for i, (_, end) in enumerate(words)}
        labels: Labels = [self.scheme.background] * len(words)
        for mark in map(Mark._make, marks):
            if mark.start not in firsts or mark.end not in ends:
                raise ValueError("this pipeline labels whole words only.")
            some = slice(firsts[mark.start], ends[mark.end])
            n_words = some.stop - some.start
            if not self.has_spans and n_words > 1:
                raise ValueError("a tag belongs to one word.")
            label = LEFT_TO_BASE if mark in theirs else mark.label
            labels[some] = encode(n_words, label) if self.has_spans else [label]
        return labels
