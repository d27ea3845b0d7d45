"""Judging each training example with a metric and a memory that have not seen it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.explanation import Suspect
from ..encoding.sources.base import PipelineContext
from ..search.search import Search
from ..targets.base import Labels, Scheme
from .gold import Gold
from .model import Model, Progress, fit_layers, with_context
from .settings import Settings
from .stage import Layer, Question

N_FOLDS = 3


def _cross_search(
    model: Model, gold: Gold, settings: Settings, place: PipelineContext, progress: Progress
) -> Iterator[tuple[np.ndarray, int, Layer, Search]]:
    """For each fold and scheme: its words, the scheme's number, a layer fitted without them, its search."""
    tokens = gold.tokens
    inputs = model.features.of_texts(gold.texts, tokens, place, held_out=True)
    labelled = np.cumsum([0, *(label is not None for label in gold.labels[0])])
    digests = tokens.digests(tokens.starts)  # Copies of one sentence share a fold.
    distinct = np.unique(digests[np.diff(labelled[tokens.starts]) > 0])
    if len(distinct) < 2:
        raise ValueError(
            "each sentence is judged by the others, so there must be two different ones. Add more."
        )
    n_folds = min(N_FOLDS, len(distinct))
    folds = distinct.searchsorted(digests) % n_folds
    for fold in range(n_folds):
        judged = np.repeat(folds == fold, np.diff(tokens.starts))
        words, others = np.flatnonzero(judged), np.flatnonzero(folds != fold).tolist()
        layers = fit_layers(
            model.target,
            inputs[~judged],
            gold.select(others),
            others,
            settings,
            lambda x: progress(x / n_folds),
        )
        starts = np.append(0, np.diff(tokens.starts)[folds == fold].cumsum())
        question = Question(inputs[words], starts, tokens.breaks[words])
        for stage, layer in enumerate(layers):
            if stage:
                earlier = [gold.labels[0][word] for word in words.tolist()]
                question = replace(question, inputs=with_context(question.inputs, layer.scheme, earlier))
            yield words, stage, layer, layer.search(question, settings)


def audit(model: Model, settings: Settings, place: PipelineContext, progress: Progress) -> list[Suspect]:
    gold = model.gold(model.ledger.texts("audit"), hidden=False)
    entries, starts, suspects = list(model.ledger.entries.items()), gold.tokens.starts, []
    for words, stage, layer, search in _cross_search(model, gold, settings, place, progress):
        given = [gold.labels[stage][word] for word in words.tolist()]
        found = [layer.names[label] for label in search.decoded.labels.tolist()]
        doubts = _doubts(layer, search, given)
        for start, end, label, suggestion in _disagreements(layer.scheme, given, found):
            example = int(starts.searchsorted(words[start], "right")) - 1
            (example_id, entry), first = entries[example], int(words[start] - starts[example])
            first, last = entry.token_index(first), entry.token_index(first + end - start - 1)
            score = float(doubts[start:end].max())
            suspects.append(
                Suspect(
                    example_id,
                    first,
                    last + 1,
                    label,
                    suggestion,
                    score,
                    list(gold.texts[example].words),
                    first,
                    last + 1,
                )
            )
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.example_id, suspect.start))


def _doubts(layer: Layer, search: Search, given: Labels) -> np.ndarray:
    """How much worse each given label fits than the one found.

    Wrong labels put a few elements among every other label's, so the distance to a label's centre
    tells more here than that to its nearest elements.
    """
    found, doubts = search.decoded.labels, search.decoded.margins[:, 0].astype(float) / layer.encoder.scale
    labels = np.array([layer.numbers.get(name or "", -1) for name in given])
    if layer.memory.clustered:
        centres, vectors = layer.memory.guide.centres.T, search.queries.vectors
        ours, theirs = (
            np.linalg.norm(vectors - centres[side], axis=1) * layer.memory.unit for side in (found, labels)
        )
        known = (labels >= 0) & (layer.memory.stores.sizes[labels] > 0)
        doubts = doubts / 2 + np.where(known, theirs - ours, 0.5)
    return np.where(labels == found, 0, doubts.clip(0))


def _disagreements(scheme: Scheme, given: Labels, found: list[str]) -> Iterator[tuple[int, int, str, str]]:
    """(start, end, label, suggestion) for each given unit not found, and each found in the background."""
    ours, theirs = list(scheme.claims(found)), list(scheme.claims(given))
    agreed = set(ours) & set(theirs)
    suggested = {word: label for start, end, label in ours for word in range(start, end)}
    for start, end, label in theirs:
        if (start, end, label) not in agreed:
            others = (suggested[word] for word in range(start, end) if word in suggested)
            yield start, end, label, next(others, scheme.background or "")
    for start, end, label in ours if scheme.background else ():
        if all(name == scheme.background for name in given[start:end]):
            yield start, end, scheme.background or "", label
