"""`doc.tensor`, and what holds for any encoder earlier in the pipeline."""

import pickle
from functools import cache

import numpy as np
import pytest
import spacy
from helpers import CORPUS, ROOT, bare, entities, output, sample
from spacy.cli.train import train
from spacy.language import Language
from spacy.training import Example
from spacy.util import fix_random_seed
from spacy.vectors import Vectors

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.sources.base import PipelineContext
from spacy_sknn.features.sources.tensor import Tensor

TEXT = "Brightwater Bank will close twelve branches across Wales."
CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    **{"width": 32, "depth": 1, "embed_size": 500, "window_size": 1, "maxout_pieces": 2},
    **{"subword_features": True, "pretrained_vectors": False},
}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
PATHS = {"paths.train": str(CORPUS / "train.conll"), "paths.dev": str(CORPUS / "dev.conll")}


def untrained():
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec", config={"model": CNN})
    nlp.add_pipe("ner", config={"model": {"tok2vec": LISTENER}})
    return nlp


@cache
def _pretrained():
    fix_random_seed(0)
    nlp = untrained()
    examples = [Example(bare(doc), doc) for doc in sample("sknn_ner", nlp.vocab)[:100]]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for start in [*range(0, 100, 20)] * 6:
        nlp.update(examples[start : start + 20], sgd=optimizer)
    return nlp.to_bytes()


def pretrained():
    return untrained().from_bytes(_pretrained())


def add_tok2vec(nlp, name, seed, model=CNN, **where):
    fix_random_seed(seed)
    pipe = nlp.add_pipe("tok2vec", name, config={"model": model}, **where)
    pipe.initialize(lambda: [Example.from_dict(nlp.make_doc(TEXT), {})])
    return nlp


def fitted(nlp, factory="sknn_pos", **config):
    pipe = nlp.add_pipe(factory, config={"features": ["tensor"], "epochs": 4, **config})
    return pipe.fit(sample(factory, nlp.vocab)[:60])


def tags(nlp):
    return [[t.pos_ for t in nlp(bare(doc))] for doc in sample("sknn_pos", nlp.vocab, "dev")[:20]]


def simple(seed=0):
    return add_tok2vec(spacy.blank("en"), "tok2vec", seed)


def test_stored_vectors_are_those_that_tagging_sees():
    pipe = fitted(nlp := pretrained(), learn_metric=False, k=1)
    lesson = sample("sknn_pos", nlp.vocab, "dev")[0]
    pipe.learn([lesson])
    for doc in sample("sknn_pos", nlp.vocab)[7], lesson:
        assert max(token.neighbours[0].distance for token in pipe.explain(nlp(bare(doc)))) < 0.02


def test_fitting_leaves_the_pipeline_and_the_examples_untouched():
    nlp = pretrained()
    before, docs = [pipe.model.to_bytes() for _, pipe in nlp.pipeline], sample("sknn_pos", nlp.vocab)[:20]
    pipe = nlp.add_pipe("sknn_pos", config={"features": ["lexical", "tensor"], "epochs": 2})
    pipe.fit(docs[:10]).learn(docs[10:])
    assert [pipe.model.to_bytes() for _, pipe in nlp.pipeline[:2]] == before
    assert not any(doc.tensor.size for doc in docs)


def test_tagging_does_not_run_the_encoder_again(monkeypatch):
    fitted(nlp := simple())
    nlp(TEXT)
    model, calls = nlp.get_pipe("tok2vec").model, []
    forward = model._func
    monkeypatch.setattr(model, "_func", lambda *args, **kw: calls.append(1) or forward(*args, **kw))
    nlp(TEXT)
    assert len(calls) == 1


def test_odd_docs_are_tagged():
    pipe = fitted(nlp := simple())
    docs = [*nlp.pipe(["", " \n", "One\n\ntwo"]), pipe(nlp.make_doc("No tensor"))]
    assert [[bool(t.pos_) for t in doc if not t.is_space] for doc in docs] == [[], [], [True] * 2, [True] * 2]


def test_it_survives_saving_pickling_and_renaming(tmp_path):
    fitted(nlp := pretrained())
    expected = output(nlp)
    nlp.to_disk(tmp_path)
    assert output(spacy.load(tmp_path)) == output(pickle.loads(pickle.dumps(nlp))) == expected
    nlp.rename_pipe("tok2vec", "encoder")
    assert output(nlp) == expected


def test_a_missing_disabled_or_reordered_encoder_is_named(tmp_path):
    fitted(nlp := simple())
    nlp.to_disk(tmp_path)
    for option, message in ("exclude", "is missing"), ("disable", "is disabled"):
        with pytest.raises(ValueError, match=rf"\[sknn_pos\].*'tok2vec'.*{message}"):
            spacy.load(tmp_path, **{option: ["tok2vec"]})(TEXT)
    with pytest.raises(ValueError, match=r"'tok2vec'.*now comes after it"):
        spacy.load(tmp_path, config={"nlp.pipeline": ["sknn_pos", "tok2vec"]})(TEXT)


def test_a_swapped_encoder_is_refused_until_a_refit():
    pipe = fitted(nlp := simple())
    nlp(TEXT)
    nlp.remove_pipe("tok2vec")
    add_tok2vec(nlp, "tok2vec", 1, first=True)
    with pytest.raises(ValueError, match=r"\[sknn_pos\].*'tok2vec' does not have the weights.*refit"):
        nlp(TEXT)
    pipe.refit()
    fitted(fresh := simple(1))
    assert tags(nlp) == tags(fresh)


