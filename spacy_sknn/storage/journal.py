"""The tables that `sknn annotate` and `sknn serve` keep in an examples file.

Saving a pipeline is too slow to do for each answer, so an answer is first written here as a change.
Loading replays the changes that the saved model lacks, and saving removes those that it has.
"""

import json
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..model.examples import ExampleStore, StoredExample
from ..model.teach.reconcile import Change
from .container import reading
from .examples import load_example, save_example
from .examples_file import ExamplesFile

# Only `changes` and `edits` hold text. Hashes are in hexadecimal, as SQLite has no unsigned integers.
_TABLES = {
    "changes": "digest TEXT, first_id INTEGER, lessons TEXT, PRIMARY KEY (component, digest)",
    "edits": "first_id INTEGER, forgotten TEXT, lessons TEXT, PRIMARY KEY (component, first_id, forgotten)",
    "annotations": """project TEXT, id INTEGER, task INTEGER, time REAL, lesson INTEGER, digest TEXT,
        PRIMARY KEY (component, project, id)""",
    "answers": """key TEXT, number INTEGER, status TEXT, n_right INTEGER, n_suggested INTEGER,
        n_given INTEGER, PRIMARY KEY (component, key)""",
    "confirmed": "key TEXT, claims TEXT, PRIMARY KEY (component, key)",
    "labels": "name TEXT, PRIMARY KEY (component, name)",
    "raw_text": "n_characters INTEGER, PRIMARY KEY (component)",
    "scores": "n_answers INTEGER, score REAL, PRIMARY KEY (component, n_answers)",
    "settings": "name TEXT, value TEXT, PRIMARY KEY (component, name)",
}


class Answer(NamedTuple):
    """What the annotator did with a sentence, with counts of the spans or tags first suggested for it."""

    key: str
    number: int  # Later answers have higher numbers.
    status: str  # "accepted" or "skipped"
    n_right: int = 0
    n_suggested: int = 0
    n_given: int = 0
    confirmed: tuple[tuple[int, int, str], ...] = ()  # Labels that an audit disputed, and that were kept.


class TaughtAnnotation(NamedTuple):
    """The last known state of an annotation in Label Studio, with the lesson that stands for it."""

    id: int
    task: int | None
    time: float
    lesson: int | None = None
    digest: str = ""  # The lesson's.

    def is_held_by(self, store: ExampleStore) -> bool:
        """Return whether the store has its lesson, which may have been forgotten by its id."""
        held = None if self.lesson is None else store.get(self.lesson)
        return held is not None and f"{held.digest:x}" == self.digest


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

    def _exists(self, table: str) -> bool:
        return bool(self._execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone())

    def _rows(self, table: str, order: str) -> list[tuple]:
        query = f"SELECT * FROM {table} WHERE component = ? ORDER BY {order}"
        return [row[1:] for row in self._execute(query, [self._component])] if self._exists(table) else []

    def _put(self, table: str, *values: object) -> None:
        marks = ", ?" * len(values)
        self._execute(f"INSERT OR REPLACE INTO {table} VALUES (?{marks})", [self._component, *values])

    def _delete(self, table: str, column: str, value: str) -> None:
        self._execute(f"DELETE FROM {table} WHERE component = ? AND {column} = ?", [self._component, value])

    def changes(self) -> list[Change]:
        """Return the changes that no save has taken in yet, oldest first."""
        with reading(f"the examples file {self._path}", "Restore it, or move it away."):
            changes = [
                Change(int(digest, 16), first_id, _load_lessons(lessons))
                for digest, first_id, lessons in self._rows("changes", "first_id")
            ]
            changes += [
                Change(None, first_id, _load_lessons(lessons), tuple(map(tuple, json.loads(forgotten))))
                for first_id, forgotten, lessons in self._rows("edits", "rowid")
            ]
        return sorted(changes, key=lambda change: change.first_id)

    def add_change(self, change: Change) -> None:
        """Record a change. One for certain words takes the place of any earlier one for those."""
        lessons = json.dumps(list(map(save_example, change.lessons)))
        if change.digest is None:
            self._put("edits", change.first_id, json.dumps(change.forgotten), lessons)
        else:
            self._put("changes", f"{change.digest:x}", change.first_id, lessons)

    def settle(self, store: ExampleStore) -> None:
        """Remove the changes that this saved store has."""
        for change in self.changes():
            if not change.is_made(store):
                continue
            if change.digest is None:
                query = "DELETE FROM edits WHERE component = ? AND first_id = ? AND forgotten = ?"
                self._execute(query, [self._component, change.first_id, json.dumps(change.forgotten)])
            else:
                self._delete("changes", "digest", f"{change.digest:x}")

    def clear(self) -> None:
        """Remove all of the component's rows."""
        for table in filter(self._exists, _TABLES):
            self._delete(table, "component", self._component)

    def answers(self) -> list[Answer]:
        """Return the answers, oldest first."""
        claims = {key: tuple(map(tuple, json.loads(some))) for key, some in self._rows("confirmed", "key")}
        answers = (Answer(*row) for row in self._rows("answers", "number"))
        return [answer._replace(confirmed=claims.get(answer.key, ())) for answer in answers]

    def set_answer(self, key: str, answer: Answer | None) -> None:
        """Record a sentence's answer, or remove it if `answer` is None."""
        self._delete("answers", "key", key)
        self._delete("confirmed", "key", key)
        if answer:
            self._put("answers", *answer[:-1])
        if answer and answer.confirmed:
            self._put("confirmed", key, json.dumps(answer.confirmed))

    def annotation(self, project: str, annotation_id: int) -> TaughtAnnotation | None:
        """Return what is known of one of a Label Studio project's annotations."""
        query = "SELECT * FROM annotations WHERE component = ? AND project = ? AND id = ?"
        row = self._execute(query, [self._component, project, annotation_id]).fetchone()
        return row and TaughtAnnotation(*row[2:])

    def annotations_of(self, project: str, tasks: Container[int]) -> list[int]:
        """Return the ids of the known annotations of these tasks."""
        query = "SELECT id, task FROM annotations WHERE component = ? AND project = ?"
        return [found for found, task in self._execute(query, [self._component, project]) if task in tasks]

    def set_annotation(self, project: str, annotation: TaughtAnnotation) -> None:
        self._put("annotations", project, *annotation)

    def labels(self) -> list[str]:
        """Return the labels that the page offers, in order."""
        return [name for [name] in self._rows("labels", "rowid")]

    def set_labels(self, names: Iterable[str]) -> None:
        self._delete("labels", "component", self._component)
        for name in names:
            self._put("labels", name)

    def setting(self, name: str) -> Any:
        """Return a value that a server keeps from one run to the next, or None."""
        return json.loads(dict(self._rows("settings", "name")).get(name, "null"))

    def set_setting(self, name: str, value: Any) -> None:
        self._put("settings", name, json.dumps(value))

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

    def drop_scores(self, *, after: int) -> None:
        """Remove the scores for more than this many answers."""
        self._execute("DELETE FROM scores WHERE component = ? AND n_answers > ?", [self._component, after])


def _load_lessons(data: str) -> tuple[StoredExample, ...]:
    return tuple(map(load_example, json.loads(data)))


def read_setting(path: Path, name: str) -> dict[str, Any]:
    """Return a setting's value by component, without changing the file. That need not exist."""
    if not path.is_file():
        return {}
    with ExamplesFile.open(path) as file, file.transaction(write=False):
        if not Journal(file, "")._exists("settings"):
            return {}
        rows = file.connection.execute("SELECT component, value FROM settings WHERE name = ?", [name])
        return {component: json.loads(value) for component, value in rows}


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
