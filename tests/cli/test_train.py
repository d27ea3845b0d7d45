import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
from helpers import CORPUS
from spacy.cli.train import train as spacy_train
from spacy.training import Example

TRAIN, DEV, TREES = CORPUS / "train.conll", CORPUS / "dev.conll", CORPUS / "trees.conllu"


def performance(folder):
    return json.loads(Path(folder, "meta.json").read_text())["performance"]


def test_spacy_train_makes_the_same_model_from_the_saved_config(sknn):
    sknn("train", DEV, "-t", "ner", "-o", "ours", "--set", "k=2", "--word-column", "0")
    spacy_train("ours/config.cfg", "theirs", overrides={"paths.train": str(DEV), "paths.dev": str(DEV)})
    assert Path("ours/sknn_ner/model").read_bytes() == Path("theirs/model-best/sknn_ner/model").read_bytes()


def test_dev_scores_are_those_of_evaluate(sknn):
    printed = sknn("train", TRAIN, "-t", "ner", "-o", "new/model", "--dev", DEV).out
    scores = json.loads(sknn("evaluate", "new/model", DEV, "--json").out)
    assert performance("new/model")["ents_f"] == pytest.approx(scores["ents_f"])
    assert f"ents_f {100 * scores['ents_f']:.2f}" in printed


def test_six_targets_in_any_order(sknn):
    targets = "ner,parser,spans,morphologizer,pos,tagger"
    sknn("train", TREES, DEV, "-t", targets, "-o", "model", "--set", "spans_key=chunks")
    nlp = spacy.load("model")
    order = ["tagger", "pos", "morphologizer", "parser", "spans", "ner"]
    assert nlp.pipe_names == [f"sknn_{target}" for target in order]
    assert "predictions" in nlp.get_pipe_config("sknn_parser")["features"]
    scores = json.loads(sknn("evaluate", "model", TREES, DEV, "--json").out)
    assert min(scores[name] for name in ("tag_acc", "morph_acc", "dep_las", "spans_chunks_f", "ents_f")) > 0.8
    sknn("tag", "model", TREES, "--output", "tagged.conllu")
    again = json.loads(sknn("evaluate", "model", "tagged.conllu", "--json").out)
    assert [again[name] for name in ("tag_acc", "morph_acc", "dep_las")] == [1, 1, 1]
    arcs, relations = (
        sknn("explain", "model", "She left.", "-t", "parser", "--sequence", name).out
        for name in ("arcs", "relations")
    )
    assert "punct" in relations
    assert "punct" not in arcs
    assert sknn("learn", "model", TREES, "-t", "pos,morphologizer").out.count("\t100-139") == 2


def test_a_parser_needs_no_other_target(sknn):
    assert "dep_las" in sknn("train", TREES, "-t", "parser", "-o", "model", "--dev", TREES).out
    assert spacy.load("model")("She left.").has_annotation("DEP")


def test_spans_come_out_as_the_label_column(sknn):
    sknn("train", DEV, "-t", "spans", "-o", "model")
    assert "Halden\tB-ORG\nMotors\tI-ORG\n" in sknn("tag", "model", DEV, "--to", "columns").out


def test_settings_and_language(sknn):
    settings = ["--set", "pos.k=2", "--set", "k=7", "--set", "unseen-cost=null", "--lang", "de"]
    settings += ["--features", "lexical,predictions"]
    sknn("train", "-", "-t", "pos,tagger", "-o", "model", *settings, stdin=TREES.read_bytes())
    nlp = spacy.load("model")
    pos, tagger = (nlp.get_pipe(name).settings for name in ("sknn_pos", "sknn_tagger"))
    assert (nlp.lang, pos.k, tagger.k, pos.unseen_cost, pos.keep_text) == ("de", 2, 7, None, False)
    assert (len(tagger.features), len(pos.features)) == (1, 2)


