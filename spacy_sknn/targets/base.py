"""The base classes of a target, and of the label schemes in which it encodes its annotation.

Label sequences run over words, which are the tokens that are not whitespace.
"""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from ..doc.tokens import Text, vocabs_of
from .alignment import Alignment
from .tuning import Tuning

FOREIGN = ""  # Stands in for a preset label that the memory has never seen.
# With `extend`, the type of a span that is the base's business. It is learned, but never written.
LEFT_TO_BASE = "(left to the base)"

Labels = list[str | None]
Units = dict[tuple[int, int], str]  # The label of each (start, end), or in a tree of each (token, head).
Preset = str | frozenset[str]  # What existing annotation allows a word: one label, or any of several.


class Batch(NamedTuple):
    """Docs that are tagged together, with their tokens numbered end to end."""

    docs: Sequence[Doc]
    doc_starts: np.ndarray  # (doc + 1,) counted in tokens
    words: np.ndarray  # (word,) each one's place among the tokens
    columns: np.ndarray  # (token, attribute): the target's `attributes`, 0 where `free`
    free: np.ndarray  # (token,) bool: whatever annotation it has may be overwritten
    is_bare: bool = False  # Whether `columns` is known to be all zero, as it mostly is.


def by_doc(batch: Batch, values: np.ndarray) -> Iterator[tuple[Doc, np.ndarray]]:
    """Yield each Doc with its slice of `values`, which has a row for each of the batch's tokens."""
    bounds = batch.doc_starts.tolist()
    return ((doc, values[start:end]) for doc, start, end in zip(batch.docs, bounds, bounds[1:], strict=False))


def add_strings(batch: Batch, names: Iterable[str]) -> list[int]:
    """Add the names to every Doc's string store, and return their ids.

    This is done for each batch, as a Doc's vocabulary may be new, or may have dropped transient strings.
    """
    for vocab in vocabs_of(batch.docs):
        ids = list(map(vocab.strings.add, names))
    return ids


def string_ids(batch: Batch, names: Sequence[str]) -> np.ndarray:
    """Return the result of `add_strings` as an array."""
    return np.fromiter(add_strings(batch, names), np.uint64, len(names))


class EntityIds(NamedTuple):
    """The id of each predicted span."""

    ids: list[str]  # "" for none
    is_guess: np.ndarray  # (span,) bool: it is that of another name, which is spelled nearly the same


class Prediction(NamedTuple):
    """One decoded label sequence."""

    names: Sequence[str]
    labels: np.ndarray  # (word,) indices of `names`
    confidence: np.ndarray  # (word,)
    span_confidence: np.ndarray  # (word,): a span's is the least among its words
    denied: Sequence[int] = ()  # The words whose label a lesson or a veto has settled.
    listed: Mapping[int, str] = {}  # by word: the rare label that its pooled label stands for
    abbreviations: Sequence[Any] = ()  # The mentions of those that the documents define.
    entity_ids: EntityIds | None = None  # None if the model knows no ids.


class Written(NamedTuple):
    """The spans that a target wrote, as parallel arrays."""

    firsts: np.ndarray  # indices of the batch's tokens
    lasts: np.ndarray
    labels: np.ndarray  # string ids
    confidence: np.ndarray


