"""`spacy train` and its relatives."""

import json
import shutil
import subprocess
import sys
from itertools import cycle

import pytest
import spacy
from helpers import CORPUS, ROOT, entities, output, sample, trained
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.training import Example
from typer.testing import CliRunner

from spacy_sknn.core.graph import START

NER_PATHS = "--paths.train", CORPUS / "train.conll", "--paths.dev", CORPUS / "dev.conll"
TEXT = "Brightwater Bank will close twelve branches across Wales."
FOUND = [("Brightwater Bank", "ORG"), ("Wales", "LOC")]


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def n_sentences(pipe):
    return sum(n for (before, _), n in pipe.graph.edges.items() if before is START)


@pytest.fixture
def docbins(tmp_path):
    for split in "train", "dev":
        DocBin(docs=sample("sknn_ner", spacy.blank("en").vocab, split)).to_disk(tmp_path / f"{split}.spacy")
    return "--paths.train", tmp_path / "train.spacy", "--paths.dev", tmp_path / "dev.spacy"


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("tagger", "train.conllu"),
        ("pos", "train.conllu"),
        ("ner", "train.conll"),
        ("spans", "train.conll"),
        ("morphologizer", "trees.conllu"),
    ],
)
def test_a_shipped_config_gives_what_fit_gives(name, file, tmp_path):
    paths = "--paths.train", CORPUS / file, "--paths.dev", CORPUS / file
    run("train", ROOT / "configs" / f"{name}.cfg", "--output", tmp_path, *paths)
    assert output(spacy.load(tmp_path / "model-best")) == output(trained(f"sknn_{name}")[0])


TREE_PATHS = "--paths.train", CORPUS / "trees.conllu", "--paths.dev", CORPUS / "trees.conllu"


def test_the_parser_config(tmp_path):
    run("train", ROOT / "configs" / "parser.cfg", "--output", tmp_path, *TREE_PATHS)
    assert spacy.load(tmp_path / "model-best").meta["performance"]["dep_las"] > 0.9


def test_one_config_makes_a_whole_pipeline_whose_wheel_loads_elsewhere(tmp_path):
    model, entity_file = tmp_path / "model-best", CORPUS / "train.conll"
    run(
        "train",
        ROOT / "configs" / "all.cfg",
        "--output",
        tmp_path,
        *TREE_PATHS,
        "--paths.entities",
        entity_file,
    )
    run("package", model, tmp_path, "--build", "wheel", "--name", "whole")
    [wheel] = tmp_path.glob("en_whole-*/dist/*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    code = f"import en_whole, json; print(json.dumps(en_whole.load()({TEXT!r}).to_json()))"
    found = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site"))
    assert found == spacy.load(model)(TEXT).to_json()
    assert found["ents"] and all({"tag", "pos", "morph", "dep", "head"} <= set(t) for t in found["tokens"])


def test_init_config_train_evaluate_apply_and_package(docbins, tmp_path):
    config, model = tmp_path / "config.cfg", tmp_path / "model-best"
    run("init", "config", config, "-p", "ner,sknn_ner")
    text = config.read_text().replace('"tok2vec","ner","sknn_ner"', '"tok2vec","sknn_ner","ner"')
    config.write_text(text)
    run(
        "train",
        config,
        "--output",
        tmp_path,
        *docbins,
        "--training.max_steps",
        6,
        "--training.eval_frequency",
        3,
    )
    nlp = spacy.load(model, exclude=["ner"])
    assert entities(nlp(TEXT)) == FOUND
    assert n_sentences(nlp.get_pipe("sknn_ner")) == 300

    run("evaluate", model, tmp_path / "dev.spacy", "--output", tmp_path / "scores.json")
    score = json.loads((tmp_path / "scores.json").read_text())["ents_f"]
    assert 0 < score == pytest.approx(nlp.meta["performance"]["ents_f"])

    nlp.to_disk(model := tmp_path / "ours")
    (tmp_path / "in.txt").write_text(TEXT)
    run("apply", model, tmp_path / "in.txt", tmp_path / "out.spacy")
    assert [entities(doc) for doc in DocBin().from_disk(tmp_path / "out.spacy").get_docs(nlp.vocab)] == [
        FOUND
    ]

    run("package", model, tmp_path, "--build", "none", "--name", "ours")
    folder = tmp_path / "en_ours-0.0.0"
    assert any(
        line.replace("_", "-").startswith("spacy-sknn")
        for line in json.loads((folder / "meta.json").read_text())["requirements"]
    )
    (folder / "en_ours" / "meta.json").write_bytes((folder / "meta.json").read_bytes())
    code = f"import en_ours; print(en_ours.load()({TEXT!r}).ents)"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
        == "(Brightwater Bank, Wales)\n"
    )


def test_assemble_learns_the_corpus_that_the_config_names(tmp_path):
    run("assemble", ROOT / "configs" / "ner.cfg", tmp_path, *NER_PATHS)
    assert entities(spacy.load(tmp_path)(TEXT)) == FOUND


@spacy.registry.readers("test_endless")
def endless():
    return lambda nlp: cycle(Example(doc, doc) for doc in sample("sknn_ner", nlp.vocab))


@pytest.mark.parametrize("forever", [False, True])
def test_a_streamed_corpus_is_learned_whole(forever, tmp_path):
    config = spacy.util.load_config(ROOT / "configs" / "ner.cfg")
    if forever:
        config["corpora"]["train"] = {"@readers": "test_endless"}
    config.to_disk(tmp_path / "config.cfg")
    run("train", tmp_path / "config.cfg", "--output", tmp_path, *NER_PATHS, "--training.max_epochs", -1)
    assert output(spacy.load(tmp_path / "model-best")) == output(trained("sknn_ner")[0])
