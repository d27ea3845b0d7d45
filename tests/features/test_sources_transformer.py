"""The transformer source, on a tiny BERT with random weights."""

import pickle

import numpy as np
import pytest
import spacy
from helpers import CORPUS, ROOT, bare, output, sample
from spacy.cli.train import train
from spacy.tokens import Doc
from spacy.training import Example
from tiny_bert import WIDTH, save_tiny_bert

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.pipeline import Features
from spacy_sknn.features.sources.base import PipelineContext

pytest.importorskip("spacy_transformers")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WORDS = ["the", "bank", "\u200b", "of", "Wales"]  # The tokenizer drops the zero-width space.
HIDDEN = {"transformer_config": {"output_hidden_states": True}}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert"))


def pipeline(bert, **model):
    nlp = spacy.blank("en")
    nlp.add_pipe("transformer", config={"model": {"name": bert, **model}})
    nlp.initialize()
    return nlp


def fitted(nlp, **config):
    pipe = nlp.add_pipe("sknn_pos", config={"features": ["lexical", "transformer"], "epochs": 3, **config})
    return pipe.fit(sample("sknn_pos", nlp.vocab)[:20])


def dense(nlp, docs, **arguments):
    features, place = Features([{"name": "transformer", **arguments}]), PipelineContext(nlp, None, None)
    features.bind(place)
    assert features.change(place, docs) is None
    return features.of_tokens(Tokens.of_docs(docs)).dense


def reference(bert, words, layers):
    encoding = transformers.AutoTokenizer.from_pretrained(bert)(
        words, is_split_into_words=True, return_tensors="pt"
    )
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(bert)(
            **encoding, output_hidden_states=True
        ).hidden_states
    pieces = np.hstack([states[layer][0].numpy() for layer in layers])
    owned = [pieces[[owner == i for owner in encoding.word_ids()]] for i in range(len(words))]
    return np.array([some.sum(axis=0) / max(len(some), 1) for some in owned])


@pytest.mark.parametrize("model", [{}, HIDDEN])
@pytest.mark.parametrize(("layers", "expected"), [(None, [2, 3]), ([-1], [3]), ([1, 0], [0, 1])])
def test_it_gives_the_mean_of_each_tokens_pieces(bert, model, layers, expected):
    nlp, texts = pipeline(bert, **model), [WORDS, ["of", "Turin"]]
    docs = list(nlp.pipe([Doc(nlp.vocab, words=WORDS), "", Doc(nlp.vocab, words=["of", "\n", "Turin"])]))
    wanted = np.concatenate([reference(bert, words, expected) for words in texts])
    assert not wanted[2].any()
    np.testing.assert_allclose(dense(nlp, docs, layers=layers), wanted, atol=1e-4)


def test_a_layer_that_the_model_lacks_is_refused(bert):
    with pytest.raises(ValueError, match=r"\[sknn_pos\].*layers 0 to 3.*\[8\]"):
        fitted(pipeline(bert), features=[{"name": "transformer", "layers": [8]}])


@pytest.mark.parametrize("model", [{}, HIDDEN])
@pytest.mark.parametrize("getter", ["doc_spans", "sent_spans", "strided_spans"])
def test_every_word_of_a_doc_longer_than_the_window_gets_its_own_vector(bert, getter, model):
    spans = {"@span_getters": f"spacy-transformers.{getter}.v1"}
    spans |= {"window": 8, "stride": 6} if getter == "strided_spans" else {}
    (nlp := pipeline(bert, get_spans=spans, **model)).add_pipe("sentencizer", first=True)
    words = np.random.default_rng(0).choice(["the", "of"], 500)
    vectors = dense(nlp, list(nlp.pipe(["the", " ".join(words)])))[1:]
    assert vectors.shape == (500, 2 * WIDTH) and vectors.any(axis=1).all()
    embeddings = dense(nlp, [nlp(" ".join(words))], layers=[0])
    difference = embeddings[words == "the"].mean(axis=0) - embeddings[words == "of"].mean(axis=0)
    scores = (embeddings - embeddings.mean(axis=0)) @ difference
    assert np.mean((scores > 0) == (words == "the")) > 0.95


@pytest.mark.parametrize("model", [{}, HIDDEN])
def test_odd_docs_are_tagged(bert, model):
    fitted(nlp := pipeline(bert, **model))
    texts = ["", " \n", "\u200b", "x" * 99, "x-" * 200, "the " * 300]
    for doc in *nlp.pipe(texts), *map(nlp, texts):
        assert all(token.pos_ for token in doc if not token.is_space)


