"""The model: all that a component has learned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..features.inputs import Inputs
from ..features.pipeline import Features
from ..features.sources.base import PipelineContext
from ..search.records import TEACHER
from ..targets.base import LEFT_TO_BASE, Scheme, Target
from .examples import ExampleStore
from .settings import Settings
from .stage import Stage

Progress = Callable[[float], object]  # A callback that is given each further fraction of the work done.


@dataclass(frozen=True)
class Setup:
    """The target, settings and pipeline that a component's models are trained and run with."""

    target: Target
    settings: Settings
    context: PipelineContext


@dataclass(frozen=True)
class Model:
    """Examples, features and stages. Learning never changes a model: it makes one that shares its arrays."""

    target: Target
    features: Features
    examples: ExampleStore = field(default_factory=ExampleStore)
    stages: Sequence[Stage] = ()  # One for each scheme, or none while it knows nothing.
    first_late_id: int = 0  # Examples from this one on came after the metric's main training,
    first_unseen_id: int = 0  # and those from this one on after all of its training.

    @property
    def is_trained(self) -> bool:
        """Whether it has a trained metric. A model that knows only terms and phrases has none."""
        return bool(self.stages and self.stages[0].fitted_sizes)

    @property
    def metric_identity(self) -> object:
        """An object that stays the very same from one training of the metric until the next."""
        return self.stages[0].encoder if self.stages else None

    @property
    def has_new_raw_text(self) -> bool:
        """Whether it has read raw text that no metric has been trained with yet."""
        sample = self.examples.sample
        if self.is_trained and self.features.word_vectors is None and sample and sample.uses_terms:
            return False  # Its word vectors serve only to label the sample.
        return not self.is_trained or self.examples.word_vectors is not self.features.word_vectors

    @property
    def n_teacher_tokens(self) -> int:
        """The number of stored tokens from raw text, labelled by a teacher or by self-training."""
        if not self.stages:
            return 0
        rows = self.stages[-1].memory.base.records.rows_of(TEACHER)
        return int(rows.stop - rows.start)

    @property
    def lacks_sample(self) -> bool:
        """Whether a refit would lose what it learned from a sample of raw text."""
        return self.examples.sample is None and self.n_teacher_tokens > 0

    @property
    def can_refit_whole(self) -> bool:
        """Whether it has the text of all its stored tokens, so that a refit would lose none."""
        stored = (example for example in self.examples.sentences if example.state.has_tokens)
        return not self.lacks_sample and all(example.text for example in stored)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that it can give, as the user knows them."""
        if not self.stages:
            return ()
        return tuple(sorted(self.stages[-1].scheme.public(self.stages[-1].living_names) - {LEFT_TO_BASE}))


def stage_inputs(inputs: Inputs, scheme: Scheme, index: int, first_labels: Sequence[str | None]) -> Inputs:
    """Return a stage's inputs. Those of a later stage include features of the first stage's labels."""
    if index == 0:
        return replace(inputs, runs=np.zeros_like(inputs.runs)) if scheme.runs_on else inputs
    categories, links = scheme.context(first_labels)
    return replace(inputs, categories=np.hstack([inputs.categories, categories]), links=links)
