"""All that a component has learned, and how it changes: fit, learn, forget."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..encoding.features import Features
from ..encoding.inputs import Inputs
from ..encoding.sources.base import PipelineContext
from ..encoding.tokens import Text, Tokens, sentence_bounds
from ..search.records import Records
from ..targets.base import Labels, Scheme, Target
from .examples import Ledger
from .fitting import fit_layer
from .gold import Gold, check_size
from .settings import Settings
from .stage import Layer, make_records, number_labels

Progress = Callable[[float], object]


def with_context(inputs: Inputs, scheme: Scheme, earlier: Sequence[str | None]) -> Inputs:
    """The inputs of a target's second sequence, given the labels of its first."""
    categories, links = scheme.context(earlier)
    return replace(inputs, categories=np.hstack([inputs.categories, categories]), links=links)


def fit_layers(
    target: Target,
    inputs: Inputs,
    gold: Gold,
    ids: Sequence[int],
    settings: Settings,
    progress: Progress,
    hidden: Sequence[list[int]] = (),
) -> list[Layer]:
    """hidden: for each scheme, the words that a later lesson hides."""
    layers, tokens = [], gold.tokens
    for stage, (scheme, labels) in enumerate(zip(target.schemes, gold.labels, strict=True)):
        names = sorted(scheme.complete(filter(None, set(labels))))
        check_size(len(names) - 1, 0)
        records = make_records(number_labels(labels, names), tokens.starts, tokens.breaks, ids)
        if hidden:
            records.alive[hidden[stage]] = False
        if not records.alive.any():
            raise ValueError(
                f"there is nothing to learn: none of the {len(gold.texts):,} examples has "
                f"{target.annotation}. Check the corpus, and that this is the component for its annotation."
            )
        own = with_context(inputs, scheme, gold.labels[0]) if stage else inputs
        layers.append(
            fit_layer(
                scheme,
                own,
                records,
                names,
                scheme.hints(gold.labels),
                settings,
                lambda x: progress(x / len(target.schemes)),
            )
        )
    return layers


