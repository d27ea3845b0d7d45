"""Static vectors and the user's own source."""

import pickle
import zlib
from dataclasses import replace

import numpy as np
import pytest
import spacy
from helpers import CORPUS, ROOT, bare, output, sample
from scipy.spatial.distance import cdist
from spacy.cli.train import train
from spacy.tokens import Doc
from spacy.vectors import Vectors

from spacy_sknn import StructuredKNN
from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.pipeline import MAX_DENSE_WIDTH, Features
from spacy_sknn.features.sources import create_source
from spacy_sknn.features.sources.base import PipelineContext

PUBLISHED = {"learn_metric": False, "k": 1, "exact": True, "unseen_cost": None}


def noise(key, width):
    return np.random.default_rng(zlib.crc32(key.encode())).standard_normal(width).astype("f")


def with_vectors(mode="default", seed=0):
    """In the default table, words that share a tag lie together."""
    nlp, rng = spacy.blank("en"), np.random.default_rng(seed)
    if mode == "floret":
        data = rng.standard_normal((500, 24)).astype("f")
        nlp.vocab.vectors = Vectors(data=data, mode="floret", minn=2, maxn=3, hash_count=2)
        return nlp
    tags = {
        t.text: t.pos_ for split in ("dev", "train") for d in sample("sknn_pos", nlp.vocab, split) for t in d
    }
    data = np.array([noise(tag, 24) for tag in tags.values()]) + 0.1 * rng.standard_normal((len(tags), 24))
    nlp.vocab.vectors = Vectors(data=data.astype("f"), keys=list(map(nlp.vocab.strings.add, tags)))
    return nlp


def fitted(nlp, features, n_docs=60, **config):
    pipe = nlp.add_pipe("sknn_pos", config={"features": features, "epochs": 8, **config})
    return pipe.fit(sample("sknn_pos", nlp.vocab)[:n_docs])


def accuracy(nlp):
    gold = sample("sknn_pos", nlp.vocab, "dev")
    return np.mean([a.pos == b.pos for doc in gold for a, b in zip(nlp(bare(doc)), doc, strict=True)])


def dense(nlp, name, docs):
    features = Features([{"name": name}])
    features.bind(PipelineContext(nlp, None, None))
    return features.of_tokens(Tokens.of_docs(docs)).all_dense()


@pytest.mark.parametrize("mode", ["default", "floret"])
def test_the_source_gives_token_vector(mode):
    nlp = with_vectors(mode)
    docs = [nlp("The  zzyzx is the\nqwfp."), nlp(""), nlp("It is.")]
    expected = [token.vector for doc in docs for token in doc if not token.is_space]
    np.testing.assert_allclose(dense(nlp, "vectors", docs), expected, atol=1e-6)


def test_a_table_may_be_keyed_by_another_attribute():
    nlp = spacy.blank("en")
    nlp.vocab.vectors = Vectors(data=np.eye(2, dtype="f"), keys=["the", "bank"], attr="LOWER")
    assert dense(nlp, "vectors", [nlp("BANK of The")]).tolist() == [[0, 1], [0, 0], [1, 0]]


def test_vectors_carry_over_to_unseen_words():
    plain, helped = with_vectors(), with_vectors()
    fitted(plain, ["lexical"], 20)
    fitted(helped, ["lexical", "vectors"], 20)
    assert accuracy(helped) > accuracy(plain) + 0.05


@pytest.mark.parametrize("mode", ["default", "floret"])
def test_vectors_survive_saving_and_pickling(mode, tmp_path):
    fitted(nlp := with_vectors(mode), ["lexical", "vectors"])
    nlp.to_disk(tmp_path)
    assert output(spacy.load(tmp_path)) == output(pickle.loads(pickle.dumps(nlp))) == output(nlp)


def test_capitals_and_unknown_words_take_the_vector_of_a_like_spelling():
    nlp = spacy.blank("en")
    for row, word in enumerate(["Japan", "JAPAN", "Who", "WHO", "cheap"], 1):
        nlp.vocab.set_vector(word, np.full(4, row, np.float32))
    [source] = fitted(nlp, ["vectors"])._model.features.sources
    tokens = Tokens.of_docs([Doc(nlp.vocab, ["JAPAN", "WHO", "Cheap", "Japan-based", "zzyzx"])])
    assert source.of_words(tokens, nlp.vocab, tokens.types)[:, 0].tolist() == [1, 4, 5, 1, 0]
    del source.state["respells"]  # as in formats 1 and 2
    assert source.of_words(tokens, nlp.vocab, tokens.types)[:, 0].tolist() == [2, 4, 0, 0, 0]


