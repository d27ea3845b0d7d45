from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.importorskip("flask")
pytest.importorskip("waitress")

from spacy_sknn.cli import main
from spacy_sknn.cli.arguments import parse
from spacy_sknn.cli.commands.annotate import prepare
from spacy_sknn.web.app import create_app
from spacy_sknn.web.pool import key_of
from spacy_sknn.web.server import listen, serving

TEXTS = """Nurses gave Imre warfarin overnight. He slept well.
She takes folic acid daily.
Stop the warfarin now.
Folic acid is cheap.
The ward was quiet.
"""


class Page:
    """The page's requests, without a browser or the background threads."""

    def __init__(self, background):
        self.background = background
        self.bench = background.bench
        self.client = create_app(background, "token", 80).test_client()

    def get(self, path, **query):
        response = self.client.get(f"/token/api/{path}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json if response.is_json else response.data

    def post(self, path, status=200, **body):
        response = self.client.post(f"/token/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json if response.is_json else response.text

    def card(self, text):
        return self.get(f"sentences/{key_of([text])}")["card"]

    def accept(self, text, *marks, status=200):
        card = self.card(text)
        return self.post("accept", status, key=card["key"], version=card["version"], marks=marks)

    def skip(self, text):
        card = self.card(text)
        return self.post("skip", key=card["key"], version=card["version"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts.txt").write_text(TEXTS)


@pytest.fixture
def annotate():
    """Starts as the command does. Starting again without a save is what follows kill -9."""

    def start(*options, output="model"):
        args = parse(["annotate", "texts.txt", "--output", output, *map(str, options)])
        return Page(prepare(Path(output).resolve(), args))

    return start


@pytest.fixture
def serve():
    """Serves a Page on a real port, and returns its address and what stops it."""
    with ExitStack() as stack:

        def start(page):
            listener = stack.enter_context(listen(0))
            return stack.enter_context(serving(page.background, listener)), stack.close

        yield start


@pytest.fixture
def sknn(capsys):
    def run(*arguments, code=0):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == code
        return capsys.readouterr()

    return run
