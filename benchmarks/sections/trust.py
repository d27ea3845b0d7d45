"""How well confidence tells right from wrong, and `audit` finds wrong labels."""

import random
from collections.abc import Collection
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import rankdata
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_sknn.model import decoder

from ..corpora import predict
from ..measure import Stopwatch
from ..models import trained
from ..systems import Sknn
from ..tables import print_table
from ..tasks import Setup

N_BINS, NOISE = 10, 0.01
SHARED = {"person": "PER", "location": "LOC"}  # WNUT-17's types that CoNLL-2003 has too.


def run(setup: Setup) -> None:
    rows = []
    for key, title, judge in (
        ("ewt-upos", "EWT UPOS", judge_tags),
        ("conll2003", "CoNLL-2003", judge_entities),
    ):
        task = setup.tasks[key]
        nlp = trained(Sknn(setup.config), task).load()
        area, error = quality(judge(nlp, task.test.read(nlp.vocab)))
        rows.append([title, f"{area:.3f}", f"{error:.3f}"])
    tweets = setup.tasks["wnut17"].test.read(nlp.vocab)
    for doc in tweets:
        doc.ents = [Span(doc, e.start, e.end, SHARED[e.label_]) for e in doc.ents if e.label_ in SHARED]
    with patch.object(decoder, "discount_spans", lambda *_: None):
        plain = judge_entities(nlp, tweets, SHARED.values())
        at_home = judge_entities(nlp, task.test.read(nlp.vocab))
    others = {
        "the same, without the discount for unlike text": at_home,
        "its PER and LOC on WNUT-17": judge_entities(nlp, tweets, SHARED.values()),
        "the same, without the discount": plain,
    }
    rows += [[title, *(f"{value:.3f}" for value in quality(judged))] for title, judged in others.items()]
    print_table(["confidence", "AUROC", "expected calibration error"], rows)

    task = setup.tasks["ewt-upos"]
    nlp = task.blank()
    docs = task.train.read(nlp.vocab)
    changed = corrupt(docs)
    Sknn(setup.config).fit(nlp, task, docs)
    pipe: Any = nlp.pipeline[-1][1]
    with Stopwatch() as watch:
        top = pipe.audit()[: len(changed)]
    share = sum((suspect.example_id, suspect.start) in changed for suspect in top) / len(changed)
    header = ["audit", "tags changed", "of as many top suspects, changed", "CPU s"]
    print_table(header, [["EWT UPOS", f"{len(changed):,}", f"{share:.1%}", f"{watch.cpu:.1f}"]])


def judge_tags(nlp: Language, gold: list[Doc]) -> list[tuple[float, bool]]:
    return [
        (ours._.sknn_confidence[nlp.pipe_names[-1]], ours.pos == theirs.pos)
        for example in predict(nlp, gold)
        for ours, theirs in zip(example.predicted, example.reference, strict=True)
    ]


def judge_entities(nlp: Language, gold: list[Doc], labels: Collection[str] = ()) -> list[tuple[float, bool]]:
    return [
        (
            e._.sknn_confidence,
            any((e.start, e.end, e.label) == (g.start, g.end, g.label) for g in example.y.ents),
        )
        for example in predict(nlp, gold)
        for e in example.x.ents
        if e.label_ in labels or not labels
    ]


def quality(judged: list[tuple[float, bool]]) -> tuple[float, float]:
    """The area under the ROC curve, and the calibration error over bins of equal width."""
    confidence, right = np.array(judged).T
    n_right, n_wrong = right.sum(), len(right) - right.sum()
    area = (rankdata(confidence) @ right - n_right * (n_right + 1) / 2) / (n_right * n_wrong)
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(int)
    return float(area), float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def corrupt(docs: list[Doc]) -> set[tuple[int, int]]:
    """Give a share of the tokens another part of speech at random, and return their places."""
    rng, tags = random.Random(0), sorted({token.pos_ for doc in docs for token in doc})
    places = [(i, j) for i, doc in enumerate(docs) for j in range(len(doc))]
    changed = rng.sample(places, round(NOISE * len(places)))
    for i, j in changed:
        docs[i][j].pos_ = rng.choice([tag for tag in tags if tag != docs[i][j].pos_])
    return set(changed)
