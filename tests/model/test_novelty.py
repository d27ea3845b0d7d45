"""Confidence in text that is unlike the training set."""

import pytest
from helpers import blank, marked

VERBS = ["rose", "fell", "won", "lost", "grew", "slid", "sank", "left", "paid", "sold"]
USUAL = "today Ann rose and then we left the town"
STRANGE = "omg lol idk smh tbh imo brb ikr ftw nvm btw fyi"


@pytest.fixture
def pipeline():
    nlp, pipe = blank("sknn_ner")
    texts = [
        f"today {name}/B-PER {verb} and then we left the town" for verb in VERBS for name in ("Ann", "Bo")
    ]
    return nlp, pipe.fit([marked(nlp.vocab, text) for text in 10 * texts])


def confidence(nlp, text, name="Ann"):
    [found] = [span._.sknn_confidence for span in nlp(text).ents if span.text == name]
    return found


def test_strange_words_nearby_halve_an_entitys_confidence_and_distant_ones_do_not(pipeline):
    nlp, pipe = pipeline
    at_home = confidence(nlp, USUAL)
    assert at_home > 0.9
    assert confidence(nlp, f"{USUAL} {STRANGE}") == pytest.approx(at_home / 2, abs=0.02)
    assert confidence(nlp, f"{USUAL} {'and then we left ' * 10}{STRANGE}") == pytest.approx(at_home, abs=0.02)
    reloaded, copy = blank("sknn_ner")
    copy.from_bytes(pipe.to_bytes())
    assert confidence(reloaded, f"{USUAL} {STRANGE}") == confidence(nlp, f"{USUAL} {STRANGE}")


def test_a_term_keeps_its_confidence(pipeline):
    nlp, pipe = pipeline
    pipe.learn_terms([{"label": "PER", "pattern": "Ann"}])
    assert confidence(nlp, f"{USUAL} {STRANGE}") == pytest.approx(confidence(nlp, USUAL), abs=0.01)
