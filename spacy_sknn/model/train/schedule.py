"""The decisions that depend on the size of the training set: how to train, and when to train again."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from ... import tuning
from ...features.inputs import Inputs
from ...jit.simd import LANES
from ...metric.hyperparameters import Hyperparameters
from ...targets.base import Scheme
from ..examples import ExampleStore
from ..gold import Gold
from ..model import Model
from ..raw.distant import count_terms, have_terms_changed
from ..settings import Settings

HIDDEN_STEP = 2 * LANES  # The kernels need a hidden width that is a multiple of this.
MIN_READABLE = 4  # An automatic refit needs this many words with their text for each one that it would drop.


def choose_hyperparameters(
    scheme: Scheme, settings: Settings, n_labels: int, inputs: Inputs, is_nested: bool = False
) -> Hyperparameters:
    """Adapt the scheme's hyperparameters to the corpus and its features. The user's settings override."""
    usual = Hyperparameters(**scheme.tuning.hyperparameters)
    n_tokens = len(inputs)
    usual = replace(usual, **_for_size(scheme.tuning.by_size, n_tokens))
    if is_nested:
        usual = replace(usual, **scheme.tuning.nested)
    if inputs.has_spacing:
        usual = replace(usual, **scheme.tuning.running_text)
    dense_width = inputs.dense_width - inputs.static.n_optional

    def blend(lexical: float, pretrained: float) -> float:
        return float(np.interp(dense_width, [0, tuning.PRETRAINED_WIDTH], [lexical, pretrained]))

    changes: dict[str, Any] = {
        name: blend(getattr(usual, name), value) for name, value in tuning.PRETRAINED_HYPERPARAMETERS.items()
    }
    epochs = scheme.tuning.epochs(usual.epochs, n_tokens)
    epochs = round(blend(epochs, max(epochs, tuning.PRETRAINED_EPOCHS)))
    epoch_limit = np.clip(
        tuning.TINY_CORPUS_PASSED // n_tokens, tuning.MAX_EPOCHS, tuning.TINY_CORPUS_MAX_EPOCHS
    )
    epochs = max(epochs, min(scheme.tuning.min_passed // n_tokens, int(epoch_limit)))
    if scheme.background and dense_width >= tuning.PRETRAINED_WIDTH and n_labels > tuning.MANY_SPAN_LABELS:
        usual = replace(usual, **tuning.MANY_TYPES_HYPERPARAMETERS)
    if {"name": "vectors"} in settings.features and not inputs.dense.shape[1]:
        changes |= _for_size(scheme.tuning.with_vectors, n_tokens)
        changes["hidden"] = max(HIDDEN_STEP * round(changes.get("hidden", 0) / HIDDEN_STEP), usual.hidden)
    is_wide = settings.large or n_labels > tuning.MANY_LABELS
    width = max(usual.width, tuning.WIDE_VECTORS) if is_wide else usual.width
    if settings.large:
        changes |= {"hidden": 2 * usual.hidden, "dilations": (*usual.dilations, 1)}
    return replace(usual, **changes, epochs=settings.epochs or epochs, width=settings.width or width)


def _for_size(pairs: Mapping[str, tuple[float, float]], n_tokens: int) -> dict[str, Any]:
    """Interpolate between each hyperparameter's values for a small and for a large corpus."""
    sizes = np.log(tuning.CORPUS_SIZES)
    return {name: float(np.interp(np.log(n_tokens), sizes, pair)) for name, pair in pairs.items()}


def count_late_words(
    model: Model, gold: Gold, ids: Sequence[int], hidden: Sequence[Mapping[int, Set[int]]]
) -> int:
    """Count the words taught since the metric's main training, or return 0 if a refit must start anew.

    A refit repeats the main training and continues it on these late words, so that the new model is much
    like the old. A new label, or a large change in the training set, needs a new start.

    ids: those of the gold's sentences. hidden: see `fit_stages`.
    """
    n_early = int(gold.tokens.starts[bisect_left(ids, model.first_late_id)])
    if model.has_new_raw_text or len(gold.tokens) > tuning.MAX_CONTINUED_GROWTH * n_early:
        return 0
    for scheme, labels, positions in zip(model.target.schemes, gold.labels, hidden, strict=True):
        n_hidden = sum(len(some) for id_, some in positions.items() if id_ < model.first_late_id)
        early = Counter(filter(None, labels[:n_early]))
        whole = Counter(filter(None, labels))
        has_new_label = scheme.complete(whole) != scheme.complete(early)
        if has_new_label or _is_rebalanced(scheme, early, whole) or n_hidden >= early.total():
            return 0
    return len(gold.tokens) - n_early


def count_dropped_words(examples: ExampleStore) -> int:
    """Count the stored words that a refit would drop, because their lessons lack their text."""
    lacking = (lesson for lesson in examples.lessons if lesson.state.has_tokens and lesson.text is None)
    return sum(len(lesson.labels[0]) for lesson in lacking if lesson.labels)


def is_stale(model: Model) -> bool:
    """Return whether a refit is due: enough has changed, the text is at hand, and little would be lost."""
    if not model.is_trained or not (model.has_new_raw_text or _has_changed(model)):
        return False
    if model.lacks_sample or not all(example.text for example in model.examples.corpus):
        return False
    n_dropped = count_dropped_words(model.examples)
    return len(model.stages[-1].memory) - n_dropped >= MIN_READABLE * n_dropped


def _has_changed(model: Model) -> bool:
    """Return whether enough tokens have come or gone since the metric was trained, in all or of one label.

    Terms count too, if they have labelled raw text.
    """
    sample = model.examples.sample
    if (
        sample
        and sample.term_counts is not None
        and have_terms_changed(sample.term_counts, count_terms(model))
    ):
        return True
    stage = model.stages[-1]
    memory = stage.memory
    n_trained = sum(stage.fitted_sizes.values())
    ids = (segment.records.example for segment in memory.segments)
    n_seen = sum(int(some.searchsorted(model.first_unseen_id)) for some in ids)
    n_changed = len(memory) - n_seen + max(n_trained - n_seen, 0)
    sizes = dict(zip(stage.names, memory.stores.sizes.tolist(), strict=True))
    size = min(n_trained, len(memory)) - (1 - tuning.MODEL_LABELLED_WEIGHT) * model.n_teacher_tokens
    return n_changed > tuning.REFIT_GROWTH * size or _is_rebalanced(stage.scheme, stage.fitted_sizes, sizes)


def _is_rebalanced(scheme: Scheme, before: Mapping[str, int], after: Mapping[str, int]) -> bool:
    """Return whether the number of tokens with some tag, or in spans of some type, has doubled or halved."""
    old = _sizes_by_type(scheme, before)
    new = _sizes_by_type(scheme, after)
    return any(
        abs(old[kind] - new[kind]) >= max(min(old[kind], new[kind]), tuning.MIN_LABEL_CHANGE)
        for kind in old | new
    )


def _sizes_by_type(scheme: Scheme, sizes: Mapping[str, int]) -> Counter[str]:
    """Add up the token counts of the labels that belong to one span type, such as B-PER and L-PER."""
    totals = Counter[str]()
    for name, size in sizes.items():
        totals[scheme.spread(name)[0]] += size
    return totals