class Scheme:
    """A kind of label sequence: which labels may follow each other, and what they stand for.

    The legal sequences are the paths of a finite automaton, which `moves` and `final` define. This base
    class is for plain tags, which may follow each other freely.
    """

    name = "labels"
    final: Hashable = 0  # The state in which a sentence may end. It starts in 0.
    blank = ""  # The label of whitespace.
    background: str | None = None  # The label of words outside every span, if the labels mark spans.
    runs_on = False  # Whether it is trained on the sentences joined, as it will not know their boundaries.
    tuning = Tuning()
    # Its label priors, in order of precedence: "phrases", "document", "lemmas", "contractions" or "drafts".
    # "nesting" adapts the first to nested spans.
    priors: tuple[str, ...] = ("phrases",)

    def __init__(self, blank: str = "") -> None:
        self.blank = blank

    def complete(self, labels: Iterable[str]) -> set[str]:
        """Return the labels, with any others that are needed for every sentence to have a legal path."""
        return {FOREIGN, *labels}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        """Return the automaton's (from, to) transitions on this label."""
        return [(0, 0)]

    def public(self, labels: Iterable[str]) -> set[str]:
        """Return the names that users see for these labels, such as "PER" for "B-PER"."""
        return set(labels)

    def units(self, labels: Sequence[str | None]) -> Iterable[tuple[int, int, str]]:
        """Return the (start, end, public label) of each labelled word or span in a sequence."""
        return ((i, i + 1, label) for i, label in enumerate(labels) if label)

    def claims(self, labels: Sequence[str | None]) -> Iterable[tuple[int, int, str]]:
        """Return the units as a person would check them, such as a word's head in place of its hexatag."""
        return self.units(labels)

    def unit_label(self, public: str) -> str:
        """Return the label of a unit that is one word long and has this public label."""
        return public

    def spread(self, label: str) -> tuple[str, str, str, str]:
        """Return the label's forms for a unit of one word, and for a first, an inner and a last word."""
        return label, label, label, label

    def layers(self, label: str) -> Sequence[str]:
        """Return the labels that a word in nested spans has at each depth, outermost first."""
        return (label,)

    def stack(self, layers: Iterable[str]) -> str:
        """Return the label that has these layers."""
        return next(iter(layers))

    def cut(self, label: str, n_pieces: int) -> list[str]:
        """Return the labels of a word's pieces, of which there are at least two."""
        columns = []
        for layer in self.layers(label):
            alone, first, inner, last = self.spread(layer)
            opening = first if layer in (alone, first) else inner
            columns.append([opening, *[inner] * (n_pieces - 2), last if layer in (alone, last) else inner])
        return list(map(self.stack, zip(*columns, strict=True)))

    def relabelled(self, label: str, old: str, new: str | None) -> str | None:
        """Return what a label becomes when the public label `old` is renamed, or removed if `new` is None."""
        return new if label == old else label

    def parts(self, label: str) -> list[str]:
        """Return the classes that the label shares with others, the broadest first.

        The metric puts labels with common parts near each other.
        """
        return []

    def opens(self, label: str) -> bool:
        """Return whether the label is the first of a span."""
        return False

    def closes(self, label: str) -> bool:
        """Return whether the label is the last of a span."""
        return False

    def continues(self, label: str) -> bool:
        """Return whether the label is a later one of a span, so that no sentence can start with it."""
        return all(origin for origin, _ in self.moves(label))

    def unpooled(self, labels: Labels, words: np.ndarray) -> Container[str]:
        """Return the labels of a corpus that are common enough to be stored as themselves.

        words: (word,) the id of each word's spelling.
        """
        return ()

    def pooled(self, labels: Labels, unpooled: Container[str]) -> Labels:
        """Return the labels as they are stored: a scheme with very many pools the rare ones in one."""
        return labels

    def fitting(self, names: Sequence[str]) -> Callable[[str], Iterable[int]] | None:
        """Return a function from a spelling to the indices of the labels that fit it, or None if all do."""
        return None

    def auxiliary_targets(self, sequences: Sequence[Labels]) -> list[Sequence[Hashable]]:
        """Return further labels for each word, which the metric also learns to predict.

        sequences: the target's gold labels, one sequence for each of its schemes.
        """
        return []

    def context(self, earlier: Sequence[str | None]) -> tuple[np.ndarray, np.ndarray]:
        """Return the features that a target's second sequence takes from its first.

        They are (word, n) category ids, and (word, m) offsets of the words to read beside each word.
        """
        raise NotImplementedError


