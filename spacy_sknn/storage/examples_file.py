"""The examples file: an SQLite database beside a pipeline, with all that the pipeline must not give away.

A save has three steps: `add` commits, the pipeline's files change, and `prune` commits. In between, the file
serves both the old pipeline and the new, so the two agree wherever the writer is killed.

The SQL must run on SQLite 3.34.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from urllib.parse import quote

from ..model.examples import ExampleStore, StoredExample
from .container import FORMAT_VERSION, checksum_of, pack, reading, require, version_of
from .examples import load_example, save_example
from .migrations import format2
from .saving import Found, Private, Saved, unpack_links

SUFFIX = ".examples"
APPLICATION_ID = int.from_bytes(b"SKNN", "big")
WAIT = 600  # seconds, for another program's transaction

_SCHEMA = [
    # `content` is JSON. The hashes are in hexadecimal, as SQLite has no unsigned integers.
    """CREATE TABLE examples (
        component TEXT, id INTEGER, digest TEXT, checksum TEXT, kind TEXT, content TEXT,
        PRIMARY KEY (component, id, digest, checksum))""",
    # `model` is the checksum of a component's file. `links` is NULL for a model that was only found there.
    "CREATE TABLE models (component TEXT, model BLOB, links BLOB, PRIMARY KEY (component, model))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_SAVING = ""  # `models` has a row with this component from `add` until `prune`.
_KEY = "component = ? AND id = ? AND digest = ? AND checksum = ?"

Key = tuple[str, int, str, str]  # The values for `_KEY`.


def path_beside(folder: Path) -> Path:
    """Return the path of the examples file for a pipeline's folder."""
    return folder.with_name(folder.name + SUFFIX)


def uri_of(path: PurePath) -> str:
    """Return SQLite's URI for an absolute path, in the mode that never creates the file.

    `Path.as_uri` makes a Windows network path's server the URI's authority, which SQLite refuses.
    """
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file:///{name.removeprefix('/')}?mode=rw"


def _hex(value: int | None) -> str:
    return f"{value or 0:016x}"


def _key_of(component: str, example: StoredExample) -> Key:
    return component, example.id, _hex(example.digest), _hex(example.checksum)


