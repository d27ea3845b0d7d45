import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.importorskip("flask")
pytest.importorskip("waitress")

from helpers import trained

import spacy_sknn
from spacy_sknn.cli.arguments import parse
from spacy_sknn.cli.commands.serve import prepare
from spacy_sknn.service.app import create_app


class Service:
    """The service's requests, without sockets or background threads."""

    def __init__(self, *arguments):
        self.tagger, self.learner = prepare(parse(["serve", *arguments]))
        self.log = []
        self.app = create_app(self.tagger, self.learner, "secret", self.log.append)
        self.client = self.app.test_client()
        self.client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"

    @property
    def model(self):
        return self.learner.keeper.model

    def post(self, path, status=200, **body):
        response = self.client.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json

    def entities(self, text):
        rows = self.post("/extract", records=[{"text": text}])["entities"]
        return [(row["text"], row["label"]) for row in rows]

    def learn(self, text, name, label):
        start = text.index(name)
        spans = [{"start": start, "end": start + len(name), "label": label}]
        return self.post("/learn", examples=[{"text": text, "spans": spans}])["ids"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spacy_sknn.save(trained("sknn_ner")[0], "model")


@pytest.fixture
def serve():
    """Starts as the command does. Starting again without a save is what follows kill -9."""
    return lambda *options, model="model": Service(model, *options)


@pytest.fixture
def service(serve):
    return serve()


@pytest.fixture
def command():
    """Starts the real command, whose messages go to log.txt. Its first line of output is its address."""
    with ExitStack() as stack:

        def start(*options, token=""):
            process = subprocess.Popen(
                [sys.executable, "-m", "spacy_sknn", "serve", "model", "--port", "0", *options],
                env=os.environ | {"SKNN_TOKEN": token},
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(Path("log.txt").open("a")),
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