def test_swapping_the_word_vectors_under_the_encoder_is_noticed():
    nlp = spacy.blank("en")
    nlp.vocab.vectors = Vectors(data=np.eye(2, dtype="f"), keys=["the", "a"])
    fitted(add_tok2vec(nlp, "tok2vec", 0, CNN | {"pretrained_vectors": True}))
    nlp.vocab.vectors = Vectors(data=np.eye(2, dtype="f"), keys=["a", "the"])
    with pytest.raises(ValueError, match="word vectors are not those"):
        nlp(TEXT)


def test_an_encoder_without_weights_is_refused():
    with pytest.raises(ValueError, match="'tok2vec' has no weights yet"):
        fitted(untrained())


@pytest.mark.parametrize(("upstream", "seed"), [(None, 1), ("tok2vec", 0), ("second", 1)])
def test_upstream_chooses_among_encoders(upstream, seed):
    fitted(nlp := add_tok2vec(simple(0), "second", 1), upstream=upstream)
    fitted(alone := simple(seed))
    assert tags(nlp) == tags(alone)


@pytest.mark.parametrize(
    ("upstream", "message"), [("absent", "must name a"), ("sentencizer", "does not set")]
)
def test_a_wrong_upstream_is_refused(upstream, message):
    (nlp := simple()).add_pipe("sentencizer")
    with pytest.raises(ValueError, match=message):
        fitted(nlp, upstream=upstream)


def test_a_component_sourced_beside_another_encoder_keeps_to_its_own():
    fitted(old := simple(0))
    expected, new = tags(old), simple(1)
    new.add_pipe("sknn_pos", source=old)
    assert tags(new) == expected


@Language.component("test_lengths", assigns=["doc.tensor"])
def lengths(doc):
    doc.tensor = np.array([[len(token), token.is_punct] for token in doc], "f")
    return doc


def test_any_component_may_write_the_tensor():
    (nlp := spacy.blank("en")).add_pipe("test_lengths")
    fitted(nlp, learn_metric=False)
    assert nlp(TEXT)[-1].pos_ == "PUNCT"


def test_it_refits_beside_an_encoder_that_trains(tmp_path):
    config = spacy.util.load_config(ROOT / "configs" / "ner.cfg")
    config["nlp"]["pipeline"] = ["tok2vec", "tagger", "sknn_pos"]
    config["components"] = {
        "tok2vec": {"factory": "tok2vec", "model": CNN},
        "tagger": {"factory": "tagger", "model": {"@architectures": "spacy.Tagger.v2", "tok2vec": LISTENER}},
        "sknn_pos": {"factory": "sknn_pos", "features": ["tensor"], "epochs": 3, "keep_text": True},
    }
    config["training"] |= {"max_steps": 20, "eval_frequency": 10}
    config.to_disk(tmp_path / "config.cfg")
    train(tmp_path / "config.cfg", tmp_path, overrides={key: f"{path}u" for key, path in PATHS.items()})
    for name in "model-best", "model-last":
        nlp = spacy.load(tmp_path / name)
        saved = output(nlp)
        nlp.get_pipe("sknn_pos").refit()
        assert output(nlp) == saved
        examples = list(spacy.registry.readers.get("spacy_sknn.Corpus.v1")(CORPUS / "dev.conllu")(nlp))
        assert nlp.meta["performance"]["pos_acc"] == pytest.approx(nlp.evaluate(examples)["pos_acc"])


def test_the_tok2vec_config_gives_what_fit_gives(tmp_path):
    (nlp := pretrained()).to_disk(tmp_path / "base")
    train(
        ROOT / "configs" / "tok2vec.cfg", tmp_path, overrides={**PATHS, "paths.base": str(tmp_path / "base")}
    )
    nlp.remove_pipe("ner")
    nlp.add_pipe("sknn_ner", config={"features": ["lexical", "tensor"]}).fit(sample("sknn_ner", nlp.vocab))
    assert output(spacy.load(tmp_path / "model-best")) == output(nlp)


@pytest.mark.parametrize("where", ["before", "after"])
def test_sknn_ner_adds_a_type_beside_a_pretrained_ner(where):
    nlp = pretrained()
    docs = sample("sknn_ner", nlp.vocab)[:100]
    theirs = [nlp(bare(doc)) for doc in docs]
    for doc, known in zip(docs, theirs, strict=True):
        doc.ents = [
            spacy.tokens.Span(doc, t.i, t.i + 1, "THE") for t in known if t.text == "the" and not t.ent_type
        ]
    nlp.add_pipe("sknn_ner", config={"features": ["lexical", "tensor"], "epochs": 8}, **{where: "ner"}).fit(
        docs
    )
    old = {(i, *entity) for i, doc in enumerate(theirs) for entity in entities(doc)}
    new = {(i, *entity) for i, doc in enumerate(docs) for entity in entities(doc)}
    found = {(i, *entity) for i, doc in enumerate(docs) for entity in entities(nlp(bare(doc)))}
    assert len(old) > 20 < len(new)
    assert len(found & old) > 0.9 * len(old) and len(found & new) > 0.85 * len(new)


def test_checking_one_doc_does_not_vouch_for_another():
    """The calls of two threads that share a source, in the orders that could go wrong."""
    nlp = simple()
    context = PipelineContext(nlp, None, None)
    source = Tensor()
    source.state = source.bind(context)
    doc = nlp(TEXT)
    expected = doc.tensor.copy()
    stranger = simple(seed=1)(TEXT)
    assert source.change(context, [stranger]) is None
    assert source.change(context, [doc]) is None
    assert np.allclose(source(Tokens.of_docs([stranger])), expected, atol=1e-4)
    assert not np.allclose(stranger.tensor, expected, atol=1e-4)
    # A refit begins meanwhile. The checked Doc is still read, and not encoded again.
    source.annotator(context, [], held_out=True)
    doc.tensor += 1
    assert np.allclose(source(Tokens.of_docs([doc])), expected + 1)
