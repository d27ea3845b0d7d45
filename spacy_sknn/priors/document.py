"""The document prior: after a first search, the mentions of a name in one document vote on its label.

An abbreviation that the document defines has no vote of its own: it follows its long form.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..targets.base import FOREIGN, Prediction, Scheme
from .abbreviations import Abbreviation
from .base import BY_DEFINITION, BY_DOCUMENT, BY_TERM, LabelPriors, Slots, smoothed
from .votes import MIXED, OUTSIDE, find_outvoted


class DocumentPrior:
    """Counts the votes for one list of labels. A kind is the number of a span type, and 0 is no span."""

    def __init__(
        self, scheme: Scheme, names: Sequence[str], short_form_rates: Mapping[str, Sequence[float]] | None
    ) -> None:
        """Prepare the labels. Without `short_form_rates` nobody votes, as suits a model of terms alone."""
        self._has_votes = short_form_rates is not None
        numbers = {name: label for label, name in enumerate(names)}
        units = list(map(scheme.spread, names))
        outside = scheme.spread(scheme.background or FOREIGN)
        forms = [outside, *sorted({unit for unit in units if len(set(unit)) > 1})]
        kinds = {unit: kind for kind, unit in enumerate(forms)}
        rates = {scheme.unit_label(kind): both for kind, both in (short_form_rates or {}).items()}
        usual = [tuning.USUAL_SHORT_FORM_RATE] * 2
        self._kinds = np.array([kinds.get(unit, 0) for unit in units], np.int32)
        self._opens = np.array([not scheme.continues(name) for name in names])
        self._forms = [[numbers[name] for name in unit] for unit in forms]
        self._edge_weights = tuning.EDGE_VOTE * np.array([rates.get(unit[0], usual) for unit in forms]) ** 2

    def __call__(
        self, inputs: Inputs, documents: np.ndarray, first: Prediction, earlier: LabelPriors | None
    ) -> LabelPriors | None:
        """Return a prior for each mention that the document disagrees with, or None if there is none.

        documents: (document + 1,) where each starts. earlier: the priors of the first search.
        """
        outvoted = self._outvoted(inputs, documents, first) if self._has_votes else []
        if not outvoted and not first.abbreviations:
            return None
        kinds = self._kinds.take(first.labels)
        slots = Slots.empty(len(inputs))
        reasons = earlier.slots.reasons if earlier else np.zeros(len(inputs), np.int8)
        voted = kinds.copy()
        for start, end, own, tally in outvoted:
            if reasons[start:end].max() <= BY_DOCUMENT:
                lead = max(tally) - (0 if own == MIXED else tally[own])
                weight = smoothed(lead, sum(tally), tuning.DOCUMENT_SMOOTHING)
                voted[start:end] = kind = tally.index(max(tally))
                self._favour(slots, start, end, kind, weight, BY_DOCUMENT)
        for mention in self._unlike_long_form(first, kinds, voted):
            start, end, long_end = mention
            kind = voted[long_end - 1]
            reason = reasons[start:end].max()
            # A lesson or a veto outranks the document. A term may have a long form that the list lacks.
            if reason <= BY_DOCUMENT or (reason == BY_TERM and kind != OUTSIDE and kinds[start] != OUTSIDE):
                is_taught = kind != OUTSIDE and reasons[long_end - 1] > BY_DOCUMENT
                vote = first.confidence[long_end - 1] ** tuning.VOTE_POWER
                weight = 1.0 if is_taught else tuning.DEFINITION_WEIGHT * vote
                self._favour(slots, start, end, kind, weight, BY_DEFINITION)
        return LabelPriors(slots) if slots.reasons.any() else None

    def _favour(self, slots: Slots, start: int, end: int, kind: int, weight: float, reason: int) -> None:
        """Set the prior of some words, as one span of this kind."""
        alone, opening, inner, closing = self._forms[kind]
        slots.labels[start:end, 0] = inner
        slots.labels[start, 0] = opening
        slots.labels[end - 1, 0] = closing if end > start + 1 else alone
        slots.weights[start:end, 0] = weight
        slots.reasons[start:end] = reason
        slots.bounds[start:end] = np.array([start, end]) - np.arange(start, end)[:, None]

    def _unlike_long_form(
        self, first: Prediction, kinds: np.ndarray, voted: np.ndarray
    ) -> list[Abbreviation]:
        """Return the abbreviations that lack their long form's kind, unless they are in a longer span.

        kinds, voted: (word,) its kind in the first search, and by the votes.
        """
        if not first.abbreviations:
            return []
        starts, ends, long_ends = np.array(first.abbreviations).T
        opens = np.append(self._opens[first.labels], True)
        wanted = voted[long_ends - 1]
        found = np.stack([kinds[starts], kinds[ends - 1], voted[starts]])
        is_unlike = (found != wanted).any(axis=0) & opens[starts] & opens[ends] & opens[long_ends]
        return list(compress(first.abbreviations, is_unlike.tolist()))

    def _outvoted(
        self, inputs: Inputs, documents: np.ndarray, first: Prediction
    ) -> list[tuple[int, int, int, list[float]]]:
        """Return the start, the end, the kind and the votes by kind of each mention that is outvoted."""
        text = documents, inputs.runs, inputs.atoms, inputs.words
        labelling = first.labels, self._kinds, self._opens, first.confidence, first.span_confidence
        if not (found := find_outvoted(*text, *labelling, self._edge_weights)):
            return []
        mentions, votes, hashes = found
        [spans] = self._kinds.take(first.labels).nonzero()
        return [
            (start, end, kind, votes[slot].tolist())
            for start, end, slot, kind in mentions.tolist()
            if kind != OUTSIDE or end > start + 1 or _has_capitals(inputs, documents, hashes, spans, start)
        ]


def _has_capitals(
    inputs: Inputs, documents: np.ndarray, hashes: np.ndarray, spans: np.ndarray, word: int
) -> bool:
    """Return whether a word has the capitals of one that voted on it, or is too long to need them.

    hashes: as in `Reading`. spans: the words that are in a span.
    """
    [own] = inputs.spell_some(inputs.words[word : word + 1])
    if len(own) > tuning.SHORT_NAME:
        return True
    doc = documents.searchsorted(word, "right")
    near = spans[slice(*spans.searchsorted(documents[doc - 1 : doc + 1]))]
    voters = np.unique(inputs.words[near[hashes[near] == hashes[word]]])
    return any(_count_capitals(voter) <= _count_capitals(own) for voter in inputs.spell_some(voters))


def _count_capitals(word: str) -> int:
    return sum(map(str.isupper, word))
