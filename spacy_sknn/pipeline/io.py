"""A pipeline's folder and its examples file, saved and loaded together."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import spacy
import srsly
from filelock import FileLock, Timeout
from spacy.language import Language

from ..jit.collector import collector_paused
from ..model.examples import ExampleStore
from ..scratch import scratch_folder, sweep
from ..storage import journal
from ..storage.container import FORMAT_VERSION, version_in
from ..storage.examples_file import ExamplesFile, path_beside
from ..storage.folders import can_replace, exchange
from ..storage.saving import MODEL_FILE, Found, Private, Saved, save_both, with_examples
from .base import find_private
from .component import SkNN
from .holder import errors_named
from .strings import write_strings
from .versions import stale_error

_cleaned = WeakKeyDictionary[Language, Path]()  # The folder whose strings `write_components` has written.


def save(nlp: Language, path: str | os.PathLike) -> None:
    """Save a pipeline to a folder, and its examples to a file beside that, such as model.examples.

    Other files in the folder stay. If the examples file has examples that the pipeline has neither kept nor
    forgotten, it is first copied aside, with a warning.

    Unlike `nlp.to_disk`, it writes none of the words that the pipeline has met to the vocabulary.

    nlp (Language): The pipeline.
    path (str | PathLike): The folder, which is created if need be.
    RAISES (ValueError): If another writer has changed the pipeline since it was loaded from this folder or
        saved there. Also if the examples file cannot be written, is from a newer release, or is not ours.
    RAISES (OSError): If the folder cannot be written.
    """
    write(nlp, Path(path).expanduser().resolve(), replace_all=False)


def load(path: str | os.PathLike, **options: Any) -> Language:
    """Load a pipeline as `spacy.load` does, with the examples from the file beside its folder, if any.

    path (str | PathLike): The pipeline's folder, or the name of an installed pipeline.
    **options: Further arguments for `spacy.load`, such as `config` and `exclude`.
    RETURNS (Language): The pipeline.
    RAISES (ValueError): If a saved file is damaged or from a newer release, or the examples are another
        pipeline's.
    RAISES (OSError): If there is no such pipeline.
    """
    folder = Path(path).expanduser().resolve()
    recover(folder)
    file = path_beside(folder)
    if not (folder.is_dir() and file.exists()):
        return spacy.load(folder if folder.exists() else os.fspath(path), **options)
    # While this reads, no writer can commit, so whichever version of the folder it sees is in the file.
    with ExamplesFile.open(file) as examples, examples.transaction(write=False), collector_paused():
        names = examples.components()
        found: dict[str, Found] = {}
        models: dict[str, bytes] = {}

        def private_part(model_file: Path, packed: bytes) -> Private | None:
            name = model_file.parent.name
            if name not in names or model_file != folder / name / MODEL_FILE:
                return None
            models[name] = packed
            found[name] = examples.find(name, packed)
            return found[name].private

        token = find_private.set(private_part)
        try:
            nlp = spacy.load(folder, **options)
        finally:
            find_private.reset(token)
        if names and not any((folder / name).is_dir() for name in names) and not examples.is_half_saved():
            raise _foreign(file, folder)
        for name, pipe in own_parts(nlp).items():
            if name in found and found[name].private:
                examples.remember(name, models[name], pipe.holder.model.examples)
            if name in found and not _add_examples(pipe, found[name]):
                raise _foreign(file, folder)
        changes = {pipe: journal.Journal(examples, name).changes() for name, pipe in own_parts(nlp).items()}
    for pipe, some in changes.items():
        pipe.holder.replay(some)
    return nlp


def _add_examples(pipe: SkNN, found: Found) -> bool:
    """Give a loaded component the rest of its examples, or return False if they are another model's."""
    with errors_named(pipe.name):
        model = with_examples(pipe.holder.setup, pipe.holder.model, found)
    if model is not None:
        pipe.holder.replace(lambda _: model)
    return model is not None