@pytest.fixture
def base(tmp_path):
    """Has vectors, a tagger that says X, and a rule that makes entities of its own."""
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("a b"), {"tags": ["X", "Y"]})])
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "BASE", "pattern": [{"IS_ALPHA": True}]}])
    for i, word in enumerate(["the", "in", "Halden"]):
        nlp.vocab.set_vector(word, np.eye(4, dtype="f")[i])
    nlp.meta["performance"] = {"tag_acc": 0.5, "ents_f": 0.99}
    nlp.to_disk(tmp_path / "base")
    return tmp_path / "base"


def test_a_base_lends_its_vectors_and_keeps_its_weights(sknn, base, contents):
    before = contents(base)
    sknn("train", DEV, "-t", "ner", "--base", base, "-o", "model")
    nlp = spacy.load("model")
    assert nlp.get_pipe_config("sknn_ner")["features"] == ["lexical", "vectors"]
    assert contents(Path("model/tagger")) == contents(base / "tagger")
    assert contents(base) == before
    assert performance("model") == {"tag_acc": 0.5}
    assert sknn("tag", "model", DEV, "--to", "columns").out.startswith("Shares\tO\nin\tO\nHalden\tB-ORG\n")
    assert "TAG" in sknn("tag", "model", DEV, "--fields", "all").out


def test_our_tagger_outranks_the_bases(sknn, base):
    sknn("train", TREES, "-t", "tagger", "--base", base, "--features", "lexical", "-o", "model")
    assert json.loads(sknn("evaluate", "model", TREES, "--json").out)["tag_acc"] > 0.9


def test_one_of_our_pipelines_as_the_base(sknn, tagger, copy):
    model = copy(tagger)
    result = sknn("train", TREES, DEV, "-t", "pos,ner", "--base", model, "-o", model, "--force")
    assert "sknn_pos is trained anew" in result.err
    assert spacy.load(model).pipe_names == ["sknn_tagger", "sknn_pos", "sknn_ner"]
    assert (model / "sknn_tagger/model").read_bytes() == (tagger / "sknn_tagger/model").read_bytes()


def test_nothing_is_destroyed_unasked(sknn, tagger, copy, contents, tmp_path):
    model = copy(tagger)
    shutil.copy(DEV, model)
    Path("papers").mkdir()
    Path("papers/thesis.txt").write_text("mine")
    before = contents(tmp_path)
    train = ("train", "-t", "ner", "-o")
    sknn(*train, model, DEV, error="Add --force")
    sknn(*train, model, model / DEV.name, "--force", error="would delete the input")
    sknn(*train, model, TREES, "--force", error="there are no entities")
    sknn(*train, "papers", DEV, "--force", error="is not a pipeline")
    sknn(*train, "papers/thesis.txt", DEV, "--force", error="is a file")
    sknn(*train, ".", DEV, "--force", error="holds the current folder")
    assert contents(tmp_path) == before
    sknn(*train, model, DEV, "--force")
    assert not (model / "sknn_pos").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "model.examples", "papers"]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([DEV], "--target"),
        ([DEV, "-t", "entities"], "is not one of tagger"),
        (["absent.conll", "-t", "ner"], "absent.conll does not exist"),
        ([DEV, "-t", "pos"], "suit --target ner"),
        ([DEV, "-t", "ner", "--dev", TREES], "there are no entities"),
        ([DEV, "-t", "ner", "--lang", "english"], "no language 'english'"),
        ([DEV, "-t", "ner", "--set", "neighbours=3"], "The names are"),
        ([DEV, "-t", "ner", "--set", "k=many"], "k must be a whole number"),
        ([DEV, "-t", "ner", "--set", "pos.k=3"], "no --target names"),
        ([DEV, "-t", "ner", "--features", "vectors"], "needs word vectors"),
        ([DEV, "-t", "ner", "--base", "en_core_web_xs"], "does not exist"),
        ([DEV, "-t", "ner", "--label-column", "0"], "Set --word-column and --label-column apart"),
    ],
)
def test_a_mistake_gives_one_line_and_no_folder(sknn, tmp_path, arguments, error):
    sknn("train", *arguments, "-o", "model", error=error)
    assert not list(tmp_path.iterdir())
