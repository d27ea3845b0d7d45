"""The state behind the page: the labels, the answers so far, and the sentence that is up."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event, RLock
from typing import Any, NamedTuple

from ..doc.tokens import Text
from ..model.examples import Origin, StoredExample
from ..model.gold import Gold
from ..model.model import Model
from ..pipeline.answers import is_roughly_trained, model_of, teach
from ..storage.examples_corpus import labels_in_force, without_blanks
from ..storage.journal import Answer, Change, Journal
from .labelling import Labeller, Mark, Suggestion, read_marks
from .picker import Picker
from .pool import Pool, key_of


class Conflict(ValueError):
    """The sentence has had another answer since this page was shown it."""


class Sentence(NamedTuple):
    key: str
    text: Text
    origin: Origin | None
    place: int | None  # Its index in the pool. An example from elsewhere has none.


class Step(NamedTuple):
    """An answer, with what it takes to undo it."""

    sentence: Sentence
    marks: list[Mark] | None  # None for a skip.
    earlier_answer: Answer | None
    earlier_lessons: list[StoredExample]


class Lesson(NamedTuple):
    """The last answer that taught something."""

    sentence: Sentence
    corrected: list[Mark]  # The marks that the answer added or took away.
    before: Model
    after: Model


class Workbench:
    """Its methods may be called from several threads."""

    def __init__(self, labeller: Labeller, pool: Pool, path: Path, labels: Iterable[str]) -> None:
        """path: the examples file. labels: those to offer, besides the ones that are known already."""
        self.labeller = labeller
        self.pipe = labeller.pipe
        self.pool = pool
        self.path = path
        self.lock = RLock()
        self.changed = Event()  # Set whenever the model has changed.
        self.last_lesson: Lesson | None = None
        self.is_rough = False  # The metric is the one that a first lesson made in haste.
        sentences = self.model.examples.sentences
        self._digests = {key_of(example.text.words): example.digest for example in sentences if example.text}
        with self.journal() as journal:
            added = journal.labels()
            answers = journal.answers()
            self.scores = journal.scores()
        # An answer whose lesson has been forgotten since is open again.
        self.answers = {a.key: a for a in answers if a.status == "skipped" or a.key in self._digests}
        self._last_number = answers[-1].number if answers else 0
        # In this order, each label has the key that it had in the last run of the same command.
        known = [label for label in self.pipe.labels if label not in added]
        self.labels = list(dict.fromkeys([*labels, *known, *added]))
        self._steps: list[Step] = []
        self._suggested: dict[str, Suggestion] = {}
        self._current: str | None = None
        self.picker = Picker(pool, self.pipe, self.is_done)

    @property
    def model(self) -> Model:
        return model_of(self.pipe)

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def journal(self) -> AbstractContextManager[Journal]:
        return Journal.open(self.path, self.pipe.name)

    def add_label(self, name: str) -> None:
        with self.lock:
            if name not in self.labels:
                with self.journal() as journal:
                    journal.add_label(name)
                self.labels = [*self.labels, name]

    # Sentences

    def copies(self, key: str) -> list[StoredExample]:
        """The examples with this sentence's words."""
        return self.model.examples.copies(self._digests[key]) if key in self._digests else []

    def is_done(self, key: str) -> bool:
        return key in self.answers or bool(self.copies(key))

    def sentence(self, key: Any) -> Sentence:
        index = self.pool.index_of.get(key) if isinstance(key, str) else None
        for example in reversed(self.copies(key) if isinstance(key, str) else ()):
            if example.text:
                return Sentence(key, without_blanks(example.text), example.origin, index)
        if index is None:
            raise ValueError("that sentence is not among the texts or the answers.")
        entry = self.pool.entries[index]
        return Sentence(key, self.pool.tokens(index), Origin(entry.file, entry.line), index)

    def given_marks(self, key: str) -> list[Mark] | None:
        """None if the sentence has no labels yet."""
        if not (copies := self.copies(key)):
            return None
        return self.labeller.marks_of(labels_in_force(self.model.examples, copies, self.labeller.scheme))

    def version(self, key: str) -> int:
        return self.answers[key].number if key in self.answers else 0

    def current(self) -> Sentence | None:
        """The sentence to label now, which stays the same until it is answered. None if there is none."""
        with self.lock:
            if self._current is None or self.is_done(self._current):
                index = self.picker.pick()
                self._current = None if index is None else self.pool.keys[index]
            return None if self._current is None else self.sentence(self._current)

    def suggest(self, sentence: Sentence) -> Suggestion:
        """It is remembered, so that the answer can be compared with what was shown."""
        suggestion = self._suggested[sentence.key] = self.labeller.suggest(sentence.text, self.labels)
        return suggestion

    # Answers

    def accept(self, key: Any, given: Any, version: Any) -> None:
        with self.lock:
            sentence = self._unchanged(key, version)
            n_words = len(sentence.text.words)
            marks = read_marks(given, n_words, self.labels, has_spans=self.labeller.has_spans)
            labels = self.labeller.labels_for(sentence.text, marks, self.labels)
            [lesson] = Gold([sentence.text], [labels], origins=[sentence.origin]).examples("lesson", 0)
            answer = Answer(key, self._last_number + 1, "accepted")
            earlier = self.answers.get(key)
            shown = self.given_marks(key)
            if shown is None:
                shown = (self._suggested.get(key) or self.suggest(sentence)).marks
                n_right = len(set(shown) & set(marks))
                answer = answer._replace(n_right=n_right, n_suggested=len(shown), n_given=len(marks))
            elif earlier:
                answer = earlier._replace(number=answer.number)
            step = Step(sentence, marks, earlier, self.model.examples.lessons.copies(lesson.digest))
            before, after = self._teach(key, lesson.digest, [lesson], answer)
            self.last_lesson = Lesson(sentence, sorted(set(shown) ^ set(marks)), before, after)
            self._steps.append(step)
            self._suggested.pop(key, None)

    def skip(self, key: Any, version: Any) -> None:
        """A sentence that has labels keeps them."""
        with self.lock:
            sentence = self._unchanged(key, version)
            if not self.is_done(key):
                self._write(key, Answer(key, self._last_number + 1, "skipped"))
                self._steps.append(Step(sentence, None, None, []))

    def undo(self) -> Step:
        """Take the last answer back, and put its sentence up again."""
        with self.lock:
            if not self._steps:
                raise ValueError("there is nothing to undo. Earlier answers can be changed under Answers.")
            step = self._steps[-1]
            key = step.sentence.key
            if step.marks is None:
                self._write(key, step.earlier_answer)
            else:
                lessons = [lesson for lesson in step.earlier_lessons if lesson.text]
                self._teach(key, self._digests[key], lessons, step.earlier_answer)
            self.last_lesson = None
            self._current = key
            return self._steps.pop()

    def _unchanged(self, key: Any, version: Any) -> Sentence:
        sentence = self.sentence(key)
        if version != self.version(key):
            raise Conflict("this sentence has been answered in another tab.")
        return sentence

    def _teach(
        self, key: str, digest: int, lessons: Sequence[StoredExample], answer: Answer | None
    ) -> tuple[Model, Model]:
        before, after = teach(self.pipe, digest, lessons, lambda change: self._write(key, answer, change))
        self._digests[key] = digest
        self.is_rough |= is_roughly_trained(before, after)
        self.changed.set()
        return before, after

    def _write(self, key: str, answer: Answer | None, change: Change | None = None) -> None:
        with self.journal() as journal:
            journal.set_answer(key, answer)
            if change:
                journal.add_change(change)
        answers = {other: held for other, held in self.answers.items() if other != key}
        self.answers = answers | {key: answer} if answer else answers  # A new dict, for readers' sake.
        self._last_number += 1