def test_tokens_merged_after_the_transformer_get_all_their_pieces(bert):
    nlp = pipeline(bert, **HIDDEN)
    with (doc := nlp("the bank of Wales")).retokenize() as retokenizer:
        retokenizer.merge(doc[1:3])
    np.testing.assert_allclose(
        dense(nlp, [doc]), reference(bert, ["the", "bank of", "Wales"], [2, 3]), atol=1e-4
    )


@pytest.mark.parametrize("model", [{}, HIDDEN])
def test_stored_vectors_are_those_that_tagging_sees(bert, model):
    nlp = pipeline(bert, **model)
    nlp.get_pipe("transformer").model.transformer.train()  # Dropout is on, as `update` leaves it.
    pipe = fitted(nlp, features=["transformer"], learn_metric=False, k=1)
    doc = nlp(bare(sample("sknn_pos", nlp.vocab)[7]))
    assert max(token.neighbours[0].distance for token in pipe.explain(doc)) < 0.02


def test_other_components_get_what_they_got_before(bert):
    nlp = pipeline(bert)
    before, weights = nlp("the bank")._.trf_data, nlp.get_pipe("transformer").model.to_bytes()
    fitted(nlp)
    nlp("the bank")
    after = nlp("the bank")._.trf_data
    assert list(after.model_output) == list(before.model_output)
    np.testing.assert_array_equal(after.tensors[0], before.tensors[0])
    assert nlp.get_pipe("transformer").model.to_bytes() == weights


def test_with_hidden_states_the_transformer_runs_once(bert):
    nlp, calls = pipeline(bert, **HIDDEN), []
    nlp.get_pipe("transformer").model.transformer.register_forward_hook(lambda *_: calls.append(1))
    fitted(nlp)
    nlp("the bank")
    calls.clear()
    nlp("the bank")
    assert len(calls) == 1


def test_it_survives_saving_and_pickling_and_misses_its_encoder(bert, tmp_path):
    fitted(nlp := pipeline(bert))
    nlp.to_disk(tmp_path)
    assert output(spacy.load(tmp_path)) == output(pickle.loads(pickle.dumps(nlp))) == output(nlp)
    for option, message in ("exclude", "is missing"), ("disable", "is disabled"):
        with pytest.raises(ValueError, match=rf"\[sknn_pos\].*'transformer'.*{message}"):
            spacy.load(tmp_path, **{option: ["transformer"]})("the bank")


def test_a_transformer_that_was_never_loaded_is_refused(bert):
    (nlp := spacy.blank("en")).add_pipe("transformer", config={"model": {"name": bert}})
    with pytest.raises(ValueError, match="'transformer' has no weights yet"):
        fitted(nlp)


def test_fine_tuning_is_noticed_and_followed(bert):
    nlp = pipeline(bert)
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    nlp.add_pipe("tagger", config={"model": {"tok2vec": listener}})
    examples = [Example(bare(doc), doc) for doc in sample("sknn_pos", nlp.vocab)[:20]]
    optimizer = nlp.initialize(lambda: examples)
    pipe = fitted(nlp)
    for _ in range(2):  # The tagger starts at zero, so its first gradient is zero.
        nlp.update(examples, sgd=optimizer, exclude=["sknn_pos"])
    with pytest.raises(ValueError, match="'transformer' does not have the weights"):
        nlp("the bank")
    nlp.update(examples, sgd=optimizer)
    followed = output(nlp)
    pipe.refit()
    assert output(nlp) == followed
    (loaded := spacy.blank("en")).add_pipe("transformer", config={"model": {"name": bert}})
    loaded.get_pipe("transformer").from_bytes(nlp.get_pipe("transformer").to_bytes())
    loaded.add_pipe("sknn_pos", config={"features": ["lexical", "transformer"]}).from_bytes(pipe.to_bytes())
    assert loaded("the bank")[1]._.sknn_confidence == nlp("the bank")[1]._.sknn_confidence


def test_the_transformer_config_gives_what_fit_gives(bert, tmp_path):
    paths = {"train": CORPUS / "dev.conll", "dev": CORPUS / "dev.conll", "transformer": bert}
    overrides = {f"paths.{key}": str(path) for key, path in paths.items()}
    train(ROOT / "configs" / "transformer.cfg", tmp_path, overrides=overrides)
    nlp = pipeline(bert, **HIDDEN)
    pipe = nlp.add_pipe("sknn_ner", config={"features": ["lexical", "transformer"]})
    pipe.fit(sample("sknn_ner", nlp.vocab, "dev"))
    assert output(spacy.load(tmp_path / "model-best")) == output(nlp)
