"""The one reference to a component's model, and the turns that its writers take."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from weakref import WeakSet

from tqdm import tqdm

from ..model.model import Model, Progress, Setup
from ..model.teach.lessons import replay
from ..model.train.fit import refit
from ..model.train.schedule import is_stale

_KEEPERS: "WeakSet[ModelHolder]" = WeakSet()


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """It shows once the work has taken a second on a terminal, and much later and seldom in a log."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    with tqdm(
        total=1.001,  # The shares may add up to a little over 1.
        desc=title,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
        delay=1 if on_terminal else 15,
        mininterval=0.2 if on_terminal else 15,
        leave=False,
    ) as bar:
        yield bar.update


class ModelHolder:
    """Readers take `model` once, and need no lock. Lessons wait for each other, but not for a refit."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._make_locks()
        _KEEPERS.add(self)

    def _make_locks(self) -> None:
        self._slow = RLock()  # Held through a refit, and always taken first.
        self._quick = RLock()

    def change(self, step: Callable[[Model], Model]) -> tuple[Model, Model]:
        """A step that `replay` can repeat on a refitted model. Returns the models before and after it."""
        with self._quick:
            before = self.model
            self.model = step(before)
            return before, self.model

    def replace(self, step: Callable[[Model], Model]) -> Model:
        """Any other step. It waits for a refit that is under way."""
        with self._slow:
            return self.change(step)[1]

    def refit(
        self, setup: Setup, title: str, prepare: Callable[[Model], Model] = lambda model: model
    ) -> None:
        """prepare: what to refit in the model's place."""
        with self._slow, progress_bar(title) as progress:
            refitted = refit(setup, prepare(self.model), progress)
            self.change(lambda current: replay(setup, refitted, current))

    def refit_if_stale(self, setup: Setup, title: str) -> bool:
        """Returns whether it did. It leaves the work to a refit that is under way."""
        if not is_stale(self.model) or not self._slow.acquire(blocking=False):
            return False
        try:
            self.refit(setup, title)
        finally:
            self._slow.release()
        return True


def _free_locks() -> None:
    """A forked process has none of the threads that may have held them."""
    for keeper in _KEEPERS:
        keeper._make_locks()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_locks)
