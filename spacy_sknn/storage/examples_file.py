"""The examples file: an SQLite database beside a pipeline, with all that the pipeline must not give away.

While a pipeline is being replaced, the file serves both the old one and the new. So the two agree
wherever the writer may be killed: `add` commits, the pipeline's files change, and `prune` commits.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..model.examples import ExampleStore, StoredExample
from .container import FORMAT_VERSION, checksum_of, pack, require, unpack
from .examples import load_example, save_example
from .saving import Private, reading

SUFFIX = ".examples"
APPLICATION_ID = int.from_bytes(b"SKNN", "big")
WAIT = 600  # seconds, for another program's transaction

_SCHEMA = [
    # `content` is JSON. The hashes are in hexadecimal, as SQLite has no unsigned integers.
    """CREATE TABLE examples (
        component TEXT, id INTEGER, digest TEXT, checksum TEXT, kind TEXT, content TEXT,
        PRIMARY KEY (component, id, digest, checksum))""",
    # `model` is the checksum of a component's file. Without `ties`, it is one that was there before us.
    "CREATE TABLE models (component TEXT, model BLOB, ties BLOB, PRIMARY KEY (component, model))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_KEY = "component = ? AND id = ? AND digest = ? AND checksum = ?"


class Saved(NamedTuple):
    """One component, ready to be written."""

    packed: bytes
    store: ExampleStore
    private: Private


class Found(NamedTuple):
    """What the file has for one component."""

    examples: list[StoredExample]
    is_known: bool  # Whether it was written for this very model, or while this one was in the folder.
    private: Private | None


def path_beside(folder: Path) -> Path:
    return folder.with_name(folder.name + SUFFIX)


def _hex(value: int) -> str:
    return f"{value:016x}"


class ExamplesFile:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.connection = connection

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, create: bool = False) -> Iterator["ExamplesFile"]:
        if create:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        try:
            with closing(
                sqlite3.connect(f"{path.as_uri()}?mode=rw", WAIT, uri=True, isolation_level=None)
            ) as link:
                link.execute("PRAGMA secure_delete = ON")  # What is forgotten leaves the disk.
                yield cls(path, link)
        except sqlite3.Error as error:
            raise ValueError(
                f"cannot use the examples file {path}: {error}. Restore it, or move it away."
            ) from None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.connection:
            if not self._has_tables() and write:
                for statement in _SCHEMA:
                    self.connection.execute(statement)
            yield

    def _has_tables(self) -> bool:
        """False for a file that a killed writer has left empty."""
        if not self.connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        with reading(f"the examples file {self.path}", "Move it away."):
            [application] = self.connection.execute("PRAGMA application_id").fetchone()
            require(application == APPLICATION_ID, "it is another program's database")
            [version] = self.connection.execute("PRAGMA user_version").fetchone()
            require(version <= FORMAT_VERSION, f"it has format version {version}; upgrade spacy-sknn")
        return True

    def components(self) -> list[str]:
        rows = self.connection.execute("SELECT DISTINCT component FROM models") if self._has_tables() else ()
        return [name for [name] in rows]

    def examples(self, component: str) -> list[StoredExample]:
        rows = self.connection.execute(
            "SELECT content FROM examples WHERE component = ? ORDER BY id", [component]
        )
        with reading(f"the examples file {self.path}", "Restore it, or move it away."):
            return [load_example(json.loads(content)) for [content] in rows]

    def find(self, component: str, packed: bytes) -> Found:
        examples = self.examples(component)
        query = "SELECT ties FROM models WHERE component = ? AND model = ?"
        row = self.connection.execute(query, [component, checksum_of(packed)]).fetchone()
        with reading(f"the examples file {self.path}", "Restore it, or move it away."):
            return Found(
                examples, row is not None, Private(unpack(row[0]), examples) if row and row[0] else None
            )

    def _keys(self, component: str) -> list[tuple[int, str, str, str]]:
        query = "SELECT id, digest, checksum, kind FROM examples WHERE component = ?"
        return self.connection.execute(query, [component]).fetchall()

    def n_strangers(self, component: str, store: ExampleStore) -> int:
        """How many of its examples the store neither has nor has forgotten."""
        forgotten = {(i, _hex(digest)) for i, digest in store.forgotten}
        n = 0
        for example_id, digest, checksum, kind in self._keys(component):
            if (example_id, digest) in forgotten or (example_id, _hex(0)) in forgotten:
                continue
            held = store.get(example_id)
            is_same = held is not None and _hex(held.digest) == digest and held.kind == kind
            n += not (is_same and held and (kind == "corpus" or checksum in (_hex(held.checksum), _hex(0))))
        return n

    def copy_aside(self) -> Path:
        """A copy under a free name, such as model.1.examples."""
        names = (self.path.with_suffix(f".{n}{SUFFIX}") for n in count(1))
        aside = next(name for name in names if not name.exists())
        with ExamplesFile.open(aside, create=True) as other:
            self.connection.backup(other.connection)
        return aside

    def add(self, saved: Mapping[str, Saved], replaced: Mapping[str, bytes]) -> None:
        """replaced: the files of the components that are in the folder now."""
        for component, packed in replaced.items():
            self.connection.execute(
                "INSERT OR IGNORE INTO models VALUES (?, ?, NULL)", [component, checksum_of(packed)]
            )
        for component, (packed, _, private) in saved.items():
            model = [component, checksum_of(packed), pack(private.ties)]
            self.connection.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?)", model)
            rows = (
                (component, e.id, _hex(e.digest), _hex(e.checksum), e.kind, json.dumps(save_example(e)))
                for e in private.examples
            )
            self.connection.executemany(
                "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
                "SET content = excluded.content, kind = excluded.kind WHERE content != excluded.content",
                rows,
            )

    def prune(self, saved: Mapping[str, Saved], others: list[str]) -> None:
        """Keep only what the saved components have. others: components to remove whole."""
        for component in others:
            self.connection.execute("DELETE FROM examples WHERE component = ?", [component])
            self.connection.execute("DELETE FROM models WHERE component = ?", [component])
        for component, (packed, store, _) in saved.items():
            query = "DELETE FROM models WHERE component = ? AND model != ?"
            self.connection.execute(query, [component, checksum_of(packed)])
            held = {(example.id, _hex(example.digest), _hex(example.checksum)) for example in store}
            stale = [(component, *key[:3]) for key in self._keys(component) if key[:3] not in held]
            self.connection.executemany(f"DELETE FROM examples WHERE {_KEY}", stale)
