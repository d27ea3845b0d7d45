"""What spaCy expects of any component."""

import multiprocessing
import pickle
import subprocess
import sys
import threading

import pytest
import spacy
from helpers import annotation, bare, blank, output, sample, trained
from spacy.tokens import Doc, DocBin
from spacy.training import Example

SCORES = {
    "sknn_tagger": "tag_acc",
    "sknn_pos": "pos_acc",
    "sknn_ner": "ents_f",
    "sknn_morphologizer": "morph_acc",
    "sknn_spans": "spans_sc_f",
    "sknn_parser": "dep_las",
}
every_factory = pytest.mark.parametrize("factory", SCORES)


@every_factory
def test_it_learns_its_corpus_and_scores_what_it_declares(factory):
    nlp, _ = trained(factory)
    gold = sample(factory, nlp.vocab)
    for doc in gold:
        doc.spans["sc"] = doc.ents
    scores = nlp.evaluate([Example(bare(doc), doc) for doc in gold])
    assert scores[SCORES[factory]] > 0.97
    assert set(nlp.get_pipe_meta(factory).default_score_weights) <= set(scores)


@every_factory
def test_copies_tag_alike(factory, tmp_path):
    nlp, pipe = trained(factory)
    nlp.to_disk(tmp_path)
    sourced = spacy.blank("en")
    sourced.add_pipe(factory, source=spacy.load(tmp_path))
    copies = (
        spacy.load(tmp_path),
        blank(factory)[0].from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    )
    for copy in *copies, sourced:
        assert output(copy) == output(nlp)
        assert copy.get_pipe(factory).labels == pipe.labels


@every_factory
def test_batching_and_threads_change_nothing(factory, monkeypatch):
    monkeypatch.setattr("spacy_sknn.model.tagging.MIN_CHUNK", 8)
    nlp, _ = trained(factory)
    texts = ["", " ", *(doc.text for doc in sample("sknn_pos", nlp.vocab)), "\n\n"]
    expected = [annotation(nlp(text)) for text in texts]
    assert [annotation(doc) for doc in nlp.pipe(texts, batch_size=7)] == expected
    assert [annotation(doc) for doc in trained(factory, n_threads=3)[0].pipe(texts)] == expected


def test_an_error_in_another_thread_reaches_the_caller(monkeypatch):
    nlp, _ = trained("sknn_pos", n_threads=2)
    both = threading.Barrier(2, timeout=60)

    def decode(batch):
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError("in a helper")

    monkeypatch.setattr("spacy_sknn.model.tagging.TaggingBatch.decode", decode)
    with pytest.raises(MemoryError, match="in a helper"):
        nlp.get_pipe("sknn_pos").predict([nlp.make_doc("word " * 2000) for _ in range(2)])


def test_a_long_doc_is_tagged_like_its_sentences():
    nlp, pipe = trained("sknn_tagger")
    texts = [[token.text for token in doc] for doc in sample("sknn_tagger", nlp.vocab)] * 8
    docs = [Doc(nlp.vocab, words=words, sent_starts=[1] + [-1] * (len(words) - 1)) for words in texts]
    whole = pipe(Doc.from_docs(docs))
    assert [token.tag_ for token in whole] == [token.tag_ for doc in pipe.pipe(docs) for token in doc]


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_several_processes(method, monkeypatch):
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context(method))
    nlp, pipe = trained("sknn_ner", n_threads=2)
    pipe.learn(sample("sknn_ner", nlp.vocab, "dev")[:5])
    texts = [doc.text for doc in sample("sknn_ner", nlp.vocab, "dev")]
    expected = [annotation(doc) for doc in nlp.pipe(texts)]
    assert [annotation(doc) for doc in nlp.pipe(texts, n_process=2, batch_size=20)] == expected


def test_the_seed_and_the_data_decide_the_bytes():
    def fit(**config):
        nlp, pipe = blank("sknn_ner", epochs=3, **config)
        return pipe.fit(sample("sknn_ner", nlp.vocab)).to_bytes()

    assert fit() == fit(n_threads=2) != fit(seed=1)


def test_two_instances_keep_apart():
    nlp, _ = trained("sknn_tagger")
    second = nlp.add_pipe("sknn_tagger", "second", config={"overwrite": True})
    second.fit([Doc(nlp.vocab, words=["a"], tags=["ONLY"])])
    doc = nlp("Two words")
    assert [token.tag_ for token in doc] == ["ONLY", "ONLY"]
    assert set(doc[0]._.sknn_confidence) == {"sknn_tagger", "second"}


def test_predict_leaves_the_doc_alone():
    nlp, pipe = trained("sknn_pos")
    doc = nlp.make_doc("It rains.")
    predictions = pipe.predict([doc])
    assert not doc.has_annotation("POS") and not doc.user_data
    pipe.set_annotations([doc], predictions)
    assert doc[0].pos_ == "PRON"


def test_labels_outlive_a_memory_zone():
    nlp, _ = trained("sknn_tagger")
    for _ in range(2):
        with nlp.memory_zone():
            assert [token.tag_ for token in nlp("The branches .")] == ["DT", "NNS", "."]


def test_confidence_follows_the_doc():
    nlp, _ = trained("sknn_ner")
    text = "Brightwater Bank will close twelve branches across Wales."
    doc = nlp(text)
    expected = [entity._.sknn_confidence for entity in doc.ents]
    assert len(expected) == 2 and all(0 < value < 1 for value in expected)
    [stored] = DocBin().from_bytes(DocBin(store_user_data=True, docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    joined = Doc.from_docs([nlp("It rains."), doc])
    nlp.add_pipe("merge_entities")
    merged = nlp(text)
    for copy in stored, joined, joined[3:].as_doc(copy_user_data=True), merged:
        assert [entity._.sknn_confidence for entity in copy.ents] == expected
        assert copy[-3]._.sknn_confidence == doc[-3]._.sknn_confidence
    assert merged[0]._.sknn_confidence["sknn_ner"] == min(
        token._.sknn_confidence["sknn_ner"] for token in doc[:2]
    )
    assert doc[2:4]._.sknn_confidence is None
    assert nlp.make_doc("a")[0]._.sknn_confidence == {}


def test_factories_are_found_without_an_import_and_cost_little():
    code = (
        "import spacy, sys; nlp = spacy.blank('xx'); assert nlp.has_factory('sknn_ner');"
        "assert not {'numba', 'scipy', 'spacy_sknn.pipeline.component'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
