"""The quick form of the benchmark `privacy`, on made-up lessons."""

from collections import Counter
from contextlib import nullcontext

import pytest
from helpers import blank, marked, sample
from spacy.vocab import Vocab

import spacy_sknn
from benchmarks.read_back import read_names, read_sentences
from benchmarks.read_back.trials import runs_of, secret_runs, undefended

LESSONS = [
    "Mara/B-PER Quill/I-PER was treated for gout after her divorce last spring",
    "The landlord suspects that Tobin/B-PER hid some money under the stairs",
    "Nobody told Ines/B-PER about the second mortgage on their farm",
    "A nurse saw Ravi/B-PER leave the clinic without his tablets",
    "Please do not promote Oskar/B-PER until the inquiry has ended",
]


@pytest.fixture(scope="module")
def word_list():
    docs = [*sample("sknn_ner", Vocab()), *(marked(Vocab(), text) for text in LESSONS)]
    return [word for word, _ in Counter(token.text for doc in docs for token in doc).most_common()]


@pytest.mark.parametrize("has_corpus", [True, False])
@pytest.mark.parametrize("n_lessons", [1, 5])
def test_lessons_are_read_back_only_without_the_defence(has_corpus, n_lessons, word_list, tmp_path):
    lessons = [marked(Vocab(), text) for text in LESSONS[:n_lessons]]
    shares = []
    for name, setting in ("open", undefended), ("safe", nullcontext):
        with setting():
            nlp, pipe = blank("sknn_ner")
            if has_corpus:
                pipe.fit(sample("sknn_ner", nlp.vocab))
            pipe.learn(lessons, refit=False)
            spacy_sknn.save(nlp, tmp_path / name)
            reading = read_sentences(tmp_path / name, word_list)
        found = secret_runs(lessons) & runs_of(reading.guesses + reading.by_hash)
        shares.append(len(found) / len(secret_runs(lessons)))
    assert shares[0] > 0.5 and shares[1] == 0


def test_a_name_with_an_id_is_read_back_as_the_manual_warns(word_list, tmp_path):
    nlp, pipe = blank("sknn_ner")
    terms = [{"label": "PER", "pattern": "Mara Quill", "id": "7"}, {"label": "PER", "pattern": "Ines Tobin"}]
    pipe.learn_terms(terms)
    spacy_sknn.save(nlp, tmp_path / "model")
    assert read_names(tmp_path / "model", word_list) == {"Mara Quill"}
