import json
from pathlib import Path

import pytest

TEXT = "She joined Bank of Alden in May."
SPANS = [(11, 24, "ORG"), (19, 24, "LOC")]


def write_sources():
    items = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
    Path("a.jsonl").write_text(json.dumps({"text": TEXT, "spans": items}))
    Path("a.txt").write_text(TEXT)
    Path("a.ann").write_text("".join(f"T{a}\t{label} {a} {b}\t{TEXT[a:b]}\n" for a, b, label in SPANS))
    results = [{"type": "labels", "value": {"start": a, "end": b, "labels": [x]}} for a, b, x in SPANS]
    Path("a.json").write_text(json.dumps([{"data": {"text": TEXT}, "annotations": [{"result": results}]}]))


def places(items):
    return [(item["start"], item["end"], item["label"]) for item in items]


@pytest.mark.filterwarnings("ignore:.*overlap a longer one")
def test_nested_spans_pass_through_the_commands(sknn):
    write_sources()
    sknn("train", "a.ann", "--target", "spans", "--set", "epochs=30", "--output", "model")
    rows = list(map(json.loads, sknn("extract", "model", "a.txt", "--to", "jsonl").out.splitlines()))
    assert places(rows) == SPANS and all(row["confidence"] for row in rows)
    sknn("tag", "model", "a.txt", "--output", "tagged.spacy")
    sknn("export", "model", "--output", "exported.jsonl")
    for file in "a.jsonl", "a.json", "tagged.spacy", "exported.jsonl", "model.examples":
        scores = json.loads(sknn("evaluate", "model", file, "--json").out)
        assert scores["spans_sc_f"] == 1 and set(scores["per_label"]["sknn_spans"]) == {"LOC", "ORG"}
    assert places(json.loads(sknn("export", "model", "--to", "records").out)["spans"]) == SPANS
    assert places(json.loads(sknn("tag", "model", "a.txt", "--to", "prodigy").out)["spans"]) == SPANS
    assert "L-ORG ⊃ U-LOC" in sknn("explain", "model", TEXT).out
