"""The spaCy component."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path as FilePath
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from tqdm import tqdm

from ..core.explanation import Suspect
from ..core.graph import END, START, UNKNOWN, Path
from ..encoding.features import Features
from ..encoding.sources.base import PipelineContext
from ..encoding.tokens import Text
from ..model import explaining
from ..model.audit import audit
from ..model.crossfit import rehearse
from ..model.examples import Ledger
from ..model.gold import UNLABELLED, Gold, align, read_gold
from ..model.model import Model, Progress
from ..model.settings import Settings
from ..model.tagging import Job, solve
from ..model.teaching import is_young, news, with_lessons
from ..search.records import AT_START, AT_UNKNOWN
from ..storage import saving
from ..targets.base import Target
from ..views import Explanation, Graph
from .corpus import training_corpus


class SkNN(Pipe):
    """Tags by Structured kNN. Create it with `nlp.add_pipe("sknn_ner")` or another `sknn_*` factory."""

    def __init__(
        self, nlp: Language, name: str, target: Target, *, scorer: Callable | None, **settings: Any
    ) -> None:
        self.name, self.scorer, self.target = name, scorer, target
        with self._blame():
            self.settings = Settings(**settings)
            self._model = Model(target, Features(self.settings.features))
        # Only feature sources need the pipeline; without them a pickle of the component stays small.
        self._place = PipelineContext(
            nlp if self._model.features.sources else None, self, self.settings.upstream
        )  # type: ignore[arg-type]
        self.skipped: Counter[str] = Counter()  # Tokens that the last fit or lesson left out, by reason.
        self._training = False  # `update` has been called, so an upstream encoder may be changing.
        self._n_updated = 0  # Words that `update` has stored since the metric was trained.
        self._batch: WeakSet[Doc] = WeakSet()  # The Docs that `update` was last shown.
        self._warned = False

    @contextmanager
    def _blame(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if type(error) is not ValueError or str(error).startswith("["):
                raise
            raise ValueError(f"[{self.name}] {error}").with_traceback(error.__traceback__) from None

    @contextmanager
    def _progress(self, action: str) -> Iterator[Progress]:
        terminal, layout = (
            sys.stderr is not None and sys.stderr.isatty(),
            "{l_bar}{bar}| {elapsed}<{remaining}",
        )
        delay, interval = (1, 0.2) if terminal else (15, 15)
        title = f"{self.name}: {action}"
        with tqdm(
            total=1.001, desc=title, bar_format=layout, delay=delay, mininterval=interval, leave=False
        ) as bar:
            yield bar.update

    def _ready(self, docs: Sequence[Doc] | None = None) -> Model:
        """The model, refitted if training has outdated it. Given Docs, or [], check the encoder too."""
        model = self._model
        if not model.layers:
            raise ValueError(
                "the component has learned nothing yet. Call fit(docs) or learn(docs), or train it with "
                "`spacy train`, where it must not be in frozen_components."
            )
        change = (
            model.features.change(self._place, docs or []) if docs is not None or self._training else None
        )
        outgrown = self._n_updated > len(model.layers[0].memory.settled.records) / 20
        if (change and self._training) or (outgrown and model.ledger.has_text):
            self.refit()
            change = self._model.features.change(self._place, docs or [])
        if change:
            raise ValueError(f"{change}, so its stored vectors do not apply. Restore that, or call refit().")
        return self._model

    # Tagging

    def __call__(self, doc: Doc) -> Doc:
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, size=batch_size):
            try:
                self.set_annotations(docs, self._solve(docs))  # It writes while threads still search.
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def predict(self, docs: Sequence[Doc]) -> list[Job]:
        """Search without changing the Docs. The result is for `set_annotations`."""
        return list(self._solve(docs))

    def _solve(self, docs: Sequence[Doc]) -> Iterator[Job]:
        with self._blame():
            if self._training and not self._warned and any(doc in self._batch for doc in docs):
                self._warned = True
                warnings.warn(
                    f"[{self.name}] is tagging the very sentences that it stores, so later components train "
                    "on labels far better than those they will get in use. Take it out of "
                    "annotating_components, or fit it on other text, then source it and freeze it.",
                    stacklevel=2,
                )
            yield from solve(self._ready(docs), self.settings, docs)

    def set_annotations(self, docs: Sequence[Doc], predictions: Iterable[Job]) -> None:
        self.target.prepare(docs)
        for job in predictions:
            job.write(self.name)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        return super().score(examples, **(self.target.scorer_options | options))

    @property
    def labels(self) -> tuple[str, ...]:
        layers = self._model.layers
        return tuple(sorted(layers[-1].scheme.public(layers[-1].living_names))) if layers else ()

    # Learning

    def fit(self, examples: Iterable[Doc | Example]) -> "SkNN":
        """Replace all that the component knows. The examples get the ids 0, 1, 2, ..."""
        with self._blame():
            gold, ledger = read_gold(examples, self.target), Ledger()
            ledger.add(enumerate(gold.entries(lesson=False)))
            self._fit(gold, ledger)
        self._report(gold, gold.skipped)
        return self

    def _fit(self, gold: Gold, ledger: Ledger) -> None:
        with self._progress("fitting") as progress:
            self._model = Model.fit(self.target, gold, ledger, self.settings, self._place, progress)
        self._n_updated = 0

    def _report(self, gold: Gold, notable: Counter[str]) -> None:
        self.skipped = gold.skipped
        if notable:
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in notable.most_common())
            share = f"{notable.total():,} of {len(gold.tokens):,}"
            warnings.warn(f"[{self.name}] skipped {share} training tokens: {reasons}.", stacklevel=3)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
    ) -> None:
        """Fit on the training corpus or, from `[initialize.components.NAME]`, on another."""
        examples = corpus(nlp) if corpus and nlp else training_corpus(get_examples, nlp)
        if examples is not None:
            self.fit(examples)

    def update(self, examples: Iterable[Example], *, losses: dict | None = None, **_: Any) -> dict:
        """Learn those examples that are not in memory yet. After many, it refits before its next use."""
        with self._blame():
            examples = list(examples)
            gold = read_gold(examples, self.target)
            self._training, self._batch = True, WeakSet(getattr(e, "predicted", e) for e in examples)
            if (new := news(self._model, gold)).texts:
                self._n_updated += len(new.tokens)
                self._learn(new)
            elif gold.texts and not any(gold.labels[0]):
                warnings.warn(
                    f"[{self.name}] learned nothing from examples without {self.target.annotation}.",
                    stacklevel=2,
                )
        return {} if losses is None else losses

    def learn(self, examples: Iterable[Doc | Example]) -> list[int]:
        """Add lessons, in effect at once, and return an id for each."""
        with self._blame():
            gold = read_gold(examples, self.target)
            if not gold.texts:
                return []
            if not any(gold.labels[0]):
                raise ValueError(
                    f"there is nothing to learn: none of these examples has {self.target.annotation}. "
                    "Annotate them."
                )
            if self._model.layers:
                self._ready([])
            ids = self._learn(gold)
        self._report(gold, Counter({reason: n for reason, n in gold.skipped.items() if reason != UNLABELLED}))
        return ids

    def _learn(self, gold: Gold) -> list[int]:
        if not is_young(self._model):
            return self._model.learn(gold, self._place)
        first = self._model.ledger.next_id
        self._fit(*with_lessons(self._model, gold))
        return list(range(first, self._model.ledger.next_id))

    def forget(self, ids: Iterable[int]) -> None:
        """Remove examples from memory. A metric that was trained on them keeps their trace until `refit`."""
        with self._blame():
            ids = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]  # type: ignore[list-item]
            for i in ids:
                if not (type(i) is int or isinstance(i, np.integer)) or i not in self._model.ledger.entries:
                    raise ValueError(
                        f"it holds no example with the id {i!r}. Use the ids that learn returned."
                    )
            self._model.forget(list(dict.fromkeys(ids)))
            if ids and self._model.layers and is_young(self._model):
                self.refit()

    def refit(self) -> None:
        """Train the metric anew on all that is in memory. Ids and lessons stay."""
        with self._blame():
            model = self._model if self._model.layers else self._ready()
            self._fit(model.gold(model.ledger.texts("refit"), hidden=True), model.ledger)

    def attach(self, examples: Iterable[Doc | Example]) -> int:
        """Give examples their text back, matched by digest, and return how many still lack it."""
        with self._blame():
            ledger = self._ready().ledger
            texts = [align(example, self.target)[0] for example in examples]
            if not ledger.attach(Gold(texts, []).entries(lesson=False)) and texts:
                raise ValueError(
                    f"none of these {len(texts):,} sentences is one that it learned. Give the training "
                    "corpus, with the same tokens."
                )
        return sum(entry.text is None for entry in ledger.entries.values())

    def annotator(self, texts: Sequence[Text], *, held_out: bool) -> Callable[[list[Doc]], object]:
        """For the `predictions` source of a later component: see `Source.annotator`."""
        with self._blame():
            return rehearse(self._ready([]), texts, self.settings, self._place, held_out=held_out)

    # Looking inside

    def _stage(self, sequence: str | None, default: int) -> int:
        names = [scheme.name for scheme in self.target.schemes]
        if sequence not in (None, *names):
            raise ValueError(f"it decodes no sequence called {sequence!r}. Choose from {names}.")
        return names.index(sequence) if sequence else default % len(names)

    def _job(self, doc: Doc) -> Job:
        if not isinstance(doc, Doc):
            raise ValueError(f"it needs a Doc, not {type(doc).__name__}. Make one with nlp(text).")
        return Job(self._ready([doc]), self.settings, [doc], undo=self.name)

    def explain(self, doc: Doc, *, sequence: str | None = None) -> Explanation:
        """For each token, its label, the stored tokens behind it, and the best rival with its own."""
        with self._blame():
            return explaining.explain(self._job(doc), self._stage(sequence, -1), self.name)

    def n_best(self, doc: Doc, n: int, *, sequence: str | None = None) -> list[Path]:
        """Up to n labellings, cheapest first, each with one label a token."""
        with self._blame():
            if not isinstance(n, int | np.integer) or n < 1:
                raise ValueError(f"n must be a whole number from 1 up, not {n!r}.")
            if sequence is None and len(self.target.schemes) > 1:
                return explaining.best_trees(self._job(doc), n)
            return explaining.n_best(self._job(doc), self._stage(sequence, 0), n)

    def audit(self) -> list[Suspect]:
        """The training labels that a model fitted without their sentence disputes, likeliest first."""
        with self._blame(), self._progress("auditing") as progress:
            return audit(self._ready(), self.settings, self._place, progress)

    @property
    def graph(self) -> Graph:
        with self._blame():
            layer = self._ready().layers[-1]
        names: dict[int, Any] = {AT_START: START, AT_UNKNOWN: UNKNOWN, **dict(enumerate(layer.names))}
        edges = {(names[a], names[b]): n for (a, b), n in layer.memory.edges().items()}
        edges |= {(names[label], END): n for label, n in enumerate(layer.memory.stores.ends.tolist()) if n}
        nodes = {node for edge in edges for node in edge}
        return Graph((START, *sorted(nodes - {START, UNKNOWN, END}), *nodes & {UNKNOWN}, END), edges)

    # Saving

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with self._blame():
            return saving.save(
                self._ready() if self._model.layers else self._model, keep_text=self.settings.keep_text
            )

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "SkNN":
        with self._blame():
            self._model = saving.load(data, self.target, self.settings)
        self._training, self._n_updated = False, 0
        return self

    def to_disk(self, path: str | FilePath, *, exclude: Iterable[str] = ()) -> None:
        data, folder = self.to_bytes(), FilePath(path)
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".model.{os.getpid()}"
        try:
            draft.write_bytes(data)
            draft.replace(folder / "model")
        finally:
            draft.unlink(missing_ok=True)

    def from_disk(self, path: str | FilePath, *, exclude: Iterable[str] = ()) -> "SkNN":
        file = FilePath(path) / "model"
        if not file.is_file():
            raise ValueError(
                f"[{self.name}] cannot load the saved model: {file} is missing. Restore it, or train again."
            )
        return self.from_bytes(file.read_bytes())

    def __reduce__(self) -> tuple:
        """The `__reduce__` that Cython gives `Pipe` would not call `__getstate__`."""
        state = {**vars(self), "name": self.name, "_model": saving.save(self._model, keep_text=True)}
        del state["_batch"]
        return Pipe.__new__, (type(self),), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._model, self._batch = saving.load(state["_model"], self.target, self.settings), WeakSet()
