"""The transformer source on a stand-in for spacy-curated-transformers, with that package's interface."""

import zlib
from types import SimpleNamespace

import numpy as np
import pytest
import spacy
from helpers import sample
from spacy.language import Language
from spacy.tokens import Doc
from thinc.types import Ragged

from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.pipeline import Features
from spacy_sknn.features.sources import offered_sources
from spacy_sknn.features.sources.base import PipelineContext

N_LAYERS = 4


def pieces(word, layer):
    """One for each character."""
    return np.random.default_rng([zlib.crc32(word.encode()), layer]).random((len(word.strip()), 4), "f")


class StandIn:
    def __init__(self, all_layer_outputs):
        self.all_layer_outputs = all_layer_outputs

    def predict(self, docs):
        layers = range(N_LAYERS) if self.all_layer_outputs else [N_LAYERS - 1]
        return SimpleNamespace(all_outputs=[[self._layer(doc, layer) for layer in layers] for doc in docs])

    def _layer(self, doc, layer):
        arrays = [pieces(token.text, layer) for token in doc]
        return Ragged(np.concatenate(arrays), np.array(list(map(len, arrays)), "i"))

    def __call__(self, doc):
        doc._.trf_data = SimpleNamespace(all_outputs=self.predict([doc]).all_outputs[0])
        return doc


class Curated(Language):
    """A factory of a subclass does not take the name from the real one."""


@Curated.factory("curated_transformer", assigns=["doc._.trf_data"])
def make_stand_in(nlp, name, all_layer_outputs):
    if not Doc.has_extension("trf_data"):
        Doc.set_extension("trf_data", default=None)
    return StandIn(all_layer_outputs)


def pipeline(all_layer_outputs):
    nlp = Curated(spacy.blank("en").vocab)
    nlp.add_pipe("curated_transformer", config={"all_layer_outputs": all_layer_outputs})
    return nlp


@pytest.mark.parametrize(("all_layer_outputs", "layers"), [(False, [3]), (True, [2, 3])])
def test_a_token_gets_the_mean_of_its_pieces(all_layer_outputs, layers):
    nlp = pipeline(all_layer_outputs)
    assert offered_sources(nlp) == ["transformer"]
    features = Features([{"name": "transformer"}])
    features.bind(context := PipelineContext(nlp, None, None))
    expected = [
        np.hstack([pieces(word, layer).mean(axis=0) for layer in layers]) for word in ("a", "bank", "of")
    ]
    for make in nlp, nlp.make_doc:
        docs = [make("a  bank"), make("of")]
        assert features.change(context, docs) is None
        assert np.allclose(features.of_tokens(Tokens.of_docs(docs)).dense, expected)


def test_it_fits_and_names_a_layer_that_is_not_given():
    nlp = pipeline(False)
    docs = sample("sknn_pos", nlp.vocab)[:20]
    nlp.add_pipe("sknn_pos", config={"features": ["transformer"], "epochs": 3}).fit(docs)
    assert {token.pos_ for token in nlp("the bank")} <= set(nlp.get_pipe("sknn_pos").labels)
    with pytest.raises(ValueError, match="all_layer_outputs"):
        nlp.add_pipe("sknn_tagger", config={"features": [{"name": "transformer", "layers": [1]}]}).fit(docs)
