"""What the commands `annotate` and `serve` share."""

from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from ..pipeline.component import SkNN
from ..pipeline.io import locked
from ..server.keeper import Keeper
from .console import in_flags, say


def require_extra(extra: str) -> None:
    """Raise ImportError unless the packages of the HTTP server are installed."""
    if not (find_spec("flask") and find_spec("waitress")):
        raise ImportError(f'this needs the extra "{extra}". In a clone, run: pip install ".[{extra}]"')


def sole_writer(folder: Path, name: str) -> AbstractContextManager[None]:
    """Lock a pipeline's folder, or raise ValueError if another program has. name: as the user gave it.

    A server holds the lock to the end, or its next save would undo another program's lessons.
    """

    def refuse() -> NoReturn:
        raise ValueError(
            f"another program, such as sknn annotate or sknn serve, is changing {name}. Use that, or stop it."
        )

    return locked(folder, refuse)


def create_keeper(pipe: SkNN, folder: Path) -> Keeper:
    """Create a keeper that prints its errors as warnings."""
    return Keeper(pipe, folder, lambda error: say(f"sknn: warning: {in_flags(error)}"))
