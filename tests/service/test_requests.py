import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from threading import Event

import pytest
import spacy
from helpers import blank, sample, trained

import spacy_sknn
from spacy_sknn.bulk import texts
from spacy_sknn.cli import main
from spacy_sknn.pipeline import holder
from spacy_sknn.service.bodies import MAX_BODY_BYTES
from spacy_sknn.service.routes import tagging_routes, teaching_routes
from spacy_sknn.storage.examples_corpus import read_examples
from spacy_sknn.storage.journal import Journal

BANK = "Brightwater Bank will close twelve branches across Wales."
DOSE = "Give zorvex daily."
GOOD = {"text": DOSE, "spans": [{"start": 5, "end": 11, "label": "DRUG"}]}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_extract_and_tag_agree_with_the_library_and_the_command(service, capsys):
    records = [{"id": "007", "text": f"😀  {BANK}", "ward": "East"}, {"id": 8, "text": ""}]
    rows = list(spacy_sknn.extract(spacy.load("model"), records))
    assert len(rows) > 1 and service.post("/extract", records=records) == {"entities": rows}
    assert service.post("/extract", records=records, min_confidence=1) == {"entities": []}
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert main(["tag", "model", "in.jsonl", "--to", "jsonl"]) == 0
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert service.post("/tag", records=records) == {"records": lines}


def test_explain_names_the_lesson(service):
    [lesson] = service.learn(DOSE, "zorvex", "DRUG")
    [explanation] = service.post("/explain", records=[{"text": DOSE}])["explanations"]
    token = explanation["tokens"][1]
    assert (explanation["id"], token["label"], token["reason"]) == (0, "U-DRUG", "lesson")
    assert token["neighbours"][0]["example_id"] == lesson
    assert type(token["confidence"]) is type(token["neighbours"][0]["distance"]) is float
    assert "10,000" in service.post("/explain", 400, records=[{"text": "a " * 5001}])["error"]


@pytest.mark.parametrize("is_saved", [False, True])
def test_lessons_terms_and_forgetting_survive_a_kill(service, serve, is_saved):
    span = {"start": 5, "end": 11, "label": "DRUG", "kb_id": "D1"}
    examples = [{"text": "Give zorvex(5mg) daily.", "spans": [span]}]
    terms = [{"label": "DRUG", "pattern": "quilt acid", "id": "D2"}, {"label": "PET", "pattern": "tibbles"}]
    assert service.post("/learn", examples=examples, terms=terms) == {"ids": [300, 301, 302]}
    assert service.learn("Feed mog now.", "mog", "PET") == [303]
    service.post("/forget", ids=[302, 303, 0])
    if is_saved:
        service.learner.keeper.save()
        with service.learner.keeper.journal() as journal:
            assert journal.changes() == []
    records = [{"text": "Give zorvex(5mg) daily."}, {"text": "Feed mog now, and tibbles quilt acid."}]
    for server in service, serve(), serve("--read-only"):
        rows = server.post("/extract", records=records)["entities"]
        assert [(row["text"], row["entity_id"]) for row in rows] == [("zorvex", "D1"), ("quilt acid", "D2")]
    exported = [
        doc.text for doc in read_examples("model.examples", spacy.blank("en").vocab, warn_of_terms=False)
    ]
    assert len(exported) == 300 and exported[-1] == "Give zorvex(5mg) daily."
    again = serve()
    assert "id 0" in again.post("/forget", 400, ids=[0])["error"]
    assert again.learn(DOSE, "zorvex", "DRUG") == [304]


def test_a_save_of_an_older_model_keeps_a_later_forgetting(service, serve):
    older = service.model.examples
    service.post("/forget", ids=service.learn(DOSE, "zorvex", "DRUG"))
    with service.learner.keeper.journal() as journal:
        journal.settle(older)
    assert serve().entities(DOSE) == []


def test_a_later_lesson_wins_until_it_is_forgotten(service, serve):
    service.learn(DOSE, "zorvex", "DRUG")
    later = service.learn(DOSE, "zorvex", "POISON")
    assert service.entities(DOSE) == serve().entities(DOSE) == [("zorvex", "POISON")]
    service.post("/forget", ids=later)
    assert service.entities(DOSE) == serve().entities(DOSE) == [("zorvex", "DRUG")]


@pytest.mark.parametrize("factory", ["sknn_ner", "sknn_spans"])
def test_a_pipeline_can_start_from_nothing(serve, factory):
    spacy_sknn.save(blank(factory)[0], "new")
    service = serve(model="new")
    assert service.entities(DOSE) == []
    ids = service.learn(DOSE, "zorvex", "DRUG")
    assert service.entities(DOSE) == serve(model="new").entities(DOSE) == [("zorvex", "DRUG")]
    service.post("/forget", ids=ids)
    assert service.entities(DOSE) == serve(model="new").entities(DOSE) == []


