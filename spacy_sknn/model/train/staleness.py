"""When enough has changed that the metric should be trained anew."""

from collections import Counter
from collections.abc import Mapping

from ...targets.base import Scheme
from ..model import Model

# The work of all refits together is then about eleven times that of the last one.
GROWTH = 0.1
TEACHER_WEIGHT = 0.1  # What a token of raw text counts for, beside one that the user labelled.
MIN_LABEL_CHANGE = 20  # tokens
MIN_READABLE = 4  # Words with their text, for each word whose tokens a refit would drop.


def is_stale(model: Model) -> bool:
    """Whether enough has changed, there is the text to train on, and little is lost by doing so."""
    if not model.is_trained or not (model.has_new_raw_text or _has_changed(model)):
        return False
    if model.lacks_sample or not all(example.text for example in model.examples.corpus):
        return False
    lacking = (lesson for lesson in model.examples.lessons if lesson.stored and lesson.text is None)
    n_lost = sum(len(lesson.labels[0]) for lesson in lacking if lesson.labels)
    return len(model.stages[-1].memory) - n_lost >= MIN_READABLE * n_lost


def _has_changed(model: Model) -> bool:
    """Whether a tenth of the tokens have come or gone, or one label's have doubled or halved."""
    stage = model.stages[-1]
    memory = stage.memory
    n_trained = sum(stage.fitted_sizes.values())
    ids = (segment.records.example for segment in memory.segments)
    n_seen = sum(int(some.searchsorted(model.first_unseen_id)) for some in ids)
    n_changed = len(memory) - n_seen + max(n_trained - n_seen, 0)
    sizes = dict(zip(stage.names, memory.stores.sizes.tolist(), strict=True))
    size = min(n_trained, len(memory)) - (1 - TEACHER_WEIGHT) * model.n_teacher_tokens
    return n_changed > GROWTH * size or is_reshaped(stage.scheme, stage.fitted_sizes, sizes)


def is_reshaped(scheme: Scheme, before: Mapping[str, int], after: Mapping[str, int]) -> bool:
    """Whether the number of tokens with some label, or in spans of some type, has doubled or halved."""
    old = _by_unit(scheme, before)
    new = _by_unit(scheme, after)
    return any(
        abs(old[unit] - new[unit]) >= max(min(old[unit], new[unit]), MIN_LABEL_CHANGE) for unit in old | new
    )


def _by_unit(scheme: Scheme, sizes: Mapping[str, int]) -> Counter[str]:
    units = Counter[str]()
    for name, size in sizes.items():
        units[scheme.spread(name)[0]] += size
    return units
