"""The document prior: after a first search, the mentions of a name in one document vote on its label."""

from collections.abc import Mapping, Sequence

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..features.lexical import LOWER
from ..targets.base import FOREIGN, Prediction, Scheme
from .base import BY_DOCUMENT, LabelPriors, Slots, smoothed
from .votes import MIXED, Ballot, Reading, find_outvoted


class DocumentPrior:
    """Counts the votes for one list of labels. A kind is the number of a span type, and 0 is no span."""

    def __init__(
        self, scheme: Scheme, names: Sequence[str], short_form_rates: Mapping[str, Sequence[float]]
    ) -> None:
        numbers = {name: label for label, name in enumerate(names)}
        units = list(map(scheme.spread, names))
        outside = scheme.spread(scheme.background or FOREIGN)
        forms = [outside, *sorted({unit for unit in units if len(set(unit)) > 1})]
        kinds = {unit: kind for kind, unit in enumerate(forms)}
        rates = {scheme.unit_label(kind): both for kind, both in short_form_rates.items()}
        usual = [tuning.USUAL_SHORT_FORM_RATE] * 2
        self._kinds = np.array([kinds.get(unit, 0) for unit in units], np.int32)
        self._opens = np.array([name in unit[:2] for name, unit in zip(names, units, strict=True)])
        self._forms = [[numbers[name] for name in unit] for unit in forms]
        self._edge_weights = tuning.EDGE_VOTE * np.array([rates.get(unit[0], usual) for unit in forms]) ** 2

    def __call__(
        self, inputs: Inputs, documents: np.ndarray, first: Prediction, earlier: LabelPriors | None
    ) -> LabelPriors | None:
        """Return a prior for each mention that is outvoted, or None if there is no such mention.

        documents: (document + 1,) where each starts. earlier: the priors of the first search.
        """
        slots = None
        for start, end, own, tally in self._outvoted(inputs, documents, first):
            if earlier and earlier.slots.reasons[start:end].max() > BY_DOCUMENT:
                continue
            lead = max(tally) - (0 if own == MIXED else tally[own])
            alone, opening, inner, closing = self._forms[tally.index(max(tally))]
            slots = slots or Slots.empty(len(inputs))
            slots.labels[start:end, 0] = inner
            slots.labels[start, 0] = opening
            slots.labels[end - 1, 0] = closing if end > start + 1 else alone
            slots.weights[start:end, 0] = smoothed(lead, sum(tally), tuning.DOCUMENT_SMOOTHING)
            slots.reasons[start:end] = BY_DOCUMENT
            slots.bounds[start:end] = np.array([start, end]) - np.arange(start, end)[:, None]
        return LabelPriors(slots) if slots else None

    def _outvoted(
        self, inputs: Inputs, documents: np.ndarray, first: Prediction
    ) -> list[tuple[int, int, int, list[float]]]:
        """Return the start, the end, the kind and the votes by kind of each mention that is outvoted."""
        kinds = self._kinds[first.labels]
        if (n_inside := np.count_nonzero(kinds)) == 0:
            return []
        hashes = inputs.atoms[:, LOWER][inputs.words] if len(inputs.atoms) else inputs.words.astype(np.uint64)
        power = tuning.VOTE_POWER
        weights = np.where(kinds, first.span_confidence**power, tuning.OUTSIDE_VOTE * first.confidence**power)
        reading = Reading(documents, inputs.runs, hashes, kinds, self._opens[first.labels], weights)
        n_slots = 4 << int(n_inside).bit_length()  # A word makes at most two entries.
        votes = np.zeros((n_slots, len(self._forms)), np.float32)
        ballot = Ballot(np.zeros(n_slots, np.uint64), votes, np.zeros(n_slots, bool), self._edge_weights)
        mentions = np.empty((len(kinds), 4), np.int64)
        found = mentions[: find_outvoted(reading, ballot, mentions)].tolist()
        return [(start, end, kind, votes[slot].tolist()) for start, end, slot, kind in found]
