"""evaluate, explain, audit and graph."""

import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import CORPUS
from seqeval.metrics import classification_report

TRAIN, DEV = CORPUS / "train.conll", CORPUS / "dev.conll"


def labels(columns):
    return [[row.split("\t")[-1] for row in block.split("\n")] for block in columns.strip().split("\n\n")]


def test_entity_scores_agree_with_seqeval(sknn, ner):
    tagged = sknn("tag", ner, DEV, "--to", "columns").out
    report = classification_report(labels(DEV.read_text("utf-8")), labels(tagged), output_dict=True)
    scores = json.loads(sknn("evaluate", ner, DEV, "--json").out)
    assert 0 < scores["ents_f"] < 1
    assert [scores[f"ents_{key}"] for key in "prf"] == pytest.approx(list(report["micro avg"].values())[:3])
    table = [line.split() for line in sknn("evaluate", ner, DEV).out.splitlines()]
    for label in "PER", "LOC", "ORG", "MISC":
        *shares, support = report[label].values()
        assert list(scores["per_label"]["sknn_ner"][label].values()) == pytest.approx([*shares, support])
        assert [label, *(f"{100 * share:.2f}" for share in shares), str(support)] in table


def test_confusions_count_each_wrong_tag(sknn, tagger):
    file = CORPUS / "dev.conllu"
    gold = [line.split("\t")[3] for line in file.read_text("utf-8").splitlines() if line[:1].isdigit()]
    found = [
        tag for tags in labels(sknn("tag", tagger, file, "-t", "pos", "--to", "columns").out) for tag in tags
    ]
    wrong = Counter(pair for pair in zip(gold, found, strict=True) if pair[0] != pair[1])
    scores = json.loads(sknn("evaluate", tagger, file, "--json").out)
    assert {
        (row["gold"], row["predicted"]): row["count"] for row in scores["confusions"]["sknn_pos"]
    } == wrong
    assert scores["pos_acc"] == pytest.approx(1 - wrong.total() / len(gold))


def test_unlabelled_words_are_not_judged(sknn, ner):
    Path("part.conll").write_text(
        "We\tO\nmoved\tO\nto\tO\nTurin\t_\n\nWe\tO\nmoved\tO\nto\tO\nTurin\tB-LOC\n"
    )
    scores = json.loads(sknn("evaluate", ner, "part.conll", "--json").out)
    assert (scores["ents_f"], scores["confusions"]) == (1, {"sknn_ner": []})


def test_evaluating_on_other_annotation_is_an_error(sknn, ner):
    sknn("evaluate", ner, CORPUS / "dev.conllu", error="there are no entities")


def test_explain_shows_the_training_text_once_it_has_it(sknn, ner, copy):
    words = ["Shares in", "Turin"]
    alone = copy(ner)
    assert "--corpus" in sknn("explain", alone, *words).out
    quoted = sknn("explain", ner, *words)
    assert "--corpus" not in quoted.out and sknn("explain", alone, *words, "--corpus", TRAIN) == quoted
    Path("text.txt").write_text("Shares in Turin\n")
    assert sknn("explain", ner, "text.txt") == sknn("explain", ner, stdin=b"Shares in Turin") == quoted
    sknn("explain", ner, "Turin", "--corpus", DEV, error="none of these 60 sentences")
    sknn("explain", ner, " ", error="got none")


def test_explain_writes_a_page(sknn, tagger):
    sknn("explain", tagger, "Tom&Jerry left", "-o", "why.html")
    page = Path("why.html").read_text("utf-8")
    assert all(text in page for text in ("Tom&amp;Jerry", "sknn_pos", "sknn_tagger"))
    sknn("explain", tagger, "Again", "-o", "why.html", error="Add --force")


def test_audit_finds_a_planted_error(sknn):
    Path("my.conll").write_text(
        DEV.read_text("utf-8") + "We\tO\nmet\tO\nin\tO\nthe\tB-LOC\npark\tO\n", "utf-8"
    )
    sknn("train", "my.conll", "-t", "ner", "-o", "model")
    quoted = sknn("audit", "model")
    Path("model.examples").unlink()
    sknn("audit", "model", error="with --corpus FILE")
    assert sknn("audit", "model", "--corpus", "my.conll") == quoted
    suspects = json.loads(sknn("audit", "model", "--corpus", "my.conll", "--json").out)["sknn_ner"]
    [rank] = [i for i, suspect in enumerate(suspects) if (suspect["example_id"], suspect["start"]) == (60, 3)]
    rows = sknn("audit", "model", "--corpus", "my.conll", "--limit", rank + 1).out.splitlines()
    line = len(DEV.read_text("utf-8").splitlines()) + 1
    assert rows[-1].split()[3:] == ["LOC", "O", "We", "met", "in", "[the]", "park", f"my.conll:{line}"]


def test_graph(sknn, tagger):
    sknn("graph", tagger, error="Choose one of tagger, pos")
    assert sknn("graph", tagger, "-t", "pos").out.startswith("digraph")
    sknn("graph", tagger, "-t", "tagger", "-o", "graph.svg")
    assert "NNP" in "".join(ElementTree.parse("graph.svg").getroot().itertext())
