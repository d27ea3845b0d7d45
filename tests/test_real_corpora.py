"""Floors on public corpora, set a little below the dev scores so that they catch real losses."""

import pytest
import spacy
from helpers import bare
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from spacy_sknn import read_corpus


def fitted(factory, path):
    nlp = spacy.blank("xx")
    nlp.add_pipe(factory).fit(read_corpus(path, nlp.vocab))
    return nlp


def score(nlp, docs, key):
    return nlp.evaluate([Example(bare(doc), doc) for doc in docs])[key]


@pytest.mark.parametrize(
    ("factory", "files", "key", "floor", "loss"),
    [
        ("sknn_pos", "ewt/{}.conllu", "pos_acc", 0.952, 0.004),
        ("sknn_ner", "conll2003/{}.txt", "ents_f", 0.91, 0.015),
        ("sknn_morphologizer", "tr_imst/{}.conllu", "morph_acc", 0.85, 0.015),
    ],
)
def test_sentences_and_paragraphs(data, factory, files, key, floor, loss):
    nlp = fitted(factory, data / files.format("train"))
    dev = list(read_corpus(data / files.format("dev"), nlp.vocab))
    assert (alone := score(nlp, dev, key)) > floor
    assert score(nlp, [Doc.from_docs(dev[i : i + 10]) for i in range(0, len(dev), 10)], key) > alone - loss


def test_pruning_changes_few_labels_and_keeps_the_score(data):
    nlp = fitted("sknn_pos", data / "ewt" / "train.conllu")
    exact = spacy.blank("xx")
    exact.add_pipe("sknn_pos", config={"exact": True}).from_bytes(nlp.get_pipe("sknn_pos").to_bytes())
    dev = list(read_corpus(data / "ewt" / "dev.conllu", nlp.vocab))
    exactly_tagged = list(exact.pipe(map(bare, dev)))
    assert score(nlp, exactly_tagged, "pos_acc") > 0.995
    exact_score = Scorer.score_token_attr(map(Example, exactly_tagged, dev), "pos")["pos_acc"]
    assert score(nlp, dev, "pos_acc") > exact_score - 0.001


def test_lessons_carry_over_to_other_sentences(data):
    nlp = fitted("sknn_ner", data / "conll2003" / "train.txt")
    dev = list(read_corpus(data / "conll2003" / "dev.txt", nlp.vocab))
    taught = {doc.text for doc in dev[::2]}
    others = [doc for doc in dev[1::2] if doc.text not in taught]
    before = score(nlp, others, "ents_f")
    nlp.get_pipe("sknn_ner").learn(dev[::2])
    assert score(nlp, others, "ents_f") > before + 0.012


def test_a_treebank_with_crossing_arcs_is_learned_whole(data):
    nlp = fitted("sknn_parser", data / "tr_imst" / "dev.conllu")
    assert not nlp.get_pipe("sknn_parser").skipped
    assert score(nlp, list(read_corpus(data / "tr_imst" / "train.conllu", nlp.vocab))[:500], "dep_uas") > 0.45
