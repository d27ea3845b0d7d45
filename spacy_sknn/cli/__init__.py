"""The `sknn` command. A subcommand's code is imported only once its arguments have been parsed."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..jit.collector import collector_paused, heap_frozen
from .arguments import parse
from .console import in_flags, say, set_up_streams


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Expected errors and warnings take one line on stderr."""
    set_up_streams()
    atexit.register(gc.freeze)  # A last pass of the garbage collector would take a quarter of a short run.
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        """Print each distinct warning once."""
        if str(message) not in shown:
            shown.add(str(message))
            say(f"sknn: warning: {in_flags(message)}")

    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So temporary files are removed.
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        with warnings.catch_warnings():
            warnings.showwarning = show
            with collector_paused():
                command = import_module(f".commands.{args.command}", __name__)
            with heap_frozen():
                command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ImportError, MemoryError) as error:
        say(f"sknn: error: {_describe(error)}")
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _describe(error: BaseException) -> str:
    """Return the message for an error, in the command line's terms."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return "there is not enough memory." if isinstance(error, MemoryError) else in_flags(error)
