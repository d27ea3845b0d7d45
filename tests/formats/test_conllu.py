import io

import conllu
import pytest
from helpers import CORPUS
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_sknn import read_corpus
from spacy_sknn.doc.metadata import layout_of
from spacy_sknn.formats import unannotated, write_corpus


def rows(text):
    """Rows are typed with spaces and may stop early; ~ is a space within a cell."""
    lines = [line.strip() for line in text.strip().splitlines()]
    cells = [[line] if line[:1] in ("#", "") else (line.split() + ["_"] * 9)[:10] for line in lines]
    return "".join("\t".join(row).replace("~", " ") + "\n" for row in cells) + "\n"


TREEBANK = rows("""
    # sent_id = a
    # text = Ana can't paint del Río Azul.
    1 Ana Ana PROPN NNP Number=Sing|NumType=Card 4 nsubj 4:nsubj NER=B-PER
    2-3 can't
    2 ca can AUX MD _ 4 aux _ NER=O
    3 n't not PART RB _ 4 advmod _ NER=O
    4 paint paint VERB VB _ 0 root _ NER=O
    4.1 paints _ VERB
    5-6 del
    5 de de ADP IN _ 7 case _ NER=O
    6 el el DET DT _ 7 det _ NER=O
    7 Río~Azul _ PROPN NNP _ 4 obl _ SpaceAfter=No|NER=B-LOC
    8 . . PUNCT . _ 4 punct _ NER=O

    1 _ _ SYM
    2 #
""")


def test_every_column_is_read(read, ents):
    doc, _ = read("a.conllu", TREEBANK)
    assert doc.text == "Ana can't paint de el Río Azul."
    assert [t.pos_ for t in doc] == ["PROPN", "AUX", "PART", "VERB", "ADP", "DET", "PROPN", "PUNCT"]
    assert [t.head.i for t in doc] == [3, 3, 3, 3, 6, 6, 3, 3]
    assert [child.text for child in doc[6].children] == ["de", "el"]
    assert (doc[3].dep_, doc[1].tag_, doc[1].lemma_, doc[6].lemma_) == ("ROOT", "MD", "can", "")
    assert doc[0].morph.to_dict() == {"Number": "Sing", "NumType": "Card"}
    assert ents([doc]) == [[("Ana", "PER"), ("Río Azul", "LOC")]]


def test_missing_annotation_stays_missing(read):
    _, doc = read("a.conllu", TREEBANK)
    assert [(t.text, t.pos_, t.has_morph()) for t in doc] == [("_", "SYM", True), ("#", "", False)]
    assert not any(doc.has_annotation(name) for name in ("TAG", "DEP", "ENT_IOB"))
    assert [t.is_sent_start for t in doc] == [True, False]


@pytest.mark.filterwarnings("ignore:.*relations without a head. 1")
def test_a_partial_tree_is_one_sentence_in_spacy_files_too(read, tmp_path, vocab):
    docs = read("a.conllu", rows("1 a _ _ _ _ 2 det\n2 b _ _ _ _ 0 root\n3 c _ _ _ _ _ obj"))
    write_corpus(docs, tmp_path / "a.spacy")
    for (doc,) in docs, read_corpus(tmp_path / "a.spacy", vocab):
        assert [(t.dep_, t.is_sent_start) for t in doc] == [("det", True), ("ROOT", False), ("", False)]


