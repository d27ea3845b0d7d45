"""A second search of the sentences whose spans the rest of their document disputes."""

from dataclasses import replace

import numpy as np

from ...features.lexical import LOWER
from ...phrases.document import MIXED, Ballot, Reading, find_outvoted
from ...phrases.matching import BY_CORPUS, Matches
from ...search.priors import N_SLOTS
from ...search.shortlist import BREAK
from ...targets.base import Prediction
from ..settings import Settings
from ..stage import DecoderInput, Stage

BY_DOCUMENT = -1  # In `Matches.reasons`.

POWER = 4  # A mention's vote weighs its confidence to this power, times one of the next two.
OUTSIDE_WEIGHT = 0.25  # A missed name is a commoner error than an invented one.
EDGE_WEIGHT = 12.0  # and its edge share squared, for an end of a longer name, which says more than a surname.
DOUBT = 0.3  # The weight that is set aside for labels that no mention has.


def predict(
    stage: Stage, given: DecoderInput, settings: Settings, documents: np.ndarray
) -> tuple[Prediction, DecoderInput]:
    """Also returns the input with the documents' hints, on which one search gives the same prediction.

    documents: (document + 1,) where each starts.
    """
    search = stage.search(given, settings)
    first = stage.prediction(search, given)
    if "document" not in stage.scheme.priors or (matches := _hints(stage, given, first, documents)) is None:
        return first, given
    given = replace(given, matches=matches)
    words, part = _disputed_sentences(given, matches.reasons == BY_DOCUMENT)
    second = stage.prediction(stage.search(part, settings, vectors=search.queries.vectors[words]), part)
    first.labels[words] = second.labels
    first.confidence[words] = second.confidence
    first.span_confidence[words] = second.span_confidence
    return first, given


def _hints(stage: Stage, given: DecoderInput, first: Prediction, documents: np.ndarray) -> Matches | None:
    """The matches, with a hint for each mention that is outvoted. None if there is no such mention."""
    spans = stage.span_labels
    kinds = spans.kinds[first.labels]
    if (n_inside := np.count_nonzero(kinds)) == 0:
        return None
    inputs = given.inputs
    hashes = inputs.atoms[:, LOWER][inputs.words] if len(inputs.atoms) else inputs.words.astype(np.uint64)
    weights = np.where(kinds, first.span_confidence**POWER, OUTSIDE_WEIGHT * first.confidence**POWER)
    reading = Reading(documents, inputs.runs, hashes, kinds, spans.opens[first.labels], weights)
    n_slots = 4 << int(n_inside).bit_length()  # A word makes at most two entries.
    votes = np.zeros((n_slots, len(spans.forms)), np.float32)
    ballot = Ballot(
        np.zeros(n_slots, np.uint64), votes, np.zeros(n_slots, bool), EDGE_WEIGHT * spans.edge_shares**2
    )
    mentions = np.empty((len(kinds), 4), np.int64)
    matches = None
    for start, end, slot, own in mentions[: find_outvoted(reading, ballot, mentions)].tolist():
        if given.matches is not None and given.matches.reasons[start:end].max() > BY_CORPUS:
            continue
        tally = votes[slot].tolist()
        lead = max(tally) - (0 if own == MIXED else tally[own])
        alone, opening, inner, closing = spans.forms[tally.index(max(tally))]
        matches = matches or _copy(given.matches, len(kinds))
        matches.labels[start:end] = -1
        matches.labels[start:end, 0] = inner
        matches.labels[start, 0] = opening
        matches.labels[end - 1, 0] = closing if end > start + 1 else alone
        matches.shares[start:end] = 0
        matches.shares[start:end, 0] = lead / (sum(tally) + DOUBT)
        matches.reasons[start:end] = BY_DOCUMENT
        matches.bounds[start:end] = np.array([start, end]) - np.arange(start, end)[:, None]
    return matches


def _copy(matches: Matches | None, n_words: int) -> Matches:
    if matches is not None:
        return Matches._make(array.copy() for array in matches)
    return Matches(
        labels=np.full((n_words, N_SLOTS), -1, np.int32),
        shares=np.zeros((n_words, N_SLOTS), np.float32),
        reasons=np.zeros(n_words, np.int8),
        bounds=np.zeros((n_words, 2), np.int32),
    )


def _disputed_sentences(given: DecoderInput, is_disputed: np.ndarray) -> tuple[np.ndarray, DecoderInput]:
    """Their words, and the input that has them alone."""
    opens = given.breaks == BREAK
    opens[list(given.presets)] = False  # The user's own span may cross a sentence boundary.
    opens[given.starts[given.starts < len(opens)]] = True
    sentences = np.cumsum(opens)
    is_chosen = np.zeros(sentences[-1] + 1, bool)
    is_chosen[sentences[is_disputed]] = True
    is_kept = is_chosen[sentences]
    words = np.flatnonzero(is_kept)
    places = np.cumsum(is_kept) - 1
    part = DecoderInput(
        inputs=given.inputs[words],
        starts=np.append(np.flatnonzero(opens[words]), len(words)),
        breaks=given.breaks[words],
        presets={int(places[word]): preset for word, preset in given.presets.items() if is_kept[word]},
        lessons={int(places[word]): label for word, label in given.lessons.items() if is_kept[word]},
        matches=given.matches and Matches._make(array[words] for array in given.matches),
    )
    return words, part
