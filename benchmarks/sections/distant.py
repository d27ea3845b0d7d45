"""Entities from a list of names and raw text, with no labelled sentence."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

import spacy_sknn

from ..corpora import predict
from ..measure import Stopwatch
from ..tables import print_table
from ..tasks import Setup, Source
from .terms import names_in

SHARES = ("bc5cdr", 0.1), ("bc5cdr", 0.5), ("bc5cdr", 1.0), ("conll2003", 0.5)


def run(setup: Setup) -> None:
    header = ["terms", "their F1 alone", "precision with raw text", "recall", "F1", "training, CPU s"]
    print_table(header, _rows(setup))


def _rows(setup: Setup) -> Iterator[list[str]]:
    folder = setup.data / "cdr_terms"
    terms = spacy_sknn.read_terms(folder / "terms.tsv")
    raw_text = (folder / "raw.txt").read_text("utf-8").splitlines()
    yield ["AutoNER's dictionary", *_scores(setup, terms, raw_text, Source(folder / f"{setup.split}.conll"))]
    for key, share in SHARES:
        task = setup.tasks[key]
        train = task.train.read(Vocab())
        title = f"{share:.0%} of the training names of {task.title.removesuffix(' F1')}"
        yield [title, *_scores(setup, _some_names(train, share), [doc.text for doc in train], task.test)]


def _some_names(docs: Sequence[Doc], share: float) -> list[dict[str, str]]:
    """Return a random share of the distinct names, as terms."""
    names = sorted(names_in(docs), key=lambda term: term["pattern"])
    return random.Random(0).sample(names, int(share * len(names)))


def _scores(setup: Setup, terms: Sequence[Any], raw_text: list[str], test: Source) -> list[str]:
    """Return the F1 of the terms alone, and the scores and the training time with the raw text."""
    nlp = spacy.blank("en")
    ner: Any = nlp.add_pipe("sknn_ner", config={"split_tokens": False, **setup.config})
    gold = test.read(nlp.vocab)
    ner.learn_terms(terms)
    alone = ner.score(predict(nlp, gold))["ents_f"]
    with Stopwatch() as watch:
        ner.fit([], terms=terms, raw_text=raw_text)
    scores = ner.score(predict(nlp, gold))
    figures = alone, scores["ents_p"], scores["ents_r"], scores["ents_f"]
    return [*(f"{100 * figure:.1f}" for figure in figures), f"{watch.cpu:.0f}"]