def test_text_without_any_vector_is_tagged():
    fitted(nlp := with_vectors(), ["vectors"])
    assert all(token.pos_ for token in nlp("zzyzx qwfp"))


def test_a_pipeline_without_vectors_is_refused():
    with pytest.raises(ValueError, match=r"\[sknn_pos\].*needs word vectors"):
        fitted(spacy.blank("en"), ["vectors"])


@pytest.mark.parametrize("mode", ["default", "floret"])
def test_a_swapped_or_missing_table_is_noticed(mode):
    pipe = fitted(nlp := with_vectors(mode), ["vectors"])
    nlp.vocab.vectors = with_vectors(mode, seed=1).vocab.vectors
    for use in lambda: nlp("It is."), lambda: pipe.learn(sample("sknn_pos", nlp.vocab)[:1]):
        with pytest.raises(ValueError, match=r"\[sknn_pos\] the word vectors are not those.*refit"):
            use()
    pipe.refit()
    assert nlp("It is.")[2].pos_ == "PUNCT"
    nlp.vocab.vectors = Vectors()
    with pytest.raises(ValueError, match=r"word vectors .* are missing"):
        nlp("It is.")


def test_a_table_that_gains_a_word_is_the_same_table():
    fitted(nlp := with_vectors(), ["vectors"])
    before = output(nlp)
    nlp.vocab.set_vector("zzyzx", noise("zzyzx", 24))
    assert output(nlp) == before


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float16])
def test_each_word_gets_its_vector_as_it_is_now(layout):
    vocab = with_vectors().vocab
    vocab.set_vector("the", noise("changed", 24))
    vocab.vectors.data = layout(vocab.vectors.data)
    doc = Doc(vocab, words=["the", "zzyzx", "is", "the"])
    found = create_source("vectors", {})(Tokens.of_docs([doc]))
    assert found.tolist() == [token.vector.tolist() for token in doc]
    assert found[0].any() and not found[1].any()


def test_words_that_share_a_row_are_encoded_as_if_each_had_a_copy():
    pipe = fitted(nlp := with_vectors(), ["lexical", "vectors"])
    nlp.vocab.vectors.add(nlp.vocab.strings.add("shared"), row=nlp.vocab.vectors.find(key="the"))
    text = "shared zzyzx is the xyzzy"
    inputs = pipe._model.features.of_tokens(Tokens.of_docs([nlp.make_doc(text)]))
    assert len(set(inputs.static.hashes)) == 3
    apart = replace(inputs, static=replace(inputs.static, hashes=np.arange(5, dtype=np.uint64)))
    encoder = pipe._model.stages[0].encoder
    assert encoder(inputs).tolist() == encoder(apart).tolist()


class OnGpu:
    """Like a CuPy array, it refuses to become a NumPy one unasked."""

    __cuda_array_interface__ = None

    def __init__(self, array):
        self.get = lambda: array

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")


@spacy.registry.misc("test_noise")
def create_noise(width=8, gpu=False):
    def vectors(doc):
        array = np.array([noise(t.lower_, width) + 0.1 * noise(f"{doc.text}{t.i}", width) for t in doc])
        return OnGpu(array) if gpu else array

    return vectors


FAULTS = {
    "nan": (lambda doc: np.full((len(doc), 8), np.nan), "NaN"),
    "infinity": (lambda doc: np.full((len(doc), 8), -np.inf), "infinity"),
    "width": (lambda doc: np.ones((len(doc), 9)), "width 9, but it was fitted on width 8"),
    "rows": (lambda doc: np.ones((len(doc) + 1, 8)), "one row a token"),
    "flat": (lambda doc: np.ones(len(doc)), "one row a token"),
    "none": (lambda doc: None, "one row a token"),
}


@spacy.registry.misc("test_faulty")
def create_faulty():
    return lambda doc: FAULTS[doc[0].text][0](doc) if doc[0].text in FAULTS else create_noise()(doc)


