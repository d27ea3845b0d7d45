"""The holder of a component's current model, through which every reader and writer goes."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from threading import RLock
from types import TracebackType
from typing import TypeVar
from weakref import WeakSet

from spacy.tokens import Doc
from tqdm import tqdm

from ..doc.tokens import Text
from ..errors import OptionError, Remedy, parts_of
from ..model.examples import StoredExample
from ..model.model import Model, Progress, Setup
from ..model.teach.reconcile import Change, apply_change, catch_up, renumbered
from ..model.train import crossfit
from ..model.train.fit import refit
from ..model.train.schedule import is_stale
from ..storage.migrations.hashed_names import with_names_from
from .versions import Versions

T = TypeVar("T")
Step = Callable[[Model], Model]

# The first lesson of all trains a metric. A rough one will do until a refit, and keeps nobody waiting.
ROUGH_EPOCHS = 2

_HOLDERS: "WeakSet[ModelHolder]" = WeakSet()


class errors_named:  # A generator's context manager would take several times as long.
    """A context that puts a component's name before the message of our own errors, unless it has one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and kind in (ValueError, OptionError) and not str(error).startswith("["):
            raise OptionError(f"[{self._name}] ", *parts_of(error)).with_traceback(traceback) from None


class ModelHolder:
    """A component's current model, and the locks for replacing it.

    It is `component.holder`: the interface for the package's own commands and servers, and not for users.
    A reader takes `model` once, and needs no lock. Lessons wait for each other, but not for a refit.
    """

    def __init__(self, setup: Setup, model: Model) -> None:
        self.setup = setup
        self.model = model
        self.is_training = False  # Whether `update` has been called, so that an upstream encoder may change.
        self.versions = Versions()
        self._make_locks()
        _HOLDERS.add(self)

    def _make_locks(self) -> None:
        self._refit_lock = RLock()  # Always taken before the other.
        self._change_lock = RLock()

    @property
    def _name(self) -> str:
        return self.setup.context.component.name  # type: ignore[attr-defined]

    @contextmanager
    def progress_bar(self, work: str) -> Iterator[Progress]:
        """Show progress after a second on a terminal, and much later and less often in a log."""
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        with tqdm(
            total=1.001,  # The fractions may add up to a little over 1.
            desc=f"{self._name}: {work}",
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            delay=1 if on_terminal else 15,
            mininterval=0.2 if on_terminal else 15,
            leave=False,
        ) as bar:
            yield bar.update

    # Reading

    def snapshot(self) -> Model:
        """Return the model, refitted first if `spacy train` has outdated it. It may know nothing yet."""
        if self.is_training and self.model.is_trained:
            if self.model.features.change(self.setup.context, []):
                self.refit()
            self.refit_if_stale()
        return self.model

    def ready(self, docs: Sequence[Doc] | None = None) -> Model:
        """Return a snapshot, and raise ValueError if it has learned nothing.

        docs: those that it will tag, or []. It then also checks that its features still mean what they did.
        """
        model = self.snapshot()
        if not model.stages:
            raise ValueError(
                "the component has learned nothing yet. Call fit(docs) or learn(docs), or train it with "
                "`spacy train`, where it must not be in frozen_components."
            )
        if docs is None:
            return model
        if change := model.features.change(self.setup.context, docs):
            remedy = Remedy("call refit()", "train it again")
            raise OptionError(f"{change}, so its stored vectors do not apply. Restore that, or ", remedy, ".")
        return with_names_from(model, docs)

    def annotator(self, texts: Sequence[Text], *, held_out: bool) -> Callable[[list[Doc]], object]:
        """Return a function that tags these texts for a later component. See `Source.annotator`."""
        with errors_named(self._name):
            return crossfit.annotator(self.setup, self.ready([]), texts, held_out=held_out)

    # Writing

    def change(self, step: Step) -> tuple[Model, Model]:
        """Apply a step that only learns or forgets, and return the models before and after it.

        It does not wait for a refit, which catches up with it afterwards.
        """
        with self._change_lock:
            before = self.model
            self.model = step(before)
            return before, self.model

    def replace(self, step: Step) -> Model:
        """Apply any other step once no refit is under way, and return the new model."""
        with self._refit_lock:
            return self.change(step)[1]

    def replace_reporting(self, step: Callable[[Model], tuple[Model, T]]) -> T:
        """Apply a step that returns a model and a report, as `replace` does, and return the report."""
        with self._refit_lock, self._change_lock:
            self.model, report = step(self.model)
            return report

    def refit(self, prepare: Step = lambda model: model) -> None:
        """Refit the model, or what `prepare` makes of it, and keep what others teach meanwhile."""
        with self._refit_lock, self.progress_bar("refitting") as progress:
            refitted = refit(self.setup, prepare(self.model), progress)
            self.change(partial(catch_up, self.setup, refitted))

    def refit_if_stale(self) -> bool:
        """Refit if enough has changed and no refit is under way, and return whether it did."""
        if not is_stale(self.model) or not self._refit_lock.acquire(blocking=False):
            return False
        try:
            self.refit()
        finally:
            self._refit_lock.release()
        return True

    # Journalled changes

    def replace_lessons(
        self, digest: int, lessons: Sequence[StoredExample], commit: Callable[[Change], None]
    ) -> tuple[Model, Model]:
        """Put these lessons in place of those with the same words, and return the models before and after.

        commit: writes the change to a journal. If it fails, the model stays as it was.
        """

        def step(model: Model) -> Model:
            first_id = model.examples.next_id
            change = Change(digest, first_id, renumbered(lessons, first_id))
            model = self._apply(model, change)
            commit(change)
            return model

        return self.change(step)

    def replay(self, changes: Sequence[Change]) -> None:
        """Bring a model that has just been loaded up to date with its journal."""
        before, after = self.change(lambda model: reduce(self._apply, changes, model))
        if is_roughly_trained(before, after):
            with errors_named(self._name):
                self.refit()

    def _apply(self, model: Model, change: Change) -> Model:
        rough = replace(self.setup, settings=replace(self.setup.settings, epochs=ROUGH_EPOCHS))
        return apply_change(rough, model, change)


def is_roughly_trained(before: Model, after: Model) -> bool:
    """Return whether journalled changes between the two models trained a metric, which needs a refit."""
    return after.is_trained and after.metric_identity is not before.metric_identity


def _free_locks() -> None:
    """Make new locks in a forked process, which has none of the threads that may hold the old ones."""
    for holder in _HOLDERS:
        holder._make_locks()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_locks)
