"""The slow work that runs outside requests: refitting, ranking, scoring, auditing and saving."""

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
from ..model.sample import Sample
from ..model.teach.revise import start_anew
from ..model.train.schedule import is_stale
from ..pipeline.io import write_components
from ..tuning import SELF_TRAINING_SIZE
from .labelling import Labeller, Mark
from .picker import FIRST_SAMPLE, SAMPLE
from .workbench import Workbench

T = TypeVar("T")

RANK_EVERY = 5  # Rank again after this many answers, and after each refit.
RANK_SECONDS = 4.0  # The sample grows only while ranking it takes less CPU time than this.
SAVE_EVERY = 2.0  # The least number of seconds between saves.
SAVING_SHARE = 0.02  # The most of the time that saving may take, since an answer may have to wait for it.
N_RECENT = 100  # This many of the latest answers stay lessons when the command stops.


class DevSet(NamedTuple):
    """The sentences of --dev, with their gold marks."""

    texts: list[Text]
    marks: list[list[Mark]]


class Audit(NamedTuple):
    """The state of the latest audit."""

    status: str = "idle"  # or "running", "done" or "failed"
    suspects: Sequence[Suspect] = ()
    last_number: int = 0  # The number of the last answer before it started.
    problem: str = ""


class Background:
    """The background threads of a `Workbench`, and the saving of its pipeline."""

    def __init__(
        self, bench: Workbench, folder: Path, dev: DevSet | None, warn: Callable[[Exception], None]
    ) -> None:
        """Prepare the work without starting it.

        warn: is called with each error. The work goes on, because the answers are safe in the journal.
        """
        self.bench = bench
        self.folder = folder
        self.dev = dev
        self.audit = Audit()
        self.is_refitting = False
        self.problems: dict[str, str] = {}
        self.stopped = Event()
        self._warn = warn
        self._saved: Model | None = None
        self._ranked: object = False  # The metric with which the shortlist was ranked.
        self._n_ranked = 0
        self._sample_size = FIRST_SAMPLE
        self._threads: list[Thread] = []

    def start(self) -> None:
        """Start the thread that refits, ranks and scores."""
        self._spawn(self._watch_model)

    def _spawn(self, work: Callable[[], None]) -> None:
        self._threads.append(Thread(target=self._run_guarded, args=[work], daemon=True))
        self._threads[-1].start()

    def _run_guarded(self, work: Callable[[], None]) -> None:
        """Run the work, and record any error in `problems` until the same work succeeds. Warn of it once."""
        problem = ""
        try:
            work()
        except (ValueError, OSError, MemoryError) as error:
            problem = str(error)
            if problem != self.problems.get(work.__name__):
                self._warn(error)
        self.problems = self.problems | {work.__name__: problem}

    def stop(self, *, wait: bool) -> None:
        """Tell the threads to stop, and join them if `wait`."""
        self.stopped.set()
        self.bench.changed.set()
        for thread in self._threads if wait else ():
            thread.join()

    def learn_raw_text(self) -> None:
        """Train word vectors on the pool, unless the pipeline has some.

        Vectors that an earlier run of the page trained on less text are replaced.
        """
        bench = self.bench
        size = sum(len(bench.pool.entries[index].text) for index in bench.pool.index_of.values())
        with bench.journal() as journal:
            earlier = journal.raw_text_size()
        is_due = bench.model.examples.word_vectors is None or (earlier is not None and earlier < size)
        if is_due and bench.model.can_refit_whole:
            bench.pipe.learn_raw_text(self._between_requests(bench.pool.raw_texts()))
            with bench.journal() as journal:
                journal.set_raw_text_size(size)
            bench.changed.set()

    def _between_requests(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, pausing while a request holds the workbench's lock."""
        for item in items:
            with self.bench.lock:
                pass
            yield item

    def _watch_model(self) -> None:
        """Call `catch_up` whenever the model changes, until stopped.

        The first sentence is chosen and the kernels are loaded before anything slow starts.
        """
        self.bench.current()
        _warm_up(self.bench.pipe.target.name)
        self._spawn(self.learn_raw_text)
        while not self.stopped.is_set():
            self._run_guarded(self.catch_up)
            self.bench.changed.wait()
            self.bench.changed.clear()

    def catch_up(self) -> None:
        """Refit if enough has changed, and bring the shortlist and the score up to date."""
        bench = self.bench
        model = bench.model
        # Drop the last run's self-training sample. Beside it, new answers would seldom trigger a refit.
        is_resumed = model.examples.sample is not None and self._owns_raw_text()
        if model.is_trained and (is_resumed or bench.is_rough or is_stale(model)):
            self.is_refitting = True
            bench.is_rough = False
            try:
                if is_resumed:
                    bench.pipe.holder.refit(lambda model: start_anew(model, None))
                else:
                    bench.pipe.refit()
            finally:
                self.is_refitting = False
        metric = bench.model.metric_identity
        if metric is not self._ranked or abs(len(bench.answers) - self._n_ranked) >= RANK_EVERY:
            self._n_ranked = len(bench.answers)
            self._rank()
            self._score()
            self._ranked = metric

    def _rank(self) -> None:
        """Rank a growing sample of the pool, until it is full or too slow to rank."""
        while not self.stopped.is_set():
            started = time.thread_time()
            self.bench.picker.rank(self._sample_size)
            if self._sample_size >= SAMPLE or 4 * (time.thread_time() - started) > RANK_SECONDS:
                return
            self._sample_size = min(4 * self._sample_size, SAMPLE)

    def _score(self) -> None:
        """Score the model on the dev set, and add the score to the journal."""
        bench = self.bench
        if self.dev is None or not bench.model.stages:
            return
        n_answers = sum(answer.status == "accepted" for answer in bench.answers.values())
        score = dev_score(bench.labeller, self.dev)
        with bench.journal() as journal:
            journal.add_score(n_answers, score)
        bench.scores = bench.scores | {n_answers: score}

    def start_audit(self) -> None:
        """Start an audit in a thread, unless one is running."""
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
        """Save the component if it has changed. Call this in the thread that holds the folder's lock."""
        model = self.bench.model
        if model is not self._saved:
            write_components([self.bench.pipe], self.folder)
            self._saved = model

    def finish(self) -> None:
        """Stop the threads, save, refit and save again. The first save makes the refit safe to interrupt."""
        self.stop(wait=False)
        self.save()
        self.last_refit()
        self.save()

    def last_refit(self) -> None:
        """Refit with self-training on the pool, and move the older answers into the training set.

        Self-training is worth several points, but takes too long to run between answers.
        """
        bench = self.bench
        with bench.lock:
            model = bench.model
            if not model.is_trained or not model.can_refit_whole:
                return
            sample = model.examples.sample
            if self._owns_raw_text() and model.features.is_static and bench.pipe.settings.learn_metric:
                n_labelled = sum(len(e.text.words) for e in model.examples.sentences if e.text)
                texts = bench.picker.sample(SELF_TRAINING_SIZE - n_labelled)
                sample = Sample(texts) if texts else None
            settled = self._lessons_to_promote()
            is_due = is_stale(model) or bench.is_rough or self.is_refitting
            if is_due or settled or sample is not model.examples.sample:
                bench.pipe.holder.refit(lambda model: start_anew(model, sample, settled))

    def _lessons_to_promote(self) -> list[StoredExample]:
        """Return the older answers, which should change from lessons into corpus examples.

        A lesson's phrases keep their label in almost any context. That makes a correction stick, but a metric
        trained on hundreds of answers is more accurate. An answer that overrules the corpus or a base
        pipeline must stay a lesson.
        """
        bench = self.bench
        copies = (bench.copies(key) for key in bench.answers if not bench.pipe.target.extends)
        lessons = [some[0] for some in copies if len(some) == 1 and some[0].kind == "lesson"]
        return sorted(lessons, key=lambda lesson: lesson.id)[:-N_RECENT]

    def _owns_raw_text(self) -> bool:
        """Return whether the model's raw text came from this page, rather than from `sknn train`."""
        with self.bench.journal() as journal:
            return journal.raw_text_size() is not None

    def keep_saving(self) -> None:
        """Save at intervals, until stopped. The slower a save is, the longer the interval."""
        pause = SAVE_EVERY
        while not self.stopped.wait(pause):
            started = time.monotonic()
            self._run_guarded(self.save)
            pause = max(SAVE_EVERY, (time.monotonic() - started) / SAVING_SHARE)


def dev_score(labeller: Labeller, dev: DevSet) -> float:
    """Return the F1 of spans, or the accuracy of tags on the words that have a gold tag."""
    n_right = n_found = n_gold = 0
    for found, gold in zip(labeller.tagged(dev.texts), dev.marks, strict=True):
        n_right += len(set(found) & set(gold))
        n_found += len(found if labeller.has_spans else gold)
        n_gold += len(gold)
    return 2 * n_right / max(n_found + n_gold, 1)


def _warm_up(target: str) -> None:
    """Load the kernels that an answer needs, by teaching a throwaway pipeline."""
    nlp = spacy.blank("xx")
    pipe = nlp.add_pipe(f"sknn_{target}")
    labeller = Labeller(nlp, pipe)  # type: ignore[arg-type]
    for words in ("A", "b"), ("C", "d"):
        text = Text(words, b"\1\0", b"\1\xff")
        labels = labeller.labels_for(text, [Mark(0, 1, "NOUN"), Mark(1, 2, "VERB")], ())
        [lesson] = Gold([text], [labels]).examples("lesson", 0)
        labeller.pipe.holder.replace_lessons(lesson.digest, [lesson], lambda _: None)
        labeller.suggest(text, ())
    labeller.pipe.explain(labeller.prepared(text))
