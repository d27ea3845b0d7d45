"""The source that reads earlier components' labels."""

import pickle
import random

import pytest
import spacy
from helpers import bare, blank, output, sample
from spacy.tokens import Doc

from spacy_sknn.model.gold import text_of


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("reloaded", [False, True])
def test_training_sees_no_memorised_label(joined, reloaded, exact_vectors):
    """The labels are random, so only a model that has seen a sentence can get it right."""
    (nlp, pipe), rng = blank("sknn_tagger", keep_text=joined), random.Random(0)
    words = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(200)]
    gold = [
        Doc(nlp.vocab, words=words[i::100], tags=rng.choices("ABCD", k=2), sent_starts=[True, False])
        for i in range(100)
    ]
    pipe.fit(gold)
    if reloaded:
        pipe.from_bytes(pipe.to_bytes())
    if joined:
        gold = [Doc.from_docs(gold[i : i + 5]) for i in range(0, 100, 5)]
    shares = []
    for held_out in False, True:
        docs = [bare(doc) for doc in gold]
        pipe.holder.annotator([text_of(doc) for doc in gold], held_out=held_out)(docs)
        pairs = [pair for both in zip(docs, gold, strict=True) for pair in zip(*both, strict=True)]
        shares.append(sum(ours.tag_ == theirs.tag_ for ours, theirs in pairs) / 200)
    assert shares[0] > 0.55 and shares[1] < 0.35


@pytest.fixture(scope="module")
def pipeline():
    nlp, pos = blank("sknn_pos")
    gold = sample("sknn_parser", nlp.vocab)
    pos.fit(gold)
    nlp.add_pipe("sknn_parser").fit(gold)
    return nlp


def test_the_parser_reads_an_earlier_tagger_by_default(pipeline, tmp_path):
    parser = pipeline.get_pipe("sknn_parser")
    with pytest.raises(ValueError, match=r"\[sknn_parser\] it reads the labels of 'sknn_pos'"):
        parser(pipeline.make_doc("It rains."))
    pipeline.to_disk(tmp_path)
    assert output(spacy.load(tmp_path)) == output(pickle.loads(pickle.dumps(pipeline))) == output(pipeline)
    with pytest.raises(ValueError, match="'sknn_pos', whose labels it reads, no longer comes before it"):
        spacy.load(tmp_path, exclude=["sknn_pos"])("It rains.")


@pytest.mark.parametrize("source", ["predictions", {"name": "predictions", "components": ["sentencizer"]}])
def test_a_missing_or_foreign_component_is_named(source):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    with pytest.raises(ValueError, match=r"needs (a tagger|'sentencizer') earlier in the pipeline"):
        nlp.add_pipe("sknn_spans", config={"features": ["lexical", source]}).fit(
            sample("sknn_ner", nlp.vocab)
        )
