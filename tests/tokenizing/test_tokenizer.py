"""The learned tokenizer."""

import io
import pickle
import unicodedata

import numpy as np
import pytest
import spacy
import treebank
from helpers import CORPUS
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

import spacy_sknn
from spacy_sknn import read_corpus
from spacy_sknn.formats import write_corpus
from spacy_sknn.tokenizing.atoms import split_atoms
from spacy_sknn.tokenizing.building import AtomLabels, build_doc
from spacy_sknn.tokenizing.labels import opens_run
from spacy_sknn.tokenizing.reading import labelled_atoms, surface

TEXT = "M. Leroy parle du porte-plume. L'arbre pense aux chiens!"
FORMS = "M. Leroy parle de le porte-plume . L' arbre pense à les chiens !"
PIECES = [
    "du",
    "aux",
    "l'",
    "M.",
    "-",
    "chat",
    " ",
    "  ",
    "\n",
    "\t",
    "\xa0",
    "e\u0301",
    "¦",
    "‖",
    "中",
    "\0",
]


@pytest.fixture(scope="module")
def nlp():
    return treebank.tokenizing()


def forms(doc):
    return " ".join(token._.sknn_form for token in doc)


def spaced(vocab, text):
    """A Doc from "word|joined word", in which _ is a space inside a word."""
    chunks = [chunk.split("|") for chunk in text.split(" ")]
    words = [word.replace("_", " ") for chunk in chunks for word in chunk]
    spaces = [i == len(chunk) for chunk in chunks for i in range(1, len(chunk) + 1)]
    return Doc(vocab, words=words, spaces=[*spaces[:-1], False])


def test_it_splits_as_the_corpus_does(nlp):
    doc = nlp(TEXT)
    assert doc.text == TEXT
    assert forms(doc) == FORMS
    assert [(token.text, token.norm_) for token in doc[3:5]] == [("d", "de"), ("u", "le")]
    assert all(0.5 < token._.sknn_confidence["tokenizer"] <= 1 for token in doc)


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_the_text_is_always_the_input(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    assert all(token.text.isspace() or token.text == token.text.strip() for token in doc)


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=5))
def test_a_batch_gives_what_single_calls_give(nlp, texts):
    def described(doc):
        return [(token.text_with_ws, token._.sknn_form, token._.sknn_confidence) for token in doc]

    assert list(map(described, nlp.tokenizer.pipe(texts))) == [described(nlp(text)) for text in texts]


@given(st.data(), st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
def test_any_labels_at_all_keep_the_text(nlp, data, text):
    names = ["O", "O du>de¦le", "O …u>u¦a¦b¦c", "O >‖…", "O …t>‖t"]
    atoms = split_atoms(text)
    n = len(atoms.starts)
    labels = np.array(data.draw(st.lists(st.integers(0, len(names) - 1), min_size=n, max_size=n)))
    labelling = AtomLabels(np.ones(n, bool), labels > 0, labels, names)
    assert build_doc(nlp.vocab, text, atoms, labelling).text == text


@pytest.mark.parametrize(
    "whole",
    ["https://example.org/a?b=c#d", "ada.king@example.org", "👩🏽‍🔬", "🇫🇷", "1️⃣", "cafe\u0301", "किताबें"],
)
def test_what_is_never_cut(whole):
    assert [atom.strip() for atom in split_atoms(f"({whole}).").text.words] == ["(", whole, ")", "."]


def test_whitespace_is_treated_as_by_spacy(nlp):
    text = "  Le  chat\nparle \n\n avec\tle chien. "
    assert [t.text_with_ws for t in nlp(text)] == [t.text_with_ws for t in spacy.blank("xx")(text)]


@pytest.mark.parametrize("unit", ["a", "a.", "中", " ", "@a", "e\u0301", "www."])
def test_a_long_stretch_is_ordinary_input(nlp, unit):
    text = unit * (60_000 // len(unit))
    assert nlp(text).text == text


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("don't", ["1-2 don't", "1 do", "2 n't"]),
        ("Au", ["1-2 Au", "1 À", "2 le"]),
        ("dámelo", ["1-3 dámelo", "1 da", "2 me", "3 lo"]),
        ("fazê-lo", ["1-2 fazê-lo", "1 fazer", "2 lo"]),
        ("dell'anno", ["1-2 dell' SpaceAfter=No", "1 di", "2 l'", "3 anno"]),
        ("ובבית", ["1-4 ובבית", "1 ו", "2 ב", "3 ה", "4 בית"]),
        ("ofthe", ["1 of SpaceAfter=No", "2 the"]),
        (unicodedata.normalize("NFD", "évdeki"), ["1-2 e\u0301vdeki", "1 e\u0301vde", "2 ki"]),
    ],
)
def test_the_labels_of_a_sentence_give_it_back(text, rows):
    cells = [[*row.split(" "), "_"] for row in rows]
    lines = "".join("\t".join([*row[:2], *"_" * 7, row[2]]) + "\n" for row in cells)
    [gold] = treebank.docs(spacy.blank("xx").vocab, lines + "\n")
    atoms, names = labelled_atoms(gold)
    flags = [np.array(list(map(test, names))) for test in (opens_run, lambda name: " " in name)]
    doc = build_doc(gold.vocab, text, atoms, AtomLabels(*flags, np.arange(len(names)), names))
    write_corpus([doc], output := io.StringIO(), format="conllu")
    assert surface(gold)[0] == text
    assert output.getvalue() == f"# sent_id = 1\n# text = {text}\n{lines}\n"