@pytest.mark.parametrize(
    ("text", "message", "field"),
    [
        ("1 a _ NOUN\n2 b _ NN\n\n1 c _ VB", "line 2: UPOS .* 'NN', 'VB'", "upos"),
        ("1 a _ _ _ plural", "line 1: FEATS is 'plural'", "feats"),
        ("1 a _ _ _ _ 0 root\n2 b _ _ _ _ 3 obj", "line 2: HEAD is '3'", "head"),
        ("1 a _ _ _ _ 2 obj\n2 b _ _ _ _ 1 obj", "line 1: following HEAD", "head"),
    ],
)
def test_a_broken_field_is_named_and_can_be_ignored(read, text, message, field):
    with pytest.raises(ValueError, match=rf"a.conllu, {message}.*ignore=\['{field}'\]"):
        read("a.conllu", rows(text))
    assert read("a.conllu", rows(text), ignore=[field])[0][0].text == "a"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("1 a\n1 b"), "line 2: ID is '1' where 2 is due"),
        (rows("1 a\n2-3 bc\n2 b"), "line 2: the multiword token 2-3"),
        (rows("1 a") + "1\tb\t_\n", "line 3: CoNLL-U has 10 columns .* has 3"),
    ],
)
def test_broken_structure(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.conllu", text)


def rewritten(text, vocab, change):
    out = io.StringIO()
    pairs = read_corpus(io.StringIO(text), vocab).with_originals()
    write_corpus(((change(doc), original) for doc, original in pairs), out, format="conllu")
    return out.getvalue()


def test_tagging_changes_only_the_cells_that_were_tagged(vocab):
    def tag(gold):
        doc = unannotated(gold, keep_sentences=True)
        assert [t.is_sent_start for t in doc[:2]] == [True, False]
        doc[0].tag_ = "NEW"
        return doc

    assert rewritten(TREEBANK, vocab, lambda doc: doc) == TREEBANK
    expected = TREEBANK.replace("NNP", "NEW", 1).replace("SYM\t_", "SYM\tNEW")
    assert rewritten(TREEBANK, vocab, tag) == expected


def test_a_retokenised_doc_is_refused(vocab):
    with pytest.raises(ValueError, match="neither merges nor splits"):
        rewritten(TREEBANK, vocab, lambda doc: doc[1:].as_doc())


def test_a_real_treebank_agrees_with_the_conllu_package_and_is_rewritten_unchanged(data, vocab):
    text = (data / "tr_imst" / "dev.conllu").read_text(encoding="utf-8")
    for doc, sentence in zip(read_corpus(io.StringIO(text), vocab), conllu.parse(text), strict=True):
        ours = [(t.text, t.pos_, t.morph.to_dict(), 0 if t.dep_ == "ROOT" else t.head.i + 1) for t in doc]
        assert ours == [
            (t["form"], t["upos"], t["feats"] or {}, t["head"]) for t in sentence if isinstance(t["id"], int)
        ]
    assert rewritten(text, vocab, lambda doc: doc) == text


def test_columns_after_the_tenth(shown):
    text = rows("1 Al _ PROPN\n2 ran _ VERB")
    assert shown("a.conllu", text.replace("_\n", "_\t_\tARG0\n")) == "Al/PROPN ran/VERB"
    assert shown("a.conllu", text.replace("_\n", "_\tB-P\n", 1).replace("_\n", "_\tO\n")) == "[Al]P ran"


@pytest.mark.parametrize("name", ["a.conllup", "a.txt"])
@pytest.mark.parametrize("labels", [("B-P", "I-P", "O"), ("1:P", "1", "*")])
def test_conllu_plus(read, ents, name, labels):
    text = "# global.columns = ID UPOS FORM MY:NE\n1\tPROPN\tAl\t{}\n2\tPROPN\tBo\t{}\n3\tVERB\tran\t{}\n"
    (doc,) = read(name, text.format(*labels))
    assert ents([doc]) == [[("Al Bo", "P")]]
    assert [(t.pos_, t.ent_iob_) for t in doc] == [("PROPN", "B"), ("PROPN", "I"), ("VERB", "O")]


def test_a_column_of_conllu_plus_by_name(shown):
    text = "# global.columns = FORM SEM\nAl\thuman\nran\tmotion\n"
    assert shown("a.conllup", text, label_column="sem") == "Al/human ran/motion"
    with pytest.raises(ValueError, match=r"label_column is 'NE'. Choose among FORM, SEM"):
        shown("a.conllup", text, label_column="NE")


@pytest.mark.filterwarnings("error")
def test_sentences_join_without_a_warning_and_without_the_first_ones_layout():
    docs = list(read_corpus(CORPUS / "dev.conllu", Vocab()))[:3]
    assert layout_of(docs[0]) is not None
    assert layout_of(Doc.from_docs(docs)) is None
