"""All that a component has learned. A model is a value: learning makes a new one, which shares its arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..doc.tokens import Tokens, sentence_bounds
from ..features.inputs import Inputs
from ..features.pipeline import Features
from ..features.sources.base import PipelineContext
from ..search.records import TEACHER
from ..targets.base import Scheme, Target
from .embedded import embedded_lessons
from .examples import ExampleStore
from .settings import Settings
from .stage import Stage

Progress = Callable[[float], object]  # It is told each further share of the work that is done.


@dataclass(frozen=True)
class Setup:
    """What a component brings to the making of its models."""

    target: Target
    settings: Settings
    context: PipelineContext


@dataclass(frozen=True)
class Model:
    target: Target
    features: Features
    examples: ExampleStore = field(default_factory=ExampleStore)
    stages: Sequence[Stage] = ()  # One for each scheme, or none while it knows nothing.
    first_late_id: int = 0  # Examples from this one on came after the metric's main training,
    first_unseen_id: int = 0  # and those from this one on after all of its training.

    @property
    def is_trained(self) -> bool:
        """False also where it knows terms and phrases alone."""
        return bool(self.stages and self.stages[0].fitted_sizes)

    @property
    def has_new_raw_text(self) -> bool:
        """Whether it has read raw text that no metric has been trained with yet."""
        return not self.is_trained or self.examples.word_vectors is not self.features.word_vectors

    @property
    def n_teacher_tokens(self) -> int:
        """How many stored tokens are of raw text that a model labelled."""
        if not self.stages:
            return 0
        rows = self.stages[-1].memory.base.records.rows_of(TEACHER)
        return int(rows.stop - rows.start)

    @property
    def lacks_sample(self) -> bool:
        """Whether a refit would lose what it learned from a sample of raw text."""
        return self.examples.sample is None and self.n_teacher_tokens > 0

    @property
    def labels(self) -> tuple[str, ...]:
        if not self.stages:
            return ()
        return tuple(sorted(self.stages[-1].scheme.public(self.stages[-1].living_names)))

    def taught_labels(self, tokens: Tokens) -> list[dict[int, int]]:
        """For each stage, the taught label of each word of a Doc or sentence that matches a lesson."""
        lessons = self.examples.lessons
        matches = set[tuple[int, int]]()
        if len(lessons):
            sentences = sentence_bounds(tokens.breaks)
            for starts in [tokens.starts] + [sentences] * (not np.array_equal(sentences, tokens.starts)):
                for start, digest in zip(starts.tolist(), tokens.digests(starts).tolist(), strict=False):
                    if digest in lessons.by_digest:
                        matches.update((lesson, start) for lesson in lessons.by_digest[digest])
            matches.update(embedded_lessons(lessons, tokens) if self.target.splits_text else ())
        found: list[dict[int, int]] = [{} for _ in self.stages]
        for lesson, start in sorted(matches):
            for index, stage in enumerate(self.stages):
                labels = self.examples.labels_in_force([lessons.by_id[lesson]], stage.scheme, index)
                found[index].update((start + i, stage.numbers[name]) for i, name in enumerate(labels) if name)
        return found


def stage_inputs(inputs: Inputs, scheme: Scheme, index: int, first_labels: Sequence[str | None]) -> Inputs:
    """A later stage also reads what the labels of the first say."""
    if index == 0:
        return replace(inputs, runs=np.zeros_like(inputs.runs)) if scheme.runs_on else inputs
    categories, links = scheme.context(first_labels)
    return replace(inputs, categories=np.hstack([inputs.categories, categories]), links=links)