def test_scripts_without_spaces_and_words_with_them():
    nlp = treebank.blank()
    texts = ["我们|喜欢|北京|。", "他|喜欢|我们|。", "học_sinh đi Hà_Nội|.", "tôi thấy học_sinh|."]
    nlp.tokenizer.fit([spaced(nlp.vocab, text) for text in texts] * 5)
    assert [token.text for token in nlp("他喜欢北京。")] == ["他", "喜欢", "北京", "。"]
    assert [token.text for token in nlp("tôi đi Hà Nội.")] == ["tôi", "đi", "Hà Nội", "."]
    assert [token.text for token in nlp("Hà\nNội")] == ["Hà", "\n", "Nội"]


@pytest.mark.parametrize("end", ["。", "？", "。”"])
def test_no_token_runs_past_a_sentence_end_that_has_no_space_after_it(end):
    tokenizer = treebank.blank().tokenizer
    tokenizer.fit([spaced(tokenizer.vocab, f"虽{end}然|，")] * 5)
    assert [token.text for token in tokenizer(f"虽{end}然，")] == [f"虽{end}", "然", "，"]


def test_a_one_off_split_stays_with_its_atom_until_it_is_taught(monkeypatch):
    monkeypatch.setattr("spacy_sknn.priors.contractions.ONE_OFF_RATE", 0.25)
    tokenizer = treebank.blank().tokenizer
    texts = ["we saw|it .", "we met in town .", "they left early ."]
    tokenizer.fit([spaced(tokenizer.vocab, text) for text in texts] * 5)
    assert [token.text for token in tokenizer("we sawit .")] == ["we", "saw", "it", "."]
    assert [token.text for token in tokenizer("we sewit .")] == ["we", "sewit", "."]
    tokenizer.learn([spaced(tokenizer.vocab, "they sew|it .")], refit=False)
    assert [token.text for token in tokenizer("we sewit .")] == ["we", "sew", "it", "."]


def test_later_components_read_the_true_forms(nlp):
    nlp = treebank.tokenizing()
    nlp.add_pipe("sknn_lemmatizer").fit(treebank.docs(nlp.vocab))
    doc = nlp(TEXT)
    assert [token.lemma_ for token in doc[3:5]] == ["de", "le"]
    assert all("sknn_lemmatizer" in token._.sknn_confidence for token in doc)


def test_true_forms_survive_cutting_joining_and_saving(nlp):
    doc = nlp(TEXT)
    assert forms(doc[2:5].as_doc(copy_user_data=True)) == "parle de le"
    assert forms(doc[2:4].as_doc(copy_user_data=True)) == "parle d"
    assert forms(Doc.from_docs([nlp("Le chat."), doc])) == f"Le chat . {FORMS}"
    [loaded] = DocBin().from_bytes(DocBin(store_user_data=True, docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert forms(loaded) == FORMS


def test_a_lesson_reaches_other_mentions_and_can_be_forgotten():
    nlp = treebank.tokenizing()
    text = "Le chat pense avec co/op."
    before = forms(nlp(text))
    ids = nlp.tokenizer.learn([spaced(nlp.vocab, "Le co/op reste|.")])
    assert forms(nlp(text)) == "Le chat pense avec co/op ." != before
    assert forms(nlp("Le chat pense avec co / op.")) == "Le chat pense avec co / op ."
    nlp.tokenizer.forget(ids)
    assert forms(nlp(text)) == before


def test_its_examples_are_in_the_examples_file_and_not_in_the_pipeline(tmp_path):
    spacy.blank("xx").to_disk(tmp_path / "model")  # There the tokenizer is a file.
    spacy_sknn.save(treebank.tokenizing(), tmp_path / "model")
    alone = spacy.load(tmp_path / "model")
    assert forms(alone(TEXT)) == FORMS
    assert all(n.words is None for token in alone.tokenizer.explain(TEXT) for n in token.neighbours)
    explanation = spacy_sknn.load(tmp_path / "model").tokenizer.explain(TEXT)
    [contraction] = [token for token in explanation if token.text == " du"]
    nearest = contraction.neighbours[0]
    assert (contraction.label, nearest.words[nearest.token_index]) == ("O du>de¦le", " du")


def test_raw_text_stays_out_of_the_vocabulary():
    nlp = treebank.tokenizing()
    nlp.add_pipe("sknn_pos").learn_raw_text([f"Le chat parle avec Zanzibar{i % 3}." for i in range(50)])
    assert "Zanzibar" not in nlp.vocab.strings


def test_it_can_be_pickled(nlp):
    assert forms(pickle.loads(pickle.dumps(nlp))(TEXT)) == FORMS


def test_untrained_it_gives_atoms():
    assert forms(treebank.blank()("L'arbre, 3km")) == "L ' arbre , 3 km"


def test_bad_input_is_refused(nlp):
    tokenizer = treebank.blank().tokenizer
    with pytest.raises(ValueError, match="Column files record no spacing"):
        tokenizer.fit(read_corpus(CORPUS / "dev.conll", nlp.vocab))
    with pytest.raises(ValueError, match="annotated Docs or Examples, not str"):
        tokenizer.fit(["Le chat."])
    with pytest.raises(ValueError, match="splits a string, not bytes"):
        tokenizer(b"Le chat.")
    with pytest.raises(ValueError, match="the setting k must be"):
        treebank.blank(k=0)
