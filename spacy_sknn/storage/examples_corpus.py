"""An examples file as a corpus of annotated Docs."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.metadata import Origin, set_origin
from ..doc.tokens import Text
from ..formats.exports.entities import SPANS_KEY, unknown_runs
from ..formats.exports.spans import TokenSpan
from ..formats.sentence import Sentence
from ..model.examples import ExampleStore, StoredExample, blanks_of
from ..targets.base import LEFT_TO_BASE, Labels, Scheme
from ..targets.nesting import Nested, at_depth, has_nesting
from .examples_file import SUFFIX
from .examples_stores import read_stores

# The field of a `Sentence` that takes each target's labels.
FIELDS = {"ner": "ents", "spans": "ents", "tagger": "tags", "pos": "pos"}
_IOB = {"U": "B", "L": "I"}


def is_examples_file(path: str | os.PathLike) -> bool:
    return Path(path).suffix == SUFFIX


class Labelled(NamedTuple):
    """A sentence of an examples file, with its labels from each component."""

    text: Text
    origin: Origin | None
    fields: dict[str, list[str]]  # By field of a `Sentence`, a label for each word. Whitespace has none.
    nested: Sequence[TokenSpan] = ()  # All of its spans if any are nested, counted in words.

    def to_doc(self, vocab: Vocab) -> Doc:
        """Build a Doc with the sentence's exact whitespace."""
        words, spaces, starts, _ = self.text
        fields: dict[str, Any] = {name: _with_blanks(words, own, name) for name, own in self.fields.items()}
        sent_starts = [None if start == 0 else start == 1 for start in starts]
        if self.nested:
            kept = [i for i, word in enumerate(words) if not word.isspace()]
            spans = [
                span._replace(start=kept[span.start], end=kept[span.end - 1] + 1) for span in self.nested
            ]
            fields["span_groups"] = {SPANS_KEY: spans + unknown_runs(fields["ents"])}
        doc = Sentence(words, (), list(map(bool, spaces)), sent_starts=sent_starts, **fields).to_doc(vocab)
        if self.origin:
            set_origin(doc, self.origin)
        return doc


def _with_blanks(words: Sequence[str], labels: Sequence[str], field: str) -> list[str]:
    """Return a label for each token. Whitespace has no tag, and is in an entity that goes on after it."""
    labels = list(labels)
    for i in blanks_of(words):
        before = labels[i - 1] if i else ""
        after = labels[i] if i < len(labels) else before
        if field == "ents":
            labels.insert(i, after if after.startswith("I-") and i < len(labels) else after and "O")
        else:
            labels.insert(i, after if field == "kb_ids" and before == after else "")
    return labels


def labels_in_force(store: ExampleStore, copies: Sequence[StoredExample], scheme: Scheme) -> Labels:
    """Return the labels of one sentence from all its copies, where each lesson overrides those before it.

    The words of a span that is left to a base pipeline count as unlabelled.
    """
    layers = [store.labels_in_force([copy], scheme, 0) for copy in copies if copy.labels]
    latest = (next(filter(None, reversed(labels)), None) for labels in zip(*layers, strict=False))
    return [None if label and label[2:] == LEFT_TO_BASE else label for label in latest]


def _sentences(store: ExampleStore, scheme: Scheme) -> Iterator[tuple[StoredExample, Labels]]:
    """Yield each sentence with its labels. One that was taught comes once, at its last lesson."""
    for example in store.sentences:
        copies = store.copies(example.digest) if example.digest in store.lessons.by_digest else [example]
        if example.text and example.id == copies[-1].id:
            yield example, labels_in_force(store, copies, scheme)


def read_examples(path: str | os.PathLike, vocab: Vocab, *, warn_of_terms: bool = True) -> list[Doc]:
    """Return the sentences of an examples file as Docs, with the labels in force."""
    return [sentence.to_doc(vocab) for sentence in read_labelled(path, warn_of_terms=warn_of_terms)]


def read_labelled(
    path: str | os.PathLike, targets: Mapping[str, str] | None = None, *, warn_of_terms: bool = True
) -> list[Labelled]:
    """Return the sentences of an examples file, with the labels in force.

    targets: the target of each component to read. By default all are read, and their names tell.
    """
    stores = read_stores(path, targets)
    targets = targets or {name: name.removeprefix("sknn_") for name in stores}
    # Components that learned one sentence give one Doc. The last number counts a corpus's own repeats.
    merged: dict[tuple[int, int], tuple[StoredExample, dict[str, Any]]] = {}
    nested = {}
    filled = set()
    for name, store in stores.items():
        field = FIELDS.get(targets[name])
        if field is None or field in filled:
            warnings.warn(f"{path}: left out the labels of {name}.", stacklevel=2)
            continue
        filled.add(field)
        if warn_of_terms and (n_terms := len(store.terms)):
            warnings.warn(f"{path}: left out {n_terms:,} terms, which are not sentences.", stacklevel=2)
        repeats: dict[int, int] = {}
        for example, labels in _sentences(store, Nested() if field == "ents" else Scheme()):
            repeats[example.digest] = repeats.get(example.digest, 0) + 1
            key = example.digest, repeats[example.digest]
            _, fields = merged.setdefault(key, (example, {}))
            if field == "ents" and has_nesting(labels):
                known = {link[:2]: link.entity_id for link in example.links}
                nested[key] = [TokenSpan(*span, known.get(span[:2], "")) for span in Nested().units(labels)]
                labels = [label and at_depth(label, 0) for label in labels]
            if field == "ents" and example.links:
                fields["kb_ids"] = ids = [""] * len(labels)
                outermost = {span[:2] for span in Nested().units(labels)}
                for start, end, _, entity_id in example.links:
                    if key not in nested or (start, end) in outermost:
                        ids[start:end] = [entity_id] * (end - start)
            fields[field] = [_iob(label or "") if field == "ents" else label or "" for label in labels]
    return [
        Labelled(example.text, example.origin, own, nested.get(key, ()))
        for key, (example, own) in merged.items()
        if example.text
    ]


def _iob(label: str) -> str:
    """Convert a BILOU label to IOB."""
    return _IOB.get(label[:1], label[:1]) + label[1:]
