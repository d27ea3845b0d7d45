import csv
import io

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_sknn import read_corpus
from spacy_sknn.formats import write_corpus

VOCAB = Vocab()
AWKWARD = ["#", "_", '"', '""', '"a"', ",", ";", "=1+1", "'-", "-", "a b", "# a = b", "1", "NA", "a\u2028b"]
WORDS = st.sampled_from(AWKWARD) | st.text(st.characters(categories="LMNPS"), min_size=1, max_size=4)


@st.composite
def sentences(draw):
    words = draw(st.lists(WORDS, min_size=1, max_size=6))

    def each(*values):
        return [draw(st.sampled_from(values)) for _ in words]

    order = draw(st.permutations(range(len(words))))
    heads = {i: draw(st.sampled_from(order[:rank] or [i])) for rank, i in enumerate(order)}
    return Doc(
        VOCAB,
        words,
        [*each(True, False)[1:], False],
        lemmas=words,
        pos=each("NOUN", "X"),
        tags=["NN", *each("O", "-LRB-", ",", "#", "")[1:]],
        morphs=each("_", "Case=Nom", "NumType=Card|Number=Sing"),
        heads=[heads[i] for i in range(len(words))],
        deps=["ROOT" if heads[i] == i else "nmod:poss" for i in range(len(words))],
        ents=["B-a b", *each("O", "B-EU-LAW", "I-EU-LAW", None)[1:]],
    )


def labels(token):
    return token.text, token.is_sent_start, token.pos_, token.tag_, token.ent_iob_, token.ent_type_


def everything(token):
    return *labels(token), token.whitespace_, token.lemma_, str(token.morph), token.head.i, token.dep_


def written(docs, format, **options):
    out = io.StringIO()
    dropped = write_corpus(docs, out, format=format, **options)
    return out.getvalue(), dropped


@pytest.mark.parametrize(
    ("suffix", "view"),
    [("conllu", everything), ("jsonl", everything), ("spacy", everything), ("csv", labels), ("tsv", labels)],
)
@given(docs=st.lists(sentences(), min_size=1, max_size=3))
def test_write_and_read_back(tmp_path_factory, suffix, view, docs):
    path = tmp_path_factory.getbasetemp() / f"back.{suffix}"
    write_corpus(docs, path)
    assert [list(map(view, doc)) for doc in read_corpus(path, VOCAB)] == [list(map(view, d)) for d in docs]


@given(docs=st.lists(sentences(), min_size=1, max_size=3))
def test_columns_write_and_read_back(docs):
    text, _ = written(docs, "columns")
    for column, names in (1, ["pos_"]), (2, ["tag_"]), (None, ["ent_iob_", "ent_type_"]):
        back = list(read_corpus(io.StringIO(text), VOCAB, label_column=column))
        for name in "text", "is_sent_start", *names:
            assert [[getattr(t, name) for t in d] for d in back] == [
                [getattr(t, name) for t in d] for d in docs
            ]


@pytest.fixture
def paragraph():
    return Doc(
        VOCAB,
        ["Al", "\n", "Bo", "ran", "Go", "!"],
        [False, False, True, True, False, False],
        heads=[1, 3, 1, 3, 4, 4],
        deps=["dep", "nsubj", "flat", "ROOT", "ROOT", "punct"],
        ents=["B-P", "I-P", "I-P", "O", "O", "O"],
    )


def test_tagged_text_becomes_valid_conllu(paragraph):
    text, dropped = written([paragraph], "conllu")
    first, second = conllu.parse(text)
    assert (first.metadata, second.metadata["text"]) == ({"sent_id": "1", "text": "Al Bo ran"}, "Go!")
    assert [(t["head"], t["misc"]["NER"]) for t in first] == [(3, "B-P"), (3, "I-P"), (0, "O")]
    assert (second[0]["deprel"], second[0]["misc"]["SpaceAfter"]) == ("root", "No")
    assert dropped == {"whitespace tokens": 1}


def test_jsonl_keeps_whitespace_sentences_and_span_groups(paragraph):
    paragraph.spans["sc"] = [Span(paragraph, 0, 4, "S"), Span(paragraph, 3, 4, "V")]
    (doc,) = read_corpus(io.StringIO(written([paragraph], "jsonl")[0]), VOCAB)
    assert list(map(everything, doc)) == list(map(everything, paragraph))
    assert [(s.start, s.end, s.label_) for s in doc.spans["sc"]] == [(0, 4, "S"), (3, 4, "V")]


def test_a_span_group_as_labels(paragraph):
    paragraph.spans["sc"] = [Span(paragraph, 1, 4, "S"), Span(paragraph, 3, 4, "V")]
    text, dropped = written([paragraph], "columns", fields=["entity"], spans_key="sc")
    assert text == "Al\tO\nBo\tB-S\nran\tI-S\n\nGo\tO\n!\tO\n\n"
    assert dropped == {"whitespace tokens": 1, "overlapping, empty or unlabelled spans": 1}


def test_the_table_lines_up_and_sends_no_control_characters():
    doc = Doc(VOCAB, ["東京", "\x1b[2J"], tags=["N", ""])
    assert written([doc], "table")[0] == "WORD     TAG\n東京     N\n\\x1b[2J  _\n\n"


def test_formulas_stay_text_in_a_spreadsheet():
    text, _ = written([Doc(VOCAB, ["=A1", "@b"], tags=["-LRB-", "X1"])], "csv")
    assert [row[2:] for row in csv.reader(io.StringIO(text))][1:] == [["'=A1", "'-LRB-"], ["'@b", "X1"]]


@pytest.mark.parametrize("name", ["a.conll", "a.conllu", "a.csv"])
def test_a_failed_write_leaves_the_old_file(save, tmp_path, name):
    path = save(name, "old")
    with pytest.raises(ValueError, match=r"'a\\tb' has a tab"):
        write_corpus([Doc(VOCAB, ["fine"]), Doc(VOCAB, ["a\tb"])], path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
