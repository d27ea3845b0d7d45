"""A pipeline's folder and its examples file, saved and loaded together."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import spacy
from filelock import FileLock, Timeout
from spacy.language import Language

from ..model.examples import ExampleStore
from ..scratch import scratch_folder, sweep
from ..storage import journal
from ..storage.examples_file import ExamplesFile, Saved, path_beside
from .answers import replay
from .component import MODEL_FILE, SkNN


def save(nlp: Language, path: str | os.PathLike) -> None:
    """Save the pipeline to a folder, and its examples to a file beside that, such as model.examples."""
    write(nlp, Path(path).expanduser().resolve(), replace_all=False)


def load(path: str | os.PathLike, **options: Any) -> Language:
    """Like `spacy.load`, with the examples from the file beside the folder, if there is one."""
    folder = Path(path).expanduser().resolve()
    recover(folder)
    file = path_beside(folder)
    if not (folder.is_dir() and file.exists()):
        return spacy.load(folder if folder.exists() else os.fspath(path), **options)
    # While this reads, no writer can commit, so whichever version of the folder it sees is in the file.
    with ExamplesFile.open(file) as examples, examples.transaction(write=False):
        nlp = spacy.load(folder, **options)
        names = examples.components()
        if names and not any((folder / name).is_dir() for name in names):
            raise _foreign(file, folder)
        for name, pipe in _ours(nlp).items():
            packed = (folder / name / MODEL_FILE).read_bytes()
            if name in names and not pipe.take_examples(packed, examples.find(name, packed)):
                raise _foreign(file, folder)
        changes = {pipe: journal.Journal(examples, name).changes() for name, pipe in _ours(nlp).items()}
    for pipe, some in changes.items():
        replay(pipe, some)
    return nlp


def _foreign(file: Path, folder: Path) -> ValueError:
    return ValueError(
        f"{file} holds the examples of another pipeline than {folder}. "
        "Put the right file there, or move it away."
    )


def _ours(nlp: Language) -> dict[str, SkNN]:
    parts = [("tokenizer", nlp.tokenizer), *nlp.components]
    return {name: pipe for name, pipe in parts if isinstance(pipe, SkNN)}


def _beside(folder: Path, ending: str) -> Path:
    return folder.with_name(f".{folder.name}.{ending}")


@contextmanager
def locked(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Writers take turns. A thread may take a lock that it holds, and the death of a process frees it."""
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
    """replace_all: whether whatever else is in the folder goes too."""
    with locked(folder):
        recover(folder)
        saved = {name: pipe.to_saved() for name, pipe in _ours(nlp).items()}
        is_new = replace_all or not folder.exists()
        with _draft(folder, inside=not is_new) as draft:
            nlp.to_disk(draft, exclude=list(saved))
            _write_models(draft, saved)
            with _examples_written(folder, saved, is_whole=True):
                (_swap if is_new else _merge)(draft, folder)


def write_components(pipes: Sequence[SkNN], folder: Path) -> None:
    """Replace only these. The rest stays as it is: the vocabulary would bring the lessons' words with it."""
    with locked(folder):
        saved = {pipe.name: pipe.to_saved() for pipe in pipes}
        with _draft(folder, inside=True) as draft:
            _write_models(draft, saved)
            with _examples_written(folder, saved, is_whole=False):
                _merge(draft, folder)


@contextmanager
def _draft(folder: Path, *, inside: bool) -> Iterator[Path]:
    """The lock is held, so a folder that has been moved away is a killed writer's."""
    shutil.rmtree(_beside(folder, "old"), ignore_errors=True)
    sweep(folder.parent if inside else folder)
    with scratch_folder(folder if inside else folder.parent) as scratch:
        (scratch / "draft").mkdir()
        try:
            yield scratch / "draft"
        finally:
            recover(folder)
            shutil.rmtree(_beside(folder, "old"), ignore_errors=True)


def _write_models(draft: Path, saved: Mapping[str, Saved]) -> None:
    for name, some in saved.items():
        (draft / name).mkdir()
        with (draft / name / MODEL_FILE).open("wb") as stream:
            stream.write(some.packed)
            stream.flush()
            os.fsync(stream.fileno())


def _swap(draft: Path, folder: Path) -> None:
    if folder.exists():
        shutil.copymode(folder, draft)
        folder.rename(_beside(folder, "old"))
    draft.rename(folder)


def _merge(draft: Path, folder: Path) -> None:
    """Each file is replaced at one stroke, and the config, which names the others, last."""
    files = [path for path in draft.rglob("*") if path.is_file()]
    for new in sorted(files, key=lambda path: path == draft / "config.cfg"):
        old = folder / new.relative_to(draft)
        if old.parent.is_file():  # spaCy's tokenizer is a file, and the learned one a folder.
            old.parent.unlink()
        elif old.is_dir():
            shutil.rmtree(old)
        old.parent.mkdir(parents=True, exist_ok=True)
        if old.exists():
            shutil.copymode(old, new)
        new.replace(old)


@contextmanager
def _examples_written(folder: Path, saved: Mapping[str, Saved], *, is_whole: bool) -> Iterator[None]:
    """The body puts the saved components in the folder. is_whole: whether it will have no others."""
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
            n_strangers = sum(examples.n_strangers(name, store) for name, store in stores.items())
            n_strangers += journal.n_unlearned(examples, stores) if is_whole else 0
        if n_strangers:
            aside = examples.copy_aside()
            warnings.warn(
                f"{path.name} held {n_strangers:,} example{'s' * (n_strangers > 1)} that this pipeline "
                f"does not have, so the old file is moved aside to {aside}.",
                stacklevel=5,
            )
        with examples.transaction(write=True):
            examples.add(saved, replaced)
        yield
        with examples.transaction(write=True):
            examples.prune(saved, [name for name in names if name not in saved])
            journal.settle(examples, stores, starts_anew=is_whole and bool(n_strangers))
