from pathlib import Path

import pytest
import spacy

pytest.importorskip("flask")
pytest.importorskip("waitress")

from spacy_sknn.cli import main
from spacy_sknn.cli.arguments import parse
from spacy_sknn.cli.commands.annotate import prepare
from spacy_sknn.web.app import create_app
from spacy_sknn.web.pool import key_of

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
        self.keeper = background.keeper
        self.answered = []  # What a tab keeps for Undo.
        self.client = create_app(background, "token", 80).test_client()

    def get(self, path, **query):
        response = self.client.get(f"/token/api/{path}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json if response.is_json else response.data

    def post(self, path, status=200, **body):
        response = self.client.post(f"/token/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json if response.is_json else response.text

    def card(self, *sentences):
        """Several sentences come joined."""
        return self.get("sentences/" + "+".join(key_of([text]) for text in sentences))["card"]

    def answer(self, verb, card, marks=(), status=200, confirmed=()):
        body = {name: card[name] for name in ("address", "version")}
        turn = self.post(verb, status, **body, marks=marks, suggested=card["marks"], confirmed=confirmed)
        if status == 200:
            self.answered.append({"address": card["address"], "number": turn["number"]})
        return turn

    def accept(self, text, *marks, status=200):
        """Each mark is (its text, its label). A list of sentences is answered as one."""
        card = self.card(*[text] if isinstance(text, str) else text)
        starts = [card["text"].index(name) for name, _ in marks]
        given = [[at, at + len(name), label] for at, (name, label) in zip(starts, marks, strict=True)]
        return self.answer("accept", card, given, status)

    def skip(self, text):
        return self.answer("skip", self.card(text))

    def undo(self, status=200):
        return self.post("undo", status, **self.answered.pop())

    def marks(self, *sentences):
        return self.named(self.card(*sentences))

    def answers(self):
        return [self.named(row) for row in self.get("answers")["rows"]]

    def why(self, text, name):
        start = text.index(name)
        return self.get(f"why/{key_of([text])}", start=start, end=start + len(name))

    @staticmethod
    def named(row):
        return [(row["text"][start:end], label) for start, end, label in row["marks"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts.txt").write_text(TEXTS)


@pytest.fixture
def annotate():
    """Starts as the command does. Starting again without a save is what follows kill -9."""

    def start(*options, output="model", file="texts.txt"):
        args = parse(["annotate", file, "--output", output, *map(str, options)])
        return Page(prepare(Path(output).resolve(), args))

    return start


@pytest.fixture
def base():
    nlp = spacy.blank("en")
    patterns = [{"label": "NAME", "pattern": "Imre"}, {"label": "PLACE", "pattern": "ward"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk("base")
    return "base"


@pytest.fixture
def sknn(capsys):
    def run(*arguments, code=0):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == code
        return capsys.readouterr()

    return run