def bad_spans(*spans, text=DOSE):
    items = [dict(zip(("start", "end", "label", "text"), span, strict=False)) for span in spans]
    return {"examples": [GOOD, {"text": text, "spans": items}]}


def test_a_bad_request_names_its_cause_and_changes_nothing(service):
    cases = [
        ("/learn", b'{"examples": [', "Invalid JSON"),
        ("/extract", b'{"records": [{"text": "\\ud800"}]}', "Invalid JSON"),
        ("/extract", b"[" * 100_000, "Invalid JSON"),
        ("/extract", [], "the body: Input should be an object"),
        ("/extract", {"records": [{"body": "x"}]}, "records.0.text: Field required"),
        ("/tag", {"records": [{"text": 5}]}, "records.0.text: Input should be a valid string"),
        ("/tag", {"records": [{"text": "(" * 2000}]}, "use /extract"),
        ("/learn", {}, "nothing to learn"),
        ("/learn", {"examples": [GOOD], "term": []}, "term: Extra inputs"),
        ("/learn", {"examples": [{"text": DOSE, "entities": []}]}, "examples.0.spans: Field required"),
        ("/learn", bad_spans(("5", 11, "A")), "examples.1.spans.0.start: Input should be a valid integer"),
        ("/learn", bad_spans((5, 99, "A")), "examples.1: the span from 5 to 99 is empty or outside its text"),
        ("/learn", bad_spans((-3, 2, "A")), "outside its text"),
        ("/learn", bad_spans((0, 11, "A"), (5, 17, "B")), "overlaps"),
        ("/learn", bad_spans((4, 5, "A")), "only whitespace"),
        ("/learn", bad_spans((5, 11, " ")), "empty label"),
        ("/learn", bad_spans((5, 11, "O")), "stands for no span"),
        ("/learn", bad_spans((6, 12, "A", "zorvex")), "does not cover its own text"),
        ("/learn", bad_spans((0, 4, "A"), text="cafe\u0301 noir"), "inside a character"),
        ("/learn", bad_spans(text=" "), "the text is empty"),
        ("/learn", {"examples": [GOOD], "terms": [{"label": "A", "pattern": " "}]}, "terms: each must"),
        ("/forget", {"ids": [0, 9999]}, "the id 9999"),
        ("/forget", {"ids": [True]}, "ids.0: Input should be a valid integer"),
    ]
    model = service.model
    before = files()
    for path, body, cause in cases:
        response = service.client.post(path, data=body if isinstance(body, bytes) else json.dumps(body))
        assert response.status_code == 400 and cause in response.json["error"], (body, response.text)
    assert service.model is model and files() == before and service.log == []


def test_failures_change_nothing_and_log_no_text(service, monkeypatch):
    model = service.model
    Path("model.examples").write_text("This is no database. " * 100)
    assert "model.examples" in service.post("/learn", 503, examples=[GOOD])["error"]
    monkeypatch.setattr(Journal, "open", lambda *_: {}[DOSE])
    assert "KeyError" in service.post("/learn", 500, examples=[GOOD])["error"]
    assert service.model is model and len(service.log) == 2 and "zorvex" not in str(service.log)


def test_only_health_needs_no_token(service):
    client = service.app.test_client()
    assert client.get("/health").json == {"status": "UP", "refitting": False}
    for path in {rule.rule for rule in service.app.url_map.iter_rules()} - {"/health"} | {"/nothing"}:
        for header in "", "Bearer", "Bearer secre", "Bearer sécret", "Basic secret", "Token secret":
            assert client.post(path, headers={"Authorization": header}).status_code == 401
    assert client.get("/openapi.json", auth=("secret", "")).status_code == 401
    assert client.get("/openapi.json", auth=("anyone", "secret")).status_code == 200
    assert service.client.get("/nothing").status_code == 404
    assert service.client.get("/learn").status_code == 405


def test_read_only_needs_no_examples_and_writes_nothing(serve):
    Path("model.examples").unlink()
    before = files()
    service = serve("--read-only")
    assert service.entities(BANK) == [("Brightwater Bank", "ORG"), ("Wales", "LOC")]
    described = service.client.get("/openapi.json").json["paths"]
    for route in teaching_routes(None, None):
        assert "read-only" in service.post(route.path, 403)["error"] and route.path not in described
    assert files() == before


def test_a_pipeline_without_its_examples_gets_a_file_for_its_lessons(serve):
    spacy_sknn.save(trained("sknn_ner", keep_text=False)[0], "whole")
    shutil.copytree("whole", "shared")
    serve(model="shared").learn(DOSE, "zorvex", "DRUG")
    assert serve(model="shared").entities(DOSE) == [("zorvex", "DRUG")]


