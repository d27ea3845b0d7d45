"""A component's side of `sknn annotate`: answers, written to the journal as they are learned."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..model import teaching
from ..model.examples import Example
from ..model.gold import Gold
from ..model.model import Model, Setup
from ..storage.journal import Change
from .component import SkNN

# The first lesson of all trains a metric. A rough one will do until a refit, and keeps nobody waiting.
ROUGH_EPOCHS = 2


def model_of(pipe: SkNN) -> Model:
    return pipe._model


def setup_of(pipe: SkNN) -> Setup:
    return pipe._setup


def _changed(setup: Setup, model: Model, changes: Sequence[Change]) -> Model:
    """Whatever of the changes the model lacks is made. No lesson gets an id below its change's first."""
    store = model.examples
    next_id = max(store.next_id, *(change.first_id for change in changes))
    model = replace(model, examples=replace(store, next_id=next_id))
    unlearned = [change for change in changes if not change.is_learned(store)]
    model = teaching.forget(model, [i for change in changes for i in change.replaced(store)])
    if not unlearned:
        return model
    lessons = [lesson for change in unlearned for lesson in change.lessons]
    gold = Gold.of_examples(lessons, len(setup.target.schemes))
    gold.origins = [lesson.origin for lesson in lessons]
    return teaching.learn(setup, model, gold)


def teach(
    pipe: SkNN, digest: int, lessons: Sequence[Example], commit: Callable[[Change], None]
) -> tuple[Model, Model]:
    """Put these lessons in the place of those with the same words. Returns the models before and after.

    commit: writes the change down. If it fails, the component stays as it was.
    """
    setup = replace(pipe._setup, settings=replace(pipe.settings, epochs=ROUGH_EPOCHS))

    def step(model: Model) -> Model:
        first_id = model.examples.next_id
        numbered = tuple(lesson._replace(id=first_id + i, mentions=None) for i, lesson in enumerate(lessons))
        change = Change(digest, first_id, numbered)
        model = _changed(setup, model, [change])
        commit(change)
        return model

    return pipe._keeper.change(step)


def replay(pipe: SkNN, changes: Sequence[Change]) -> None:
    """Bring a component that has just been loaded up to date with its journal."""
    if changes:
        pipe._keeper.change(lambda model: _changed(pipe._setup, model, changes))
