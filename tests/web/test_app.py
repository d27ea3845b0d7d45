"""Who may ask, exports, and the command as a whole."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import spacy
from helpers import entities

import spacy_sknn
from spacy_sknn.formats.options import WRITTEN_FORMATS
from spacy_sknn.server.keeper import Keeper
from spacy_sknn.server.sockets import listen
from spacy_sknn.web.app import serving_page
from spacy_sknn.web.pool import key_of

NURSES = "Nurses gave Imre warfarin overnight."
FOLIC = "She takes folic acid daily."


def test_only_the_page_itself_is_answered(annotate):
    client = annotate().client
    with client.get("/token/") as response:
        assert response.status_code == 200
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert client.get("/token/api/state", headers={"Origin": "http://localhost"}).status_code == 200
    for path in "/", "/tokens/", "/api/state", "/é/api/state":
        response = client.get(path)
        assert response.status_code == 403 and "/token" not in response.text
    for headers in {"Host": "other.test"}, {"Host": "localhost:81"}, {"Origin": "http://other.test"}:
        assert client.get("/token/api/state", headers=headers).status_code == 403
    assert client.post("/token/api/labels", data={"name": "A"}).status_code == 415
    assert client.get("/token/static/..%2Fapp.py").status_code == 404


@pytest.mark.parametrize("target", ["ner", "spans"])
def test_answers_export_to_every_format(annotate, sknn, target):
    page = annotate("--labels", "DRUG", "--target", target)
    page.accept(NURSES, ("Imre", "DRUG"))
    page.keeper.save()
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.accept(NURSES, ("warfarin", "DRUG"))
    vocab = spacy.blank("en").vocab
    for format in WRITTEN_FORMATS:
        Path("download").write_bytes(page.get(f"export/{format}"))
        docs = spacy_sknn.read_corpus("download", vocab, format=format)
        assert list(map(entities, docs)) == [[("folic acid", "DRUG")], [("warfarin", "DRUG")]]
    assert sknn("export", "model").out.encode() == page.get("export/jsonl")


def test_search_and_history(annotate):
    page = annotate("--labels", "DRUG")
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.skip(NURSES)

    def rows(path, query):
        return [(row["text"].split()[0], row["status"]) for row in page.get(path, q=query)["rows"]]

    assert rows("search", "FOLIC  acid") == [("She", "accepted"), ("Folic", "new")]
    assert rows("search", "olic") == rows("search", "folic")
    assert rows("search", ".*") == rows("search", "") == []
    assert rows("answers", "") == [("Nurses", "skipped"), ("She", "accepted")]
    assert rows("answers", "drug") == [("She", "accepted")]


def test_bad_starts_give_one_error_and_no_pipeline(sknn):
    Path("latin.txt").write_bytes("Café.\n".encode("cp1252"))
    Path("empty.txt").write_text("\n")
    with listen(0) as taken:
        assert taken.getsockname()[0] == "127.0.0.1"
        cases = {
            "is in use": ["texts.txt", "--port", taken.getsockname()[1]],
            "latin.txt, line 1": ["texts.txt", "latin.txt"],
            "no text in": ["empty.txt"],
            "does not exist": ["absent"],
            "O stands for": ["texts.txt", "--labels", "A,O"],
            "needs --base": ["texts.txt", "--extend"],
        }
        for cause, arguments in cases.items():
            [line] = sknn("annotate", *arguments, "-o", "model", code=1).err.splitlines()
            assert cause in line
            assert not Path("model").exists() and not Path("model.examples").exists()


ARGUMENTS = ["annotate", "texts.txt", "--labels", "DRUG", "--output", "model"]


def answer(address):
    opener = build_opener(ProxyHandler({}))
    with opener.open(f"{address}api/sentences/{key_of([NURSES])}") as response:
        card = json.load(response)["card"]
    body = json.dumps(card | {"marks": [[17, 25, "DRUG"]], "suggested": [], "confirmed": []}).encode()
    opener.open(Request(f"{address}api/accept", body, {"Content-Type": "application/json"})).close()


def test_a_second_server_is_refused_and_a_killed_one_loses_no_answer(sknn):
    with subprocess.Popen([sys.executable, "-m", "spacy_sknn", *ARGUMENTS], stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert address, "the first server did not start"
            [line] = sknn(*ARGUMENTS, code=1).err.splitlines()
            assert "another program, such as sknn annotate" in line
            answer(address)
        finally:
            server.kill()
    assert entities(spacy_sknn.load("model")(NURSES)) == [("warfarin", "DRUG")]


def test_ctrl_c_leaves_a_pipeline_that_spacy_loads(sknn, capsys, monkeypatch):
    def interrupt(keeper):
        answer(capsys.readouterr().out.strip())
        keeper.stop(wait=True)
        raise KeyboardInterrupt

    monkeypatch.setattr(Keeper, "keep_saving", interrupt)
    assert "with 1 answer." in sknn(*ARGUMENTS).err
    assert entities(spacy.load("model")(NURSES)) == [("warfarin", "DRUG")]


def test_the_next_run_takes_the_same_port_and_promises_no_empty_pipeline(annotate, sknn, monkeypatch):
    with listen(0) as listener, serving_page(annotate().background, listener) as address:
        origin = address.rsplit("/", 2)[0]
    monkeypatch.setattr(Keeper, "keep_saving", lambda keeper: keeper.stop(wait=True))
    out, err = sknn(*ARGUMENTS)
    assert out.startswith(f"{origin}/") and "cannot tag" in err
