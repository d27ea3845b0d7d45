"""A token's confidence is its own, however Docs are cut and joined."""

import pickle
from itertools import count, permutations

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_sknn.doc.confidence import ROW, write_table

NLP = spacy.blank("en")
NLP.add_pipe("sentencizer")
NUMBERS = count(1)
STORY = "The cat sat. The dog ran far.  A bird\nsang. The end came."


def tagged(text, name="ner"):
    """Each token gets a confidence of its own. Its lemma, which spaCy carries along, says which."""
    doc = NLP(text)
    rows = np.zeros(len(doc), ROW)
    for token in doc:
        number = next(NUMBERS)
        token.lemma_ = f"{name} {number}"
        rows["offset"][token.i] = token.idx
        rows["length"][token.i] = len(token)
        rows["word"][token.i] = 0 if token.is_space else token.orth % 2**32
        rows["confidence"][token.i] = number
    write_table([doc], name, rows, np.array([0, len(rows)]))
    return doc


def own(token):
    name, _, number = token.lemma_.partition(" ")
    return {name: float(number)} if name else {}


def check(doc):
    assert [token._.sknn_confidence for token in doc] == [own(token) for token in doc]


def cut(span):
    return span.as_doc(copy_user_data=True)


def test_joined_docs_with_other_components_or_none():
    docs = [tagged("It rains."), tagged("It rains."), NLP("It rains."), tagged("It pours.", "pos"), NLP("")]
    for order in permutations(docs):
        check(Doc.from_docs(order))
    check(Doc.from_docs(docs, ensure_whitespace=False))


def test_every_span_of_a_doc_and_of_joined_docs():
    for doc in (
        tagged(STORY),
        Doc.from_docs([tagged("A b."), NLP("A b."), tagged("A b.", "pos"), tagged("C")]),
    ):
        for start in range(len(doc)):
            for end in range(start + 1, len(doc) + 1):
                check(cut(doc[start:end]))
        check(cut(cut(doc[2:])[3:]))


def test_without_user_data_there_is_no_confidence():
    assert [token._.sknn_confidence for token in tagged("A b c")[1:].as_doc()] == [{}, {}]


def test_sentences_cut_out_and_joined_in_any_order():
    for order in permutations(map(cut, tagged(STORY).sents), 3):
        check(Doc.from_docs(order))


@pytest.mark.parametrize("make", [NLP, tagged, lambda text: tagged(text, "pos")])
def test_a_piece_does_not_spill_over_the_same_words_beside_it(make):
    piece = cut(list(tagged("The cat sat. The dog ran. The end came.").sents)[1])
    check(Doc.from_docs([make("One hen sat."), piece, make("The end is near.")]))


def test_pieces_from_inside_sentences():
    doc = tagged(STORY)
    check(Doc.from_docs([cut(doc[5:7]), cut(doc[1:2]), tagged("Far away."), cut(doc[:2]), NLP("mat")]))


def test_words_that_two_pieces_claim_get_nothing():
    first = cut(tagged("we saw the cat")[:2])
    second = cut(tagged("we ate the dog")[2:])
    joined = Doc.from_docs([first, second])
    assert [token._.sknn_confidence for token in joined] == [
        own(joined[0]),
        own(joined[1]),
        {},
        own(joined[3]),
    ]


def test_tagging_again_replaces_what_was_read():
    joined = Doc.from_docs([tagged("It rains."), tagged("It pours.")])
    check(joined)
    fresh = tagged(joined.text)
    rows = np.frombuffer(*fresh.user_data.values(), ROW)
    write_table([joined], "ner", rows, np.array([0, len(rows)]))
    assert [token._.sknn_confidence for token in joined] == [own(token) for token in fresh]
    joined.user_data.clear()
    assert joined[0]._.sknn_confidence == {}


def test_merging_splitting_and_saving():
    doc = cut(tagged("So New York cannot sleep")[1:])
    expected = [own(doc[0]), own(doc[2]), own(doc[3]), own(doc[4]), own(doc[4])]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[3], ["sl", "eep"], [(doc[3], 0), (doc[3], 0)])
    [stored] = DocBin().from_bytes(DocBin(store_user_data=True, docs=[doc]).to_bytes()).get_docs(NLP.vocab)
    for copy in (
        doc,
        doc.copy(),
        stored,
        pickle.loads(pickle.dumps(doc)),
        Doc(NLP.vocab).from_bytes(doc.to_bytes()),
    ):
        assert [token._.sknn_confidence for token in copy] == expected
