import io
import shutil
import sys
from typing import NamedTuple

import pytest
from helpers import CORPUS

from spacy_sknn.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def sknn(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. It must succeed, or fail with `error`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", error=None, warning=None):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        result = Result(code, *capsys.readouterr())
        if error is None:
            assert code == 0, result.err
        else:
            *warnings, line = result.err.splitlines()
            assert [str(warning) in each for each in warnings] == ([True] if warning else [])
            assert code in (1, 2)
            assert line.startswith("sknn: error: ")
            assert error in line
        return result

    return run


def _train(factory, file, *options):
    folder = factory.mktemp("trained") / "model"
    assert main(["train", str(CORPUS / file), "--output", str(folder), *options]) == 0
    return folder


@pytest.fixture(scope="session")
def ner(tmp_path_factory):
    return _train(tmp_path_factory, "train.conll", "-t", "ner")


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """Two components, saved with their text."""
    return _train(tmp_path_factory, "train.conllu", "-t", "pos", "-t", "tagger", "--keep-text")


@pytest.fixture
def copy(tmp_path):
    return lambda model: shutil.copytree(model, tmp_path / "model")


@pytest.fixture
def contents():
    return lambda folder: {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
