"""From a treebank to a pipeline for raw text, with the command and with `spacy train`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import treebank
from helpers import CORPUS, ROOT
from spacy.cli import app
from typer.testing import CliRunner

import spacy_sknn
from spacy_sknn.cli import main
from spacy_sknn.tokenizing.reading import paragraphs

TARGETS = ["sknn_senter", "sknn_morphologizer", "sknn_lemmatizer", "sknn_parser"]
TEXT = "Les chiens vont au port. M. Leroy parle avec l'enfant."
LESSON = "".join(
    f"{i}\t{word}\t{word}\tX" + "\t_" * 5 + f"\t{misc}\n"
    for i, (word, misc) in enumerate([("Le", "_"), ("co/op", "SpaceAfter=No"), (".", "_")], 1)
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("treebank") / "train.conllu"
    path.write_text(treebank.conllu(60), "utf-8")
    return path


@pytest.fixture(scope="module")
def model(corpus):
    folder = corpus.with_name("model")
    assert main(["train", str(corpus), "-t", "all", "--lang", "fr", "-o", str(folder)]) == 0
    return folder


def is_learned(nlp):
    return hasattr(nlp.tokenizer, "learn")


def test_all_is_every_target_that_has_annotation(model):
    nlp = spacy.load(model)
    assert nlp.pipe_names == TARGETS
    first, second = nlp(TEXT).sents
    assert [token.lemma_ for token in first] == ["le", "chien", "aller", "à", "le", "port", "."]
    assert (second.root.text, second.root.pos_) == ("parle", "VERB")


def test_all_leaves_out_the_tokenizer_where_there_is_no_spacing(sknn):
    sknn("train", CORPUS / "dev.conll", "-t", "all", "-o", "model")
    nlp = spacy.load("model")
    assert nlp.pipe_names == ["sknn_senter", "sknn_ner"] and not is_learned(nlp)
    sknn("train", CORPUS / "dev.conll", "-t", "tokenizer", "-o", "other", error="record no spacing")


def test_output_has_ranges_and_true_forms(sknn, model):
    rows = [
        line.split("\t") for line in sknn("tag", model, "--to", "conllu", stdin=TEXT.encode()).out.split("\n")
    ]
    assert rows[1] == ["# text = Les chiens vont au port."]
    assert [row[:3] for row in rows[5:8]] == [["4-5", "au", "_"], ["4", "à", "à"], ["5", "le", "le"]]


def test_scores_agree_with_udeval_and_the_output_is_valid(sknn, model):
    udeval = pytest.importorskip("udtools.udeval")
    # Words, a contraction and an abbreviation that it has not seen make every score imperfect.
    gold = treebank.conllu(40, seed=1)
    for old, new in ("chat", "cha+t"), ("\taux\t", "\tès\t"), (" aux ", " ès "), ("M.", "Pr.!"), ("!", ","):
        gold = gold.replace(old, new)
    Path("gold.conllu").write_text(gold, "utf-8")
    texts = [text for _, text in paragraphs(treebank.docs(spacy.blank("xx").vocab, gold))]
    sknn("tag", model, "-o", "found.conllu", stdin="\n".join(texts).encode())
    theirs = udeval.evaluate(*map(udeval.load_conllu_file, ("gold.conllu", "found.conllu")))
    ours = json.loads(sknn("evaluate", model, "gold.conllu", "--end-to-end", "--json").out)
    names = ["Tokens", "Sentences", "Words", "UPOS", "UFeats", "Lemmas", "UAS", "LAS"]
    assert list(ours) == [name.lower() for name in names]
    for name in names:
        assert 0 < theirs[name].f1 < 1
        assert ours[name.lower()]["f"] == pytest.approx(theirs[name].f1)
    validator = Path(sys.executable).with_name("udvalidate")
    subprocess.run([validator, "--lang", "ud", "--level", "2", "found.conllu"], check=True)


def test_the_usual_scores_take_tokens_and_sentences_as_given(sknn, model, corpus):
    printed = sknn("evaluate", model, corpus).out
    assert "lemma_acc 100.00" in printed and "senter" not in printed
    assert "Words" in sknn("evaluate", model, corpus, "-t", "tokenizer").out


def test_the_tokenizer_is_learned_where_the_languages_differs_much(sknn, corpus):
    said = sknn("train", corpus, "-t", "pos", "-o", "learned", "--dev", corpus)
    assert "so one is learned from the corpus" in said.err and "words 100.00" in said.out
    assert spacy.load("learned").meta["performance"]["token_f"] == 1
    sknn("train", corpus, "-t", "pos", "-o", "kept", "--keep-tokenizer")
    sknn("train", CORPUS / "dev.conllu", "-t", "pos", "-o", "alike")
    sknn("train", corpus, "-t", "senter", "-o", "based", "--base", "kept")
    assert not any(is_learned(spacy.load(name)) for name in ("kept", "alike", "based"))
    assert spacy.load("based").pipe_names == ["sknn_senter", "sknn_pos"]
    sknn("train", corpus, "-t", "tokenizer", "-o", "no", "--base", "kept", error="--base keeps its own")


def test_the_command_teaches_explains_refits_and_forgets_the_tokenizer(sknn, corpus):
    sknn("train", corpus, "-t", "tokenizer", "-t", "pos", "--lang", "zh", "--set", "k=3", "-o", "model")
    Path("lesson.conllu").write_text(LESSON)
    assert sknn("learn", "model", "lesson.conllu").out == "tokenizer\t60\nsknn_pos\t60\n"
    sknn("learn", "model", "--refit")
    assert "co/op" in [token.text for token in spacy.load("model")("Le chat parle avec co/op.")]
    assert "au>à¦le" in sknn("explain", "model", TEXT, "-t", "tokenizer").out
    assert "--target tokenizer" in sknn("learn", "model", "--forget", "60").err
    sknn("learn", "model", "--forget", "60", "-t", "tokenizer")
    assert b"co/op" not in Path("model.examples").read_bytes()
    assert spacy_sknn.load("model").tokenizer.settings.k == 3


def test_a_long_stretch_is_no_problem_for_the_learned_tokenizer(sknn, model):
    text = "a" * 20_000
    assert json.loads(sknn("tag", model, "--to", "jsonl", stdin=text.encode()).out)["text"] == text


@pytest.mark.parametrize(
    ("name", "lang", "components", "score"),
    [
        ("all", "fr", TARGETS, "dep_las"),
        ("tokenizer", "zh", [], "token_f"),
        ("senter", "fr", ["sknn_senter"], "sents_f"),
        ("lemmatizer", "fr", ["sknn_lemmatizer"], "lemma_acc"),
    ],
)
def test_the_configs(name, lang, components, score, corpus, tmp_path):
    options = ["--paths.train", corpus, "--paths.dev", corpus, "--nlp.lang", lang]
    arguments = ["train", ROOT / "configs" / f"{name}.cfg", "--output", tmp_path, *options]
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    nlp = spacy.load(tmp_path / "model-best")
    assert (nlp.pipe_names, is_learned(nlp)) == (components, name in ("all", "tokenizer"))
    assert nlp.meta["performance"][score] > 0.95
    assert "ents_f" not in nlp.config["training"]["score_weights"]