def _saved(parts: Mapping[str, SkNN], folder: Path) -> dict[str, Saved]:
    """Serialise components for a folder, or raise ValueError if that would undo another writer's work."""
    saved = {}
    for name, pipe in parts.items():
        with errors_named(pipe.name):
            pipe.holder.versions.check(folder / name / MODEL_FILE)
            saved[name] = save_both(pipe.holder.snapshot(), keep_text=pipe.settings.keep_text)
    return saved


def _foreign(file: Path, folder: Path) -> ValueError:
    return ValueError(
        f"{file} holds the examples of another pipeline than {folder}. "
        "Put the right file there, or move it away."
    )


def own_parts(nlp: Language) -> dict[str, SkNN]:
    """Return the pipeline's sknn components, and its tokenizer if that is learned, by folder name."""
    parts = [("tokenizer", nlp.tokenizer), *nlp.components]
    return {name: pipe for name, pipe in parts if isinstance(pipe, SkNN)}


def _beside(folder: Path, ending: str) -> Path:
    """Return the path of a hidden sibling of the folder, such as .model.lock."""
    return folder.with_name(f".{folder.name}.{ending}")


@contextmanager
def locked(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold the lock by which a folder's writers take turns. It is re-entrant, and a process's death frees it.

    on_wait: called before waiting for another writer.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(folder, "lock"), is_singleton=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            on_wait()
            stack.enter_context(lock.acquire())
        if lock.lock_counter == 1:
            stack.callback(_remove, Path(lock.lock_file))  # Whoever waits then starts on a new one.
        yield


def _remove(lock_file: Path) -> None:
    with suppress(OSError):  # Windows removes no open file.
        lock_file.unlink()


def recover(folder: Path) -> None:
    """Put back a folder that a writer had moved away when it was killed."""
    if not folder.exists() and _beside(folder, "old").is_dir():
        with locked(folder):
            if not folder.exists():
                _beside(folder, "old").rename(folder)


def write(nlp: Language, folder: Path, *, replace_all: bool) -> None:
    """Write a pipeline and its examples file.

    replace_all: whether to remove whatever else is in the folder.
    """
    with locked(folder):
        recover(folder)
        parts = own_parts(nlp)
        saved = _saved(parts, folder)
        is_new = replace_all or not folder.exists()
        dropped = [] if is_new else _dropped_models(nlp, folder)
        with _staging_folder(folder, inside=not (is_new or can_replace(folder))) as staged:
            nlp.to_disk(staged, exclude=[*saved, "strings"])
            write_strings(nlp, staged, folder)
            _write_models(staged, saved)
            with _examples_written(folder, parts, saved, is_whole=True):
                (_swap if is_new else _update)(staged, folder)
        for file in dropped:
            file.unlink(missing_ok=True)


def _dropped_models(nlp: Language, folder: Path) -> list[Path]:
    """Return the files of the folder's sknn components that the pipeline no longer has."""
    try:
        dropped = set(srsly.read_json(folder / "meta.json").get("components", ())) - set(nlp.component_names)
    except ValueError:  # The folder holds no pipeline.
        return []
    return [
        file for file in folder.glob(f"*/{MODEL_FILE}") if file.parent.name in dropped and version_in(file)
    ]


def write_components(pipes: Sequence[SkNN], folder: Path) -> None:
    """Write these components and their examples, and whatever else an older release left readable."""
    nlp = pipes[0].holder.setup.context.nlp
    with locked(folder):
        parts = {
            name: pipe
            for name, pipe in own_parts(nlp).items()
            if pipe in pipes or version_in(folder / name / MODEL_FILE) in range(FORMAT_VERSION)
        }
        saved = _saved(parts, folder)
        with _staging_folder(folder, inside=True) as staged:
            if _cleaned.get(nlp) != folder:  # It takes seconds with a large table of vectors.
                write_strings(nlp, staged, folder)
            _write_models(staged, saved)
            with _examples_written(folder, parts, saved, is_whole=False):
                _merge(staged, folder)
        _cleaned[nlp] = folder


@contextmanager
def _staging_folder(folder: Path, *, inside: bool) -> Iterator[Path]:
    """Yield a temporary folder to write in, inside the pipeline's or beside it. The caller holds the lock.

    It first removes whatever a killed writer has left.
    """
    shutil.rmtree(_beside(folder, "old"), ignore_errors=True)
    sweep(folder.parent if inside else folder)
    with scratch_folder(folder if inside else folder.parent) as scratch:
        (scratch / "new").mkdir()
        try:
            yield scratch / "new"
        finally:
            recover(folder)
            shutil.rmtree(_beside(folder, "old"), ignore_errors=True)


def _write_models(staged: Path, saved: Mapping[str, Saved]) -> None:
    for name, some in saved.items():
        (staged / name).mkdir()
        with (staged / name / MODEL_FILE).open("wb") as stream:
            stream.write(some.packed)
            stream.flush()
            os.fsync(stream.fileno())


def _swap(staged: Path, folder: Path) -> None:
    """Put the staged folder in place of the old one. Without an atomic exchange, `recover` covers the gap."""
    if folder.exists():
        shutil.copymode(folder, staged)
        if exchange(staged, folder):
            return
        folder.rename(_beside(folder, "old"))
    staged.rename(folder)


def _update(staged: Path, folder: Path) -> None:
    """Put the staged files in the folder, and keep its others.

    A new config and the old one need different files, so it is then a copy of the folder that is updated.
    """
    config = folder / "config.cfg"
    is_reshaped = config.is_file() and config.read_bytes() != (staged / config.name).read_bytes()
    if is_reshaped and can_replace(folder):
        copy = shutil.copytree(folder, staged.with_name("copy"), symlinks=True)
        _merge(staged, copy)
        _swap(copy, folder)
    else:
        _merge(staged, folder)


def _merge(staged: Path, folder: Path) -> None:
    """Move the staged files into the folder, each atomically. The config names the others, so goes last."""
    files = [path for path in staged.rglob("*") if path.is_file()]
    for new in sorted(files, key=lambda path: path == staged / "config.cfg"):
        old = folder / new.relative_to(staged)
        if old.parent.is_file():  # spaCy's tokenizer is a file, and the learned one a folder.
            old.parent.unlink()
        elif old.is_dir():
            shutil.rmtree(old)
        old.parent.mkdir(parents=True, exist_ok=True)
        if old.exists():
            shutil.copymode(old, new)
        new.replace(old)


@contextmanager
def _examples_written(
    folder: Path, parts: Mapping[str, SkNN], saved: Mapping[str, Saved], *, is_whole: bool
) -> Iterator[None]:
    """Write the examples file around a body that puts the saved components in the folder.

    is_whole: whether the folder will have no other components.
    """
    path = path_beside(folder)
    if not saved and not path.exists():
        yield
        return
    files = (folder / name / MODEL_FILE for name in saved)
    replaced = {file.parent.name: file.read_bytes() for file in files if file.is_file()}
    with ExamplesFile.open(path, create=True) as examples:
        with examples.transaction(write=False):
            names = [name for name in examples.components() if is_whole or name in saved]
            stores = {name: saved[name].store if name in saved else ExampleStore() for name in names}
            n_foreign = sum(examples.count_foreign(name, store) for name, store in stores.items())
            n_unlearned = journal.count_unlearned(examples, stores) if is_whole else 0
        if n_unlearned and any(folder / name / MODEL_FILE in parts[name].holder.versions for name in saved):
            raise stale_error(folder)  # A server has journalled lessons since.
        if n_foreign := n_foreign + n_unlearned:
            aside = examples.copy_aside()
            warnings.warn(
                f"{path.name} held {n_foreign:,} example{'s' * (n_foreign > 1)} that this pipeline "
                f"does not have, so the old file is moved aside to {aside}.",
                stacklevel=5,
            )
        with examples.transaction(write=True):
            examples.add(saved, replaced)
        for name, some in saved.items():
            parts[name].holder.versions.add(folder / name / MODEL_FILE, some.packed)
        yield
        with examples.transaction(write=True):
            examples.prune(saved, [name for name in names if name not in saved])
            journal.settle(examples, stores, starts_anew=is_whole and bool(n_foreign))
        for name, some in saved.items():
            examples.remember(name, some.packed, some.store)
