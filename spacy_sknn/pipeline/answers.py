"""A component's side of `sknn annotate`: answers, written to the journal as they are learned."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import count

from ..model.examples import StoredExample
from ..model.gold import Gold
from ..model.mentions import recount_lessons
from ..model.model import Model, Setup
from ..model.sample import Sample
from ..model.teach import lessons as teaching
from ..model.train import fit as training
from ..storage.journal import Change
from .component import SkNN

# The first lesson of all trains a metric. A rough one will do until a refit, and keeps nobody waiting.
ROUGH_EPOCHS = 2


def model_of(pipe: SkNN) -> Model:
    return pipe._model


def setup_of(pipe: SkNN) -> Setup:
    return pipe._setup


def metric_of(model: Model) -> object:
    """Something that stays the same from one training to the next."""
    return model.stages[0].encoder if model.stages else None


def is_roughly_trained(before: Model, after: Model) -> bool:
    """Whether the changes between the two have made a metric, which then needs a refit."""
    return after.is_trained and metric_of(after) is not metric_of(before)


def _changed(pipe: SkNN, model: Model, change: Change) -> Model:
    """Whatever of the change the model lacks is made.

    Its lessons get the ids that they first had. Ids that are passed over were those of answers taken back.
    """
    store = model.examples
    if passed := {(example_id, 0) for example_id in range(store.next_id, change.first_id)}:
        store = replace(store, next_id=change.first_id, forgotten=store.forgotten | passed)
    model = teaching.forget(replace(model, examples=store), change.replaced(store))
    if change.is_learned(store):
        return model
    gold = Gold.of_examples(change.lessons, len(pipe.target.schemes))
    gold.origins = [lesson.origin for lesson in change.lessons]
    setup = replace(pipe._setup, settings=replace(pipe.settings, epochs=ROUGH_EPOCHS))
    return teaching.learn(setup, model, gold)


def teach(
    pipe: SkNN, digest: int, lessons: Sequence[StoredExample], commit: Callable[[Change], None]
) -> tuple[Model, Model]:
    """Put these lessons in the place of those with the same words. Returns the models before and after.

    commit: writes the change down. If it fails, the component stays as it was.
    """

    def step(model: Model) -> Model:
        first_id = model.examples.next_id
        numbered = tuple(lesson._replace(id=first_id + i, mentions=None) for i, lesson in enumerate(lessons))
        change = Change(digest, first_id, numbered)
        model = _changed(pipe, model, change)
        commit(change)
        return model

    return pipe._holder.change(step)


def refit_anew(pipe: SkNN, sample: Sample | None, settled: Sequence[StoredExample] = ()) -> None:
    """Refit from the start, with this sample of raw text in place of the model's.

    settled: lessons that are to join the corpus, under new ids. If none, others may teach meanwhile.
    """

    def untrained(model: Model) -> Model:
        ids = count(model.examples.next_id)
        corpus = [lesson._replace(id=next(ids), kind="corpus", mentions=None) for lesson in settled]
        store = model.examples.without((lesson.id for lesson in settled), for_good=False).updated(corpus)
        blank = training.untrained(pipe.target, replace(store, sample=sample))
        stages = [
            replace(new, phrases=recount_lessons(old.phrases, store, old.scheme, index))
            for index, (new, old) in enumerate(zip(blank.stages, model.stages, strict=True))
        ]
        return replace(blank, stages=stages)

    pipe._holder.refit(pipe._setup, f"{pipe.name}: refitting", untrained)


def replay(pipe: SkNN, changes: Sequence[Change]) -> None:
    """Bring a component that has just been loaded up to date with its journal."""
    before, after = pipe._holder.change(lambda model: reduce(partial(_changed, pipe), changes, model))
    if is_roughly_trained(before, after):
        pipe.refit()