def test_the_description_matches_what_is_served(service):
    description = service.client.get("/openapi.json").json
    served = {(rule.rule, *rule.methods - {"HEAD", "OPTIONS"}) for rule in service.app.url_map.iter_rules()}
    assert {
        (path, method.upper()) for path, item in description["paths"].items() for method in item
    } == served
    assert [path for path, item in description["paths"].items() if "security" in item.get("get", ())] == [
        "/health"
    ]
    assert description["components"]["schemas"]["Span"]["required"] == ["start", "end", "label"]
    bodies = {path: {"records": [{"text": BANK}]} for path in ("/extract", "/tag", "/explain")}
    bodies |= {"/learn": {"examples": [GOOD]}, "/forget": {"ids": [0]}}
    for route in tagging_routes(None, None) + teaching_routes(None, None):
        if route.path in bodies:
            reply = service.post(route.path, **bodies[route.path])
            assert route.reply.model_validate(reply).model_dump() == reply


def test_tagging_and_lessons_go_on_during_a_refit_and_keep_no_words(service, monkeypatch):
    monkeypatch.setattr(texts, "WARM_WORDS", 0)
    has_started = Event()
    may_end = Event()

    def held_refit(*arguments, refit=holder.refit):
        has_started.set()
        assert may_end.wait(60)
        return refit(*arguments)

    monkeypatch.setattr(holder, "refit", held_refit)
    vocabs = service.tagger._nlp.vocab, service.learner._nlp.vocab
    with ThreadPoolExecutor(1) as pool:
        refitting = pool.submit(service.learner.keeper.refit)
        assert has_started.wait(60)
        service.learn(DOSE, "zorvex", "DRUG")
        sizes = [len(vocab.strings) for vocab in vocabs]
        for path in "/extract", "/tag", "/explain":
            service.post(path, records=[{"text": f"Novel{path} Wordsmithery, {DOSE}"}])
        assert [len(vocab.strings) for vocab in vocabs] == sizes
        assert service.client.get("/health").json["refitting"]
        may_end.set()
        refitting.result()
    assert service.entities(DOSE) == [("zorvex", "DRUG")]


def test_an_upstream_encoder_works_in_both_copies(serve, monkeypatch):
    monkeypatch.setattr(texts, "WARM_WORDS", 0)
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec")
    nlp.initialize()
    pipe = nlp.add_pipe("sknn_ner", config={"features": ["lexical", "tensor"], "epochs": 2})
    pipe.fit(sample("sknn_ner", nlp.vocab)[:20])
    spacy_sknn.save(nlp, "encoded")
    service = serve(model="encoded")
    service.learn(DOSE, "zorvex", "DRUG")
    service.learner.keeper.refit()
    service.learner.keeper.save()
    records = [{"text": f"{DOSE} {BANK}"}]
    rows = list(spacy_sknn.extract(spacy.load("encoded"), records))
    assert rows[0]["text"] == "zorvex" and service.post("/extract", records=records) == {"entities": rows}


def test_a_pipeline_without_spans_must_be_read_only(serve, capsys):
    spacy_sknn.save(trained("sknn_pos")[0], "pos")
    assert main(["serve", "pos", "--port", "0"]) == 1 and "--read-only" in capsys.readouterr().err
    service = serve("--read-only", model="pos")
    assert service.post("/tag", records=[{"text": "The bank."}])["records"][0]["pos"][0] == "DET"


def test_the_command_keeps_a_lesson_through_a_kill_and_saves_at_the_end(command, capsys):
    def post(address, token, path, body, length=None):
        connection = HTTPConnection(address.removeprefix("http://"))
        data = json.dumps(body)
        headers = {"Authorization": f"Bearer {token}", "Content-Length": str(length or len(data))}
        connection.request("POST", path, data, headers)
        with connection.getresponse() as response:
            reply = response.status, response.read().decode()
        connection.close()
        return reply

    first = command()
    address = first.stdout.readline().strip()
    token = first.stdout.readline().strip().removeprefix("SKNN_TOKEN=")
    assert address.startswith("http://127.0.0.1:") and len(token) == 32
    assert main(["serve", "model", "--port", "0"]) == 1 and "another program" in capsys.readouterr().err
    status, cause = post(address, token, "/learn", {}, MAX_BODY_BYTES + 1)
    assert status == 413 and "exceeds" in cause
    assert post(address, token, "/learn", {"examples": [GOOD]}) == (200, '{"ids": [300]}')
    first.kill()
    first.wait()

    second = command(token="mine")
    address = second.stdout.readline().strip()
    assert '"DRUG"' in post(address, "mine", "/extract", {"records": [{"text": DOSE}]})[1]
    second.send_signal(signal.SIGTERM)
    assert second.wait() == 0 and second.stdout.read() == ""
    assert [span.text for span in spacy.load("model")(DOSE).ents] == ["zorvex"]
    assert "zorvex" not in Path("log.txt").read_text()
