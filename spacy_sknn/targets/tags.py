"""One tag a token: `token.tag_` and `token.pos_`."""

from collections import Counter
from collections.abc import Sequence
from sys import intern

import numpy as np
from spacy.attrs import POS, TAG
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.tokens import Doc

from ..doc.arrays import write_columns
from ..errors import OptionError, Remedy
from .alignment import Alignment
from .base import Batch, Labels, Prediction, Preset, Scheme, Target, Units, string_ids
from .morphology import has_features
from .tuning import TAGS


class WordClasses(Scheme):
    """Parts of speech and the like, which may follow each other freely."""

    tuning = TAGS


class Tags(Target):
    """The target of `sknn_tagger`."""

    annotation = "tags (token.tag_)"
    attributes = (TAG,)
    schemes = (WordClasses(blank="_SP"),)

    def units(self, doc: Doc) -> Units:
        tags = doc.to_array(self.attributes[0]).tolist()
        return {(i, i + 1): doc.vocab.strings[tag] for i, tag in enumerate(tags) if tag}

    def suits(self, docs: Sequence[Doc]) -> bool:
        """Return whether the tags say more than the parts of speech do."""
        return any(token.tag and token.tag_ != token.pos_ for doc in docs for token in doc)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        strings = gold.vocab.strings
        tags = gold.to_array(self.attributes[0]).tolist()
        names = {tag: intern(strings[tag]) if tag else None for tag in set(tags)}
        return [alignment.project(list(map(names.__getitem__, tags)))]

    def term_label(self, label: str) -> str:
        return label

    def check_relabelling(self, old: str, new: str | None) -> None:
        if new is not None:
            self.term_label(new)

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        if batch.is_bare:
            return {}
        words = np.flatnonzero(batch.columns[batch.words, 0])
        docs = batch.doc_starts.searchsorted(batch.words[words], "right") - 1
        rows = zip(words.tolist(), docs.tolist(), batch.columns[batch.words[words], 0].tolist(), strict=True)
        return {word: batch.docs[doc].vocab.strings[tag] for word, doc, tag in rows}

    def write(self, batch: Batch, predictions: Sequence[Prediction]) -> None:
        ids = string_ids(batch, [*predictions[0].names, self.schemes[0].blank])
        tags = ids[-1:].repeat(len(batch.columns))
        tags[batch.words] = ids.take(predictions[0].labels)
        if not batch.is_bare:
            np.copyto(tags, batch.columns[:, 0], where=batch.columns[:, 0] != 0)
        write_columns(batch.docs, self.attributes, tags)


class Pos(Tags):
    """The target of `sknn_pos`."""

    annotation = "parts of speech (token.pos_)"
    attributes = (POS,)
    standard_labels = tuple(sorted(UD_TAGS.keys() - {"", "CONJ", "EOL", "SPACE"}))  # The 17 of UD.
    schemes = (WordClasses(blank="SPACE"),)

    def suits(self, docs: Sequence[Doc]) -> bool:
        """Return whether there are parts of speech, and no features for the morphologizer to learn too."""
        return any(map(self.is_annotated, docs)) and not has_features(docs)

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        """Return the gold labels, from `tag_` if `pos_` is unset: a column file's labels are read as tags."""
        [labels] = super().read(gold, alignment, skipped)
        if not any(labels):
            [labels] = Tags().read(gold, alignment, skipped)
        _check_universal(labels)
        return [labels]

    def term_label(self, label: str) -> str:
        _check_universal([label])
        return label


def _check_universal(labels: Labels) -> None:
    """Raise OptionError unless every label is a Universal Dependencies part of speech."""
    if others := sorted(label for label in set(labels) if label and label not in UD_TAGS):
        raise OptionError(
            f"token.pos_ takes only Universal Dependencies tags such as NOUN, and the corpus has "
            f"{', '.join(map(repr, others[:5]))} in their place. Use ",
            Remedy("sknn_tagger", "--target tagger"),
            " for any other tag set.",
        )