@dataclass
class Model:
    target: Target
    features: Features
    ledger: Ledger = field(default_factory=Ledger)
    layers: list[Layer] = field(default_factory=list)  # None until it has been fitted.

    @classmethod
    def fit(
        cls,
        target: Target,
        gold: Gold,
        ledger: Ledger,
        settings: Settings,
        place: PipelineContext,
        progress: Progress,
    ) -> "Model":
        """ledger: an entry for each text, in order."""
        if not len(gold.tokens):
            raise ValueError(
                "there is nothing to learn: the corpus has no words. Check its path; and read_corpus "
                "returns an iterator, which is empty the second time."
            )
        features = Features(settings.features)
        features.bind(place)
        inputs = features.of_texts(gold.texts, gold.tokens, place, held_out=True)
        ids = list(ledger.entries)
        bounds = dict(zip(ids, pairwise(gold.tokens.starts.tolist()), strict=True))
        hidden: list[list[int]] = [[] for _ in target.schemes]
        for digest in ledger.taught:
            copies = [bounds[example_id] for example_id in ledger.by_digest[digest]]
            for scheme, labels, words in zip(target.schemes, gold.labels, hidden, strict=True):
                found = _hidden(ledger, digest, scheme, [labels[start:end] for start, end in copies])
                words += [start + i for (start, _), some in zip(copies, found, strict=True) for i in some]
        return cls(
            target, features, ledger, fit_layers(target, inputs, gold, ids, settings, progress, hidden)
        )

    def gold(self, texts: list[Text], *, hidden: bool) -> Gold:
        """What is in memory, as it was given. texts: those of the ledger."""
        gold = Gold(texts, [])
        ids = np.fromiter(self.ledger.entries, np.int64, len(texts))
        for layer in self.layers:
            labels = np.full(len(gold.tokens), None, object)
            for records in layer.memory.contents():
                rows = gold.tokens.starts[ids.searchsorted(records.sequence)] + records.position
                labels[rows] = np.where(
                    records.alive | hidden, np.array(layer.names, object)[records.labels], None
                )
            gold.labels.append(labels.tolist())
        return gold

    def holds(self, digest: int, labels: list[Labels]) -> bool:
        """Whether these labels for these words are in effect already."""
        for example_id in self.ledger.by_digest.get(digest, ()):
            for layer, wanted in zip(self.layers, labels, strict=True):
                living = self._living_labels(layer, example_id)
                if any(
                    name and layer.numbers.get(name, -2) != living.get(i) for i, name in enumerate(wanted)
                ):
                    break
            else:
                return True
        return False

    @staticmethod
    def _living_labels(layer: Layer, example_id: int) -> dict[int, int]:
        shelf, rows = layer.memory.find(example_id)
        alive = shelf.records.alive[rows]
        return dict(
            zip(
                *(c[rows][alive].tolist() for c in (shelf.records.position, shelf.records.labels)),
                strict=True,
            )
        )

    def lessons(self, tokens: Tokens) -> list[dict[int, int]]:
        """For each layer, the taught label of each word of a Doc or sentence that matches a lesson."""
        ledger, matches = self.ledger, set[tuple[int, int]]()
        if ledger.taught:
            sentences = sentence_bounds(tokens.breaks)
            for starts in [tokens.starts] + [sentences] * (not np.array_equal(sentences, tokens.starts)):
                for start, digest in zip(starts.tolist(), tokens.digests(starts).tolist(), strict=False):
                    if digest in ledger.taught:
                        matches.update(
                            (i, start) for i in ledger.by_digest[digest] if ledger.entries[i].lesson
                        )
        return [
            {
                start + i: label
                for lesson, start in sorted(matches)
                for i, label in self._living_labels(layer, lesson).items()
            }
            for layer in self.layers
        ]

    def learn(self, gold: Gold, place: PipelineContext) -> list[int]:
        tokens, entries = gold.tokens, gold.entries(lesson=True)
        ids = list(range(self.ledger.next_id, self.ledger.next_id + len(entries)))
        inputs = self.features.of_texts(gold.texts, tokens, place, held_out=False)
        additions = []
        for stage, (layer, labels) in enumerate(zip(self.layers, gold.labels, strict=True)):
            names = layer.names + sorted(layer.scheme.complete(filter(None, set(labels))) - set(layer.names))
            check_size(
                len(names) - 1, sum(len(shelf.records) for shelf in layer.memory.shelves) + len(tokens)
            )
            own = with_context(inputs, layer.scheme, gold.labels[0]) if stage else inputs
            records = make_records(number_labels(labels, names), tokens.starts, tokens.breaks, ids)
            identities, rare = layer.encoder.identities(own)
            records = replace(
                records,
                vectors=layer.encoder(own).astype(layer.encoder.dtype),
                identity=identities * (rare | layer.memory.novel(len(names))[records.labels]),
            )
            additions.append((layer, names, records[records.alive]))
        # Nothing below can refuse, so a bad lesson changes nothing.
        self.ledger.add(zip(ids, entries, strict=True))
        for layer, names, records in additions:
            layer.names = names
            layer.memory.replace_recent(layer.memory.recent.records + records, len(layer.names))
        self._rehide({entry.digest for entry in entries})
        return ids

    def forget(self, ids: list[int]) -> None:
        digests = self.ledger.remove(ids)
        for layer in self.layers:
            layer.memory.delete(ids)
        self._rehide(digests)
        if not all(layer.living_names for layer in self.layers):
            self.layers = []

    def _rehide(self, digests: Iterable[int]) -> None:
        for layer in self.layers:
            for digest in digests:
                found = [
                    layer.memory.find(example_id) for example_id in self.ledger.by_digest.get(digest, ())
                ]
                copies = [_stored_labels(shelf.records, rows, layer.names) for shelf, rows in found]
                hidden = _hidden(self.ledger, digest, layer.scheme, copies)
                for (shelf, rows), some in zip(found, hidden, strict=True):
                    positions = shelf.records.position[rows].tolist()
                    shelf.set_alive(rows, np.array([i not in some for i in positions], bool))
            layer.memory.changed()
            layer.changed()


def _stored_labels(records: Records, rows: slice, names: list[str]) -> Labels:
    """One example's labels, hidden ones included, up to its last."""
    stored = dict(zip(records.position[rows].tolist(), records.labels[rows].tolist(), strict=True))
    return [names[stored[i]] if i in stored else None for i in range(max(stored, default=-1) + 1)]


def _hidden(ledger: Ledger, digest: int, scheme: Scheme, copies: list[Labels]) -> list[set[int]]:
    """For each example with these words, the positions that a later lesson has labelled.

    A span goes whole, or what is left of it would contradict the lesson.
    """
    covered, hidden = set[int](), []
    for example_id, labels in zip(reversed(ledger.by_digest.get(digest, ())), reversed(copies), strict=True):
        units = (range(start, end) for start, end, _ in scheme.units(labels)) if covered else ()
        hidden.append(covered.union(*(unit for unit in units if not covered.isdisjoint(unit))))
        if ledger.entries[example_id].lesson:
            covered.update(i for i, label in enumerate(labels) if label is not None)
    return hidden[::-1]
