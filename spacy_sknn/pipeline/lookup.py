"""Finding and loading a saved pipeline, and finding the sknn components in it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import spacy
from spacy.language import Language

from ..errors import OptionError, parts_of

if TYPE_CHECKING:
    from .component import SkNN


def locate(model: str | os.PathLike) -> Path | str:
    """Return a pipeline's folder, or else the name of its installed package.

    A folder that an interrupted save has left missing is recovered first.
    """
    name = os.fspath(model)
    folder = Path(model).expanduser()
    if not folder.exists():
        from .io import recover

        recover(folder.resolve())
    if (folder / "config.cfg").is_file():
        return folder.absolute()
    if (folder / "model-best").is_dir():
        raise ValueError(f"{name} is the output of spacy train. Give {folder / 'model-best'}.")
    if name.isidentifier() and spacy.util.is_package(name):
        return name
    problem = "is not a pipeline's folder" if folder.exists() else "does not exist"
    raise ValueError(f"{name} {problem}. Give the output of sknn train, or an installed pipeline's name.")


def load(model: str | os.PathLike, *, with_examples: bool = False) -> Language:
    """Load a pipeline from a folder or a package, and raise ValueError if it cannot be loaded.

    with_examples: also load the examples file beside the folder, if there is one.
    """
    from . import io as folders

    place = locate(model)
    try:
        return folders.load(place) if with_examples and isinstance(place, Path) else spacy.load(place)
    except Exception as error:  # A damaged file fails in whatever way its parser does.
        cause = parts_of(error) if str(error) else (type(error).__name__,)
        raise OptionError(f"{model} cannot be loaded: ", *cause) from error


def components(nlp: Language, wanted: Sequence[str] | None = None) -> "list[SkNN]":
    """Return the pipeline's sknn components, in order.

    wanted: keep only those with these target or component names. An unknown name raises ValueError.
    """
    pipes: list = [pipe for name, pipe in nlp.pipeline if nlp.get_pipe_meta(name).factory.startswith("sknn_")]
    for name in wanted or ():
        if not any(name in (pipe.target.name, pipe.name) for pipe in pipes):
            found = target_names(pipes) or "no sknn component"
            raise ValueError(f"the pipeline has no target {name!r}. It has {found}.")
    return [pipe for pipe in pipes if not wanted or {pipe.target.name, pipe.name} & set(wanted)]


def target_names(pipes: "Sequence[SkNN]") -> str:
    """List the components' targets, for a message."""
    return ", ".join(pipe.target.name for pipe in pipes)
