"""The slow work, which no answer waits for: refits, ranking, scoring, raw text, audits and saves."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple, TypeVar

import spacy

from ..core.results import Suspect
from ..doc.tokens import Text
from ..model.examples import StoredExample
from ..model.gold import Gold
from ..model.model import Model
from ..model.raw.fit import SELF_TRAINING_SIZE
from ..model.sample import Sample
from ..model.train.staleness import is_stale
from ..pipeline.answers import metric_of, refit_anew, teach
from ..pipeline.io import write_components
from .labelling import Labeller, Mark
from .picker import FIRST_SAMPLE, SAMPLE
from .workbench import Workbench

T = TypeVar("T")

RANK_EVERY = 5  # answers, unless a refit comes first
RANK_SECONDS = 4.0  # of CPU. The sample grows only while ranking it stays quicker than this.
SAVE_EVERY = 2.0  # seconds, at least
SAVING_SHARE = 0.02  # Of the time. An answer may have to wait for a save, so slow saves are made seldom.
N_RECENT = 100  # Answers that stay lessons when the command stops.


class DevSet(NamedTuple):
    texts: list[Text]
    marks: list[list[Mark]]


class Audit(NamedTuple):
    status: str = "idle"  # or "running", "done" or "failed"
    suspects: Sequence[Suspect] = ()
    last_number: int = 0  # That of the last answer which it took in.
    problem: str = ""


class Background:
    def __init__(
        self, bench: Workbench, folder: Path, dev: DevSet | None, warn: Callable[[Exception], None]
    ) -> None:
        """warn: is told what goes wrong. The answers are safe whatever does, so the work goes on."""
        self.bench = bench
        self.folder = folder
        self.dev = dev
        self.audit = Audit()
        self.is_refitting = False
        self.problems: dict[str, str] = {}
        self.stopped = Event()
        self._warn = warn
        self._saved: Model | None = None
        self._ranked: object = False  # The metric that made the shortlist.
        self._n_ranked = 0
        self._sample_size = FIRST_SAMPLE
        self._threads: list[Thread] = []

    def start(self) -> None:
        self._spawn(self._keep_up)

    def _spawn(self, work: Callable[[], None]) -> None:
        self._threads.append(Thread(target=self._guarded, args=[work], daemon=True))
        self._threads[-1].start()

    def _guarded(self, work: Callable[[], None]) -> None:
        """A problem is reported once, and stands until the same work next succeeds."""
        problem = ""
        try:
            work()
        except (ValueError, OSError, MemoryError) as error:
            problem = str(error)
            if problem != self.problems.get(work.__name__):
                self._warn(error)
        self.problems = self.problems | {work.__name__: problem}

    def stop(self, *, wait: bool) -> None:
        self.stopped.set()
        self.bench.changed.set()
        for thread in self._threads if wait else ():
            thread.join()

    def learn_raw_text(self) -> None:
        """A pipeline keeps the word vectors that it has, unless they came from here and from less text."""
        bench = self.bench
        size = sum(len(bench.pool.entries[index].text) for index in bench.pool.index_of.values())
        with bench.journal() as journal:
            earlier = journal.raw_text_size()
        is_due = bench.model.examples.word_vectors is None or (earlier is not None and earlier < size)
        if is_due and can_refit(bench.model):
            bench.pipe.learn_raw_text(self._giving_way(bench.pool.raw_texts()))
            with bench.journal() as journal:
                journal.set_raw_text_size(size)
            bench.changed.set()

    def _giving_way(self, items: Iterable[T]) -> Iterator[T]:
        """It pauses while a request is being served."""
        for item in items:
            with self.bench.lock:
                pass
            yield item

    def _keep_up(self) -> None:
        """The first sentence and the first answer are seen to before anything slow starts."""
        self.bench.current()
        _warm_up(self.bench.pipe.target.name)
        self._spawn(self.learn_raw_text)
        while not self.stopped.is_set():
            self._guarded(self.catch_up)
            self.bench.changed.wait()
            self.bench.changed.clear()

    def catch_up(self) -> None:
        """Refit if enough has changed, and bring the shortlist and the score up to date."""
        bench = self.bench
        model = bench.model
        # Among so many of its own labels from the last stop, new answers would seldom earn a refit.
        is_resumed = model.examples.sample is not None and self._owns_raw_text()
        if model.is_trained and (is_resumed or bench.is_rough or is_stale(model)):
            self.is_refitting = True
            bench.is_rough = False
            try:
                if is_resumed:
                    refit_anew(bench.pipe, None)
                else:
                    bench.pipe.refit()
            finally:
                self.is_refitting = False
        metric = metric_of(bench.model)
        if metric is not self._ranked or abs(len(bench.answers) - self._n_ranked) >= RANK_EVERY:
            self._n_ranked = len(bench.answers)
            self._rank()
            self._score()
            self._ranked = metric

    def _rank(self) -> None:
        """Slow features get a small sample."""
        while not self.stopped.is_set():
            started = time.thread_time()
            self.bench.picker.rank(self._sample_size)
            if self._sample_size >= SAMPLE or 4 * (time.thread_time() - started) > RANK_SECONDS:
                return
            self._sample_size = min(4 * self._sample_size, SAMPLE)

    def _score(self) -> None:
        bench = self.bench
        if self.dev is None or not bench.model.stages:
            return
        n_answers = sum(answer.status == "accepted" for answer in bench.answers.values())
        score = dev_score(bench.labeller, self.dev)
        with bench.journal() as journal:
            journal.add_score(n_answers, score)
        bench.scores = bench.scores | {n_answers: score}

    def start_audit(self) -> None:
        with self.bench.lock:
            if self.audit.status != "running":
                last_number = max((answer.number for answer in self.bench.answers.values()), default=0)
                self.audit = Audit("running", last_number=last_number)
                self._spawn(self._audit)

    def _audit(self) -> None:
        try:
            if len(self.bench.model.examples.sentences) < 2:
                raise ValueError("each answer is judged by the others, so it takes at least two.")
            self.audit = self.audit._replace(status="done", suspects=self.bench.pipe.audit())
        except ValueError as error:
            self.audit = self.audit._replace(status="failed", problem=str(error))

    def save(self) -> None:
        """Call this in the thread that holds the folder's lock."""
        model = self.bench.model
        if model is not self._saved:
            write_components([self.bench.pipe], self.folder)
            self._saved = model

    def finish(self) -> None:
        """The answers are saved first, so that the rest may be interrupted."""
        self.stop(wait=False)
        self.save()
        self.last_refit()
        self.save()

    def last_refit(self) -> None:
        """Self-training on the texts is worth several points, but takes too long to do between answers."""
        bench = self.bench
        with bench.lock:
            model = bench.model
            if not model.is_trained or not can_refit(model):
                return
            sample = model.examples.sample
            if self._owns_raw_text() and model.features.is_static and bench.pipe.settings.learn_metric:
                n_labelled = sum(len(e.text.words) for e in model.examples.sentences if e.text)
                texts = bench.picker.sample(SELF_TRAINING_SIZE - n_labelled)
                sample = Sample(texts) if texts else None
            settled = self._settled_answers()
            is_due = is_stale(model) or bench.is_rough or self.is_refitting
            if is_due or settled or sample is not model.examples.sample:
                refit_anew(bench.pipe, sample, settled)

    def _settled_answers(self) -> list[StoredExample]:
        """The older answers, which serve better as a corpus.

        A lesson's names keep their label almost whatever the context. That makes a correction stick, but
        a metric that has been trained on hundreds of answers judges better. An answer that overrules
        the corpus or a base must stay a lesson.
        """
        bench = self.bench
        copies = (bench.copies(key) for key in bench.answers if not bench.pipe.target.extends)
        lessons = [some[0] for some in copies if len(some) == 1 and some[0].kind == "lesson"]
        return sorted(lessons, key=lambda lesson: lesson.id)[:-N_RECENT]

    def _owns_raw_text(self) -> bool:
        """Whether what the model has from raw text came from here, and not from its training."""
        with self.bench.journal() as journal:
            return journal.raw_text_size() is not None

    def keep_saving(self) -> None:
        """Until it is stopped."""
        pause = SAVE_EVERY
        while not self.stopped.wait(pause):
            started = time.monotonic()
            self._guarded(self.save)
            pause = max(SAVE_EVERY, (time.monotonic() - started) / SAVING_SHARE)


