"""The shipped configs agree with one template, and spaCy's own checks accept them."""

import pytest
import spacy
from helpers import CORPUS, ROOT
from spacy.cli import app
from typer.testing import CliRunner

CONFIGS = sorted(path.stem for path in (ROOT / "configs").glob("*.cfg"))

# Each config is ner.cfg with its own paths and components, and with only these other differences.
LEARNED_TOKENIZER = {"nlp.tokenizer": {"@tokenizers": "spacy_sknn.Tokenizer.v1"}}
DIFFERENCES = {
    "all": {
        **LEARNED_TOKENIZER,
        "initialize.before_init": {"@callbacks": "spacy_sknn.keep_annotated.v1"},
        "initialize.components": {
            "sknn_ner": {"corpus": {"@readers": "spacy_sknn.Corpus.v1", "path": "${paths.entities}"}}
        },
    },
    "published": {"initialize.vectors": "${paths.vectors}"},
    "raw_text": {
        "initialize.components": {
            "sknn_ner": {"raw_text": "${paths.raw_text}", "teacher": "${paths.teacher}"}
        }
    },
    "senter": {
        "corpora.dev": {"@readers": "spacy_sknn.Corpus.v1", "path": "${paths.dev}", "documents": True}
    },
    "teach": {
        "training.max_epochs": -1,
        "training.batcher": {"@batchers": "spacy.batch_by_sequence.v1", "size": 10**8, "get_length": None},
    },
    "tok2vec": {"training.frozen_components": ["tok2vec"], "initialize.vectors": "${paths.base}"},
    "tokenizer": {**LEARNED_TOKENIZER, "training.score_weights": {"token_f": 1.0}},
    "transformer": {"nlp.batch_size": 64},
    "vectors": {"initialize.vectors": "${paths.vectors}"},
}


def shared_settings(name):
    config = spacy.util.load_config(ROOT / "configs" / f"{name}.cfg")
    assert config["nlp"].pop("pipeline") == list(config.pop("components"))
    assert config.pop("paths").items() >= {"train": None, "dev": None}.items()
    return {f"{section}.{key}": value for section in config for key, value in config[section].items()}


@pytest.mark.parametrize("name", CONFIGS)
def test_each_config_follows_the_template(name):
    assert shared_settings(name) == shared_settings("ner") | DIFFERENCES.get(name, {})
    text = (ROOT / "configs" / f"{name}.cfg").read_text(encoding="utf-8")
    assert f"python -m spacy train configs/{name}.cfg " in text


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
