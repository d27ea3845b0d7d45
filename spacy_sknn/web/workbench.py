"""The state behind the page: which sentence comes next, and answering it."""

from collections.abc import Sequence
from threading import RLock
from typing import Any, NamedTuple
from uuid import uuid4
from zlib import crc32

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..model.examples import StoredExample
from ..model.model import Model
from ..server.keeper import Keeper
from ..storage.journal import Answer
from .answers import Answers, Given
from .labelling import Labeller
from .labels import Labels
from .marks import Mark, carried, outer_and_inner, read_marks, spelled, without_splits, word_bounds
from .picker import Picker
from .pool import Pool, key_of

JOINT = "+"  # It stands between the keys in the address of joined sentences.


class Conflict(ValueError):
    """The error for a request about a sentence that has changed since the page showed it."""


class Sentence(NamedTuple):
    """A sentence that the page can show, from the pool or from the model's examples."""

    key: str
    address: str  # What the page calls it: its key, or those of the sentences that it joins.
    text: Text
    origin: Origin | None
    place: range | None  # None for an example that is not in the pool.

    @property
    def string(self) -> str:
        return spelled(self.text)


class LastLesson(NamedTuple):
    """The last accepted answer, with the model before it."""

    address: str
    names: set[str]  # The text of the marks that the answer added or took away.
    before: Model


