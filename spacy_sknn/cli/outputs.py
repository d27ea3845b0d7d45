"""Checking and writing a command's output, so that nothing is overwritten by accident."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from .console import Terminal, say


def output_format(args: Namespace, suffixes: Mapping[str, str], default: str) -> str:
    """Return the output format: --to, or else that of --output's extension, or else the default."""
    if args.to or args.output in (None, "-"):
        return args.to or default
    if (format := suffixes.get(Path(args.output).suffix.lower())) is None:
        raise ValueError(f"no format goes with the name {args.output}. Add --to, such as --to {default}.")
    return format


def output_file(args: Namespace, inputs: Iterable[Any] = ()) -> Path | None:
    """Validate --output as a file to write, and return it, or None for stdout.

    It may not be one of the inputs, and it may exist only with --force.
    """
    if args.output in (None, "-"):
        return None
    path = Path(args.output).expanduser()
    if path.is_dir():
        remedy = ", or use --output-dir" if "output_dir" in args else ""
        raise ValueError(f"--output {path} is a folder. Name a file{remedy}.")
    if not path.parent.is_dir():
        raise ValueError(f"the folder of --output {path} does not exist.")
    if path.is_file():
        if any(isinstance(i, str | Path) and Path(i).exists() and path.samefile(i) for i in inputs):
            raise ValueError(f"--output {path} is one of the inputs. Choose another name.")
        if not args.force:
            raise ValueError(f"{path} exists. Add --force to replace it.")
    return path


def standard_output() -> Any:
    """Return stdout, guarded against control characters if it is a terminal."""
    return Terminal() if sys.stdout.isatty() else sys.stdout


def write_text(text: str, path: Path | None) -> None:
    """Write text with one final newline to a file, or to stdout if the path is None."""
    from ..formats.write.corpus import opened

    with opened(path or standard_output()) as stream:
        stream.write(text.rstrip("\n") + "\n")


def output_folder(args: Namespace, inputs: Iterable[str]) -> Path:
    """Validate --output as a folder to save a pipeline in, and return it.

    It must be new or empty. With --force, it may also be a pipeline that contains none of the inputs.
    """
    folder = Path(args.output).expanduser().resolve()
    name = args.output
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{name} is a file. Give --output the name of a new folder.")
    if Path.cwd().is_relative_to(folder):
        raise ValueError(f"--output {name} holds the current folder. Name a new one, such as model.")
    check_writable(folder)
    if not folder.exists() or not any(folder.iterdir()):
        return folder
    if not all((folder / file).is_file() for file in ("config.cfg", "meta.json")):
        raise ValueError(
            f"{name} exists and is not a pipeline, so even --force leaves it. Name a new folder."
        )
    if inside := [file for file in inputs if Path(file).expanduser().resolve().is_relative_to(folder)]:
        raise ValueError(f"replacing {name} would delete the input {inside[0]}. Name a new folder.")
    if not args.force:
        raise ValueError(f"{name} already holds a pipeline. Add --force to replace it, or name a new folder.")
    return folder


def folder_lock(folder: Path) -> AbstractContextManager[None]:
    """Lock a pipeline's folder against other programs, and tell the user if that means waiting."""
    from ..pipeline.io import locked

    return locked(folder, lambda: say(f"Waiting for another program that is changing {folder}."))


def check_writable(folder: Path) -> None:
    """Raise ValueError unless the folder can be created or replaced. Call this before any long work."""
    home = next(parent for parent in folder.parents if parent.exists())
    if not os.access(home, os.W_OK) or not home.is_dir():
        raise ValueError(f"cannot write in {home}. Give --output another folder.")


def announce_examples(folder: Path) -> None:
    """Tell the user about the examples file beside a saved pipeline."""
    from ..storage.examples_file import path_beside

    say(
        f"{path_beside(folder).name}, beside the pipeline, holds the examples' text for learn, audit and "
        "explain. Keep it, and share only the folder."
    )
