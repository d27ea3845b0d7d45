"""When enough has changed that the metric should be trained anew."""

from .model import Model

# The work of all refits together is then about eleven times that of the last one.
GROWTH = 0.1
MIN_LABEL_CHANGE = 20  # tokens
MIN_READABLE = 4  # Words with their text, for each word whose tokens a refit would drop.


def has_changed(model: Model) -> bool:
    """Whether a tenth of the tokens have come or gone, or one label's have doubled or halved.

    New raw text is change enough.
    """
    if model.has_new_raw_text:
        return True
    stage = model.stages[-1]
    memory = stage.memory
    n_trained = sum(stage.fitted_sizes.values())
    n_changed = len(memory) - memory.n_fitted + max(n_trained - memory.n_fitted, 0)
    sizes = zip(stage.names, memory.stores.sizes.tolist(), strict=True)
    now = {name: n for name, n in sizes if n}
    pairs = ((now.get(name, 0), stage.fitted_sizes.get(name, 0)) for name in {*now, *stage.fitted_sizes})
    return n_changed > GROWTH * min(n_trained, len(memory)) or any(
        abs(a - b) >= max(min(a, b), MIN_LABEL_CHANGE) for a, b in pairs
    )


def is_stale(model: Model) -> bool:
    """Whether it has changed, has the text to train on, and has little to lose by doing so."""
    if (
        not model.is_trained
        or not has_changed(model)
        or not all(example.text for example in model.examples.corpus)
    ):
        return False
    lacking = (lesson for lesson in model.examples.lessons if lesson.stored and lesson.text is None)
    n_lost = sum(len(lesson.labels[0]) for lesson in lacking if lesson.labels)
    return len(model.stages[-1].memory) - n_lost >= MIN_READABLE * n_lost
