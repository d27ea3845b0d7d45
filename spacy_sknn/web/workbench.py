"""The state behind the page: the labels, the answers so far, and the current sentence."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event, RLock
from typing import Any, NamedTuple

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..model.examples import StoredExample
from ..model.gold import Gold
from ..model.model import Model
from ..model.teach.reconcile import Change
from ..pipeline.holder import is_roughly_trained
from ..storage.examples_corpus import labels_in_force, without_blanks
from ..storage.journal import Answer, Journal
from .labelling import Labeller, Mark, Suggestion, read_marks
from .picker import Picker
from .pool import Pool, key_of


class Conflict(ValueError):
    """The error for an answer to a sentence that another tab has answered since it was shown."""


class Sentence(NamedTuple):
    """A sentence that the page can show, from the pool or from the model's examples."""

    key: str
    text: Text
    origin: Origin | None
    pool_index: int | None  # None for an example that is not in the pool.


class Step(NamedTuple):
    """An entry of the undo stack: an answer, and what it replaced."""

    sentence: Sentence
    marks: list[Mark] | None  # None for a skip.
    earlier_answer: Answer | None
    earlier_lessons: list[StoredExample]


class LastLesson(NamedTuple):
    """The last accepted answer, with the model before and after it."""

    sentence: Sentence
    corrected: list[Mark]  # The marks that the answer added or took away.
    before: Model
    after: Model


class Workbench:
    """An annotation session over one pool and one component. Several threads may call its methods."""

    def __init__(self, labeller: Labeller, pool: Pool, path: Path, labels: Iterable[str]) -> None:
        """Resume the session from the journal.

        path: the examples file, which holds the journal.
        labels: labels to offer, besides those of the component and the journal.
        """
        self.labeller = labeller
        self.pipe = labeller.pipe
        self.pool = pool
        self.path = path
        self.lock = RLock()
        self.changed = Event()  # Set whenever the model has changed.
        self.last_lesson: LastLesson | None = None
        self.is_rough = False  # The metric has had only the first lesson's short training.
        sentences = self.model.examples.sentences
        self._digests = {key_of(example.text.words): example.digest for example in sentences if example.text}
        with self.journal() as journal:
            added = journal.labels()
            answers = journal.answers()
            self.scores = journal.scores()
        # A sentence counts as unanswered again if its lesson has been forgotten.
        self.answers = {a.key: a for a in answers if a.status == "skipped" or a.key in self._digests}
        self._last_number = answers[-1].number if answers else 0
        # This order gives each label the same keyboard shortcut as in the last run of the command.
        known = [label for label in self.pipe.labels if label not in added]
        self.labels = list(dict.fromkeys([*labels, *known, *added]))
        self._steps: list[Step] = []
        self._suggested: dict[str, Suggestion] = {}
        self._current: str | None = None
        self.picker = Picker(pool, self.pipe, self.is_done)

    @property
    def model(self) -> Model:
        return self.pipe.holder.model

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def journal(self) -> AbstractContextManager[Journal]:
        """Open the component's journal of answers."""
        return Journal.open(self.path, self.pipe.name)

    def add_label(self, name: str) -> None:
        """Offer another label, now and in later runs."""
        with self.lock:
            if name not in self.labels:
                with self.journal() as journal:
                    journal.add_label(name)
                self.labels = [*self.labels, name]

    # Sentences

    def copies(self, key: str) -> list[StoredExample]:
        """Return the model's examples with this sentence's words."""
        return self.model.examples.copies(self._digests[key]) if key in self._digests else []

    def is_done(self, key: str) -> bool:
        """Return whether the sentence is labelled or skipped."""
        return key in self.answers or bool(self.copies(key))

    def sentence(self, key: Any) -> Sentence:
        """Look up a sentence by key, in the model's examples and then in the pool, or raise ValueError."""
        index = self.pool.index_of.get(key) if isinstance(key, str) else None
        for example in reversed(self.copies(key) if isinstance(key, str) else ()):
            if example.text:
                return Sentence(key, without_blanks(example.text), example.origin, index)
        if index is None:
            raise ValueError("that sentence is not among the texts or the answers.")
        entry = self.pool.entries[index]
        return Sentence(key, self.pool.tokens(index), Origin(entry.file, entry.line), index)

    def given_marks(self, key: str) -> list[Mark] | None:
        """Return the marks that the sentence has been given, or None if it is unlabelled."""
        if not (copies := self.copies(key)):
            return None
        return self.labeller.marks_of(labels_in_force(self.model.examples, copies, self.labeller.scheme))

    def version(self, key: str) -> int:
        """Return the number of the sentence's last answer, or 0. The page sends it back with the next."""
        return self.answers[key].number if key in self.answers else 0

    def current(self) -> Sentence | None:
        """Return the sentence to label, or None if none is left. It stays the same until it is answered."""
        with self.lock:
            if self._current is None or self.is_done(self._current):
                index = self.picker.pick()
                self._current = None if index is None else self.pool.keys[index]
            return None if self._current is None else self.sentence(self._current)

    def suggest(self, sentence: Sentence) -> Suggestion:
        """Predict the sentence's marks, and remember them for comparison with the answer."""
        suggestion = self._suggested[sentence.key] = self.labeller.suggest(sentence.text, self.labels)
        return suggestion

    # Answers

    def accept(self, key: Any, given: Any, version: Any) -> None:
        """Validate an answer, teach it to the component, and record it in the journal.

        given: the page's marks, as [start, end, label] lists.
        version: the sentence's version when the page showed it.
        """
        with self.lock:
            sentence = self._sentence_at_version(key, version)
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
            self.last_lesson = LastLesson(sentence, sorted(set(shown) ^ set(marks)), before, after)
            self._steps.append(step)
            self._suggested.pop(key, None)

    def skip(self, key: Any, version: Any) -> None:
        """Record that the sentence is skipped, unless it is already labelled or skipped."""
        with self.lock:
            sentence = self._sentence_at_version(key, version)
            if not self.is_done(key):
                self._write(key, Answer(key, self._last_number + 1, "skipped"))
                self._steps.append(Step(sentence, None, None, []))

    def undo(self) -> Step:
        """Undo the last answer, and make its sentence the current one."""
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

    def _sentence_at_version(self, key: Any, version: Any) -> Sentence:
        """Return the sentence, or raise Conflict if it has been answered since that version."""
        sentence = self.sentence(key)
        if version != self.version(key):
            raise Conflict("this sentence has been answered in another tab.")
        return sentence

    def _teach(
        self, key: str, digest: int, lessons: Sequence[StoredExample], answer: Answer | None
    ) -> tuple[Model, Model]:
        """Replace the sentence's lessons and record the answer. Return the model before and after."""
        before, after = self.pipe.holder.replace_lessons(
            digest, lessons, lambda change: self._write(key, answer, change)
        )
        self._digests[key] = digest
        self.is_rough |= is_roughly_trained(before, after)
        self.changed.set()
        return before, after

    def _write(self, key: str, answer: Answer | None, change: Change | None = None) -> None:
        """Write the answer and the model's change to the journal. An answer of None deletes the entry."""
        with self.journal() as journal:
            journal.set_answer(key, answer)
            if change:
                journal.add_change(change)
        answers = {other: held for other, held in self.answers.items() if other != key}
        self.answers = answers | {key: answer} if answer else answers  # A copy: other threads read it.
        self._last_number += 1
