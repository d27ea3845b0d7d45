"""A server's care of a component: its journal, its refits in the background, and saving it."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event, Thread

from ..model.examples import StoredExample
from ..model.model import Model
from ..model.teach.reconcile import Change
from ..model.train.schedule import is_stale
from ..pipeline.component import SkNN
from ..pipeline.holder import Step, is_roughly_trained
from ..pipeline.io import write_components
from ..storage.examples_file import path_beside
from ..storage.journal import Journal

SAVE_EVERY = 2.0  # The least number of seconds between saves.
SAVING_SHARE = 0.02  # The most of the time that saving may take, since a lesson may have to wait for it.


class Keeper:
    """A saved component that is taught while it runs."""

    def __init__(self, pipe: SkNN, folder: Path, warn: Callable[[Exception], None]) -> None:
        """Prepare the work without starting it.

        warn: is called with each error. The work goes on, because the lessons are safe in the journal.
        """
        self.pipe = pipe
        self.folder = folder
        self.path = path_beside(folder)  # The examples file, which holds the journal.
        self.is_refitting = False
        self.n_changes = 0  # It rises whenever the model may tag otherwise.
        self.problems: dict[str, str] = {}
        self.stopped = Event()
        self.changed = Event()  # Set whenever the model has changed.
        self._must_save = Event()
        self._is_rough = False  # The metric has had only the first lesson's short training.
        self._warn = warn
        self._saved: Model | None = None
        self._threads: list[Thread] = []

    @property
    def model(self) -> Model:
        return self.pipe.holder.model

    # Teaching

    def journal(self) -> AbstractContextManager[Journal]:
        """Open the component's journal in a transaction."""
        return Journal.open(self.path, self.pipe.name)

    def teach(
        self, digest: int, lessons: Sequence[StoredExample], note: Callable[[Journal], None] = lambda _: None
    ) -> None:
        """Replace the lessons that have this digest. The change is on the disk before it takes effect.

        note: writes whatever else belongs in the same transaction.
        """

        def commit(change: Change) -> None:
            with self.journal() as journal:
                note(journal)
                journal.add_change(change)

        self._is_rough |= is_roughly_trained(*self.pipe.holder.replace_lessons(digest, lessons, commit))
        self._announce()

    def edit(self, step: Step, note: Callable[[Journal, Change], None]) -> Change:
        """Apply a step that learns and forgets by id. The change is on the disk before it takes effect.

        note: writes whatever else belongs in the same transaction.
        Raise OSError if the journal cannot be written. The model then stays as it was.
        """
        changes = []

        def journalled(model: Model) -> Model:
            edited = step(model)
            changes.append(Change.between(model.examples, edited.examples))
            try:
                with self.journal() as journal:
                    note(journal, changes[0])
                    journal.add_change(changes[0])
            except ValueError as error:
                raise OSError(str(error)) from None
            return edited

        self.pipe.holder.change(journalled)
        self._announce()
        return changes[0]

    def save_soon(self) -> None:
        """Have a change that the journal cannot hold saved without delay."""
        self._must_save.set()
        self._announce()

    def _announce(self) -> None:
        self.n_changes += 1
        self.changed.set()

    # Threads

    def spawn(self, work: Callable[[], None]) -> None:
        """Run the work in a thread."""
        self._threads.append(Thread(target=self._run_guarded, args=[work], daemon=True))
        self._threads[-1].start()

    def _run_guarded(self, work: Callable[[], None]) -> None:
        """Run the work, and record any error in `problems` until the same work succeeds. Warn of it once."""
        problem = ""
        try:
            work()
        except (ValueError, OSError, MemoryError) as error:
            problem = str(error)
            if problem != self.problems.get(work.__name__):
                self._warn(error)
        self.problems = self.problems | {work.__name__: problem}

    def watch(self, work: Callable[[], None]) -> None:
        """Run the work now and whenever the model changes, until stopped."""
        while not self.stopped.is_set():
            self._run_guarded(work)
            self.changed.wait()
            self.changed.clear()

    def stop(self, *, wait: bool) -> None:
        """Tell the threads to stop, and join them if `wait`."""
        self.stopped.set()
        self.save_soon()
        for thread in self._threads if wait else ():
            thread.join()

    # Refitting and saving

    @property
    def is_due(self) -> bool:
        """Whether the model needs a refit."""
        return self.model.is_trained and (self._is_rough or is_stale(self.model))

    def refit(self, prepare: Step = lambda model: model) -> None:
        """Refit the model, or what `prepare` makes of it. Others may teach it meanwhile."""
        self.is_refitting = True
        self._is_rough = False
        try:
            self.pipe.holder.refit(prepare)
            self.n_changes += 1
        finally:
            self.is_refitting = False

    def save(self) -> None:
        """Save the component if it has changed. Call this in the thread that holds the folder's lock."""
        model = self.model
        if model is not self._saved:
            write_components([self.pipe], self.folder)
            self._saved = model

    def keep_saving(self) -> None:
        """Save at intervals, until stopped. The slower a save is, the longer the interval."""
        pause = SAVE_EVERY
        while not self.stopped.is_set():
            self._must_save.wait(pause)
            self._must_save.clear()
            started = time.monotonic()
            self._run_guarded(self.save)
            pause = max(SAVE_EVERY, (time.monotonic() - started) / SAVING_SHARE)
