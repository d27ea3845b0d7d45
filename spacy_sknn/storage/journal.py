"""The tables that `sknn annotate` keeps in an examples file.

Saving a pipeline is too slow to do for each answer, so an answer is first written here as a change.
Loading replays the changes that the saved model lacks, and saving removes those that it has.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..model.examples import ExampleStore
from ..model.teach.reconcile import Change
from .container import reading
from .examples import load_example, save_example
from .examples_file import ExamplesFile

# Only `changes` holds text. Hashes are in hexadecimal, as SQLite has no unsigned integers.
_TABLES = {
    "changes": "digest TEXT, first_id INTEGER, lessons TEXT, PRIMARY KEY (component, digest)",
    "answers": """key TEXT, number INTEGER, status TEXT, n_right INTEGER, n_suggested INTEGER,
        n_given INTEGER, PRIMARY KEY (component, key)""",
    "labels": "name TEXT, PRIMARY KEY (component, name)",
    "raw_text": "n_characters INTEGER, PRIMARY KEY (component)",
    "scores": "n_answers INTEGER, score REAL, PRIMARY KEY (component, n_answers)",
}


class Answer(NamedTuple):
    """What the annotator did with a sentence, with counts of the spans or tags first suggested for it."""

    key: str
    number: int  # Later answers have higher numbers.
    status: str  # "accepted" or "skipped"
    n_right: int = 0
    n_suggested: int = 0
    n_given: int = 0


class Journal:
    """One component's rows. Use it inside a transaction of the file."""

    def __init__(self, file: ExamplesFile, component: str) -> None:
        self._path = file.path
        self._execute = file.connection.execute
        self._component = component

    @classmethod
    @contextmanager
    def open(cls, path: Path, component: str) -> Iterator["Journal"]:
        """Open a component's journal in a transaction, which is on the disk when the body ends."""
        with ExamplesFile.open(path) as file, file.transaction(write=True):
            journal = cls(file, component)
            for table, columns in _TABLES.items():
                journal._execute(f"CREATE TABLE IF NOT EXISTS {table} (component TEXT, {columns})")
            yield journal

    def _exists(self) -> bool:
        return bool(self._execute("SELECT 1 FROM sqlite_master WHERE name = 'changes'").fetchone())

    def _rows(self, table: str, order: str) -> list[tuple]:
        query = f"SELECT * FROM {table} WHERE component = ? ORDER BY {order}"
        return [row[1:] for row in self._execute(query, [self._component])] if self._exists() else []

    def _put(self, table: str, *values: object) -> None:
        marks = ", ?" * len(values)
        self._execute(f"INSERT OR REPLACE INTO {table} VALUES (?{marks})", [self._component, *values])

    def _delete(self, table: str, column: str, value: str) -> None:
        self._execute(f"DELETE FROM {table} WHERE component = ? AND {column} = ?", [self._component, value])

    def changes(self) -> list[Change]:
        """Return the changes that no save has taken in yet, oldest first."""
        with reading(f"the examples file {self._path}", "Restore it, or move it away."):
            return [
                Change(int(digest, 16), first_id, tuple(map(load_example, json.loads(lessons))))
                for digest, first_id, lessons in self._rows("changes", "first_id")
            ]

    def add_change(self, change: Change) -> None:
        """Record a change, in place of any earlier one for the same words."""
        lessons = json.dumps(list(map(save_example, change.lessons)))
        self._put("changes", f"{change.digest:x}", change.first_id, lessons)

    def settle(self, store: ExampleStore) -> None:
        """Remove the changes that this saved store has."""
        for change in self.changes():
            if change.is_made(store):
                self._delete("changes", "digest", f"{change.digest:x}")

    def clear(self) -> None:
        """Remove all of the component's rows."""
        for table in _TABLES if self._exists() else ():
            self._delete(table, "component", self._component)

    def answers(self) -> list[Answer]:
        return [Answer(*row) for row in self._rows("answers", "number")]

    def set_answer(self, key: str, answer: Answer | None) -> None:
        """Record a sentence's answer, or remove it if `answer` is None."""
        if answer is None:
            self._delete("answers", "key", key)
        else:
            self._put("answers", *answer)

    def labels(self) -> list[str]:
        """Return the labels that were added on the page, oldest first."""
        return [name for [name] in self._rows("labels", "rowid")]

    def add_label(self, name: str) -> None:
        self._put("labels", name)

    def raw_text_size(self) -> int | None:
        """Return how many characters of the page's texts gave the word vectors, or None if they gave none."""
        return next((size for [size] in self._rows("raw_text", "rowid")), None)

    def set_raw_text_size(self, n_characters: int) -> None:
        self._put("raw_text", n_characters)

    def scores(self) -> dict[int, float]:
        """Return the scores on the dev set, by the number of answers."""
        return dict(self._rows("scores", "n_answers"))

    def add_score(self, n_answers: int, score: float) -> None:
        self._put("scores", n_answers, score)


def count_unlearned(file: ExamplesFile, stores: Mapping[str, ExampleStore]) -> int:
    """Count the answers that would be lost if these stores, by component, were all that is kept."""
    return sum(
        not change.is_learned(store)
        for name, store in stores.items()
        for change in Journal(file, name).changes()
    )


def settle(file: ExamplesFile, stores: Mapping[str, ExampleStore], *, starts_anew: bool) -> None:
    """Remove the changes that the saved stores have, or all rows if they replace another pipeline's."""
    for name, store in stores.items():
        if starts_anew:
            Journal(file, name).clear()
        else:
            Journal(file, name).settle(store)