class ExamplesFile:
    """An open examples file. Read and write it inside `transaction`."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.connection = connection

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, create: bool = False) -> Iterator["ExamplesFile"]:
        """Open the file at an absolute path, and turn SQLite's errors into ValueError.

        create: whether to create it if it is missing, with permissions for its owner alone.
        """
        if create:
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600))
        try:
            connection = sqlite3.connect(uri_of(path), timeout=WAIT, uri=True, isolation_level=None)
            with closing(connection):
                connection.execute("PRAGMA secure_delete = ON")  # What is forgotten leaves the disk.
                yield cls(path, connection)
        except sqlite3.OperationalError as error:  # The disk is full, say. The file itself is sound.
            raise ValueError(
                f"cannot use the examples file {path}: {error}. It keeps all that was saved before. Free "
                "some space, check that you may write to the file and its folder, and try again."
            ) from None
        except sqlite3.Error as error:
            raise ValueError(
                f"cannot use the examples file {path}: {error}. Restore it, or move it away."
            ) from None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Run the body as one transaction.

        One that writes first makes any missing tables, or migrates the file. One that reads migrates a copy.
        """
        self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.connection:
            if not self._has_tables() and write:
                for statement in _SCHEMA:
                    self.connection.execute(statement)
            is_older = self._has_tables() and self._version() < FORMAT_VERSION
            with self._in_memory() if is_older and not write else nullcontext():
                if is_older:
                    format2.upgrade_file(self.connection)
                yield

    @contextmanager
    def _in_memory(self) -> Iterator[None]:
        """Work on a copy of the file in memory."""
        on_disk = self.connection
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            on_disk.backup(copy)
            self.connection = copy
            try:
                yield
            finally:
                self.connection = on_disk

    def _version(self) -> int:
        return int(self.connection.execute("PRAGMA user_version").fetchone()[0])

    def _has_tables(self) -> bool:
        """Return whether the file has its tables, and raise ValueError if it is not ours or is too new."""
        if not self.connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        with reading(f"the examples file {self.path}", "Move it away."):
            [application] = self.connection.execute("PRAGMA application_id").fetchone()
            require(application == APPLICATION_ID, "it is another program's database")
            version = self._version()
            require(version <= FORMAT_VERSION, f"it has format version {version}; upgrade spacy-sknn")
        return True

    def components(self) -> list[str]:
        """Return the names of the components that the file has models for."""
        rows = self.connection.execute("SELECT DISTINCT component FROM models") if self._has_tables() else ()
        return [name for [name] in rows if name != _SAVING]

    def is_half_saved(self) -> bool:
        """Return whether a save has not ended, so that the folder may lack all of the file's components."""
        return bool(self.connection.execute("SELECT 1 FROM models WHERE component = ?", [_SAVING]).fetchone())

    def examples(self, component: str) -> Iterator[StoredExample]:
        """Yield a component's examples, in order of id. An id may repeat after an interrupted save."""
        rows = self.connection.execute(
            "SELECT content FROM examples WHERE component = ? ORDER BY id", [component]
        )
        with reading(f"the examples file {self.path}", "Restore it, or move it away."):
            for [content] in rows:
                yield load_example(json.loads(content))

    def find(self, component: str, packed: bytes) -> Found:
        """Return what the file has for the component with this model file. Use it within the transaction."""
        examples = partial(self.examples, component)
        query = "SELECT * FROM models WHERE component = ? AND model = ?"  # Format 2 names a column otherwise.
        row = self.connection.execute(query, [component, checksum_of(packed)]).fetchone()
        with reading(f"the examples file {self.path}", "Restore it, or move it away."):
            private = Private(unpack_links(row[-1]), examples()) if row and row[-1] else None
        return Found(examples, row is not None, private)

    def _keys(self, component: str) -> set[Key]:
        """Return the keys of a component's rows. Only the index is read."""
        query = "SELECT component, id, digest, checksum FROM examples WHERE component = ?"
        return set(self.connection.execute(query, [component]))

    def _unheld(self, component: str, store: ExampleStore) -> set[Key]:
        """Return the keys of the rows that the store does not have."""
        return self._keys(component).difference(_key_of(component, example) for example in store)

    def count_foreign(self, component: str, store: ExampleStore) -> int:
        """Count the file's examples that the store has not forgotten, and does not have under any id."""
        forgotten = {(example_id, abs(digest)) for example_id, digest in store.forgotten}
        n = 0
        for key in self._unheld(component, store):
            _, example_id, hexadecimal, checksum = key
            digest = int(hexadecimal, 16)
            if (example_id, digest) in forgotten or (example_id, 0) in forgotten:
                continue
            [kind] = self.connection.execute(f"SELECT kind FROM examples WHERE {_KEY}", key).fetchone()
            may_differ = kind == "corpus" or store.relabellings or checksum == _hex(0)
            group = store.groups[kind]
            held = group.by_id.get(example_id)
            if not (held and held.digest == digest and may_differ):
                n += all(_hex(copy.checksum) != checksum for copy in group.copies(digest))
        return n

    def copy_aside(self) -> Path:
        """Copy the file to a free name, such as model.1.examples, and return that."""
        names = (self.path.with_suffix(f".{n}{SUFFIX}") for n in count(1))
        aside = next(name for name in names if not name.exists())
        try:
            with ExamplesFile.open(aside, create=True) as other:
                self.connection.backup(other.connection)
        except ValueError:
            aside.unlink(missing_ok=True)
            raise
        return aside

    def remember(self, component: str, packed: bytes, store: ExampleStore) -> None:
        """Note on the store's groups that the file has them with this model, so that `add` can skip them."""
        for group in store.groups.values() if version_of(packed) == FORMAT_VERSION else ():
            group.saved_in[self.path, component] = checksum_of(packed)

    def _unchanged(self, component: str, store: ExampleStore) -> set[int]:
        """Return the ids of the examples that the file is known to have already.

        A changed example is in a new group. Another writer's save removes the model, or else has not ended.
        """
        query = "SELECT * FROM models WHERE component = ?"  # Format 2 names the links otherwise.
        models = {model for _, model, links in self.connection.execute(query, [component]) if links}
        groups = [
            each for each in store.groups.values() if each.saved_in.get((self.path, component)) in models
        ]
        if not groups or self.is_half_saved():
            return set()
        keys = self._keys(component)
        return {example.id for group in groups for example in group if _key_of(component, example) in keys}

    def add(self, saved: Mapping[str, Saved], replaced: Mapping[str, bytes]) -> None:
        """Add the saved components, and keep what the file has for those that they will replace.

        replaced: the model files that are in the folder now, by component.
        """
        unchanged = {component: self._unchanged(component, some.store) for component, some in saved.items()}
        self.connection.execute("INSERT OR IGNORE INTO models VALUES (?, x'', NULL)", [_SAVING])
        for component, packed in replaced.items():
            self.connection.execute(
                "INSERT OR IGNORE INTO models VALUES (?, ?, NULL)", [component, checksum_of(packed)]
            )
        encode = json.JSONEncoder(check_circular=False).encode
        for component, (packed, _, private) in saved.items():
            model = [component, checksum_of(packed), pack(private.links)]
            self.connection.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?)", model)
            rows = (
                (*_key_of(component, e), e.kind, encode(save_example(e)))
                for e in private.examples
                if e.id not in unchanged[component]
            )
            self.connection.executemany(
                "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (component, id, digest, checksum) DO UPDATE "
                "SET content = excluded.content, kind = excluded.kind WHERE content != excluded.content",
                rows,
            )

    def prune(self, saved: Mapping[str, Saved], others: list[str]) -> None:
        """Remove what the saved components no longer have, and all of the `others`."""
        for component in _SAVING, *others:
            self.connection.execute("DELETE FROM examples WHERE component = ?", [component])
            self.connection.execute("DELETE FROM models WHERE component = ?", [component])
        for component, (packed, store, _) in saved.items():
            query = "DELETE FROM models WHERE component = ? AND model != ?"
            self.connection.execute(query, [component, checksum_of(packed)])
            self.connection.executemany(f"DELETE FROM examples WHERE {_KEY}", self._unheld(component, store))
