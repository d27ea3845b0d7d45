"""WNUT-17 entities from five examples a type, on a frozen transformer."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any

import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpora import evaluate
from ..encoded import BERT_NER, cached, encode
from ..tables import print_table
from ..tasks import NER, Setup, Source

N_SETS, N_SHOTS = 5, 5
N_POOL, N_TUNING = 500, 1500  # Of the training sentences used for tuning, the first make the support sets.


def run(setup: Setup) -> None:
    supports, test = read_sets(setup)
    encode(BERT_NER, [doc for docs in (*supports, test) for doc in docs])
    header = [f"WNUT-17 F1, frozen {BERT_NER}", *(f"set {i}" for i in range(N_SETS)), "mean"]
    print_table(header, _rows(setup, supports, test))


def read_sets(setup: Setup) -> tuple[list[list[Doc]], list[Doc]]:
    """The published support sets come from the dev file, so tuning draws on the training file alone."""
    folder, vocab = setup.data / "wnut17", Vocab()
    if setup.split == "test":
        supports = [Source(folder / "support-5shot" / f"{i}.txt").read(vocab) for i in range(N_SETS)]
        return supports, Source(folder / "test-structshot.txt").read(vocab)
    docs = Source(folder / "train.conll", (0, N_TUNING)).read(vocab)
    return [sample_support(docs[:N_POOL], N_SHOTS, seed) for seed in range(N_SETS)], docs[N_POOL:]


def sample_support(docs: Sequence[Doc], n_shots: int, seed: int) -> list[Doc]:
    """From the rarest type up, add sentences at random until the type has enough entities."""
    shuffled, support, found = random.Random(seed).sample(docs, len(docs)), [], Counter[str]()
    for kind, _ in reversed(Counter(span.label_ for doc in docs for span in doc.ents).most_common()):
        for doc in shuffled:
            kinds = [span.label_ for span in doc.ents]
            if found[kind] < n_shots and kind in kinds and doc not in support:
                support.append(doc)
                found.update(kinds)
    return support


def _rows(setup: Setup, supports: list[list[Doc]], test: list[Doc]) -> Iterator[list[str]]:
    source = cached(BERT_NER)
    choices: dict[str, list] = {"transformer": [source], "lexical, transformer": ["lexical", source]}
    for title, features in choices.items():
        scores = [_score({"features": features, **setup.config}, support, test) for support in supports]
        yield [title, *(f"{score:.2f}" for score in (*scores, mean(scores)))]


def _score(config: dict[str, Any], support: list[Doc], test: list[Doc]) -> float:
    nlp = spacy.blank("en")
    pipe: Any = nlp.add_pipe(NER.sknn_factory, config=config)
    pipe.fit(support)
    return evaluate(nlp, test, NER)