class Target:
    """One kind of annotation: how it is read from Docs as label sequences, and written back."""

    name: str  # Its key in the registry.
    annotation: str  # What training Docs must have, in words for an error message.
    attributes: Sequence[int]  # The token attributes that hold its annotation.
    schemes: Sequence[Scheme]
    scorer_options: dict[str, Any] = {}  # noqa: RUF012
    extends = False  # Whether it adds to what the components before it write, and has priority over them.
    gold_tokens = False  # Whether to learn from an Example's reference tokens and not its predicted ones.
    splits_text = False  # Whether it runs before the sentences are known, so that a lesson may lie anywhere.
    pools_labels = False  # Whether it takes more labels than a stage can have. See `Scheme.pooled`.
    marks_spans = False  # Whether its units are spans, with unlabelled words between them.
    max_depth = 1  # How many of its spans a word may be in.
    splits_tokens = False  # Whether a span may begin or end inside a token.
    recall_bias = 0.0  # How much cheaper it is to open a span. It may be negative.
    spans_key: str | None = None  # The group of `doc.spans` that it writes, if any.
    has_open_labels = False  # Whether another corpus of the same kind may share none of its `labels`.
    standard_labels: Sequence[str] = ()  # The labels to offer an annotator who names none.
    no_unit = "(none)"  # How a report shows a unit that the gold or the prediction lacks.

    def units(self, doc: Doc) -> Units:
        """Return this target's annotation on a Doc, as labelled units that can be counted and compared."""
        return {}

    def entity_ids(self, doc: Doc) -> Units:
        """Return the `kb_id_` of each of the Doc's spans that has one."""
        return {}

    def is_annotated(self, doc: Doc) -> bool:
        """Return whether the Doc has this target's annotation, even if that is only "no entities"."""
        return any(map(doc.has_annotation, self.attributes))

    def is_judged(self, gold: Doc, start: int, end: int) -> bool:
        """Return whether a unit that the gold Doc lacks is wrong, and not merely on unlabelled words."""
        return False

    def suits(self, docs: Sequence[Doc]) -> bool:
        """Return whether a corpus has something to teach this target, which no other would learn as well."""
        return any(map(self.is_annotated, docs))

    def complete_reference(self, doc: Doc) -> None:
        """Copy gold annotation that `read` accepts from elsewhere to where scorers and writers look."""

    def text_to_learn(self, text: Text, gold: Doc) -> Text:
        """Return the text to store for an example, which may differ from its own in whitespace."""
        return text

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return a sequence of gold labels for each scheme, with None where a label is unknown.

        The tokens of any annotation that is left out on purpose are counted in `skipped`, by reason.
        """
        raise NotImplementedError

    def read_lesson(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return labels as `read` does, but ones that decode to exactly this annotation."""
        return self.read(gold, alignment, skipped)

    def ends_lesson(self, last: str, following: str, follows_lesson: bool) -> bool:
        """Return whether a lesson's last word keeps its label before this word. See `splits_text`.

        follows_lesson: whether the text has another lesson just before this one.
        """
        return True

    def term_label(self, label: str) -> str:
        """Return the last scheme's label for a term with this label, or raise ValueError if it has none."""
        raise ValueError("it takes no terms, which are for entities, spans and tags. Teach it sentences.")

    def check_relabelling(self, old: str, new: str | None) -> None:
        """Raise ValueError unless a public label may be renamed so, or removed if `new` is None."""
        raise ValueError("its labels are not the user's own, so they cannot be renamed or removed.")

    def score(self, examples: Iterable[Example], labels: Sequence[str]) -> dict[str, Any] | None:
        """Return scores for our own `labels` alone, or None if the registered scorer will do."""
        return None

    def is_preset(self, batch: Batch) -> np.ndarray:
        """Return (token,) whether each token has annotation that must be kept."""
        return np.zeros(len(batch.free), bool) if batch.is_bare else np.asarray(batch.columns.any(axis=1))

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        """Return, by word, the labels of scheme number `stage` that existing annotation allows."""
        raise NotImplementedError

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written | None:
        """Set the predicted annotation on the Docs. Return the spans, if the target marks spans."""
        raise NotImplementedError

    def inherited(self, batch: Batch, prediction: Prediction) -> dict[int, str]:
        """Return, by word, the labels of earlier components' annotation that survives the prediction."""
        return {}

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Set whatever annotation even an empty Doc should have."""
