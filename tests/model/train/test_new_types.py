from itertools import cycle, product

import pytest
from helpers import blank, entities, marked

import spacy_sknn

TOWNS = [
    a + b for a, b in product(("Al", "Bri", "Cor", "Dun", "El", "Fa"), ("den", "ve", "more", "sing", "row"))
]
TRIPS = "We flew to {} on Monday .", "They live in {} now ."
QUERY = "We flew to Corsing on Monday ."


@pytest.fixture(scope="module")
def taught():
    """A corpus with O on its towns, and lessons that label some of those, but not Corsing."""
    nlp, pipe = blank("sknn_ner", epochs=8)
    texts = [trip.format(town) for trip in TRIPS for town in TOWNS[:1] * 10 + TOWNS]
    texts += [f"{town}/B-ORG beat their rivals again ." for town in TOWNS[:1] * 20 + TOWNS[20:]]
    pipe.fit([marked(nlp.vocab, text) for text in texts])
    taught = zip(cycle(TRIPS), TOWNS[:3] * 2 + TOWNS[3:13] + TOWNS[14:21])
    lessons = [trip.format(town + "/B-LOC").replace(".", "!") for trip, town in taught]
    ids = pipe.learn([marked(nlp.vocab, text) for text in lessons], refit=False)
    return nlp, pipe, ids


def test_a_name_keeps_the_type_that_the_corpus_gives_its_other_sense(taught):
    nlp, _, _ = taught
    assert entities(nlp("Alden beat their rivals again .")) == [("Alden", "ORG")]
    assert entities(nlp("We flew to Alden on Monday .")) == [("Alden", "LOC")]


def test_a_refit_finds_a_new_type_in_the_corpus_until_it_is_forgotten(taught, tmp_path):
    nlp, pipe, ids = taught
    assert not entities(nlp(QUERY))
    pipe.refit()
    assert entities(nlp(QUERY)) == [("Corsing", "LOC")]
    assert all("LOC" not in example.labels for example in pipe.examples("corpus"))
    spacy_sknn.save(nlp, tmp_path / "model")
    reloaded = spacy_sknn.load(tmp_path / "model")
    assert entities(reloaded(QUERY)) == [("Corsing", "LOC")]
    reloaded.get_pipe("sknn_ner").forget(ids)
    assert not entities(reloaded(QUERY))
