"""spaCy's own checks accept the shipped configs."""

import pytest
import spacy
from helpers import CORPUS, ROOT
from spacy.cli import app
from typer.testing import CliRunner

CONFIGS = sorted(path.stem for path in (ROOT / "configs").glob("*.cfg"))


def debug(command, name, *options):
    paths = ["--paths.train", CORPUS / "dev.conll", "--paths.dev", CORPUS / "dev.conll"]
    arguments = ["debug", command, ROOT / "configs" / f"{name}.cfg", *paths, *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec")
    nlp.initialize()
    nlp.add_pipe("sknn_ner")
    folder = tmp_path_factory.mktemp("base")
    nlp.to_disk(folder)
    return folder


@pytest.mark.parametrize("name", CONFIGS)
def test_debug_config(name, base):
    if name == "transformer":
        pytest.importorskip("spacy_transformers")
    options = {"teach": ["--paths.model", base], "tok2vec": ["--paths.base", base]}.get(name, [])
    assert "Config is valid" in debug("config", name, *options)


def test_debug_data():
    printed = debug("data", "ner")
    assert "Pipeline can be initialized with data" in printed
    assert "Corpus is loadable" in printed


@pytest.mark.parametrize(("lang", "words"), [("en", ["ca", "n't"]), ("zh", list("can't"))])
def test_each_language_keeps_its_own_tokenizer(lang, words):
    config = spacy.util.load_config(ROOT / "configs" / "ner.cfg", overrides={"nlp.lang": lang})
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    assert [token.text for token in nlp.make_doc("can't")] == words
