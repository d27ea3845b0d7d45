"""How far the first or the last word of a longer name stands for it, as a surname does."""

from collections import Counter, defaultdict

import numpy as np

from ...doc.tokens import Tokens
from ...targets.base import Labels, Scheme

USUAL_SHARE = 0.3
PRIOR_NAMES = 2  # The usual share counts as this many names.


def edge_shares(scheme: Scheme, tokens: Tokens, labels: Labels) -> dict[str, list[float]]:
    """By type: how often the first word of its names has that type where it stands alone; the last word."""
    if not scheme.background:
        return {}
    lower = np.array([word.lower() for word in tokens.spellings()], object)
    words = lower[tokens.types].tolist()
    names = {(words[a], words[b - 1], kind) for a, b, kind in scheme.units(labels) if b - a > 1}
    alone: dict[str, Counter[str]] = defaultdict(Counter)
    for (word, label), n in Counter(zip(words, labels, strict=True)).items():
        if label and scheme.spread(label)[0] == label:
            alone[word][label] = n
    shares: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for *edges, kind in sorted(names):
        for word, found in zip(edges, shares[kind], strict=True):
            if word in alone:
                found.append(alone[word][scheme.unit_label(kind)] / alone[word].total())
    return {
        kind: [(sum(found) + PRIOR_NAMES * USUAL_SHARE) / (len(found) + PRIOR_NAMES) for found in both]
        for kind, both in sorted(shares.items())
    }
