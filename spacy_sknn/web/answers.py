"""What each sentence has been given: its answer in the journal, and its examples in the model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..doc.tokens import Text
from ..model.examples import StoredExample
from ..model.segmenting import describe_splits
from ..server.keeper import Keeper
from ..storage.examples_corpus import labels_in_force
from ..storage.journal import Answer, Journal
from ..targets.base import Labels
from .marks import spelled
from .pool import key_of
from .search import fold


class Given(NamedTuple):
    """All that is held of one sentence. Putting back an earlier one undoes an answer."""

    answer: Answer | None = None  # None for a sentence of the training set.
    examples: Sequence[StoredExample] = ()


class Answers:
    """The answers and the labelled sentences, by key. One thread at a time may change them."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        sentences = keeper.model.examples.sentences
        # These two are replaced and never changed, as other threads read them.
        self.digests = {key_of(example.text.words): example.digest for example in sentences if example.text}
        with keeper.journal() as journal:
            answers = journal.answers()
        # A sentence counts as unanswered again if its lesson has been forgotten.
        self.by_key = {a.key: a for a in answers if a.status == "skipped" or a.key in self.digests}
        self.next_number = answers[-1].number + 1 if answers else 1
        self._folded: dict[str, str] = {}

    def __contains__(self, key: str) -> bool:
        return key in self.by_key or key in self.digests

    @property
    def accepted(self) -> list[Answer]:
        """The answers that are not skips, oldest first."""
        return sorted((a for a in self.by_key.values() if a.status == "accepted"), key=lambda a: a.number)

    def number(self, key: str) -> int:
        """Return the number of the sentence's last answer, or 0."""
        answer = self.by_key.get(key)
        return answer.number if answer else 0

    def examples(self, key: str) -> list[StoredExample]:
        """Return the model's examples of this sentence that have their text, oldest first."""
        digest = self.digests.get(key)
        copies = [] if digest is None else self._keeper.model.examples.copies(digest)
        return [example for example in copies if example.text]

    def labelled(self, key: str) -> tuple[Text, Labels] | None:
        """Return the sentence's tokens and the labels in force, or None if it has none."""
        if not (examples := self.examples(key)) or not (text := examples[-1].text):
            return None
        model = self._keeper.model
        return text, labels_in_force(model.examples, examples, model.target.schemes[0])

    def containing(self, phrase: str) -> Iterator[str]:
        """Yield the keys of the labelled sentences that have the phrase, last first."""
        needle = fold(phrase)
        for key in reversed(self.digests):
            if key not in self._folded:
                self._folded[key] = "".join(fold(spelled(e.text)) for e in self.examples(key)[-1:] if e.text)
            if needle in self._folded.get(key, ""):
                yield key

    def get(self, key: str) -> Given:
        return Given(self.by_key.get(key), self.examples(key))

    def put(self, key: str, given: Given) -> None:
        """Make the model and the journal hold just this of the sentence."""
        store = self._keeper.model.examples
        held = self.examples(key)
        kept = {example.id for example in given.examples if example.kind == "corpus" and example.id in store}
        lessons = [_as_lesson(e) for e in given.examples if e.kind != "corpus" or e.id not in kept]

        def note(journal: Journal) -> None:
            journal.set_answer(key, given.answer)

        # A span that cuts a token gives other words, and so another digest. The new lesson is written first.
        for digest in (digests := dict.fromkeys(example.digest for example in (*given.examples, *held))):
            self._keeper.teach(digest, [lesson for lesson in lessons if lesson.digest == digest], note)
        if not digests:
            with self._keeper.journal() as journal:
                note(journal)
        if replaced := [
            example.id for example in held if example.kind == "corpus" and example.id not in kept
        ]:
            self._keeper.pipe.forget(replaced, refit=False)
            self._keeper.save_soon()
        self.by_key = _with(self.by_key, key, given.answer)
        self.digests = _with(self.digests, key, given.examples[-1].digest if given.examples else None)
        self.next_number += 1
        self._folded.pop(key, None)


def _as_lesson(example: StoredExample) -> StoredExample:
    return example._replace(kind="lesson", splits=example.text and describe_splits(example.text))


def _with(mapping: dict, key: str, value: object) -> dict:
    """Return a copy that has the value last, or lacks the key if the value is None."""
    copy = dict(mapping)
    copy.pop(key, None)
    if value is not None:
        copy[key] = value
    return copy
