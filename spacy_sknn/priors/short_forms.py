"""How often the first or the last word of a longer name stands for it, as a surname does."""

from collections import Counter, defaultdict
from itertools import compress

import numpy as np

from ..doc.tokens import Tokens
from ..targets.base import Labels, Scheme
from ..tuning import SHORT_FORM_SMOOTHING, USUAL_SHORT_FORM_RATE
from .base import smoothed


def short_form_rates(scheme: Scheme, tokens: Tokens, labels: Labels) -> dict[str, list[float]]:
    """Return, by type, how often its names' first words have that type when alone; and their last words."""
    if not scheme.background:
        return {}
    lower = np.array([word.lower() for word in tokens.spellings()], object)
    words = lower[tokens.types].tolist()
    names = {(words[a], words[b - 1], kind) for a, b, kind in scheme.units(labels) if b - a > 1}
    alone: dict[str, Counter[str]] = defaultdict(Counter)
    edge_words = {word for *edges, _ in names for word in edges}
    mentions = compress(zip(words, labels, strict=True), map(edge_words.__contains__, words))
    for (word, label), n in Counter(mentions).items():
        if label and scheme.spread(label)[0] == label:
            alone[word][label] = n
    rates: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for *edges, kind in sorted(names):
        for word, found in zip(edges, rates[kind], strict=True):
            if word in alone:
                found.append(alone[word][scheme.unit_label(kind)] / alone[word].total())
    alpha = SHORT_FORM_SMOOTHING
    return {
        kind: [smoothed(sum(found) + alpha * USUAL_SHORT_FORM_RATE, len(found), alpha) for found in both]
        for kind, both in sorted(rates.items())
    }
