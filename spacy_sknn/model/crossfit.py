"""Tagging a later component's training text as this one would tag text that it has never seen."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

import numpy as np
from spacy.tokens import Doc

from ..encoding.inputs import Inputs
from ..encoding.sources.base import PipelineContext
from ..encoding.tokens import Text, Tokens, sentence_bounds
from ..targets.base import Batch, Prediction
from .gold import Gold
from .model import Model, fit_layers
from .settings import Settings
from .stage import Layer, Question

N_FOLDS = 3


def _sentence_digests(tokens: Tokens) -> np.ndarray:
    """(word,) the digest of its sentence."""
    starts = sentence_bounds(tokens.breaks)
    return np.repeat(tokens.digests(starts), np.diff(starts))


def _question(inputs: Inputs, breaks: np.ndarray) -> Question:
    return Question(inputs, sentence_bounds(breaks), breaks)


def _blind_layers(
    model: Model, theirs: Gold, settings: Settings, place: PipelineContext
) -> Iterator[tuple[np.ndarray, Layer | None]]:
    """Sets of their words that the model has learned, each with a layer that was fitted without them."""
    ledger, digests = model.ledger, _sentence_digests(theirs.tokens)
    if not ledger.has_text:
        whole = theirs.tokens.digests(theirs.tokens.starts)
        if ledger.by_digest.keys().isdisjoint(np.append(digests, whole).tolist()):
            return
        ledger = deepcopy(ledger)
        ledger.attach(theirs.entries(lesson=False))
    ours = model.gold(ledger.texts("tagging them afresh for a later component"), hidden=False)
    known, labelled = _sentence_digests(ours.tokens), np.array(list(map(bool, ours.labels[0])))
    if not len(shared := np.intersect1d(known[labelled], digests)):
        return
    inputs = model.features.of_texts(ours.texts, ours.tokens, place, held_out=True)
    ids = list(ledger.entries)
    for fold in range(min(N_FOLDS, len(shared))):
        shown, layer = ~np.isin(known, shared[fold::N_FOLDS]), None
        if (shown & labelled).any():
            hidden = [np.flatnonzero(~shown).tolist()]
            [layer] = fit_layers(model.target, inputs, ours, ids, settings, lambda _: None, hidden)
        yield np.isin(digests, shared[fold::N_FOLDS]), layer


def rehearse(
    model: Model, texts: Sequence[Text], settings: Settings, place: PipelineContext, *, held_out: bool
) -> Callable[[list[Doc]], None]:
    """A function that annotates bare Docs of these texts, given in order."""
    theirs, [layer], done = Gold(list(texts), []), model.layers, 0
    inputs, breaks = (
        model.features.of_texts(texts, theirs.tokens, place, held_out=held_out),
        theirs.tokens.breaks,
    )
    labels = layer.search(_question(inputs, breaks), settings).decoded.labels
    for words, blind in _blind_layers(model, theirs, settings, place) if held_out else ():
        if blind is None:  # Without its only sentence, all that is left is to guess.
            labels[words] = layer.memory.stores.sizes.argmax()
        else:
            found = blind.search(_question(inputs[words], breaks[words]), settings).decoded.labels
            labels[words] = np.array([layer.numbers[name] for name in blind.names])[found]

    def annotate(docs: list[Doc]) -> None:
        nonlocal done
        tokens = Tokens.of_docs(docs, model.target.attributes)
        some, done = labels[done : done + len(tokens)], done + len(tokens)
        free, sure = np.ones(len(tokens.columns), bool), np.ones(len(some))
        batch = Batch(docs, tokens.doc_starts, tokens.kept, 0 * tokens.columns[:, 1:], free)
        model.target.write(batch, [Prediction(layer.names, some, sure, sure)])

    return annotate
