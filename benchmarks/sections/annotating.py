"""How much an annotator gets for the words that they label, with the gold labels as their answers."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

import spacy_sknn
from spacy_sknn import tuning
from spacy_sknn.features.sources.encoder import encoder_in
from spacy_sknn.formats.records import Record
from spacy_sknn.model.gold import text_of
from spacy_sknn.server.keeper import Keeper
from spacy_sknn.web.background import Background
from spacy_sknn.web.distilling import distil
from spacy_sknn.web.labelling import Labeller
from spacy_sknn.web.marks import spelled
from spacy_sknn.web.pool import Entry, Pool, key_of
from spacy_sknn.web.workbench import Workbench

from ..corpora import bare, count_words, evaluate
from ..encoded import ROBERTA, stored_encodings
from ..tables import print_table
from ..tasks import NER, Setup, Source

POOL = 5000  # training sentences
BUDGETS = (3000, 10_000)  # labelled words
BATCH = 20  # Sentences that `select` is asked for at a time.
CORPORA = {"CoNLL-2003": "conll2003/{}.txt", "BC5CDR": "bc5cdr/{}.tsv"}


class AtRandom:
    """A way of working: it teaches a pipeline from the pool, a sentence at a time."""

    def __init__(self, nlp: Language, pipe: Any, pool: list[Doc], scratch: Path) -> None:
        self.nlp = nlp
        self.pipe = pipe
        self.pool = pool
        self.scratch = scratch
        self.unlabelled = bare(nlp.vocab, pool)

    def teach(self) -> Iterator[Doc]:
        """Yields each sentence once it is taught."""
        self.pipe.learn_raw_text(self.unlabelled)
        for doc in random.Random(1).sample(self.pool, len(self.pool)):
            self.pipe.learn([doc], refit=False)
            yield doc

    def finished(self, taught: list[Doc]) -> Language:
        """The pipeline that the user would go away with."""
        nlp = spacy.blank("en")
        pipe: Any = nlp.add_pipe(NER.sknn_factory, config=asdict(self.pipe.settings))
        pipe.fit(taught, raw_text=self.unlabelled)
        return nlp


class BySelect(AtRandom):
    def teach(self) -> Iterator[Doc]:
        self.pipe.learn_raw_text(self.unlabelled)
        while chosen := self.pipe.select(self.unlabelled, BATCH):
            for index in chosen:
                self.pipe.learn([self.pool[index]], refit=False)
                yield self.pool[index]
            self.pipe.refit_if_stale()


class OnThePage(AtRandom):
    """The server's own steps. Its background work ends before the next answer, as it does for a person."""

    def teach(self) -> Iterator[Doc]:
        texts = list(map(text_of, self.unlabelled))
        gold = {key_of(text.words): doc for text, doc in zip(texts[::-1], self.pool[::-1], strict=True)}
        entries = [
            Entry(spelled(text), Record(i, spelled(text)), 0, None, text) for i, text in enumerate(texts)
        ]
        labels = sorted({span.label_ for doc in self.pool for span in doc.ents})
        folder = self.scratch / "model"
        spacy_sknn.save(self.nlp, folder)
        pool = Pool(entries, self.nlp.tokenizer)
        bench = Workbench(Keeper(self.pipe, folder, print), Labeller(self.nlp, self.pipe), pool, labels)
        self.background = Background(bench, None)
        self.background.learn_raw_text()
        self.background.prefetch()
        while sentence := bench.current():
            doc = gold[sentence.key]
            marks = [[span.start_char, span.end_char, span.label_] for span in doc.ents]
            bench.accept(sentence.address, bench.version(sentence), marks, [], [])
            bench.current()  # The page is given the next sentence before any refit starts.
            yield doc
            self.background.catch_up()

    def finished(self, taught: list[Doc]) -> Language:
        """A copy is stopped, so that the one being taught goes on undisturbed."""
        folder = self.background.keeper.folder
        self.background.keeper.save()
        nlp = spacy_sknn.load(folder)
        pipe: Any = nlp.get_pipe(self.pipe.name)
        bench = Workbench(Keeper(pipe, folder, print), Labeller(nlp, pipe), self.background.bench.pool, ())
        Background(bench, None).last_refit()
        if encoder_in(pipe.settings.features):
            distil(pipe, bench.picker, tuning.TEACHER_SAMPLE_SIZE)
        return nlp


WAYS = {"at random": AtRandom, f"select, {BATCH} at a time": BySelect, "annotate": OnThePage}


def run(setup: Setup) -> None:
    columns = [f"{budget:,} words, {state}" for budget in BUDGETS for state in ("live", "finished")]
    rows = (
        [title, name, *(f"{score:.1f}" for score in measure(setup, pattern, way))]
        for title, pattern in CORPORA.items()
        for name, way in WAYS.items()
    )
    print_table(["F1", "sentences chosen", *columns], rows)


def run_with_transformer(setup: Setup) -> None:
    """`annotate --transformer`, at the first budget."""
    features = ["lexical", {"name": "encoder", "model": ROBERTA}]
    setup = replace(setup, config={"features": features, **setup.config})
    rows = (
        [title, *(f"{score:.1f}" for score in measure(setup, pattern, OnThePage, BUDGETS[:1]))]
        for title, pattern in CORPORA.items()
    )
    with stored_encodings():
        print_table([f"F1 at {BUDGETS[0]:,} words, with {ROBERTA}", "live", "the fast model"], rows)


def measure(
    setup: Setup, pattern: str, way: type[AtRandom], budgets: Sequence[int] = BUDGETS
) -> Iterator[float]:
    """At each budget, the score of the model that is being taught, and then of the finished one."""
    nlp = spacy.blank("en")
    pipe: Any = nlp.add_pipe(NER.sknn_factory, config=setup.config)
    pool = Source(setup.data / pattern.format("train"), (0, POOL)).read(nlp.vocab)
    test = Source(setup.data / pattern.format(setup.split)).read(nlp.vocab)
    with TemporaryDirectory() as scratch:
        annotator = way(nlp, pipe, pool, Path(scratch))
        sentences = annotator.teach()
        taught: list[Doc] = []
        for budget in budgets:
            while count_words(taught) < budget:
                taught.append(next(sentences))
            pipe.refit_if_stale()
            yield evaluate(nlp, test, NER)
            yield evaluate(annotator.finished(taught), test, NER)
