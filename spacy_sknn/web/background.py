"""The page's slow work, which runs outside requests: ranking, scoring, auditing and the last refit."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import spacy

from ..core.results import Suspect
from ..doc.tokens import Text
from ..features.sources.encoder import encoder_in
from ..model.examples import StoredExample
from ..model.raw.distant import relies_on_terms
from ..model.raw.fit import draw_sample
from ..model.sample import Sample
from ..model.teach.revise import start_anew
from .labelling import Labeller
from .marks import Mark
from .picker import FIRST_SAMPLE, SAMPLE
from .prefetch import Prefetcher
from .progress import DevSet
from .workbench import Workbench

T = TypeVar("T")

RANK_EVERY = 5  # Rank again after this many answers, and after each refit.
RANK_SECONDS = 4.0  # The sample grows only while ranking it takes less CPU time than this.
PREFETCH_SECONDS = 10.0  # The pause before a transformer encodes sentences in place of the answered ones.
N_RECENT = 100  # This many of the latest answers stay lessons when the command stops.


class Audit(NamedTuple):
    """The state of the latest audit."""

    status: str = "idle"  # or "running", "done" or "failed"
    suspects: Sequence[Suspect] = ()
    problem: str = ""


class Background:
    """The background work of a `Workbench`."""

    def __init__(self, bench: Workbench, dev: DevSet | None) -> None:
        """Prepare the work without starting it. Scores on another dev set are dropped."""
        self.bench = bench
        self.keeper = bench.keeper
        self.dev = dev
        self.audit = Audit()
        self._ranked: object = False  # The metric with which the shortlist was ranked.
        self._n_ranked = 0
        self._sample_size = FIRST_SAMPLE
        encoder = encoder_in(bench.pipe.settings.features)
        self._prefetcher = Prefetcher(bench, encoder, dev.texts if dev else ()) if encoder else None
        self._can_score = encoder is None  # Encoding the dev set must not hold up the first refits.
        with self.keeper.journal() as journal:
            if dev and journal.setting("dev") != (checksum := dev.checksum):
                journal.set_setting("dev", checksum)
                journal.drop_scores(after=-1)
                bench.scores = {}

    def start(self) -> None:
        """Start the thread that refits, ranks and scores."""
        self.keeper.spawn(self._watch_model)
        if self._prefetcher:
            self.keeper.spawn(self._keep_prefetching)

    def _keep_prefetching(self) -> None:
        self.prefetch()
        while not self.keeper.stopped.wait(PREFETCH_SECONDS):
            self.prefetch()

    def prefetch(self) -> None:
        """Let the transformer, if there is one, encode the sentences that will be needed."""
        if self._prefetcher:
            self._prefetcher.encode_labelled()
            if not self._can_score:
                self._can_score = True
                self._ranked = False
                self.keeper.changed.set()
            self._prefetcher.encode_pool()

    def learn_raw_text(self) -> None:
        """Train word vectors on the pool, unless the pipeline has some.

        Vectors that an earlier run of the page trained on less text are replaced.
        """
        bench = self.bench
        size = sum(len(bench.pool.entries[index].text) for index in bench.pool.index_of.values())
        with self.keeper.journal() as journal:
            earlier = journal.raw_text_size()
        is_due = bench.model.examples.word_vectors is None or (earlier is not None and earlier < size)
        if is_due and bench.model.can_refit_whole:
            bench.pipe.learn_raw_text(self._between_requests(bench.pool.raw_texts()))
            with self.keeper.journal() as journal:
                journal.set_raw_text_size(size)
            self.keeper.changed.set()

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
        self.keeper.spawn(self.learn_raw_text)
        self.keeper.watch(self.catch_up)

    def catch_up(self) -> None:
        """Refit if enough has changed, and bring the shortlist and the score up to date."""
        bench = self.bench
        # Beside a sample, new answers seldom trigger a refit. So there is one only while terms teach more.
        held = bench.model.examples.sample
        is_wanted = relies_on_terms(bench.model)
        if is_wanted and not (held and held.uses_terms) and self._owns_sample() and (new := self._sample()):
            self.keeper.refit(lambda model: start_anew(model, new))
        elif not is_wanted and held and bench.model.is_trained and self._owns_sample():
            self.keeper.refit(lambda model: start_anew(model, None))
        elif self.keeper.is_due:
            self.keeper.refit()
        metric = bench.model.metric_identity
        n_answers = len(bench.answers.by_key)
        if metric is not self._ranked or not 0 <= n_answers - self._n_ranked < RANK_EVERY:
            self._n_ranked = n_answers
            self._ranked = metric
            self._rank()
            if self._can_score:
                self._score()

    def _rank(self) -> None:
        """Rank a growing sample of the pool, until it is full or too slow to rank."""
        while not self.keeper.stopped.is_set():
            started = time.thread_time()
            self.bench.picker.rank(self._sample_size)
            if self._sample_size >= SAMPLE or 4 * (time.thread_time() - started) > RANK_SECONDS:
                return
            self._sample_size = min(4 * self._sample_size, SAMPLE)

    def _score(self) -> None:
        """Score the model on the dev set, and record the score unless an answer has been undone meanwhile."""
        bench = self.bench
        with bench.lock:
            model = bench.model
            accepted = bench.answers.accepted
        if self.dev is None or not model.stages or self.dev.labels.isdisjoint(bench.labels.names):
            return
        score = self.dev.score(bench.labeller, model)
        with bench.lock, self.keeper.journal() as journal:
            if all(bench.answers.number(answer.key) >= answer.number for answer in accepted):
                journal.add_score(len(accepted), score)
                bench.scores = journal.scores()

    def start_audit(self) -> None:
        """Start an audit in a thread, unless one is running."""
        with self.bench.lock:
            if self.audit.status != "running":
                self.audit = Audit("running")
                self.keeper.spawn(self._audit)

    def _audit(self) -> None:
        try:
            if len(self.bench.model.examples.sentences) < 2:
                raise ValueError("each answer is judged by the others, so it takes at least two.")
            self.audit = Audit("done", self.bench.pipe.audit())
        except ValueError as error:
            self.audit = Audit("failed", problem=str(error))

    def finish(self) -> None:
        """Stop the threads, save, refit and save again. The first save makes the refit safe to interrupt."""
        self.keeper.stop(wait=False)
        self.keeper.save()
        self.keeper.stop(wait=self._prefetcher is not None)  # A process must not end while torch computes.
        self.last_refit()
        self.keeper.save()

    def last_refit(self) -> None:
        """Refit with self-training on the pool, and let the older answers count as training sentences.

        Self-training is worth several points, but takes too long to run between answers.
        """
        bench = self.bench
        with bench.lock:
            model = bench.model
            if not (model.is_trained or relies_on_terms(model)) or not model.can_refit_whole:
                return
            sample = model.examples.sample
            if self._owns_sample():
                sample = self._sample()
            settled = self._lessons_to_promote()
            is_due = self.keeper.is_due or self.keeper.is_refitting
            if is_due or settled or sample is not model.examples.sample:
                bench.pipe.holder.refit(lambda model: start_anew(model, sample, settled))

    def _sample(self) -> Sample | None:
        """Draw a sample of the unanswered sentences to label. A transformer would take too long on it."""
        if self._prefetcher:
            return None
        return draw_sample(self.bench.pipe.holder.setup, self.bench.model, self.bench.picker.sample)

    def _lessons_to_promote(self) -> list[StoredExample]:
        """Return the older answers, whose phrases should count as those of training sentences.

        A lesson's phrases keep their label in almost any context. That makes a correction stick, but a metric
        trained on hundreds of answers is more accurate. An answer that overrules the corpus or a base
        pipeline must stay as it is.
        """
        answers = self.bench.answers
        copies = (answers.examples(key) for key in answers.by_key if not self.bench.pipe.target.extends)
        lessons = [
            some[0]
            for some in copies
            if len(some) == 1 and some[0].kind == "lesson" and not some[0].is_settled
        ]
        return sorted(lessons, key=lambda lesson: lesson.id)[:-N_RECENT]

    def _owns_sample(self) -> bool:
        """Return whether the page may replace the sample: it is not from `sknn train`, nor a teacher's."""
        sample = self.bench.model.examples.sample
        with self.keeper.journal() as journal:
            return journal.raw_text_size() is not None and not (sample and sample.has_own_labels)


def _warm_up(target: str) -> None:
    """Load the kernels that an answer needs, by teaching a throwaway pipeline."""
    nlp = spacy.blank("xx")
    pipe = nlp.add_pipe(f"sknn_{target}")
    labeller = Labeller(nlp, pipe)  # type: ignore[arg-type]
    for words in ("A", "b"), ("C", "d"):
        text = Text(words, b"\1\0", b"\1\xff")
        lesson = labeller.lesson(text, [Mark(0, 1, "NOUN"), Mark(2, 3, "VERB")])
        labeller.pipe.holder.replace_lessons(lesson.digest, [lesson], lambda _: None)
        labeller.suggest(text, ())
    labeller.pipe.explain(labeller.prepared(text))
