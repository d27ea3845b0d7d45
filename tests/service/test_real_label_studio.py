"""The service with a real Label Studio. Set SKNN_LABEL_STUDIO to its executable, or these tests skip."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import spacy_sknn
from spacy_sknn.cli import main

EXECUTABLE = os.environ.get("SKNN_LABEL_STUDIO")
pytestmark = pytest.mark.skipif(not EXECUTABLE, reason="set SKNN_LABEL_STUDIO to label-studio's path")

KEY = "a-key-for-this-test"
CONFIG = """<View>
  <Labels name="{0}" toName="{1}">
    <Label value="DRUG"/><Label value="POISON"/><Label value="LOC"/>{3}
  </Labels>
  <Text name="{1}" value="${2}"/>
</View>"""
BANK = "Brightwater Bank will close twelve branches across Wales."
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A function that calls the API of a new Label Studio, which listens only on 127.0.0.1."""
    home = tmp_path_factory.mktemp("label-studio")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def call(method, path, body=None):
        headers = {"Authorization": f"Token {KEY}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"http://127.0.0.1:{port}/api/{path}", data, headers, method=method)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")

    options = f"--no-browser --internal-host 127.0.0.1 --port {port} --enable-legacy-api-token"
    options += f" --username test@example.com --password {KEY} --user-token {KEY}"
    environment = SETTINGS | {"HOME": str(home), "PATH": os.environ["PATH"]}
    with (
        (home / "log.txt").open("w") as log,
        subprocess.Popen(
            [EXECUTABLE, "start", *options.split(), "--data-dir", home],
            env=environment,
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 600
            while True:
                try:
                    call("GET", "projects")
                    break
                except URLError:
                    assert process.poll() is None and time.monotonic() < deadline, f"see {log.name}"
                    time.sleep(1)
            yield call
        finally:
            process.kill()


def spans(task):
    """The spans of the prediction that an annotator is shown."""
    [prediction] = task["predictions"]
    return [(result["value"]["text"], *result["value"]["labels"]) for result in prediction["result"]]


def lessons():
    """The label of the third word of each lesson that is on the disk."""
    store = spacy_sknn.load("model").get_pipe("sknn_ner").holder.model.examples
    return [lesson.labels[0][2] for lesson in store.lessons]


def connect(studio, command, texts, **settings):
    """Create a project with the service as its model, and return its id."""
    address = command(token="secret").stdout.readline().strip()
    config = CONFIG.format("kind", "note", "body", "")
    project = studio("POST", "projects/", {"title": "Notes", "label_config": config} | settings)["id"]
    studio("POST", f"projects/{project}/import", [{"body": text} for text in texts])
    url = address.replace("//", "//sknn:secret@") + "/label-studio"
    assert studio("POST", "ml/", {"project": project, "title": "sknn", "url": url})["state"] == "CO"
    return project


def test_a_correction_changes_the_next_tasks_prediction(studio, command):
    project = connect(studio, command, ["😀 Give zorvex daily.", "The zorvex was sold across Wales."])

    def answer(label):
        value = {"start": 7, "end": 13, "text": "zorvex", "labels": [label]}
        return {
            "result": [{"id": "a", "from_name": "kind", "to_name": "note", "type": "labels", "value": value}]
        }

    first = studio("GET", f"projects/{project}/next")
    assert ("zorvex", "DRUG") not in spans(first)
    assert spans(studio("GET", f"tasks/{first['id'] + 1}")) == [("Wales", "LOC")]
    annotation = studio("POST", f"tasks/{first['id']}/annotations/", answer("DRUG"))["id"]
    assert spans(studio("GET", f"projects/{project}/next")) == [("zorvex", "DRUG"), ("Wales", "LOC")]
    studio("PATCH", f"annotations/{annotation}/", answer("POISON"))
    assert spans(studio("GET", f"projects/{project}/next")) == [("zorvex", "POISON"), ("Wales", "LOC")]
    assert lessons() == ["U-POISON"]
    studio("DELETE", f"annotations/{annotation}/")
    assert lessons() == []
    studio("POST", f"tasks/{first['id']}/annotations/", answer("DRUG"))
    assert lessons() == ["U-DRUG"]
    studio("DELETE", f"tasks/{first['id']}/")
    assert lessons() == [] and "warning" not in Path("log.txt").read_text()


def test_uncertainty_sampling_starts_with_the_lowest_score(studio, command):
    texts = [BANK, *(f"It rained on day {day}." for day in range(20)), "They flew to Qelm and on to Zarn."]
    project = connect(studio, command, texts, sampling="Uncertainty sampling")
    everything = {"selectedItems": {"all": True, "excluded": []}}
    studio("POST", f"dm/actions?id=retrieve_tasks_predictions&project={project}", everything)
    scores = {each["task"]: each["score"] for each in studio("GET", f"predictions?project={project}")}
    assert len(scores) == len(texts) and len(set(scores.values())) > 1
    assert studio("GET", f"projects/{project}/next")["id"] == min(scores, key=scores.get)
    studio("POST", f"dm/actions?id=predictions_to_annotations&project={project}", everything)
    assert len(lessons()) >= len(texts)


def test_the_output_of_tag_is_imported_as_predictions(studio):
    Path("notes.txt").write_text(BANK)
    assert main(["tag", "model", "notes.txt", "--to", "label-studio", "--output", "tasks.json"]) == 0
    config = CONFIG.format("label", "text", "text", '<Label value="ORG"/>')
    project = studio("POST", "projects/", {"title": "Imported", "label_config": config})["id"]
    report = studio("POST", f"projects/{project}/import", json.loads(Path("tasks.json").read_text()))
    assert (report["task_count"], report["prediction_count"]) == (1, 1)
    assert spans(studio("GET", f"projects/{project}/next")) == [("Brightwater Bank", "ORG"), ("Wales", "LOC")]