class Workbench:
    """An annotation session over one pool and one component. Several threads may call its methods."""

    def __init__(self, keeper: Keeper, labeller: Labeller, pool: Pool, labels: Sequence[str]) -> None:
        """Resume the session from the journal.

        labels: labels to offer, before those of the last run and of the component.
        """
        self.keeper = keeper
        self.labeller = labeller
        self.pipe = labeller.pipe
        self.pool = pool
        self.lock = RLock()
        self.answers = Answers(keeper)
        self.labels = Labels(keeper, labeller, labels)
        self.last_lesson: LastLesson | None = None
        with keeper.journal() as journal:
            self.scores = journal.scores()
            self.project = journal.setting("project") or uuid4().hex  # The browser files its edits under it.
            journal.set_setting("project", self.project)
        self._replaced: dict[tuple[str, int], dict[str, Given]] = {}  # For undoing, by key and number.
        self._joins: dict[str, list[range]] = {}  # The places of each answer that joins sentences.
        self._joined: dict[int, range] = {}  # The same, by the index of each of those sentences.
        self._covered: set[str] = set()  # The keys of the sentences that occur only in those places.
        for key in self.answers.by_key.keys() - pool.index_of.keys():
            self._find_joins(key)
        self._cover()
        # The addresses that come before any new pick.
        self._waiting = [
            self.sentence(a.key).address for a in self.answers.accepted if self.is_respaced(a.key)
        ]
        self.picker = Picker(pool, self.pipe, self.is_done)

    @property
    def model(self) -> Model:
        return self.pipe.holder.model

    # Sentences

    def is_done(self, key: str) -> bool:
        """Return whether the sentence is labelled or skipped, alone or joined to another."""
        return key in self.answers or key in self._covered

    def n_left(self) -> int:
        """Count the pool's distinct sentences that are not done."""
        done = self._covered.union(self.answers.by_key, self.answers.digests)
        return len(self.pool.index_of) - sum(map(self.pool.index_of.__contains__, done))

    def places(self, key: str) -> list[range]:
        """Return the places in the pool that have the sentence."""
        return self._joins.get(key) or [range(index, index + 1) for index in self.pool.indices(key)]

    def is_in_pool(self, key: str) -> bool:
        return key in self.pool.index_of or bool(self._joins.get(key))

    def is_respaced(self, key: str) -> bool:
        """Return whether the texts now part the words of an answered sentence otherwise than they did."""
        if key not in self.answers.by_key or not (labelled := self.answers.labelled(key)):
            return False
        words = spelled(labelled[0]).split()
        now = [self.pool.at(place).text.split() for place in self.places(key)]
        return bool(now) and words not in now

    def sentence(self, address: Any) -> Sentence:
        """Look up a sentence, or raise ValueError. One that has been joined to another comes with it."""
        keys = address.split(JOINT) if isinstance(address, str) else [""]
        if len(keys) > 1:
            place = self.pool.place_of(keys)
        else:
            places = self.places(keys[0])
            alone = (place for place in places if self._joined.get(place.start, place) == place)
            place = next(alone, None) or (self._joined[places[0].start] if places else None)
        entry = place and self.pool.at(place)
        key = key_of([entry.text]) if entry else address
        examples = self.answers.examples(key) if isinstance(key, str) else []
        address = self.address_of(place) if place else key
        if examples and examples[-1].text and not (entry and key in self.answers.by_key):
            return Sentence(key, address, without_splits(examples[-1].text), examples[-1].origin, place)
        if not entry:
            raise ValueError("that sentence is not among the texts or the answers.")
        return Sentence(key, address, self.pool.tokenized(entry), entry.origin, place)

    def address_of(self, place: range) -> str:
        return JOINT.join(self.pool.keys[place.start : place.stop])

    def widened(self, place: range, step: int) -> range | None:
        """Return a place with the sentence after it, or before it if `step` is -1, if they can be joined."""
        index = place.stop if step > 0 else place.start - 1
        other = self._joined.get(index, range(index, index + 1))
        wider = range(min(place.start, other.start), max(place.stop, other.stop))
        return wider if self.pool.is_place(wider) else None

    def parts(self, sentence: Sentence) -> list[range]:
        """Return the places of the sentences and earlier joins that a joined sentence is made of."""
        place = sentence.place or range(0)
        parts = dict.fromkeys(self._joined.get(index, range(index, index + 1)) for index in place)
        return [part for part in parts if part != place and part[0] in place and part[-1] in place]

    def version(self, sentence: Sentence) -> str:
        """Return a stamp of the sentence's text and last answer. The page sends it back with the next."""
        return f"{self.answers.number(sentence.key)}-{crc32(sentence.string.encode()):x}"

    def taught_marks(self, sentence: Sentence, *, inner: bool = False) -> list[Mark] | None:
        """Return the sentence's outermost taught marks, or else the others, or None if it is unlabelled."""
        if not (labelled := self.answers.labelled(sentence.key)):
            return None
        marks = carried(self.labeller.marks_of(*labelled, inner=inner), spelled(labelled[0]), sentence.string)
        words = set(word_bounds(sentence.text))
        return [mark for mark in marks if self.labeller.has_spans or mark[:2] in words]

    def given_marks(self, sentence: Sentence) -> list[Mark] | None:
        """Return the taught marks, with those of an extended base that the answer left standing."""
        marks = self.taught_marks(sentence)
        if marks is None or not self.pipe.target.extends:
            return marks
        inherited = self.labeller.suggest(sentence.text, ()).inherited
        return sorted(marks + [mark for mark in inherited if not any(map(mark.overlaps, marks))])

    def current(self) -> Sentence | None:
        """Return the sentence to label, or None if none is left. It stays the same until it is answered."""
        with self.lock:
            if not self._waiting and (index := self.picker.pick()) is not None:
                self._waiting.append(self.pool.keys[index])
            return self.sentence(self._waiting[0]) if self._waiting else None

    # Answers

    def accept(self, address: Any, version: Any, given: Any, suggested: Any, confirmed: Any) -> int | None:
        """Validate an answer, teach it to the component, and record it in the journal.

        Return its number, or None if the sentence has just this answer already, as when it is sent again.
        version: the sentence's version when the page showed it.
        given: the marks, as [start, end, label] lists, followed by any that lie inside them.
        suggested: the marks that the page showed at first.
        confirmed: labels that the audit disputed, and that the annotator has looked at.
        """
        with self.lock:
            sentence = self.sentence(address)
            string = sentence.string
            if version != self.version(sentence) and self._has_answer(sentence, given):
                return None
            self._check_version(sentence, version)
            marks = read_marks(given, string, self.pipe.target.max_depth)
            theirs = self.labeller.base_marks(sentence.text)
            if strange := [m.label for m in marks if m.label not in self.labels.names and m not in theirs]:
                raise ValueError(f"there is no label {strange[0]!r:.80}. Add it first.")
            taught = self.taught_marks(sentence)
            lesson = self.labeller.lesson(sentence.text, marks, theirs, sentence.origin)

            ours = set(outer_and_inner(marks)[0]).difference(theirs)
            shown = set(read_marks(suggested, string) if taught is None else taught).difference(theirs)
            answer, examples = self.answers.get(sentence.key)
            if taught is None:
                answer = Answer(sentence.key, 0, "accepted", len(shown & ours), len(shown), len(ours))
            answer = answer or Answer(sentence.key, 0, "accepted")
            answer = answer._replace(confirmed=(*answer.confirmed, *read_marks(confirmed, string)))
            corpus = [e for e in examples if e.kind == "corpus" and e.digest == lesson.digest]
            before = self.model
            number = self._answer(sentence, answer, [*corpus, lesson])
            names = {string[start:end] for start, end, _ in shown ^ ours}
            self.last_lesson = LastLesson(sentence.address, names, before)
            return number

    def skip(self, address: Any, version: Any) -> int | None:
        """Skip a sentence, or each of those that it joins. Return the answer's number, if any was open."""
        with self.lock:
            sentence = self.sentence(address)
            self._check_version(sentence, version)
            self._stop_waiting(sentence)
            number = self.answers.next_number
            replaced = {key: Given() for key in sentence.address.split(JOINT) if not self.is_done(key)}
            for key in replaced:
                self._put(key, Given(Answer(key, number, "skipped")))
            self._replaced[sentence.key, number] = replaced
            return number if replaced else None

    def undo(self, address: Any, number: Any) -> Sentence:
        """Take back an answer of this run, and return its sentence. If that is then open, it comes next."""
        with self.lock:
            key = self.sentence(address).key
            if not isinstance(number, int) or not self._replaced.get((key, number)):
                raise ValueError("that answer can no longer be undone. You can change it under Answers.")
            if number != max(map(self.answers.number, self._replaced[key, number])):
                raise Conflict("that sentence has been answered again in another tab, so its answer stays.")
            for other, given in reversed(self._replaced[key, number].items()):
                self._put(other, given)
            del self._replaced[key, number]
            self.last_lesson = None
            n_accepted = len(self.answers.accepted)
            with self.keeper.journal() as journal:
                journal.drop_scores(after=n_accepted)
                self.scores = journal.scores()
            sentence = self.sentence(address)
            if not self.is_done(key):
                self._waiting.insert(0, sentence.address)
            return sentence

    def replace_label(self, old: Any, new: Any) -> None:
        """Rename or remove a label. The answers so far become final, as undoing one could bring it back."""
        with self.lock:
            self.labels.replace(old, new)
            self.answers = Answers(self.keeper)
            self._replaced.clear()
            self.last_lesson = None

    def _has_answer(self, sentence: Sentence, given: Any) -> bool:
        marks = self.given_marks(sentence)
        if marks is None or self.is_respaced(sentence.key):
            return False
        return bool(given == list(map(list, marks + (self.taught_marks(sentence, inner=True) or []))))

    def _check_version(self, sentence: Sentence, version: Any) -> None:
        if version != self.version(sentence):
            raise Conflict("this sentence has changed since it was shown, as in another tab.")

    def _answer(self, sentence: Sentence, answer: Answer, examples: Sequence[StoredExample]) -> int:
        """Record an answer, in place of those for any sentences that it joins, and return its number."""
        number = self.answers.next_number
        parts = {key_of([self.pool.at(part).text]) for part in self.parts(sentence)}
        places = {key: self.places(key) for key in parts if key in self.answers.by_key}
        replaced = {sentence.key: self.answers.get(sentence.key)}
        self._put(sentence.key, Given(answer._replace(number=number), examples))
        inside = {index for place in self.places(sentence.key) for index in place}
        for key, own in places.items():
            if all(inside.issuperset(place) for place in own):
                replaced[key] = self.answers.get(key)
                self._put(key, Given())
        self._replaced[sentence.key, number] = replaced
        self._stop_waiting(sentence)
        return number

    def _stop_waiting(self, sentence: Sentence) -> None:
        keys = set(sentence.address.split(JOINT))
        self._waiting = [address for address in self._waiting if keys.isdisjoint(address.split(JOINT))]

    def _put(self, key: str, given: Given) -> None:
        self.answers.put(key, given)
        if key not in self.pool.index_of:
            self._find_joins(key)
            self._cover()

    def _find_joins(self, key: str) -> None:
        labelled = self.answers.labelled(key)
        self._joins[key] = self.pool.places(spelled(labelled[0])) if labelled else []

    def _cover(self) -> None:
        """Work out which of the pool's sentences the joined answers hold. The longest join counts."""
        places = sorted((place for places in self._joins.values() for place in places), key=len)
        self._joined = {index: place for place in places for index in place}
        keys = {self.pool.keys[index] for index in self._joined}
        self._covered = {key for key in keys if all(i in self._joined for i in self.pool.indices(key))}
