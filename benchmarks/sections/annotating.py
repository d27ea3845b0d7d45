"""How much an annotator gets for the words that they label, with the gold labels as their answers."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

import spacy_sknn
from spacy_sknn.model.gold import text_of
from spacy_sknn.web.background import Background
from spacy_sknn.web.labelling import Labeller
from spacy_sknn.web.pool import Entry, Pool, key_of, spelled
from spacy_sknn.web.workbench import Workbench

from ..corpora import bare, evaluate
from ..tables import print_table
from ..tasks import NER, Setup, Source

POOL = 5000  # training sentences
BUDGETS = (3000, 10_000)  # labelled words
BATCH = 20  # Sentences that `select` is asked for at a time.
CORPORA = {"CoNLL-2003": "conll2003/{}.txt", "BC5CDR": "bc5cdr/{}.tsv"}

# A way of working. It teaches the pipeline from the pool, and yields each sentence once it is taught.
Way = Callable[[Language, Any, list[Doc]], Iterator[Doc]]


def at_random(nlp: Language, pipe: Any, pool: list[Doc]) -> Iterator[Doc]:
    pipe.learn_raw_text(bare(nlp.vocab, pool))
    for doc in random.Random(1).sample(pool, len(pool)):
        pipe.learn([doc], refit=False)
        yield doc


def by_select(nlp: Language, pipe: Any, pool: list[Doc]) -> Iterator[Doc]:
    unlabelled = bare(nlp.vocab, pool)
    pipe.learn_raw_text(unlabelled)
    while chosen := pipe.select(unlabelled, BATCH):
        for index in chosen:
            pipe.learn([pool[index]], refit=False)
            yield pool[index]
        pipe.refit_if_stale()


def on_the_page(nlp: Language, pipe: Any, pool: list[Doc]) -> Iterator[Doc]:
    """The server's own steps. Its background work ends before the next answer, as it does for a person."""
    texts = list(map(text_of, bare(nlp.vocab, pool)))
    gold = {key_of(text.words): doc for text, doc in zip(texts[::-1], pool[::-1], strict=True)}
    entries = [Entry(spelled(text), "pool", line, text) for line, text in enumerate(texts, 1)]
    labels = sorted({span.label_ for doc in pool for span in doc.ents})
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        spacy_sknn.save(nlp, folder)
        examples = folder.with_suffix(".examples")
        bench = Workbench(Labeller(nlp, pipe), Pool(entries, nlp.tokenizer), examples, labels)
        background = Background(bench, folder, None, print)
        background.learn_raw_text()
        while sentence := bench.current():
            doc = gold[sentence.key]
            bench.accept(sentence.key, [[span.start, span.end, span.label_] for span in doc.ents], 0)
            bench.current()  # The page is given the next sentence before any refit starts.
            yield doc
            background.catch_up()


WAYS: dict[str, Way] = {
    "at random": at_random,
    f"select, {BATCH} at a time": by_select,
    "annotate": on_the_page,
}


def run(setup: Setup) -> None:
    header = ["F1 after labelled words", "sentences chosen", *(f"{budget:,}" for budget in BUDGETS)]
    rows = (
        [title, name, *(f"{score:.1f}" for score in measure(setup, pattern, way))]
        for title, pattern in CORPORA.items()
        for name, way in WAYS.items()
    )
    print_table(header, rows)


def measure(setup: Setup, pattern: str, way: Way) -> Iterator[float]:
    """The score at each budget, after the refit that stopping the command brings."""
    nlp = spacy.blank("en")
    pipe: Any = nlp.add_pipe(NER.sknn_factory, config=setup.config)
    pool = Source(setup.data / pattern.format("train"), (0, POOL)).read(nlp.vocab)
    test = Source(setup.data / pattern.format(setup.split)).read(nlp.vocab)
    taught = way(nlp, pipe, pool)
    n_words = 0
    for budget in BUDGETS:
        while n_words < budget:
            n_words += len(next(taught))
        pipe.refit()
        yield evaluate(nlp, test, NER)