def test_a_users_function_gets_its_arguments_and_survives_saving_and_pickling(tmp_path, exact_vectors):
    fitted(nlp := spacy.blank("en"), [{"name": "test_noise", "width": 40}], 300)
    assert accuracy(nlp) > 0.6
    nlp.to_disk(tmp_path)
    assert output(spacy.load(tmp_path)) == output(pickle.loads(pickle.dumps(nlp))) == output(nlp)


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ("test_absent", "no feature source 'test_absent'"),
        ({"name": "test_noise", "size": 3}, "cannot take {'size': 3}"),
        ({"name": "vectors", "size": 3}, "cannot take {'size': 3}"),
        ({"name": "transformer", "layers": "8"}, "layers must be a list"),
        ({"name": "test_noise", "width": MAX_DENSE_WIDTH + 1}, f"must have 1 to {MAX_DENSE_WIDTH}"),
        ("tensor", "needs a tok2vec before"),
        ("transformer", "needs a transformer before"),
    ],
)
def test_a_source_that_cannot_work_is_refused(feature, message):
    with pytest.raises(ValueError, match=rf"\[sknn_pos\].*{message}"):
        fitted(spacy.blank("en"), [feature], 2)


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_vectors_are_refused_and_change_nothing(fault):
    pipe = fitted(nlp := spacy.blank("en"), ["test_faulty"], 10)
    before, lesson = pipe.to_bytes(), Doc(nlp.vocab, words=[fault, "."], pos=["X", "PUNCT"])
    for use in lambda: nlp(f"{fault} ."), lambda: pipe.learn([lesson]):
        with pytest.raises(ValueError, match=rf"\[sknn_pos\].*'test_faulty'.*{FAULTS[fault][1]}"):
            use()
    assert pipe.to_bytes() == before


def test_arrays_from_a_gpu_are_accepted():
    fitted(cpu := spacy.blank("en"), ["test_noise"])
    fitted(gpu := spacy.blank("en"), [{"name": "test_noise", "gpu": True}])
    assert output(gpu) == output(cpu)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("width", [8, 300])
def test_narrow_and_wide_raw_vectors_give_the_published_algorithms_paths(width, k):
    nlp, vectors = spacy.blank("en"), create_noise(width)
    pipe = fitted(nlp, [{"name": "test_noise", "width": width}], **PUBLISHED | {"k": k})
    assert bool(len(pipe._model.stages[0].memory.base.forest.leaves)) == (width == 8)
    docs = sample("sknn_pos", nlp.vocab)[:60]
    reference = StructuredKNN(k=k).fit(list(map(vectors, docs)), [[t.pos_ for t in doc] for doc in docs])
    for doc in map(bare, sample("sknn_pos", nlp.vocab, "dev")[:15]):
        [expected], [found] = reference.decode(vectors(doc), n=1), pipe.n_best(doc, 1)
        assert [token.pos_ for token in nlp(doc)] == list(expected.labels)
        assert found.cost == pytest.approx(expected.cost, rel=1e-4)


def test_the_vectors_config_gives_what_fit_gives(tmp_path):
    (nlp := with_vectors()).to_disk(tmp_path / "base")
    paths = {"train": CORPUS / "train.conll", "dev": CORPUS / "dev.conll", "vectors": tmp_path / "base"}
    train(
        ROOT / "configs" / "vectors.cfg", tmp_path, overrides={f"paths.{k}": str(v) for k, v in paths.items()}
    )
    nlp.add_pipe("sknn_ner", config={"features": ["lexical", "vectors"]}).fit(sample("sknn_ner", nlp.vocab))
    assert output(spacy.load(tmp_path / "model-best")) == output(nlp)


def test_the_published_config_measures_plain_distances_between_word_vectors(tmp_path):
    with_vectors().to_disk(tmp_path / "base")
    paths = {"train": CORPUS / "train.conllu", "dev": CORPUS / "dev.conllu", "vectors": tmp_path / "base"}
    train(
        ROOT / "configs" / "published.cfg",
        tmp_path,
        overrides={f"paths.{k}": str(v) for k, v in paths.items()},
    )
    nlp = spacy.load(tmp_path / "model-best")
    edges = {}
    for doc in sample("sknn_tagger", nlp.vocab):
        for token in doc:
            edges.setdefault((token.i and token.nbor(-1).tag_, token.tag_), []).append(token.vector)
    doc = nlp(bare(sample("sknn_tagger", nlp.vocab, "dev")[0]))
    cost = sum(cdist([t.vector], edges[t.i and t.nbor(-1).tag_, t.tag_]).min() for t in doc)
    assert nlp.get_pipe("sknn_tagger").n_best(doc, 1)[0].cost == pytest.approx(cost, rel=1e-4)
