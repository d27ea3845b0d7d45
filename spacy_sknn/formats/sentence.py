"""A parsed sentence, and its conversion to a Doc."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from spacy import attrs
from spacy.parts_of_speech import IDS as POS_IDS
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..doc.metadata import Layout, Origin, set_layout
from ..doc.multiwords import Multiword, mark_multiword, multiwords
from .exports.drift import SpanCounts
from .exports.spans import TokenSpan

# SPACE is not UD's, but spaCy gives it to whitespace tokens.
UD_TAGS = frozenset(POS_IDS) - {"", "CONJ", "EOL"}
_IOB_IDS = {"": 0, "I": 1, "O": 2, "B": 3}

Original = tuple[str, ...]  # The lines of a CoNLL-U sentence.


@dataclass
class Sentence:
    """The words and annotation that a parser has read.

    Each annotation has one value for each word. An empty string, or no list at all, means missing.
    """

    words: Sequence[str]
    numbers: Sequence[int]  # The line of each word.
    spaces: Sequence[bool] | None = None
    labels: dict[str, Sequence[str]] = field(default_factory=dict)  # By column; see `apply_labels`.
    tags: Sequence[str] | None = None
    pos: Sequence[str] | None = None
    morphs: Sequence[str] | None = None  # "_" is annotated and empty.
    lemmas: Sequence[str] | None = None
    heads: Sequence[int] | None = None  # Positions from 0. A root, or a word with no head, has its own.
    deps: Sequence[str] | None = None
    ents: Sequence[str] | None = None  # Well-formed IOB2.
    kb_ids: Sequence[str] | None = None  # The id of the entity that each word is in.
    span_groups: dict[str, list[TokenSpan]] = field(default_factory=dict)
    span_counts: SpanCounts | None = None  # How well its spans' offsets fit the text.
    origin: Origin = field(default_factory=Origin)  # Its record and annotator. The file is added later.
    has_own_tokens: bool = True  # False if the file gave only text.
    is_one_sentence: bool = True
    sent_starts: Sequence[bool | None] | None = None  # These override `is_one_sentence`.
    starts_document: bool = False
    layout: Layout | None = None
    multiwords: Sequence[Multiword] = ()
    original: Original | None = None

    def to_doc(self, vocab: Vocab) -> Doc:
        """Build a Doc with the words and all their annotation."""
        # One array is several times as fast as the annotation arguments of Doc().
        doc = Doc(vocab, words=list(self.words), spaces=None if self.spaces is None else list(self.spaces))
        add = vocab.strings.add
        texts = {
            attrs.TAG: self.tags,
            attrs.LEMMA: self.lemmas,
            attrs.DEP: self.deps,
            attrs.ENT_KB_ID: self.kb_ids,
        }
        columns = {attr: list(map(add, values)) for attr, values in texts.items() if values}
        if self.pos:
            columns[attrs.POS] = [POS_IDS[tag] for tag in self.pos]
        if self.morphs:
            columns[attrs.MORPH] = [vocab.morphology.add(feats) if feats else 0 for feats in self.morphs]
        if self.heads:
            columns[attrs.HEAD] = [(head - i) % 2**64 for i, head in enumerate(self.heads)]
        if self.ents:
            columns[attrs.ENT_IOB] = [_IOB_IDS[label[:1]] for label in self.ents]
            columns[attrs.ENT_TYPE] = [add(label[2:]) for label in self.ents]
        if columns:
            set_columns(doc, list(columns), np.array(list(columns.values()), dtype=np.uint64).T)
        if self.sent_starts:
            starts = [0 if start is None else 1 if start else 2**64 - 1 for start in self.sent_starts]
            set_columns(doc, [attrs.SENT_START], np.array(starts, dtype=np.uint64))
        elif self.is_one_sentence:
            mark_one_sentence(doc)
        for key, spans in self.span_groups.items():
            doc.spans[key] = [Span(doc, *span[:3], kb_id=span.kb_id) for span in spans]
        for multiword in self.multiwords:
            mark_multiword(doc, multiword)
        if self.layout:
            set_layout(doc, self.layout)
        return doc


def set_columns(doc: Doc, names: Sequence[int | str], array: Any) -> None:
    """Set token attributes from a uint64 array of shape (n_tokens, n_names), or (n_tokens,) for one."""
    doc.from_array(list(names), array)


def mark_one_sentence(doc: Doc) -> None:
    """Mark the whole Doc as one sentence.

    Call this after setting heads, because spaCy then starts a sentence at every word that has no head.
    """
    starts = np.full(len(doc), -1, dtype=np.int64)
    starts[:1] = 1
    set_columns(doc, [attrs.SENT_START], starts.view(np.uint64))


def unannotated(doc: Doc, vocab: Vocab | None = None, *, keep_sentences: bool = False) -> Doc:
    """Copy a Doc's tokens without their annotation, ready to be tagged.

    doc (Doc): The Doc to copy. Its spacing and its multiword tokens are kept.
    vocab (Vocab | None): The vocabulary of the copy. By default, that of `doc`.
    keep_sentences (bool): Whether to copy the sentence starts too.
    RETURNS (Doc): The new Doc.
    """
    words = [token.text for token in doc]
    spaces = [bool(token.whitespace_) for token in doc]
    copy = Doc(doc.vocab if vocab is None else vocab, words=words, spaces=spaces)
    for multiword in multiwords(doc):
        mark_multiword(copy, multiword)
    if keep_sentences and len(doc):
        set_columns(copy, [attrs.SENT_START], doc.to_array(attrs.SENT_START))
    return copy
