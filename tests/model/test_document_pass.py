"""Within a Doc, confident mentions inform doubtful ones."""

import numpy as np
import pytest
from helpers import annotation, blank, entities, marked
from spacy.tokens import Doc

from spacy_sknn.bulk.stream import Task, tag_stream
from spacy_sknn.formats.records import find_sources
from spacy_sknn.jit.compile import kernel
from spacy_sknn.model.gold import read_gold
from spacy_sknn.priors.short_forms import short_form_rates
from spacy_sknn.priors.votes import MIXED, Ballot, Reading, _count_votes
from spacy_sknn.targets.bilou import Bilou

NAMES = ["Brelo", "Santik", "Umbara", "Trellin", "Kovash", "Mirado"]
CLUES = {"PER": "we asked {} again", "LOC": "it rained in {} again"}


@pytest.fixture(scope="module")
def nlp(world):
    nlp, pipe = blank("sknn_ner", seed=2)  # With some seeds, one of the names is not unclear.
    names = world.names["PER"]
    full = [marked(nlp.vocab, f"we asked {names[i]}/B-PER {names[i + 10]}/I-PER again") for i in range(10)]
    pipe.fit(world.labelled(nlp.vocab) + full)
    return nlp


def document(nlp, *sentences):
    starts = [i == 0 for sentence in sentences for i in range(len(sentence.split()))]
    return Doc(nlp.vocab, words=" ".join(sentences).split(), sent_starts=starts)


@pytest.mark.parametrize("kind", CLUES)
def test_a_clear_mention_decides_an_unclear_one(nlp, kind):
    for name in NAMES:
        doc = nlp(document(nlp, f"I like {name} a lot", CLUES[kind].format(name)))
        assert entities(doc) == [(name, kind)] * 2


def test_a_surname_follows_the_full_name(nlp):
    assert {entities(nlp(f"I like {name} a lot"))[0][1] for name in NAMES} == {"PER", "LOC"}
    for name in NAMES:
        doc = nlp(document(nlp, f"we asked Ilo {name} again", f"I like {name} a lot"))
        assert entities(doc) == [(f"Ilo {name}", "PER"), (name, "PER")]


def test_other_docs_have_no_say(nlp):
    texts = [(f"I like {name} a lot", *clue) for name in NAMES for clue in ((), [CLUES["LOC"].format(name)])]
    together = nlp.pipe(document(nlp, *sentences) for sentences in texts)
    assert list(map(annotation, together)) == [annotation(nlp(document(nlp, *some))) for some in texts]


def test_explanations_and_n_best_agree_with_the_doc(nlp):
    pipe = nlp.get_pipe("sknn_ner")
    reasons = set()
    for kind, clue in CLUES.items():
        doc = nlp(document(nlp, "I like Brelo a lot", clue.format("Brelo")))
        token = pipe.explain(doc)[2]
        assert token.label == pipe.n_best(doc, 1)[0].labels[2] == f"U-{kind}"
        reasons.add(token.reason)
    assert reasons == {"search", "document"}


def test_a_term_outranks_the_document(nlp):
    copy, pipe = blank("sknn_ner")
    pipe.from_bytes(nlp.get_pipe("sknn_ner").to_bytes()).learn_terms([{"label": "LOC", "pattern": "Brelo"}])
    doc = copy(document(copy, *["we asked Ilo Kovash Brelo again"] * 3, "I like Brelo a lot"))
    assert entities(doc)[-1] == ("Brelo", "LOC")


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_file_is_tagged_by_document_and_comes_out_by_sentence(nlp, tmp_path, batch_size):
    lines = []
    for clue in CLUES.values():
        for sentence in "-DOCSTART-", "I like Brelo a lot", clue.format("Brelo"):
            lines += [*sentence.split(), ""]
    path = tmp_path / "documents.conll"
    path.write_text("\n".join(line and f"{line}\tO" for line in lines))
    task = Task(batch_size=batch_size)
    docs = tag_stream(nlp, find_sources(path, task.reading()), task)
    found = [(entities(doc), "sknn_link" in doc.user_data) for doc, _ in docs]
    assert found == [([("Brelo", kind)], False) for kind in ("PER", "PER", "LOC", "LOC")]


def test_the_corpus_shows_which_end_of_a_name_stands_for_it(nlp):
    texts = ["Ada/B-PER King/I-PER", "King/B-PER", "ada", "York/B-ORG Bank/I-ORG", "bank", "York/B-LOC"]
    gold = read_gold([marked(nlp.vocab, text) for text in texts], nlp.get_pipe("sknn_ner").target)
    shares = short_form_rates(Bilou(), gold.tokens, gold.labels[0])
    assert shares == {"PER": pytest.approx([0.6 / 3, 1.6 / 3]), "ORG": pytest.approx([0.6 / 3, 0.6 / 3])}


def test_the_count_of_votes():
    """A B as one span; A and B as two; B outside; and, in another Doc, B outside again."""
    reading = Reading(
        doc_starts=np.array([0, 5, 6]),
        runs=np.ones(6, np.int32),
        hashes=np.array([7, 8, 7, 8, 8, 8], np.uint64),
        kinds=np.array([1, 1, 2, 2, 0, 0], np.int32),
        opens=np.array([1, 0, 1, 1, 1, 1], bool),
        weights=np.array([1, 0.5, 0.25, 0.25, 0.125, 1], np.float32),
    )
    ballot = Ballot(
        np.zeros(32, np.uint64), np.zeros((32, 3), np.float32), np.zeros(32, bool), np.ones((3, 2))
    )
    out = np.empty((6, 4), np.int64)
    found = out[: kernel(_count_votes)(reading, ballot, out)]
    assert found[:, [0, 1, 3]].tolist() == [[2, 4, MIXED], [4, 5, 0]]
    assert ballot.votes[found[:, 2]].tolist() == [[0, 0.5, 0], [0.125, 0.5, 0.25]]
