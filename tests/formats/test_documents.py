"""Documents, and where each Doc was read."""

import pytest
from spacy.tokens import Doc, DocBin

from spacy_sknn import read_corpus
from spacy_sknn.formats import documents, write_corpus


def conllu(*words):
    return "".join(f"{i}\t{w}\t_\tX\t_\t_\t{i - 1}\tdep\t_\t_\n" for i, w in enumerate(words, 1)) + "\n"


TREEBANK = "# newdoc id = 1\n" + conllu("a", "b") + conllu("c", "d") + "# newdoc\n" + conllu("e")


def sentences(docs):
    return [[sentence.text for sentence in doc.sents] for doc in docs]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.conllu", TREEBANK, [[2, 5], [9]]),
        ("a.conll", "-DOCSTART- O\n\na O\nb O\n\nc O\nd O\n\n-DOCSTART- O\n\ne O\n", [[3, 6], [11]]),
        ("a.conll", "a O\nb O\n\nc O\nd O\n-DOCSTART-\ne O\n", [[1, 4], [7]]),
        ("a.conll", "# newdoc id = x\na O\nb O\n\nc O\nd O\n\n# newdoc\ne O\n", [[2, 5], [9]]),
        ("a.csv", "doc,sentence,word,tag\nx,1,a,O\n,,b,O\nx,2,c,O\nx,2,d,O\ny,2,e,O\n", [[2, 4], [6]]),
    ],
)
def test_documents(read, name, text, lines):
    docs = read(name, text, documents=True)
    assert sentences(docs) == [["a b", "c d"], ["e"]]
    assert [doc[0]._.sknn_lines for doc in docs] == lines
    assert [doc[0]._.sknn_source[1] for doc in docs] == [lines[0][0], lines[1][0]]
    assert [doc[0]._.sknn_source[1] for doc in read(name, text)] == lines[0] + lines[1]


def test_a_document_keeps_its_annotation(read, ents):
    doc, _ = read("a.conllu", TREEBANK, documents=True)
    assert [(t.head.i, t.dep_, t.pos_) for t in doc[2:]] == [(2, "ROOT", "X"), (2, "dep", "X")]
    (doc,) = read("a.conll", "-DOCSTART-\nAl I-P\n\nBo I-P\n\nran _\n", documents=True)
    assert (ents([doc]), doc[2].ent_iob_) == ([[("Al", "P"), ("Bo", "P")]], "")


def test_without_marks_each_sentence_stands_alone(read):
    assert sentences(read("a.conll", "a O\n\nb O\n", documents=True)) == [["a"], ["b"]]
    label_studio = "-DOCSTART- -X- O\na -X- _ O\n\nb -X- _ O\n"
    assert sentences(read("a.conll", label_studio, documents=True)) == [["a"], ["b"]]


def test_an_entry_or_a_stored_doc_is_a_document(read, vocab):
    text = '\n{"tokens": ["a", "b"], "sent_starts": [true, true]}\n{"tokens": ["c"]}\n'
    docs = read("a.jsonl", text, documents=True)
    assert [doc[0]._.sknn_lines for doc in docs] == [[2, 2], [3]]
    data = DocBin(docs=[Doc(vocab, ["a", "b"], sent_starts=[True, True])] * 2).to_bytes()
    assert sentences(read("a.spacy", data, documents=True)) == [["a", "b"]] * 2
    assert [doc[0]._.sknn_source[1] for doc in read("a.spacy", data)] == [1, 1, 2, 2]


def test_a_document_past_the_limit_is_cut_between_sentences(read, monkeypatch):
    monkeypatch.setattr(documents, "MAX_TOKENS", 4)
    with pytest.warns(UserWarning, match="cuts in documents of over 4 tokens: 1"):
        docs = read("a.conll", "-DOCSTART-\n" + "a O\nb O\n\n" * 3, documents=True)
    assert sentences(docs) == [["a b", "a b"], ["a b"]]


def test_the_source_is_the_path_as_given_and_is_not_written(save, tmp_path, monkeypatch, vocab):
    save("in/a.conll", "a O\n")
    monkeypatch.chdir(tmp_path)
    docs = list(read_corpus(["./in/a.conll", "in"], vocab, documents=True))
    assert [doc[0]._.sknn_source for doc in docs] == [("./in/a.conll", 1), ("in/a.conll", 1)]
    docs[0].user_data["mine"] = 1
    write_corpus(docs, "out.spacy")
    stored = DocBin(store_user_data=True).from_disk("out.spacy").get_docs(vocab)
    assert [doc.user_data for doc in stored] == [{"mine": 1}, {}]
    assert docs[0][0]._.sknn_source


@pytest.mark.filterwarnings("error")
def test_docs_can_be_joined_without_a_warning(read):
    joined = Doc.from_docs(read("a.conll", "Ada\tB-PER\n\nBo\tB-PER\n"))
    assert [token._.sknn_source[1] for token in joined] == [1, 3]
