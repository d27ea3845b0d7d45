"""Annotated Docs and Examples, reduced to texts and label sequences."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, filterfalse, pairwise
from sys import intern

import numpy as np
from spacy.attrs import ORTH, SENT_START, SPACY
from spacy.tokens import Doc
from spacy.training import Example

from ..doc.metadata import Origin, origin_of
from ..doc.multiwords import true_forms, unspelled
from ..doc.pieces import cut_tokens, find_cuts
from ..doc.tokens import Text, Tokens
from ..errors import OptionError, Remedy
from ..features.segmentation import Segmentation
from ..jit.collector import collector_paused
from ..linking.names import Link
from ..targets.alignment import Alignment
from ..targets.base import Labels, Scheme, Target
from .examples import Kind, StoredExample, blanks_of, checksum_of
from .segmenting import cut_at_edges, describe_splits, spread_labels, with_splits

MAX_LABELS = 5_000
MAX_TOKENS = 20_000_000
UNLABELLED = "without a label"
MISALIGNED = "misaligned with the gold tokens"
_TEXT_ATTRIBUTES: list[int | str] = [ORTH, SPACY, SENT_START]
_CHOOSE_COLUMN = Remedy("read_corpus takes label_column.", "choose it with --label-column.")


@dataclass
class Gold:
    """Texts with their gold labels, laid end to end."""

    texts: list[Text]
    labels: list[Labels]  # For each scheme, a label for each word of all the texts.
    skipped: Counter[str] = field(default_factory=Counter)  # The tokens that were left out, by reason.
    origins: list[Origin | None] = field(default_factory=list)  # One for each text, or none at all.
    pieces: Tokens | None = None  # What the labels are for, if not the texts' own words. See `cut`.
    links: list[tuple[Link, ...]] = field(default_factory=list)  # One for each text, or none at all.

    @classmethod
    def of_examples(cls, examples: Sequence[StoredExample], n_schemes: int) -> "Gold":
        """Return the texts and labels of stored examples, which must all have their text."""
        labelled = [example.labels for example in examples if example.labels]
        labels = [list(chain.from_iterable(own[stage] for own in labelled)) for stage in range(n_schemes)]
        readable = [example for example in examples if example.text]
        texts = [example.text for example in readable if example.text]
        return cls(texts, labels, links=[example.links for example in readable])

    @cached_property
    def tokens(self) -> Tokens:
        return self.pieces or Tokens.of_texts(self.texts)

    def cut(self, scheme: Scheme, segmentation: Segmentation | None) -> "Gold":
        """Return the same texts as the metric sees them: with its cuts, and a label for each piece."""
        tokens = cut_tokens(self.tokens, find_cuts(self.tokens, segmentation.cuts) if segmentation else {})
        if tokens.pieces is None:
            return self
        return Gold(self.texts, [spread_labels(scheme, self.labels[0], tokens.pieces.sizes)], pieces=tokens)

    @collector_paused()
    def examples(self, kind: Kind, first_id: int) -> list[StoredExample]:
        """Return a stored example for each text, with consecutive ids."""
        starts = self.tokens.starts
        rows = zip(self.texts, self.tokens.digests(starts).tolist(), pairwise(starts.tolist()), strict=True)
        examples = []
        for i, (text, digest, (start, end)) in enumerate(rows):
            labels = tuple([tuple(sequence[start:end]) for sequence in self.labels])
            checksum = checksum_of(text.words, labels)
            origin = self.origins[i] if self.origins else None
            blanks = blanks_of(text.words) if len(text.words) > end - start else ()
            examples.append(
                StoredExample(
                    first_id + i,
                    kind,
                    digest,
                    checksum,
                    labels,
                    text,
                    origin,
                    blanks=blanks,
                    splits=describe_splits(text) if kind == "lesson" else None,
                    links=self.links[i] if self.links else (),
                )
            )
        return examples


def text_of(doc: Doc, spelled: dict[int, str] | None = None) -> Text:
    """Return a Doc's words, spaces and sentence starts, without its annotation.

    spelled: a cache of the words by their ids, for the calls on one corpus to share.
    """
    spelled = {} if spelled is None else spelled
    table = doc.to_array(_TEXT_ATTRIBUTES)
    ids = table[:, 0].tolist()
    for orth in filterfalse(spelled.__contains__, ids):
        spelled[orth] = intern(doc.vocab.strings[orth])
    words = map(intern, true_forms(doc)) if unspelled(doc) else map(spelled.__getitem__, ids)
    flags = table.astype(np.int8).tobytes()
    return Text(tuple(words), flags[1::3], flags[2::3])


def align(
    item: Doc | Example, target: Target, spelled: dict[int, str] | None = None
) -> tuple[Text, Doc, Alignment]:
    """Return the text to learn from, the Doc with its annotation, and the alignment of their words.

    The text has the gold sentence boundaries. spelled: see `text_of`.
    """
    if not isinstance(item, Doc | Example):
        raise ValueError(
            f"it learns from annotated Docs or Examples, not {type(item).__name__}. "
            "read_corpus(path, nlp.vocab) makes those from a file."
        )
    reference = item.reference if isinstance(item, Example) else item
    text = gold = text_of(reference, spelled)
    if isinstance(item, Example) and not (target.gold_tokens or unspelled(item.predicted)):
        text = text_of(item.predicted, spelled)
        if target.splits_tokens and text.words != gold.words:
            text = cut_at_edges(text, reference, list(target.units(reference)))
    if text.words == gold.words:
        text = gold if text is gold else text._replace(sentence_starts=gold.sentence_starts)
        return text, reference, Alignment.create(gold.words, gold.words)
    alignment = Alignment.create(text.words, gold.words)
    theirs = Tokens.of_texts([gold])
    ours = Tokens.of_texts([text])
    known = np.full(len(gold.words) + 1, -1, np.int8)  # No sentence starts inside a gold token.
    known[theirs.kept] = theirs.breaks
    starts = np.zeros(len(text.words), np.int8)
    starts[ours.kept] = known[list(alignment.opens)]
    return text._replace(sentence_starts=starts.tobytes()), reference, alignment


@collector_paused()
def read_gold(
    items: Iterable[Doc | Example],
    target: Target,
    tokenize: Callable[[str], Doc] | None = None,
    *,
    lessons: bool = False,
) -> Gold:
    """Read a target's annotation from Docs or Examples.

    tokenize: the pipeline's tokenizer, which tells whether a span's edge lies inside one of its tokens.
    lessons: whether the labels must decode to exactly this annotation. See `Target.read_lesson`.
    """
    if isinstance(items, Doc | Example | str) or not isinstance(items, Iterable):
        raise ValueError(
            f"it learns from a list of annotated Docs or Examples, not from one {type(items).__name__}."
        )
    gold = Gold([], [[] for _ in target.schemes])
    seen = set[str | None]()
    read = target.read_lesson if lessons else target.read
    spelled: dict[int, str] = {}
    absolute = cache(os.path.abspath)
    for item in items:
        text, reference, alignment = align(item, target, spelled)
        sequences = read(reference, alignment, gold.skipped)
        if missing := sequences[0].count(None):
            misaligned = sum(
                label is None and not alignment.matches(i) for i, label in enumerate(sequences[0])
            )
            gold.skipped += Counter({MISALIGNED: misaligned, UNLABELLED: missing - misaligned})
        if tokenize and target.splits_tokens:
            text = with_splits(text, target.schemes[0], sequences[0], tokenize)
        gold.texts.append(target.text_to_learn(text, reference))
        gold.links.append(_read_links(target, reference, alignment, sequences[-1]))
        origin = origin_of(reference)
        gold.origins.append(origin._replace(file=absolute(origin.file)) if origin and origin.file else origin)
        for labels, sequence in zip(gold.labels, sequences, strict=True):
            labels += sequence
        seen.update(() if target.pools_labels else sequences[-1])
        check_size(len(seen - {None}) if len(seen) > MAX_LABELS else 0, len(gold.labels[0]))
    _check_not_words(gold, seen)
    return gold


def _read_links(target: Target, reference: Doc, alignment: Alignment, labels: Labels) -> tuple[Link, ...]:
    """Return the spans among the labels to which the reference gives an entity id."""
    ids = {}
    for (start, end), entity_id in target.entity_ids(reference).items():
        if tokens := [i for i in range(start, end) if not reference[i].is_space]:
            ids[tokens[0], tokens[-1]] = intern(entity_id)
    if not ids:
        return ()
    scheme = target.schemes[-1]
    return tuple(
        Link(start, end, intern(scheme.unit_label(kind)), ids[bounds])
        for start, end, kind in scheme.units(labels)
        if (bounds := (alignment.opens[start], alignment.closes[end - 1])) in ids
    )


def check_size(n_labels: int, n_tokens: int) -> None:
    """Raise ValueError if there are more labels or tokens than a stage can hold."""
    if n_labels > MAX_LABELS:
        raise OptionError(
            f"there are more than {MAX_LABELS:,} different labels, which is the limit. Check that the label "
            "column is not the words or the lemmas; ",
            _CHOOSE_COLUMN,
        )
    if n_tokens > MAX_TOKENS:
        raise ValueError(
            f"there are more than {MAX_TOKENS:,} tokens to store, which is the limit. Use a sample."
        )


def _check_not_words(gold: Gold, seen: set[str | None]) -> None:
    """Raise ValueError if the labels are the words themselves, as when the wrong column was read."""
    if len(seen) > 100:
        words = {word for text in gold.texts for word in text.words}
        if len(seen & words) > 0.9 * max(len(seen), len(words)):
            raise OptionError(
                f"the {len(seen):,} labels are the words themselves. Check which column holds the labels; ",
                _CHOOSE_COLUMN,
            )
