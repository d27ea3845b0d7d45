"""The spaCy component."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example

from ..core.graph import Labelling
from ..core.results import Suspect
from ..doc.metadata import whole_batches
from ..doc.tokens import Text
from ..errors import OptionError, Remedy, parts_of
from ..features.pipeline import Features
from ..features.sources.base import PipelineContext
from ..jit.collector import collector_paused
from ..model.gold import UNLABELLED, read_gold
from ..model.inspect import explain as explaining
from ..model.inspect import select as selection
from ..model.inspect.audit import audit
from ..model.model import Model, Progress, Setup
from ..model.raw.fit import fit_with
from ..model.raw.read import RawTexts, read_raw_text
from ..model.raw.teacher import Teacher
from ..model.settings import Settings
from ..model.tagging import TaggingBatch, decode
from ..model.teach import attach as attaching
from ..model.teach import lessons as teaching
from ..model.teach.revise import Revision, refit_revised
from ..model.teach.terms import learn_terms
from ..model.train import crossfit
from ..storage import saving
from ..storage.examples_file import Found, Saved
from ..storage.reunion import load_with_examples
from ..targets.base import Target
from ..views import Explanation, Graph
from . import notices
from .holder import ModelHolder, progress_bar
from .initialize import training_corpus

MODEL_FILE = "model"


class SkNN(Pipe):
    """Tags by Structured kNN. Create it with `nlp.add_pipe("sknn_ner")` or another `sknn_*` factory.

    Threads may call any of its methods at once.
    """

    def __init__(
        self, nlp: Language, name: str, target: Target, *, scorer: Callable | None, **settings: Any
    ) -> None:
        self.name = name
        self.scorer = scorer
        self.target = target
        with self._blame():
            self.settings = Settings(**settings)
            features = Features(self.settings.features)
        self._holder = ModelHolder(Model(target, features))
        self._context = PipelineContext(nlp, self, self.settings.upstream)
        self.skipped: Counter[str] = Counter()  # Tokens that the last fit or lesson left out, by reason.
        self._training = False  # `update` has been called, so an upstream encoder may be changing.
        self._batch: WeakSet[Doc] = WeakSet()  # The Docs that `update` was last shown.
        self._warned = False

    @property
    def _model(self) -> Model:
        return self._holder.model

    @property
    def _setup(self) -> Setup:
        return Setup(self.target, self.settings, self._context)

    @contextmanager
    def _blame(self) -> Iterator[None]:
        """Puts the component's name before our own errors."""
        try:
            yield
        except ValueError as error:
            if type(error) not in (ValueError, OptionError) or str(error).startswith("["):
                raise
            raise OptionError(f"[{self.name}] ", *parts_of(error)).with_traceback(
                error.__traceback__
            ) from None

    def _ready(self, docs: Sequence[Doc] | None = None) -> Model:
        """The model, refitted if training has outdated it. Given Docs, or [], check the encoder too."""
        if self._training and self._model.is_trained:
            if self._model.features.change(self._context, []):
                self.refit()
            self.refit_if_stale()
        model = self._model
        if not model.stages:
            raise ValueError(
                "the component has learned nothing yet. Call fit(docs) or learn(docs), or train it with "
                "`spacy train`, where it must not be in frozen_components."
            )
        if docs is not None and (change := model.features.change(self._context, docs)):
            remedy = Remedy("call refit()", "train it again")
            raise OptionError(f"{change}, so its stored vectors do not apply. Restore that, or ", remedy, ".")
        return model

    # Tagging

    def __call__(self, doc: Doc) -> Doc:
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in whole_batches(stream, batch_size * self.settings.n_threads):
            try:
                self.target.prepare(docs)
                self._decode(docs, lambda batch: batch.write(self.name))
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def predict(self, docs: Sequence[Doc]) -> list[TaggingBatch]:
        """Search without changing the Docs. The result is for `set_annotations`."""
        batches: list[TaggingBatch] = []
        self._decode(docs, batches.append)
        return batches

    def _decode(self, docs: Sequence[Doc], finish: Callable[[TaggingBatch], object]) -> None:
        with self._blame():
            if self._training and not self._warned and any(doc in self._batch for doc in docs):
                self._warned = True
                notices.warn_of_stored_sentences(self.name)
            decode(self._ready(docs), self.settings, docs, finish)

    def set_annotations(self, docs: Sequence[Doc], predictions: Iterable[TaggingBatch]) -> None:
        self.target.prepare(docs)
        for batch in predictions:
            batch.write(self.name)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        own = self.target.score(examples, self.labels)
        return own or super().score(examples, **(self.target.scorer_options | options))

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.labels

    # Learning

    def fit(
        self,
        examples: Iterable[Doc | Example],
        *,
        raw_text: RawTexts | None = None,
        teacher: str | Path | Language | Teacher | None = None,
    ) -> "SkNN":
        """Replace all that the component knows. The examples get the ids 0, 1, 2, ...

        raw_text: strings or Docs to learn from as well. They are read once, without their annotation.
        teacher: what labels the raw text: a Hugging Face model's name, or a spaCy pipeline.
        """
        with self._blame():
            loaded = None if teacher is None else Teacher.create(teacher)
            gold = read_gold(examples, self.target)

            def step(model: Model) -> Model:
                waiting = model.examples.word_vectors if model.has_new_raw_text else None
                return fit_with(self._setup, gold, raw_text, loaded, waiting, self._progress_bar)

            self._holder.replace(step)
        self.skipped = gold.skipped
        notices.warn_of_skipped(self.name, gold, gold.skipped)
        return self

    def _progress_bar(self, work: str) -> AbstractContextManager[Progress]:
        return progress_bar(f"{self.name}: {work}")

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
        raw_text: str | list[str] | None = None,
        teacher: str | None = None,
    ) -> None:
        """Fit on the training corpus. The other arguments come from `[initialize.components.NAME]`.

        corpus: a reader of another corpus. raw_text: the paths of files or folders.
        """
        from .raw_files import RawFiles  # It brings every reader with it, which tagging does not need.

        examples = corpus(nlp) if corpus and nlp else training_corpus(get_examples, nlp)
        if examples is not None:
            texts = None if raw_text is None else RawFiles(raw_text, self._context.nlp)
            self.fit(examples, raw_text=texts, teacher=teacher)

    def update(self, examples: Iterable[Example], *, losses: dict | None = None, **_: Any) -> dict:
        """Learn those examples that are not in memory yet. A refit that falls due waits for its next use."""
        with self._blame():
            examples = list(examples)
            gold = read_gold(examples, self.target, lessons=True)
            self._training = True
            self._batch = WeakSet(getattr(example, "predicted", example) for example in examples)
            self._holder.change(
                lambda model: teaching.learn(self._setup, model, teaching.new_examples(model, gold))
            )
        if gold.texts and not any(gold.labels[0]):
            notices.warn_of_no_annotation(self.name, self.target.annotation)
        return {} if losses is None else losses

    def learn(self, examples: Iterable[Doc | Example], *, refit: bool = True) -> list[int]:
        """Add lessons, in effect at once, and return an id for each.

        refit: whether to refit, if enough has changed. Otherwise see `refit_if_stale`.
        """
        with self._blame():
            gold = read_gold(examples, self.target, lessons=True)
            notable = Counter({reason: n for reason, n in gold.skipped.items() if reason != UNLABELLED})
            if gold.texts and not any(gold.labels[0]):
                left_out = "".join(f" It left out {n:,} tokens {reason}." for reason, n in notable.items())
                raise ValueError(
                    f"there is nothing to learn: none of these examples has {self.target.annotation}."
                    + (left_out or " Annotate them.")
                )
            if self._model.is_trained:
                self._ready([])
            before, after = self._holder.change(lambda model: teaching.learn(self._setup, model, gold))
            if refit:
                self.refit_if_stale()
        self.skipped = gold.skipped
        notices.warn_of_skipped(self.name, gold, notable)
        return list(range(before.examples.next_id, after.examples.next_id))

    def learn_terms(self, terms: Iterable[Mapping[str, Any]]) -> list[int]:
        """Add terms such as {"label": "DRUG", "pattern": "folic acid"}, and return an id for each."""
        with self._blame():
            before, after = self._holder.change(lambda model: learn_terms(model, terms))
        return list(range(before.examples.next_id, after.examples.next_id))

    def learn_raw_text(self, texts: RawTexts) -> None:
        """Learn word vectors from strings or Docs, in place of any from before. It needs no label yet.

        They take effect at the next fit or refit, which this makes due. Other threads need not wait.
        """
        with self._blame():
            word_vectors, _ = read_raw_text(texts, self._context.nlp, 0)
            if word_vectors is not None:
                self._holder.change(lambda model: teaching.with_word_vectors(model, word_vectors))

    def forget(self, ids: Iterable[int], *, refit: bool = True) -> None:
        """Remove examples and terms. A metric that was trained on them keeps their trace until a refit."""
        with self._blame():
            wanted: Any = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
            self._holder.change(lambda model: teaching.forget(model, teaching.checked_ids(model, wanted)))
            if refit:
                self.refit_if_stale()

    def refit(self) -> None:
        """Train the metric anew on all that is in memory. Ids, lessons and terms stay."""
        with self._blame():
            if not self._model.stages:
                self._ready()
            self._holder.refit(self._setup, f"{self.name}: refitting")

    def refit_if_stale(self) -> bool:
        """What `learn` and `forget` do by default, for use in another thread. Returns whether it refitted."""
        with self._blame():
            return self._holder.refit_if_stale(self._setup, f"{self.name}: refitting")

    def revise(self, corpus: Iterable[Doc | Example]) -> Revision:
        """Refit with an edited copy of the training corpus. Ids, lessons and terms stay."""
        with self._blame(), progress_bar(f"{self.name}: refitting") as progress:
            given = read_gold(corpus, self.target).examples("corpus", 0)
            revisions = []

            def step(model: Model) -> Model:
                model, revision = refit_revised(self._setup, model, given, progress)
                revisions.append(revision)
                return model

            self._holder.replace(step)
        return revisions[0]

    def attach(self, examples: Iterable[Doc | Example]) -> int:
        """Give the training sentences back, with their labels, and return how many still lack their text."""
        with self._blame():
            self._ready([])
            given = read_gold(examples, self.target).examples("corpus", 0)
            model = self._holder.replace(lambda model: attaching.attach_given(self._setup, model, given))
        return sum(example.text is None for example in model.examples.sentences)

    def annotator(self, texts: Sequence[Text], *, held_out: bool) -> Callable[[list[Doc]], object]:
        """For the `predictions` source of a later component: see `Source.annotator`."""
        with self._blame():
            return crossfit.annotator(self._setup, self._ready([]), texts, held_out=held_out)

    # Looking inside

    def _stage(self, sequence: str | None, default: int) -> int:
        names = [scheme.name for scheme in self.target.schemes]
        if sequence not in (None, *names):
            raise ValueError(f"it decodes no sequence called {sequence!r}. Choose from {names}.")
        return names.index(sequence) if sequence else default % len(names)

    def _batch_of(self, doc: Doc) -> TaggingBatch:
        if not isinstance(doc, Doc):
            raise ValueError(f"it needs a Doc, not {type(doc).__name__}. Make one with nlp(text).")
        return TaggingBatch(self._ready([doc]), self.settings, [doc], undo=self.name)

    def explain(self, doc: Doc, *, sequence: str | None = None) -> Explanation:
        """For each token, its label, what is known of its phrase, its neighbours, and its rival."""
        with self._blame():
            return Explanation(explaining.explain(self._batch_of(doc), self._stage(sequence, -1)), self.name)

    def n_best(self, doc: Doc, n: int, *, sequence: str | None = None) -> list[Labelling]:
        """Up to n labellings, cheapest first, each with one label a token."""
        with self._blame():
            if not isinstance(n, int | np.integer) or n < 1:
                raise ValueError(f"n must be a whole number from 1 up, not {n!r}.")
            if sequence is None and len(self.target.schemes) > 1:
                return explaining.best_trees(self._batch_of(doc), n)
            return explaining.n_best(self._batch_of(doc), self._stage(sequence, 0), n)

    def audit(self) -> list[Suspect]:
        """The training labels that a model fitted without their sentence disputes, likeliest first."""
        with self._blame(), progress_bar(f"{self.name}: auditing") as progress:
            return audit(self._setup, self._ready(), progress)

    def select(self, docs: Iterable[Doc], n: int) -> list[int]:
        """The indices of up to n Docs that are best labelled next, best first. It needs no training."""
        with self._blame():
            model = self._ready([]) if self._model.is_trained else self._model
            return selection.select(self._setup, model, selection.texts_of(docs), n)

    @property
    def graph(self) -> Graph:
        with self._blame():
            return Graph(*explaining.transitions(self._ready().stages[-1]))

    # Saving

    def _settled(self) -> Model:
        return self._ready() if self._model.stages else self._model

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with self._blame():
            return saving.save(self._settled(), keep_text=self.settings.keep_text)

    def to_saved(self) -> Saved:
        """Both saved forms of one and the same model."""
        with self._blame():
            model = self._settled()
            packed, private = saving.save_both(model, keep_text=self.settings.keep_text)
            return Saved(packed, model.examples, private)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "SkNN":
        with self._blame(), collector_paused():
            self._holder.replace(lambda _: saving.load(data, self.target, self.settings))
        self._training = False
        return self

    def take_examples(self, packed: bytes, found: Found) -> bool:
        """Load a model with what its examples file has. Returns False if that is another model's."""
        with self._blame():
            if (model := load_with_examples(self._setup, packed, found)) is not None:
                self._holder.replace(lambda _: model)
        return model is not None

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        saving.write_file(Path(path) / MODEL_FILE, self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "SkNN":
        file = Path(path) / MODEL_FILE
        if not file.is_file():
            raise ValueError(
                f"[{self.name}] cannot load the saved model: {file} is missing. Restore it, or train again."
            )
        return self.from_bytes(file.read_bytes())

    def __reduce__(self) -> tuple:
        """The `__reduce__` that Cython gives `Pipe` would not call `__getstate__`."""
        state = {**vars(self), "name": self.name, "_holder": saving.save(self._model, keep_text=True)}
        del state["_batch"]
        return Pipe.__new__, (type(self),), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._holder = ModelHolder(saving.load(state["_holder"], self.target, self.settings))
        self._batch = WeakSet()
