"""Which examples are worth learning, and when storing them is not enough."""

from copy import deepcopy
from itertools import pairwise

from .examples import Ledger
from .gold import Gold
from .model import Model

YOUNG = 1000  # A component that was only ever taught trains its metric anew until it has this many words.


def is_young(model: Model) -> bool:
    if model.layers and model.layers[0].memory.stores.sizes.sum() >= YOUNG:
        return False
    return not model.layers or all(entry.lesson and entry.text for entry in model.ledger.entries.values())


def with_lessons(model: Model, lessons: Gold) -> tuple[Gold, Ledger]:
    """What a young model holds and these lessons, to fit a new one on. The model is left as it is."""
    gold, ledger = lessons, Ledger(model.ledger.next_id)
    if model.layers:
        old, ledger = model.gold(model.ledger.texts("learn"), hidden=True), deepcopy(model.ledger)
        labels = [earlier + new for earlier, new in zip(old.labels, lessons.labels, strict=True)]
        gold = Gold(old.texts + lessons.texts, labels)
    ledger.add(enumerate(lessons.entries(lesson=True), ledger.next_id))
    return gold, ledger


def news(model: Model, gold: Gold) -> Gold:
    """The examples that would change the memory, so that another pass over a batch adds nothing."""
    tokens, new, later = gold.tokens, [], set()
    examples = enumerate(
        zip(tokens.digests(tokens.starts).tolist(), pairwise(tokens.starts.tolist()), strict=True)
    )
    for i, (digest, (start, end)) in reversed(list(examples)):
        labels = [some[start:end] for some in gold.labels]
        # A later example that labels the same words wins, also when the memory has it already.
        place = digest, tuple(label is None for some in labels for label in some)
        if any(labels[0]) and place not in later and not (model.layers and model.holds(digest, labels)):
            new.append(i)
        later.add(place)
    return gold.select(reversed(new))
