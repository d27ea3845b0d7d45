"""What a target does. Label sequences run over words: the tokens that are not whitespace."""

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

Labels = list[str | None]
Units = dict[tuple[int, int], str]  # The label of each (start, end), or in a tree of each (token, head).
Preset = str | frozenset[str]  # The label of a word, or those that it may have.


class Batch(NamedTuple):
    """Docs laid end to end."""

    docs: Sequence[Doc]
    doc_starts: np.ndarray  # (doc + 1,) counted in tokens
    words: np.ndarray  # (word,) each one's place among the tokens
    columns: np.ndarray  # (token, attribute): the target's `attributes`, 0 where `free`
    free: np.ndarray  # (token,) bool: whatever annotation it has may be overwritten


def by_doc(batch: Batch, values: np.ndarray) -> Iterator[tuple[Doc, np.ndarray]]:
    bounds = batch.doc_starts.tolist()
    return ((doc, values[start:end]) for doc, start, end in zip(batch.docs, bounds, bounds[1:], strict=False))


def string_ids(batch: Batch, names: Sequence[str]) -> np.ndarray:
    """Ids for the names, added to each Doc's own vocabulary: it may be new to us, or have been swept."""
    for vocab in vocabs_of(batch.docs):
        ids = list(map(vocab.strings.add, names))
    return np.array(ids, np.uint64)


class Prediction(NamedTuple):
    """One decoded label sequence."""

    names: Sequence[str]
    labels: np.ndarray  # (word,) indices of `names`
    confidence: np.ndarray  # (word,)
    span_confidence: np.ndarray  # (word,): a span's is the least among its words
    denied: np.ndarray | None = None  # (word,) bool: a lesson or a term says that it is outside every span
    listed: Mapping[int, str] = {}  # by word: what its label stands for, if that is the pool of rare ones


class Written(NamedTuple):
    """The spans that a target wrote."""

    firsts: np.ndarray  # counted in the batch's tokens
    lasts: np.ndarray
    labels: np.ndarray  # string ids
    confidence: np.ndarray


class Scheme:
    """A kind of label sequence. This one is plain tags, which may follow each other freely."""

    name = "labels"
    final: Hashable = 0  # The state in which a sentence may end. It starts in 0.
    blank = ""  # The label of whitespace.
    background: str | None = None  # The label of words outside every span, if the labels mark spans.
    runs_on = False  # Whether it is trained on the sentences joined, as it will not know their boundaries.
    tuning = Tuning()
    # Its label priors, in order of precedence: "phrases", "document", "lemmas", "contractions" or "drafts".
    priors: tuple[str, ...] = ("phrases",)

    def __init__(self, blank: str = "") -> None:
        self.blank = blank

    def complete(self, labels: Iterable[str]) -> set[str]:
        """These labels, and any others without which some sentence would have no legal path."""
        return {FOREIGN, *labels}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        """The pairs of states that the label may lead from and to."""
        return [(0, 0)]

    def public(self, labels: Iterable[str]) -> set[str]:
        """What users call these labels."""
        return set(labels)

    def units(self, labels: Sequence[str | None]) -> Iterable[tuple[int, int, str]]:
        """The (start, end, public label) of what the sequence says: single words, or whole spans."""
        return ((i, i + 1, label) for i, label in enumerate(labels) if label)

    def claims(self, labels: Sequence[str | None]) -> Iterable[tuple[int, int, str]]:
        """The units, as a person would check them."""
        return self.units(labels)

    def unit_label(self, public: str) -> str:
        """The label of a unit of one word."""
        return public

    def spread(self, label: str) -> tuple[str, str, str, str]:
        """The labels of the same unit as a lone word, and as the first, an inner and the last of several."""
        return label, label, label, label

    def parts(self, label: str) -> list[str]:
        """What the label has in common with others, the broadest class first. Their vectors lie near."""
        return []

    def opens(self, label: str) -> bool:
        """Whether the label is the first of a span."""
        return False

    def unpooled(self, labels: Labels, words: np.ndarray) -> Container[str]:
        """The labels of a corpus that get stores of their own. words: (word,) the number of its spelling."""
        return ()

    def pooled(self, labels: Labels, unpooled: Container[str]) -> Labels:
        """The labels as they are stored. A scheme with very many has one that stands for the rare ones."""
        return labels

    def fitting(self, names: Sequence[str]) -> Callable[[str], Iterable[int]] | None:
        """Where a word cannot have every label: a function from its spelling to the labels that it can."""
        return None

    def auxiliary_targets(self, sequences: Sequence[Labels]) -> list[Sequence[Hashable]]:
        """Other facts about each word, from the target's sequences, that the metric learns on the side."""
        return []

    def context(self, earlier: Sequence[str | None]) -> tuple[np.ndarray, np.ndarray]:
        """For a target's second sequence, what the first tells it: (word, n) hashes, and offsets of words."""
        raise NotImplementedError


class Target:
    name: str  # Its key in the registry.
    annotation: str  # What training Docs must have, in words for an error message.
    attributes: Sequence[int]  # Those in which presets are found.
    schemes: Sequence[Scheme]
    scorer_options: dict[str, Any] = {}  # noqa: RUF012
    extends = False  # Whether it adds to what the components before it write, and has priority over them.
    gold_tokens = False  # Whether to learn from an Example's reference tokens and not its predicted ones.
    splits_text = False  # Whether it runs before the sentences are known, so that a lesson may lie anywhere.
    pools_labels = False  # Whether it takes more labels than a stage can have. See `Scheme.pooled`.
    marks_spans = False  # Whether its units are spans, with unlabelled words between them.
    spans_key: str | None = None  # The group of `doc.spans` that it writes, if any.
    has_open_labels = False  # Whether another corpus of the same kind may share none of its `labels`.
    no_unit = "(none)"  # How a report shows a unit that the gold or the prediction lacks.

    def units(self, doc: Doc) -> Units:
        """Return this target's annotation on a Doc, as labelled units that can be counted and compared."""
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
        """The example as it is kept. It may differ in whitespace."""
        return text

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """A label sequence for each scheme, with None where nothing is known.

        Counts in `skipped`, by reason, the tokens of any annotation that it leaves out on purpose.
        """
        raise NotImplementedError

    def read_lesson(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Like `read`, with labels that give exactly this annotation back."""
        return self.read(gold, alignment, skipped)

    def term_label(self, label: str) -> str:
        """The last scheme's label for a term."""
        raise ValueError("it takes no terms, which are for entities, spans and tags. Teach it sentences.")

    def score(self, examples: Iterable[Example], labels: Sequence[str]) -> dict[str, Any] | None:
        """Scores in place of the scorer's, where that would count what others wrote. labels: our own."""
        return None

    def is_preset(self, batch: Batch) -> np.ndarray:
        """(token,) whether it has annotation that must stay."""
        return np.asarray(batch.columns.any(axis=1))

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        """What the annotation already on the Docs demands of one scheme's labels, by word."""
        raise NotImplementedError

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> Written | None:
        raise NotImplementedError

    def inherited(self, batch: Batch, prediction: Prediction) -> dict[int, str]:
        """Where it extends others' annotation: the labels of the words that keep theirs."""
        return {}

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Write whatever even an empty Doc should have."""