def can_refit(model: Model) -> bool:
    return not model.lacks_sample and all(e.text for e in model.examples.sentences if e.stored)


def dev_score(labeller: Labeller, dev: DevSet) -> float:
    """F1 for spans. For tags, accuracy on the words that have one."""
    n_right = n_found = n_gold = 0
    for found, gold in zip(labeller.tagged(dev.texts), dev.marks, strict=True):
        n_right += len(set(found) & set(gold))
        n_found += len(found if labeller.has_spans else gold)
        n_gold += len(gold)
    return 2 * n_right / max(n_found + n_gold, 1)


def _warm_up(target: str) -> None:
    """Load the compiled code that an answer needs, while the user reads the first sentence."""
    nlp = spacy.blank("xx")
    pipe = nlp.add_pipe(f"sknn_{target}")
    labeller = Labeller(nlp, pipe)  # type: ignore[arg-type]
    for words in ("A", "b"), ("C", "d"):
        text = Text(words, b"\1\0", b"\1\xff")
        labels = labeller.labels_for(text, [Mark(0, 1, "NOUN"), Mark(1, 2, "VERB")], ())
        [lesson] = Gold([text], [labels]).examples("lesson", 0)
        teach(labeller.pipe, lesson.digest, [lesson], lambda _: None)
        labeller.suggest(text, ())
    labeller.pipe.explain(labeller.prepared(text))
