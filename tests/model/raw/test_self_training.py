"""The ensemble's vote, and the student's confidence."""

import numpy as np
import pytest
from helpers import blank, sample

from spacy_sknn.model.raw.self_training import Ensemble, _drop_doubtful, _majority
from spacy_sknn.targets.base import Scheme
from spacy_sknn.targets.bilou import Bilou


def probe_confidence(ensemble_confidence):
    """Self-train, and return the student's mean confidence in the probe's words and in its entities."""
    nlp, pipe = blank("sknn_ner", epochs=6)
    docs = sample("sknn_ner", nlp.vocab)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ensemble, "mean_confidence", lambda *_: ensemble_confidence)
        pipe.fit(docs[:60], raw_text=docs[60:])
    tagged = list(nlp.pipe(text.to_doc(nlp.vocab) for text in pipe._model.examples.sample.probe))
    words = [token._.sknn_confidence["sknn_ner"] for doc in tagged for token in doc]
    return [np.mean(words), np.mean([entity._.sknn_confidence for doc in tagged for entity in doc.ents])]


def test_a_student_is_brought_down_to_its_ensembles_confidence():
    assert probe_confidence([0.7, 0.4]) == pytest.approx([0.7, 0.4], abs=0.02)


def test_a_student_is_never_raised_to_it():
    words, entities = probe_confidence([1.0, 1.0])
    assert 0.8 < words < 0.999
    assert 0.5 < entities < 0.99


def test_an_ensemble_reports_the_confidence_that_its_members_give():
    nlp, pipe = blank("sknn_ner", epochs=6)
    docs = sample("sknn_ner", nlp.vocab)
    model = pipe.fit(docs[:60], raw_text=docs[60:])._model
    probe = model.examples.sample.probe
    tagged = list(nlp.pipe(text.to_doc(nlp.vocab) for text in probe))
    words = np.mean([token._.sknn_confidence["sknn_ner"] for doc in tagged for token in doc])
    entities = np.mean([entity._.sknn_confidence for doc in tagged for entity in doc.ents])
    ensemble = Ensemble(pipe._setup, model.features, [model.stages] * 2)
    assert ensemble.mean_confidence(probe) == pytest.approx([words, entities], abs=0.01)
    assert ensemble.mean_confidence([]) == [1, 1]


def test_a_label_needs_a_majority_of_the_whole_ensemble():
    votes = [["A", "A", "A", "A"], ["A", "B", "B", None], ["A", "B", "C", None]]
    assert _majority(Scheme(), votes) == ["A", "B", None, None]


def test_a_span_is_kept_whole_or_not_at_all():
    labels = ["B-X", "L-X", "O", "B-X", "L-X", "U-Y", "B-X", "O", "O"]
    is_doubtful = np.isin(np.arange(len(labels)), [4, 8])
    kept = ["B-X", "L-X", "O", None, None, "U-Y", None, "O", None]
    assert _drop_doubtful(Bilou(), labels, is_doubtful) == kept
